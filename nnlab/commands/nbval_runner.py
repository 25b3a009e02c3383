"""Run one notebook under pytest and nbval, and print its first failure. `validate` starts one a notebook."""

import difflib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path

import pytest
from nbformat import NotebookNode
from nbval.plugin import IPyNbCell, IPyNbFile, NbCellError, coalesce_streams

from nnlab.commands import notebooks

MOST_LINES = 60
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class OneNotebook:
    """A pytest plugin that collects one notebook and describes the cell that fails."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failure = ""

    def pytest_collection(self, session: pytest.Session) -> bool:
        # Not a command-line argument: pytest reads "[" and "::" in a path as a choice of tests.
        file = IPyNbFile.from_parent(session, path=self.path.absolute())
        self.cells = [item for item in file.collect() if item.cell.source.strip()]
        session.items = list(self.cells)
        return True

    def pytest_runtest_makereport(self, item: IPyNbCell, call: pytest.CallInfo) -> None:
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            where = notebooks.locate(self.path, self.cells.index(item) + 1, item.cell)
            self.failure = self.failure or f"{where}: {_explain(item, call.excinfo.value)}\n"


def _explain(item: IPyNbCell, error: BaseException) -> str:
    if not isinstance(error, NbCellError):
        return f"{type(error).__name__}: {error}"
    if str(error) != "Cell outputs differ":
        return f"{error}\n{COLOUR_CODE.sub('', error.inner_traceback or '').strip()}"
    recorded, now = (
        _lines(outputs, item.parent.skip_compare) for outputs in (item.cell.outputs, item.test_outputs)
    )
    difference = difflib.unified_diff(list(recorded), list(now), "recorded", "now", n=2, lineterm="")
    shown = list(islice(difference, MOST_LINES))
    if next(difference, None):
        shown.append("... and more")
    return "\n".join([str(error), *shown, "If the new output is the right one, run `nnlab record` on it."])


def _lines(outputs: list[NotebookNode], ignored: tuple[str, ...]) -> Iterator[str]:
    """The compared parts of `outputs`: plain text first, since it reads best, then HTML a tag to a line."""
    parts = []
    for output in coalesce_streams(outputs):
        if output.output_type == "stream":
            parts.append((output.name, output.text))
        elif output.output_type == "error":
            parts.append(("error", f"{output.ename}: {output.evalue}"))
        else:
            parts += [
                (kind, str(value)) for kind, value in sorted(output.data.items()) if kind not in ignored
            ]
    for kind, text in sorted(parts, key=lambda part: part[0] not in ("stdout", "stderr", "text/plain")):
        yield f"[{kind}]"
        yield from (text.replace("><", ">\n<") if kind == "text/html" else text).split("\n")


def main(path: Path) -> int:
    plugin = OneNotebook(path)
    strict = ["-p", "nbval.plugin", "--nbval", "--nbval-current-env", "--exitfirst"]
    isolated = ["-c", os.devnull, "--noconftest", "-p", "no:cacheprovider"]
    with redirect_stdout(sys.stderr):
        status = pytest.main([*strict, *isolated], plugins=[plugin])
    print(plugin.failure, end="")
    # A notebook of prose alone has nothing to get wrong.
    return int(status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
