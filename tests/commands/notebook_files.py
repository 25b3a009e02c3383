"""Write small notebooks for the commands' tests."""

import nbformat
from nbformat.v4 import new_code_cell, new_notebook


def write(path, *cells, **metadata):
    """A cell may be given as its code."""
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(new_notebook(cells=cells, metadata=metadata), path)
    return path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
