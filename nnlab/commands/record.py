"""`nnlab record`: run notebooks and store their outputs as nbval will see them."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbval.plugin import coalesce_streams

from nnlab.commands import CommandError, notebooks

KERNELSPEC = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


class Recorder(NotebookClient):
    """Keeps what nbval compares: every output as first sent, never redrawn or moved into a widget."""

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> Any:
        if msg["msg_type"] in ("clear_output", "update_display_data") or msg["msg_type"].startswith("comm"):
            return None
        msg["content"].pop("transient", None)
        return super().process_message(msg, cell, cell_index)


def record(paths: list[Path]) -> bool:
    """Record each notebook, carrying on past those that fail. True if none did."""
    succeeded = True
    for path in notebooks.find(paths):
        try:
            notebook = notebooks.read(path)
            _run(notebook, path)
            _save(notebook, path.resolve())
            print(f"recorded {path}", flush=True)
        except CommandError as error:
            print(f"{error}\nThe file is unchanged.", file=sys.stderr)
            succeeded = False
    return succeeded


def _run(notebook: NotebookNode, path: Path) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            cell.metadata.pop("execution", None)

    # With no folder to search, "python3" can only mean the Python that is running now.
    kernel = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    recorder = Recorder(notebook, kernel, record_timing=False, allow_errors=True, skip_cells_with_tag="")
    cells = notebooks.code_cells(notebook)
    with recorder.setup_kernel(
        cwd=path.parent, env=notebooks.environment(), stderr=subprocess.DEVNULL, cleanup_kc=True
    ):
        for number, cell in enumerate(cells, start=1):
            if failure := _run_cell(recorder, cell, number):
                raise CommandError(f"{notebooks.locate(path, number, cell)}: {failure}")

    for cell in cells:
        cell.outputs = coalesce_streams(cell.outputs)
        for output in cell.outputs:
            output.get("data", {}).pop(WIDGET_VIEW, None)  # it names a widget that died with the kernel
    notebook.metadata.pop("widgets", None)
    notebook.metadata.kernelspec = KERNELSPEC
    notebook.metadata.language_info = {"name": "python"}  # no version, so no diff between machines


def _run_cell(recorder: Recorder, cell: NotebookNode, number: int) -> str | None:
    """Fill in the cell's outputs. If it fails, say how."""
    try:
        recorder.execute_cell(cell, recorder.nb.cells.index(cell), execution_count=number)
    except DeadKernelError:
        return "the kernel died. Did it run out of memory?"
    for output in cell.outputs:
        if output.output_type == "error" and not notebooks.markers(cell).get("check_exception"):
            return f"{output.ename}: {output.evalue}"
    return None


def _save(notebook: NotebookNode, path: Path) -> None:
    """Write beside the file and swap, so that an interruption cannot leave half a notebook."""
    draft = path.with_name(f".{path.name}.recording")
    draft.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
    shutil.copymode(path, draft)
    draft.replace(path)
