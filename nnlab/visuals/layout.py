"""Where each cell of an array of any rank goes on a flat page."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

# One row or column of the page: an index for each axis that runs that way, or None for those left out.
Line = tuple[int | None, ...]

MOST_AXES = 10


def axis_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Read "NHWC", "sample feature", "sample, feature" or a list of names."""
    if not isinstance(names, str):
        return tuple(map(str, names))
    if names.isalpha() and names.isupper():
        return tuple(names)
    return tuple(name.strip() for name in names.split("," if "," in names else None))


@dataclass(frozen=True)
class Layout:
    """The axes that run down and across the page, outermost first, and the rows and columns they make."""

    down: list[int]
    across: list[int]
    rows: list[Line]
    columns: list[Line]

    def index(self, row: Line, column: Line) -> tuple[int, ...] | None:
        """The array index at a row and a column, or None where cells are left out."""
        by_axis = sorted(zip(self.down + self.across, row + column, strict=True))
        index = tuple(position for _, position in by_axis if position is not None)
        return index if len(index) == len(by_axis) else None


def lay_out(shape: tuple[int, ...], names: Sequence[str], limit: tuple[int, int]) -> Layout:
    """Make blocks of the last two axes, or of height and width if the array has them, and tile the blocks."""
    if len(shape) > MOST_AXES:
        raise ValueError(
            f"A page has room for {MOST_AXES} axes, but this array has {len(shape)}. Take a slice."
        )
    if min(limit) < 1:
        raise ValueError(f"limit must leave at least one row and one column, but got {limit}.")
    axes = list(range(len(shape)))
    lowered = [name.lower() for name in names]
    block = axes[-2:]
    for pair in (("h", "w"), ("height", "width")):
        if set(pair) <= set(lowered):
            block = [lowered.index(name) for name in pair]
    outer = [axis for axis in axes if axis not in block]
    down, across = outer[:-1] + block[:-1], outer[-1:] + block[-1:]
    rows = _lines([shape[axis] for axis in down], limit[0])
    return Layout(down, across, rows, _lines([shape[axis] for axis in across], limit[1]))


def _lines(sizes: list[int], limit: int) -> list[Line]:
    """At most `limit` index combinations, from both ends of each axis, and gaps for those left out."""
    counts = [min(size, limit) for size in sizes]
    while math.prod(counts) > limit:
        counts[counts.index(max(counts))] -= 1

    kept: list[Sequence[int | None]] = [
        range(size) if count == size else [*range(count - count // 2), None, *range(size - count // 2, size)]
        for size, count in zip(sizes, counts, strict=True)
    ]
    # A gap in an outer axis is a single line, however many axes lie inside it.
    lines = (
        line[: line.index(None)] + (None,) * (len(line) - line.index(None)) if None in line else line
        for line in itertools.product(*kept)
    )
    return list(dict.fromkeys(lines))
