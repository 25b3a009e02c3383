"""A progress bar that shows live and leaves the same line behind on every run, so a recording can hold it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

WIDTH = 72


@contextmanager
def progress_bar(epochs: int, steps: int, may_stop_early: bool) -> Iterator[Any]:
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
    with tqdm(total=steps, file=sys.stdout, leave=False, ncols=WIDTH, bar_format=layout) as bar:
        yield bar
    line = f"Trained for {_count(epochs, 'epoch')} ({_count(steps, 'step')})."
    if may_stop_early:  # where it stops differs between processors, so that is left to the history
        line = f"Trained for up to {_count(epochs, 'epoch')}, and kept the best."
    print(line.ljust(WIDTH))  # JupyterLab writes it over the blanked bar, and saves whatever stays uncovered


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
