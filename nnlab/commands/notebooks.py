"""Find and read the notebooks that a command was pointed at."""

import os
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbval.plugin import find_comment_markers, find_metadata_tags

from nnlab.commands import CommandError


def find(paths: list[Path]) -> list[Path]:
    """Every notebook at or under `paths`, once each. A path without one is an error."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise CommandError(f"{path}: no such file or folder. Name a notebook, or a folder of them.")
        notebooks = sorted(_under(path))
        if not notebooks:
            raise CommandError(f"{path}: no notebooks (.ipynb) there. Name a notebook, or a folder of them.")
        found |= {notebook.resolve(): notebook for notebook in notebooks}
    return list(found.values())


def _under(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for child in path.iterdir():
            # Checkpoints and virtual environments hold notebooks that nobody means.
            if not child.name.startswith(".") and not (child / "pyvenv.cfg").exists():
                yield from _under(child)
    elif path.suffix.lower() == ".ipynb":
        yield path


def read(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.reader.reads(path.read_text(encoding="utf-8"))
        notebook = nbformat.convert(notebook, 4)
        nbformat.validate(notebook, relax_add_props=True)
    except Exception as error:  # nbformat has no one exception for a damaged file
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise CommandError(
            f"{path}: not a readable notebook ({cause}). "
            "Look for a merge conflict or a cut-off download, or save it again from JupyterLab."
        ) from error
    return notebook


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The cells that run, so that the nth of them is `[n]` in a recorded notebook."""
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]


def markers(cell: NotebookNode) -> dict[str, bool]:
    """What a cell's tags and comments ask of nbval: "skip", "check" and "check_exception"."""
    return dict([*find_metadata_tags(cell.metadata), *find_comment_markers(cell.source)])


def environment() -> dict[str, str]:
    """The variables that a notebook runs under, the same for recording and for validating."""
    # Side by side, notebooks already fill the cores, and idle BLAS threads spin.
    return {"OPENBLAS_NUM_THREADS": "1", **os.environ}


def locate(path: Path, number: int, cell: NotebookNode) -> str:
    """Name a cell by its number and its first line."""
    first_line = cell.source.strip().partition("\n")[0]
    return f"{path}, cell [{number}] `{first_line[:70]}`"
