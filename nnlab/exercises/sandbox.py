"""Run a search in its own process, where no edit can hang the check, fill the memory or change a file."""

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

from nnlab.exercises.confinement import confine, stop
from nnlab.exercises.search import SECONDS, Fix, Search

MOST_SECONDS = SECONDS + 0.5  # with Python's start
BLOCKED_SECONDS = 1.0  # by the clock, in which the process has not run at all
SECONDS_BY_THE_CLOCK = 20.0  # for an edit that polls, and so neither blocks nor uses the CPU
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
        fixes = []
        with (
            suppress(FileNotFoundError, EOFError, pickle.UnpicklingError),
            open(Path(folder, "fixes"), "rb") as found,
        ):
            while True:  # to the end of the file, or to where the process was ended
                fixes.append(pickle.load(found))
        return sorted(fixes, key=lambda fix: fix.rank)


def _wait(process: subprocess.Popen[bytes]) -> None:
    """Return when the process ends, blocks or passes a limit. Queueing for a busy CPU does not count."""
    import psutil  # here, so that the search's own process is without it

    used, last_ran = 0.0, time.monotonic()
    deadline = last_ran + SECONDS_BY_THE_CLOCK
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            time.sleep(PAUSE)
            # In a virtual environment on Windows, the process that was started only launches Python.
            worker = (watched.children() or [watched])[0] if sys.platform == "win32" else watched
            if (now_used := sum(worker.cpu_times()[:2])) != used:
                used, last_ran = now_used, time.monotonic()
            late = time.monotonic() > min(last_ran + BLOCKED_SECONDS, deadline)
            if late or used > MOST_SECONDS or worker.memory_info().rss > MOST_BYTES:
                return worker.kill()


def _main() -> None:
    job = Path("search").read_bytes()
    with open("fixes", "wb", buffering=0) as found:
        confine()  # before unpickling, which imports the learner's modules and rebuilds their objects
        search: Search = pickle.loads(job)
        fixes = search.fixes()
        if sys.platform == "linux":  # here a greedy edit fails alone; elsewhere it ends the search
            import resource

            in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (in_use + BYTES_AN_EDIT,) * 2)
            signal.signal(signal.SIGPROF, stop)
            fixes = search.fixes(lambda: signal.setitimer(signal.ITIMER_PROF, SECONDS_AN_EDIT))
        for fix in fixes:
            found.write(pickle.dumps(fix))
    os._exit(0)  # freeing thousands of compiled edits takes time


if __name__ == "__main__":
    _main()
