"""`nnlab init` and `nnlab lab`."""

import errno
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote
from urllib.request import ProxyHandler, build_opener

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from notebook_files import contents, write

from nnlab.commands import lessons
from nnlab.commands.cli import main

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.fixture
def originals(tmp_path, monkeypatch):
    folder = tmp_path / "originals"
    for name in ("a.ipynb", "b.ipynb", "c.ipynb", lessons.START):
        write(folder / name, "x = 1", "print(x)")
    (folder / "data").mkdir()
    (folder / "data/table.csv").write_text("1,2\n3,4\n")
    monkeypatch.setattr(lessons, "LESSONS", folder)
    return folder


def edit(path, change):
    notebook = nbformat.read(path, 4)
    change(notebook)
    nbformat.write(notebook, path)
    return path.read_bytes()


def run_and_save(notebook):
    notebook.cells[1].update(execution_count=9, outputs=[new_output("stream", text="1\n")])
    notebook.cells[1].metadata.update(tags=[], editable=True, scrolled=True)
    notebook.cells.append(new_code_cell())
    notebook.metadata.language_info = {"name": "python", "version": "3.13.1"}


def answer(notebook):
    notebook.cells[0].source += "\nmine"


def test_init_hands_out_the_course_and_is_then_quiet(tmp_path, nnlab):
    folder = tmp_path / "my course" / "lessons"
    assert nnlab("init", folder)[0] == 0
    assert (folder / "01_dense.ipynb").read_bytes() == (NOTEBOOKS / "01_dense.ipynb").read_bytes()
    edit(folder / "01_dense.ipynb", answer)
    edit(folder / "00_axes.ipynb", lambda notebook: notebook.cells.append(new_code_cell()))
    before = contents(folder)
    assert nnlab("init", folder) == (0, "")
    assert contents(folder) == before


def test_a_correction_reaches_every_file_that_holds_no_work(tmp_path, nnlab, originals):
    folder = tmp_path / "mine"
    nnlab("init", folder)
    saved, work = edit(folder / "b.ipynb", run_and_save), edit(folder / "c.ipynb", answer)
    (folder / lessons.START).unlink()
    for name in "abc":
        write(originals / f"{name}.ipynb", "x = 2", "print(x)")
    (originals / "data/table.csv").write_text("5,6\n")

    status, report = nnlab("init", folder)
    assert status == 0
    for name in ("a.ipynb", "b.ipynb", "data/table.csv", lessons.START):
        assert (folder / name).read_bytes() == (originals / name).read_bytes()
    assert (folder / "c.ipynb").read_bytes() == work
    assert "kept    c.ipynb (you have changed it, and a newer one exists)" in report
    assert saved in contents(folder / lessons.REPLACED).values()

    (folder / "c.ipynb").rename(folder / "c mine.ipynb")
    assert nnlab("init", folder) == (0, "added   c.ipynb\n")


@pytest.mark.parametrize(
    "change",
    [
        lambda notebook: notebook.cells.pop(),
        lambda notebook: notebook.cells.reverse(),
        lambda notebook: notebook.cells.append(new_markdown_cell("a note")),
        lambda notebook: notebook.cells[0].metadata.update(slideshow={"slide_type": "skip"}),
    ],
)
def test_any_work_is_kept(tmp_path, nnlab, originals, change):
    nnlab("init", tmp_path / "mine")
    work = edit(tmp_path / "mine/a.ipynb", change)
    write(originals / "a.ipynb", "x = 2")
    assert "a newer one exists" in nnlab("init", tmp_path / "mine")[1]
    assert (tmp_path / "mine/a.ipynb").read_bytes() == work


@pytest.mark.parametrize("change", [run_and_save, answer])
def test_without_notes_whatever_differs_is_kept_and_mentioned(tmp_path, nnlab, originals, change):
    copy = write(tmp_path / "mine/a.ipynb", "x = 0", "print(x)")
    old = edit(copy, change)
    for _ in range(2):
        assert "kept    a.ipynb (yours differs from nnlab's" in nnlab("init", copy.parent)[1]
        assert copy.read_bytes() == old


