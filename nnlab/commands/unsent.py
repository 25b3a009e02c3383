"""Runs inside a kernel, and sends what ipykernel sends late or not at all: native output, and some errors."""

import sys
from typing import Any

from IPython import get_ipython


def forward(stdout_file: str, stderr_file: str) -> None:
    """Put what subprocesses and C libraries print, which goes to these files, into the cell that caused it.

    ipykernel does this from a thread, so on a busy machine the text lands in the next cell, or in none.
    """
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


def report_errors() -> None:
    """Put errors in the cell's reply. Under `%%capture` or an Output widget, some leave no other trace."""
    shell = get_ipython()
    show = shell.showtraceback

    def show_and_report(exc_tuple: Any = None, *arguments: Any, **options: Any) -> None:
        show(exc_tuple, *arguments, **options)
        if (error := (exc_tuple or sys.exc_info())[1]) is not None:
            report = {"source": "error", "ename": type(error).__name__, "evalue": str(error)}
            shell.payload_manager.write_payload(report, single=False)

    shell.showtraceback = show_and_report
