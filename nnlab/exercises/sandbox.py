"""Run a search in its own process, where no edit can hang the check, fill the memory or touch a notebook."""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import psutil

from nnlab.exercises.search import SECONDS, Fix, Search
from nnlab.exercises.watch import Endless

MOST_SECONDS = SECONDS + 0.5  # with Python's start
MOST_BYTES = 2**29
BYTES_AN_EDIT = 2**28
SECONDS_AN_EDIT = 0.15
PAUSE = 0.01


def find_fixes(search: Search) -> list[Fix]:
    """Return the fixes that the search finds within its limits, the most believable first."""
    try:
        job = cloudpickle.dumps(search)
    except Exception:  # the function uses something that cannot be copied, such as an open file
        return []
    path = os.pathsep.join(map(os.path.abspath, [str(Path(__file__).parents[2]), *sys.path]))
    settings = os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "search").write_bytes(job)
        silent: Any = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        command = [sys.executable, "-m", __name__]
        with subprocess.Popen(command, cwd=folder, env=settings, **silent) as process:
            try:
                _wait(process)
            finally:
                process.kill()
        found = Path(folder, "fixes")
        return sorted(pickle.loads(found.read_bytes()), key=lambda fix: fix.rank) if found.exists() else []


def _wait(process: subprocess.Popen[bytes]) -> None:
    """Return when the process ends or passes a limit. Time spent queueing for a busy CPU does not count."""
    asleep = 0.0
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            time.sleep(PAUSE)
            # In a virtual environment on Windows, the process that was started only launches Python.
            worker = (watched.children() or [watched])[0] if sys.platform == "win32" else watched
            asleep += PAUSE * (worker.status() == psutil.STATUS_SLEEPING)
            if sum(worker.cpu_times()[:2]) + asleep > MOST_SECONDS or worker.memory_info().rss > MOST_BYTES:
                return worker.kill()


def _stop(*_: Any) -> None:
    raise Endless


def _main() -> None:
    search: Search = pickle.loads(Path("search").read_bytes())
    fixes = search.fixes()
    if sys.platform == "linux":  # here a greedy edit fails alone; elsewhere it ends the search
        import resource

        limit = psutil.Process().memory_info().vms + BYTES_AN_EDIT
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        signal.signal(signal.SIGPROF, _stop)
        fixes = search.fixes(lambda: signal.setitimer(signal.ITIMER_PROF, SECONDS_AN_EDIT))
    found = []
    for fix in fixes:
        found.append(fix)
        Path("next").write_bytes(pickle.dumps(found))
        Path("next").replace("fixes")  # whole or not at all, since the process may be ended at any moment
    os._exit(0)  # freeing thousands of compiled edits takes time


if __name__ == "__main__":
    _main()
