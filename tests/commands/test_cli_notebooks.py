"""`nnlab record` and `nnlab validate`, on notebooks such as a teacher would bring."""

import json
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from nnlab.commands.cli import main


def write(path, *cells, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=list(cells), metadata=metadata), path)
    return path


def ran(source, count, printed=None, **options):
    outputs = [new_output("stream", text=printed)] if printed else []
    return new_code_cell(source, execution_count=count, outputs=outputs, **options)


@pytest.fixture
def nnlab(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class") / "week 1"
    path = write(
        folder / "my lesson.ipynb",
        new_markdown_cell("# ε"),
        new_code_cell("import sys\nprint(open('beside.txt').read(), sys.prefix)"),
        new_code_cell("for step in range(3):\n    print(f'\\rstep {step}', end='', flush=True)"),
        new_code_cell("import ipywidgets\nipywidgets.IntSlider()", metadata={"execution": {"a": "b"}}),
        new_code_cell("from IPython.display import clear_output\nprint('before')\nclear_output()"),
        new_code_cell("display('first', display_id=True).update('second')"),
        new_code_cell("# NBVAL_RAISES_EXCEPTION\n1 / 0"),
        new_code_cell(""),
        kernelspec={"name": "only-on-my-laptop", "display_name": "Mine"},
        widgets={"state": {}},
    )
    (folder / "beside.txt").write_text("found")
    assert main(["record", str(path)]) == 0
    return path


def test_a_recording_holds_outputs_and_nothing_of_the_run(recorded):
    notebook = nbformat.read(recorded, 4)
    where, progress, slider = notebook.cells[1:4]
    assert where.outputs[0].text == f"found {sys.prefix}\n"
    assert [output.text for output in progress.outputs] == ["step 2"]
    assert slider.outputs[0].data == {"text/plain": "IntSlider(value=0)"}
    assert slider.metadata == {}
    assert "widgets" not in notebook.metadata
    assert notebook.metadata.kernelspec.name == "python3"


def test_recording_again_changes_nothing(recorded, nnlab):
    before = recorded.read_bytes()
    assert nnlab("record", recorded.parent)[0] == 0
    assert recorded.read_bytes() == before
    assert sorted(path.name for path in recorded.parent.iterdir()) == ["beside.txt", "my lesson.ipynb"]


def test_a_recording_validates(recorded, nnlab):
    status, report = nnlab("validate", recorded, recorded.parent)
    assert status == 0, report
    assert "1 of 1 notebooks passed" in report


def test_a_recording_passes_plain_nbval(recorded):
    command = [sys.executable, "-m", "pytest", "--nbval", "-p", "no:cacheprovider"]
    run = subprocess.run(command, cwd=recorded.parent, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


@pytest.mark.parametrize(
    ("source", "cause"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "the kernel died")]
)
def test_a_failing_cell_leaves_the_file_as_it_was(tmp_path, nnlab, source, cause):
    path = write(tmp_path / "a.ipynb", ran("print(1)", 1, "old\n"), new_code_cell(source))
    before = path.read_bytes()
    status, report = nnlab("record", path)
    assert status == 1
    assert f"a.ipynb, cell [2] `{source}`: {cause}" in report
    assert path.read_bytes() == before


def test_a_changed_output_is_shown_whatever_pytest_settings_surround_it(tmp_path, nnlab, monkeypatch):
    folder = tmp_path / "term [2]"
    write(folder / "a.ipynb", ran("x = 2", 1), new_markdown_cell("Now"), ran("print(x, 'ε')", 2, "3 ε\n"))
    write(folder / "b.ipynb", ran("print(1)", 1, "1\n"), ran("# NBVAL_IGNORE_OUTPUT\nprint(2)", 2, "3\n"))
    write(folder / "c.ipynb", ran("undefined", 1))
    write(folder / "prose.ipynb", new_markdown_cell("No code."))
    write(folder / ".ipynb_checkpoints" / "a-checkpoint.ipynb", new_code_cell("1"))
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --nbval-lax --no-such-option")
    (folder / "conftest.py").write_text("raise SystemExit(0)")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only")
    monkeypatch.chdir(folder)

    status, report = nnlab("validate")
    assert status == 1
    assert "FAILED a.ipynb, cell [2] `print(x, 'ε')`" in report
    assert "\n-3 ε\n+2 ε\n" in report
    assert "ok     b.ipynb (marked as not to be checked: [2])" in report
    assert "NameError: name 'undefined' is not defined" in report
    assert "2 of 4 notebooks passed" in report


def test_a_change_in_a_table_alone_is_shown(tmp_path, nnlab):
    table = new_output("display_data", {"text/html": "<tr><td>1</td><td>2</td></tr>"})
    source = "display({'text/html': '<tr><td>1</td><td>5</td></tr>'}, raw=True)"
    path = write(tmp_path / "a.ipynb", new_code_cell(source, execution_count=1, outputs=[table]))
    status, report = nnlab("validate", path)
    assert status == 1
    assert "\n-<td>2</td>\n+<td>5</td>\n" in report


ERROR = new_output("error", ename="KeyError", evalue="", traceback=[])


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        (new_code_cell("x"), "was cleared or never run"),
        (ran("x", 5), "was run out of order, as [5]"),
        (ran("x", 1), "was run out of order, as [1]"),
        (new_code_cell("x", execution_count=2, outputs=[ERROR]), "was recorded with an error (KeyError)"),
    ],
)
def test_a_faulty_recording_fails(tmp_path, nnlab, second, fault):
    status, report = nnlab("validate", write(tmp_path / "a.ipynb", ran("x = None", 1), second))
    assert status == 1
    assert f"a.ipynb, cell [2] `x` {fault}" in report


@pytest.mark.parametrize("command", ["validate", "record"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        '{"cells": [',
        "<<<<<<< HEAD\n{}",
        "[]",
        "{}",
        json.dumps({**new_notebook(), "cells": [{"id": "a", "cell_type": "code", "metadata": {}}]}),
    ],
)
def test_a_damaged_file_is_named(tmp_path, nnlab, command, text):
    (tmp_path / "a.ipynb").write_text(text)
    status, report = nnlab(command, tmp_path)
    assert status == 1
    assert "a.ipynb: not a readable notebook" in report


@pytest.mark.parametrize("command", ["validate", "record"])
@pytest.mark.parametrize(
    ("name", "fault"), [(".", "no notebooks"), ("notes.txt", "no notebooks"), ("typo", "no such file")]
)
def test_a_path_without_notebooks_fails(tmp_path, nnlab, command, name, fault):
    (tmp_path / "notes.txt").touch()
    status, report = nnlab(command, tmp_path / name)
    assert status == 1
    assert fault in report
