"""A progress bar that shows live and leaves the same line behind on every run, so a recording can hold it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

WIDTH = 72


@contextmanager
def progress_bar(epochs: int, steps: int) -> Iterator[Any]:
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
    with tqdm(total=steps, file=sys.stdout, leave=False, ncols=WIDTH, bar_format=layout) as bar:
        yield bar
    # Padded because JupyterLab writes it over the blanked bar, and saves whatever stays uncovered.
    print(f"Trained for {_count(epochs, 'epoch')} ({_count(steps, 'step')}).".ljust(WIDTH))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
