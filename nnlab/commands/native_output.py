"""Runs inside a kernel, and puts what subprocesses and C libraries print into the cell that caused it.

ipykernel does this from a thread, so on a busy machine the text lands in the next cell, or in none.
"""

import sys
from typing import Any

from IPython import get_ipython


def forward(stdout_file: str, stderr_file: str) -> None:
    """The kernel was started with its two file descriptors writing to these files."""
    _forward(sys.stdout, 1, stdout_file)
    _forward(sys.stderr, 2, stderr_file)


def _forward(stream: Any, descriptor: int, path: str) -> None:
    file, write = open(path, "rb", buffering=0), stream.write  # noqa: SIM115  # for the kernel's life
    file.read()  # what the kernel said as it started

    def catch_up() -> None:
        if news := file.read():
            write(news.decode(errors="replace"))

    def write_in_turn(text: str) -> int:
        catch_up()
        return write(text)

    stream.write, stream.fileno = write_in_turn, lambda: descriptor
    get_ipython().events.register("post_execute", catch_up)
