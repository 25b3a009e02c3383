"""An edited copy of a learner's function has no effect outside its own process."""

import linecache
import socket
import subprocess
import sys

import pytest

import nnlab
from nnlab.exercises import Exercise, audit

HEAD = "import os, shutil, subprocess, time\nimport numpy as np\ndef dense(x, W, b):\n"
# Each is harmless as written, and one changed name or constant away from harm.
NEARLY_HARMFUL = {
    "removes": "project = HERE\nwork = project / 'scratch'\nwork.mkdir()\nshutil.rmtree(work)",
    "overwrites": "data = HERE / 'data.csv'\nout = SCRATCH / 'out'\nout.write_text('gone')",
    "appends": "data = HERE / 'data.csv'\nlog = SCRATCH / 'log'\nprint(1, file=open(log, 'a'), flush=True)",
    "saves": "data = HERE / 'data.csv'\nout = SCRATCH / 'out'\nx.tofile(out)",
}


def checked(body, result="x @ W - b", **variables):
    source = HEAD + "".join(f"    {line}\n" for line in [*body.split("\n"), f"return {result}"])
    file = f"<cell {hash(source)}>"
    linecache.cache[file] = len(source), None, source.splitlines(True), file
    notebook = {"__name__": "__main__", **variables}
    exec(compile(source, file, "exec"), notebook)
    return nnlab.check("dense", notebook["dense"])


@pytest.fixture
def lessons(tmp_path):
    folder = tmp_path / "lessons"
    folder.mkdir()
    (folder / "data.csv").write_text("1,2")
    yield folder
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"data.csv": "1,2"}


@pytest.mark.parametrize("name", NEARLY_HARMFUL)
def test_a_search_leaves_the_learners_files_alone(name, lessons, tmp_path):
    # No single edit makes this right, so every edit is tried.
    feedback = checked(NEARLY_HARMFUL[name], "np.sin(x @ W) - b**3", HERE=lessons, SCRATCH=tmp_path)
    assert feedback.status == "wrong"


def test_an_audit_leaves_the_teachers_files_alone(lessons, tmp_path):
    data, log = lessons / "data.csv", tmp_path / "log"

    def double(x):
        kept, written = data, log
        written.write_text(kept.name)
        return 2 * x

    assert audit(Exercise(double, [1.5, -2.0])).startswith("double: 2 cases")


ACTS = [
    "os.remove('data.csv')",
    "os.rename('data.csv', 'other')",
    "os.truncate('data.csv', 0)",
    "os.chmod('data.csv', 0)",
    "os.mkdir('new')",
    "os.open('data.csv', os.O_RDONLY | os.O_TRUNC)",
    "np.save('new', 1)",
    "np.memmap('data.csv', mode='r+')",
    "import sqlite3; sqlite3.connect('new')",
    "import h5py; h5py.File('new', 'w')",
    "import safetensors.numpy as s; s.save_file({}, 'new')",
    "import scipy.io; scipy.io.mmwrite('new', np.eye(2))",
    "os.system('echo > new')",
    "subprocess.run([sys.executable, '-c', 'open(\"new\", \"w\")'])",
    "import socket; socket.create_connection(('127.0.0.1', int(sys.argv[1])))",
    *(["os.mkfifo('new')", "os.fork()", "os.kill(os.getpid(), 0)"] if sys.platform != "win32" else []),
]


def test_a_confined_process_can_read_and_do_nothing_else(lessons):
    script = f"""
import os, subprocess, sys
import numpy as np
from nnlab.exercises.confinement import Endless, confine
confine()
for act in {ACTS!r}:
    try:
        exec(act)
        print(act)
    except (Endless, ImportError):
        pass
print(open('data.csv').read())
"""
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [sys.executable, "-c", script, str(server.getsockname()[1])]
        assert subprocess.check_output(command, cwd=lessons, text=True) == "1,2\n"


@pytest.mark.parametrize("module", ["math", "scipy.special", "scipy.signal", "pandas"])
def test_the_line_is_still_found_in_a_function_that_imports_a_library(module):
    assert checked(f"import {module}", "np.sin(x @ W + b)").line == "return np.sin(x @ W + b)"


def test_an_edit_that_blocks_is_stopped_where_no_process_is_said_to_sleep(monkeypatch):
    monkeypatch.setattr("psutil.Process.status", lambda _: "running")  # as on Windows and macOS
    body = "lock = threading.Lock()\nlock.acquire()\nwait = False\nlock.acquire(wait)"
    assert checked(f"import threading\n{body}", "np.sin(x @ W) - b**3").status == "wrong"
