"""How long a learner waits in each lesson, and how much memory its kernel ends up with."""

import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient

from benchmarks.timing import print_table

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def _row(path: Path) -> list[str]:
    notebook = nbformat.read(path, 4)
    client, first = NotebookClient(notebook, kernel_name="python3"), None
    with client.setup_kernel(cwd=NOTEBOOKS):
        start = time.perf_counter()
        for index, cell in enumerate(notebook.cells):
            client.execute_cell(cell, index)
            if first is None and cell.get("outputs"):
                first = time.perf_counter() - start
        total = time.perf_counter() - start
        memory = psutil.Process(client.km.provisioner.pid).memory_info().rss
    return [path.stem, f"{first:.2f}", f"{total:.1f}", f"{memory / 1e6:,.0f}"]


def report() -> None:
    rows = [_row(path) for path in sorted(NOTEBOOKS.glob("*.ipynb"))]
    print_table("Lessons, in a new kernel", ["Lesson", "First result, s", "All cells, s", "Memory, MB"], rows)
    start = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("nnlab"), "validate", NOTEBOOKS], check=True, capture_output=True
    )
    print(f"\n`nnlab validate` takes {time.perf_counter() - start:.0f} s for all of them.")
