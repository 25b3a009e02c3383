"""The one writer of a user's files."""

import errno
import os
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nnlab.files import Changed, NotWritten, write, write_keeping

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX modes, groups or links")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.bin").write_bytes(b"old")
    return tmp_path / "model.bin"


def held(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(("name", "replacing"), [("model.bin", None), ("model.bin", b""), ("gone", b"old")])
def test_a_file_that_is_not_as_expected_is_left_alone(path, name, replacing):
    with pytest.raises(Changed, match="was changed meanwhile"):
        write(path.with_name(name), b"new", replacing=replacing)
    assert held(path.parent) == {"model.bin": b"old"}


@pytest.mark.parametrize("before", [None, b"old"])
def test_of_threads_that_write_at_once_exactly_one_wins(tmp_path, before):
    start = threading.Barrier(8)

    def attempt(path, content):
        start.wait()
        try:
            write(path, content, replacing=before)
        except Changed:
            return None
        return content

    with ThreadPoolExecutor(8) as threads:
        for path in (tmp_path / str(turn) for turn in range(30)):
            if before:
                path.write_bytes(before)
            winners = list(filter(None, threads.map(attempt, [path] * 8, [b"%d" % n for n in range(8)])))
            assert winners == [path.read_bytes()]


def python(program, *arguments):
    start = "import os, sys\nfrom pathlib import Path\nfrom nnlab.files import *\npath = Path(sys.argv[1])\n"
    command = [sys.executable, "-c", start + program, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_processes_that_save_at_once_lose_nothing(path):
    program = "print(flush=True); sys.stdin.read()\n"
    program += "for n in range(20): write_keeping(path, f'{sys.argv[2]}{n}'.encode())"
    savers = [python(program, path, name) for name in "abc"]
    for saver in savers:
        saver.stdout.readline()
    for saver in savers:
        saver.stdin.close()
    assert [saver.wait() for saver in savers] == [0, 0, 0]
    saved = [f"{name}{n}".encode() for name in "abc" for n in range(20)]
    assert sorted(held(path.parent).values()) == sorted([b"old", *saved])


def test_a_crash_leaves_the_file_whole_and_no_lock(path):
    assert python("os.fsync = lambda _: os._exit(9)\nwrite(path, b'x', replacing=b'old')", path).wait() == 9
    write(path, b"new", replacing=b"old")
    assert path.read_bytes() == b"new"


def test_each_different_file_is_kept_once(tmp_path):
    path = tmp_path / "new" / "folder" / "model.bin"
    backups = [write_keeping(path, content) for content in (b"a", b"a", b"b", b"a", b"c")]
    assert [kept and kept.name for kept in backups] == [None, None, *(f"model.{n}.bin" for n in (1, 2, 1))]
    assert held(path.parent) == {"model.bin": b"c", "model.1.bin": b"a", "model.2.bin": b"b"}


@pytest.mark.parametrize("room", [0, 1])
def test_a_full_disk_loses_nothing(path, monkeypatch, room):
    left = iter(range(room))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(NotWritten, match=r"model\.bin could not be written \(No space left"):
        write_keeping(path, b"new")
    assert held(path.parent) == dict.fromkeys(["model.bin", "model.1.bin"][: room + 1], b"old")


def test_a_read_only_file_and_a_folder_are_refused(path):
    path.chmod(0o444)
    with pytest.raises(NotWritten, match="is read-only"):
        write_keeping(path, b"new")
    with pytest.raises(NotWritten, match="is not an ordinary file"):
        write_keeping(path.parent, b"new")
    assert held(path.parent) == {"model.bin": b"old"}


@posix
@pytest.mark.parametrize("private", [0o600, 0o640])
def test_draft_file_and_backup_are_as_private_as_the_original(path, monkeypatch, private):
    drafts = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: drafts.append(os.fstat(descriptor).st_mode & 0o077))
    public = path.with_name("model.1.bin")
    public.write_bytes(b"old")
    public.chmod(0o644)
    path.chmod(private)
    backup = write_keeping(path, b"new")
    assert (drafts, mode(path), mode(backup)) == ([0, 0], private, private)


@posix
def test_a_new_file_has_the_usual_mode(path):
    write(path.with_name("new"), b"", replacing=None)
    assert mode(path.with_name("new")) == mode(path)


@posix
def test_the_group_is_kept_or_else_gains_nothing(path, monkeypatch):
    groups = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {path.stat().st_gid}
    if not groups:
        pytest.skip("needs a second group")
    os.chown(path, -1, group := groups.pop())
    path.chmod(0o664)
    backup = write_keeping(path, b"new")
    assert [(each.stat().st_gid, mode(each)) for each in (path, backup)] == [(group, 0o664)] * 2

    def not_a_member(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", not_a_member)
    write(path, b"newer", replacing=b"new")
    assert mode(path) == 0o644


@posix
def test_a_link_is_followed_and_is_no_backup(path):
    link = path.with_name("model.1.bin")
    link.symlink_to(path.name)
    write(link, b"a", replacing=b"old")
    assert write_keeping(link, b"b") == path.resolve().with_name("model.2.bin")
    assert link.is_symlink()
    assert held(path.parent) == {"model.bin": b"b", "model.1.bin": b"b", "model.2.bin": b"a"}
