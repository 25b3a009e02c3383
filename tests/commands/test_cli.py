"""`nnlab init` and `nnlab lab`."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from nnlab.commands.cli import main

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


def test_init_adds_what_is_missing_and_keeps_a_learners_work(tmp_path, capsys):
    folder = tmp_path / "my course" / "lessons"
    assert main(["init", str(folder)]) == 0
    edited, deleted = (folder / lesson.name for lesson in LESSONS[:2])
    edited.write_text("my work")
    deleted.unlink()
    capsys.readouterr()

    assert main(["init", str(folder)]) == 0
    report = capsys.readouterr().out
    assert edited.read_text() == "my work"
    assert deleted.read_bytes() == LESSONS[1].read_bytes()
    assert f"kept  {edited.name} (yours differs from the original)\nadded {deleted.name}\n" in report
    assert report.count("added") == report.count("differs") == 1


@pytest.mark.parametrize(("command", "fault"), [("init", "is a file"), ("lab", "is not a folder")])
def test_a_file_is_no_folder(tmp_path, capsys, command, fault):
    (tmp_path / "notes").touch()
    assert main([command, str(tmp_path / "notes")]) == 1
    assert fault in capsys.readouterr().err


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_lab_serves_the_folder_on_loopback_behind_a_token(tmp_path):
    (tmp_path / "my course").mkdir()
    (tmp_path / "my course" / "mine.txt").touch()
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
                assert [file["name"] for file in json.load(listing)["content"]] == ["mine.txt"]
            with pytest.raises(HTTPError, match="403"):
                fetch(f"{server['url']}api/contents", timeout=60)
        finally:
            lab.kill()
