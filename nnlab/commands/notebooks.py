"""Find and read the notebooks that a command was pointed at."""

from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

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
    elif path.suffix == ".ipynb":
        yield path


def read(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.read(path, as_version=4, capture_validation_error=(invalid := {}))
        if invalid:
            raise invalid["ValidationError"]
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


def locate(path: Path, number: int, cell: NotebookNode) -> str:
    """Name a cell by its number and its first line."""
    first_line = cell.source.strip().partition("\n")[0]
    return f"{path}, cell [{number}] `{first_line[:70]}`"
