"""`nnlab validate`: strict nbval, and the faults in a recording that nbval lets through."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nnlab.commands import CommandError, notebooks

MOST_WORKERS = 8  # each kernel may hold its own TensorFlow


def validate(paths: list[Path]) -> bool:
    """Check notebooks side by side and print a verdict for each, in order. True if all pass."""
    found = notebooks.find(paths)
    failed = []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_WORKERS)) as workers:
        for path, (passed, report) in zip(found, workers.map(_judge, found), strict=True):
            print("ok    " if passed else "FAILED", report, flush=True)
            if not passed:
                failed.append(path)
    print(f"\n{len(found) - len(failed)} of {len(found)} notebooks passed.")
    if failed:
        print("Failed:", ", ".join(path.name for path in failed))
    return not failed


def _judge(path: Path) -> tuple[bool, str]:
    try:
        _check_recording(path)
        _run_nbval(path)
    except CommandError as error:
        return False, str(error)
    unchecked = ", ".join(_unchecked_cells(path))
    return True, f"{path} (marked as not to be checked: {unchecked})" if unchecked else str(path)


def _check_recording(path: Path) -> None:
    """nbval passes a cell that was never run, so a cleared notebook would pass with nothing compared."""
    for number, cell in enumerate(notebooks.code_cells(notebooks.read(path)), start=1):
        errors = [output.ename for output in cell.outputs if output.output_type == "error"]
        if cell.execution_count is None:
            fault = "was cleared or never run"
        elif cell.execution_count != number:
            fault = f"was run out of order, as [{cell.execution_count}]"
        elif errors and not notebooks.markers(cell).get("check_exception"):
            fault = f"was recorded with an error ({errors[0]})"
        else:
            continue
        raise CommandError(
            f"{notebooks.locate(path, number, cell)} {fault}.\n"
            "Run `nnlab record` on it, or restart its kernel, run all cells and save."
        )


def _unchecked_cells(path: Path) -> Iterator[str]:
    for number, cell in enumerate(notebooks.code_cells(notebooks.read(path)), start=1):
        markers = notebooks.markers(cell)
        if markers.get("skip") or not markers.get("check", True):
            yield f"[{number}]"


def _run_nbval(path: Path) -> None:
    # Nothing from the user's own pytest set-up may relax the check: no config, conftest, plugin or variable.
    environment = {
        name: value for name, value in notebooks.environment().items() if not name.startswith("PYTEST_")
    }
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONIOENCODING": "utf-8"}
    run = subprocess.run(
        [sys.executable, "-P", "-m", "nnlab.commands.nbval_runner", path],
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if run.returncode:
        raise CommandError(run.stdout.rstrip() or f"{path}: nbval could not run it.\n{run.stderr}")