@pytest.mark.parametrize("change", [run_and_save, answer])
@pytest.mark.parametrize(
    "newer",
    [("x = 2", "print(x)"), ("x = 1", "y = 2", "print(x)"), ("x = 1\nx += 1", "print(x)"), ("x = 1",)],
)
def test_an_open_lesson_that_is_saved_over_its_update_is_mentioned(tmp_path, nnlab, originals, change, newer):
    folder = tmp_path / "mine"
    nnlab("init", folder)
    in_the_tab = (folder / "a.ipynb").read_bytes()
    for name in "ab":
        write(originals / f"{name}.ipynb", *newer)
    assert nnlab("init", folder)[1] == "updated a.ipynb\nupdated b.ipynb\n"
    (folder / "a.ipynb").write_bytes(in_the_tab)
    edit(folder / "a.ipynb", change)
    edit(folder / "b.ipynb", answer)  # work in the new version, of which there is nothing to say
    before = contents(folder)
    for _ in range(2):
        assert nnlab("init", folder)[1].splitlines()[:-1] == [
            "kept    a.ipynb (yours looks like an earlier version, and a newer one exists)"
        ]
    assert contents(folder) == before
    (folder / "a.ipynb").rename(folder / "a mine.ipynb")
    assert nnlab("init", folder) == (0, "added   a.ipynb\n")


def test_so_is_an_open_data_file(tmp_path, nnlab, originals):
    nnlab("init", tmp_path / "mine")
    (originals / "data/table.csv").write_text("1,2\n3,5\n")
    nnlab("init", tmp_path / "mine")
    (tmp_path / "mine/data/table.csv").write_text("1,2\n3,4\n7,8\n")
    assert "table.csv (yours looks like an earlier version" in nnlab("init", tmp_path / "mine")[1]


def test_a_cut_off_copy_is_mended_and_other_damage_is_kept(tmp_path, nnlab, originals):
    folder = tmp_path / "mine"
    nnlab("init", folder)
    (folder / "a.ipynb").write_bytes((originals / "a.ipynb").read_bytes()[:100])
    (folder / "b.ipynb").write_text("<<<<<<< my work")
    (folder / "data/table.csv").write_text("1,2\n")
    assert "b.ipynb (yours is not a readable notebook)" in nnlab("init", folder)[1]
    assert (folder / "a.ipynb").read_bytes() == (originals / "a.ipynb").read_bytes()
    assert (folder / "b.ipynb").read_text() == "<<<<<<< my work"
    assert (folder / "data/table.csv").read_text() == "1,2\n"


def test_a_full_disk_leaves_no_half_file(tmp_path, nnlab, originals, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        status, report = nnlab("init", tmp_path / "mine")
    assert status == 1
    assert "No space left" in report
    assert not any(contents(tmp_path / "mine").values())
    assert nnlab("init", tmp_path / "mine")[1].count("added") == 5


@pytest.mark.parametrize(("command", "fault"), [("init", "is a file"), ("lab", "is not a folder")])
def test_a_file_is_no_folder(tmp_path, capsys, command, fault):
    (tmp_path / "notes").touch()
    assert main([command, str(tmp_path / "notes")]) == 1
    assert fault in capsys.readouterr().err


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_lab_opens_on_start_here_only_once(tmp_path, nnlab, originals, monkeypatch):
    launches = []
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", lambda argv: launches.append(argv))
    monkeypatch.setenv("PATH", os.environ["PATH"])  # so that it is put back
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        nnlab("init", "my-lessons")
        nnlab("lab")
    assert [lessons.START in " ".join(argv) for argv in launches] == [True, False]
    assert launches[1][-1] == str(tmp_path.resolve() / "my-lessons")


def test_lab_serves_the_folder_on_loopback_behind_a_token(tmp_path, nnlab, originals):
    nnlab("init", tmp_path / "my course")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"LabApp": {"open_browser": False}, "ServerApp": {"port": port, "port_retries": 0}}
    (tmp_path / "jupyter_server_config.json").write_text(json.dumps(settings))
    private = {f"JUPYTER_{name}_DIR": str(tmp_path) for name in ("CONFIG", "RUNTIME")}
    command = [sys.executable, "-c", "from nnlab.commands.cli import main; main()", "lab", "my course"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | private, stderr=subprocess.PIPE, text=True
    ) as lab:
        try:
            while not listening(port):
                assert lab.poll() is None, lab.stderr.read()
                time.sleep(0.1)
            server = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())
            assert server["hostname"] == "localhost"
            fetch = build_opener(ProxyHandler({})).open
            with fetch(f"{server['url']}api/contents?token={server['token']}", timeout=60) as listing:
                names = {file["name"] for file in json.load(listing)["content"]}
                assert names == {path.name for path in originals.iterdir()}
            with fetch(f"{server['url']}?token={server['token']}", timeout=60) as page:
                assert f"/lab/tree/{lessons.START}" in unquote(page.url)
            with pytest.raises(HTTPError, match="403"):
                fetch(f"{server['url']}api/contents", timeout=60)
        finally:
            lab.kill()
