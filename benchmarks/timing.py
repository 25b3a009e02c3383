"""The clock, a process for each engine, and the tables."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def seconds(work: Callable[[], object], rounds: int = 5, least: float = 0.02) -> float:
    """The median time of one call, after a warm-up, over rounds that each last `least` seconds or more."""
    work()
    times = []
    for _ in range(rounds):
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < least or not calls:
            work()
            calls += 1
        times.append(elapsed / calls)
    return statistics.median(times)


def in_new_process(module: str, *arguments: str) -> Any:
    """The result of `module.measure(*arguments)`, with no other engine's threads or memory in the way."""
    code = f"import json, sys, {module} as m; print('\\n' + json.dumps(m.measure(*sys.argv[1:])))"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print("|", " | ".join(row), "|", flush=True)
