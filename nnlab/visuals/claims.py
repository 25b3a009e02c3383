"""Results of training, whose last digits differ from one processor to the next.

nbval compares every kind of output except a picture's pixels and an output's metadata. So the figures are
drawn into a picture and its alt text, and the words that nbval compares say everything but the figures.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nnlab.checks import Disagreement
from nnlab.visuals.palette import BLUE, GREEN, GREY
from nnlab.visuals.sketch import Sketch, measure
from nnlab.visuals.tables import table_cells

TYPE = 20
LINE = 30


def claim(
    label: str,
    value: ArrayLike | Mapping[Any, ArrayLike],
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    format: str = ".3g",
) -> None:
    """Show a trained result beside its bounds, or raise `Disagreement` if it lies outside them.

        claim("Held-out accuracy", accuracy, at_least=0.98, format=".1%")

    `value` is a number; or several, such as one for each seed, which must all hold and are shown as a range;
    or a dict of these by name, for a line each. `format` is what follows the colon in an f-string.
    """
    bounds = _bounds(at_least, at_most, percent=format.endswith("%"))
    given = (
        {f"{label}, {name}": v for name, v in value.items()} if isinstance(value, Mapping) else {label: value}
    )
    if not given:
        raise ValueError(f"{label!r} has no figures: the dict is empty.")
    results = {name: _numbers(name, result) for name, result in given.items()}

    low, high = -np.inf if at_least is None else at_least, np.inf if at_most is None else at_most
    failures = [
        f"{name} is {_span(numbers, '.4%' if format.endswith('%') else '.7g')}, but should be {bounds}."
        for name, numbers in results.items()
        if not np.all((low <= numbers) & (numbers <= high))  # NaN fails too
    ]
    if failures:
        raise Disagreement("\n".join(failures))

    figures = {name: _span(numbers, format) for name, numbers in results.items()}
    start = max(measure(name, TYPE)[0] for name in figures) + 12
    end = start + max(measure(text, TYPE, bold=True)[0] for text in figures.values())
    sketch = Sketch()
    for row, (name, text) in enumerate(figures.items()):
        sketch.text(-26, row * LINE, "✓", TYPE, GREEN, bold=True, anchor=(0, 0.5))
        sketch.text(0, row * LINE, name, TYPE, anchor=(0, 0.5))
        sketch.text(end, row * LINE, text, TYPE, BLUE, bold=True, anchor=(1, 0.5))
        sketch.text(end + 12, row * LINE, f"({bounds})", TYPE, GREY, anchor=(0, 0.5))
    sketch.picture(
        " ".join(f"{name} is {bounds}." for name in figures),
        " ".join(f"{name} {text} ({bounds})." for name, text in figures.items()),
    ).show()


def measured(
    rows: Iterable[Iterable[Any]], headers: Sequence[Any], *, format: str | Sequence[str] = ".3g"
) -> None:
    """Show a table of trained results. Its headers, first column and words are recorded, but not its numbers.

    A cell with several numbers shows their range. `format` is one for all, or one for each column of numbers.
    The table checks nothing, so put a `claim` beside it.
    """
    cells = table_cells(rows, headers)
    formats = [format] * (len(headers) - 1) if isinstance(format, str) else format
    if len(formats) != len(headers) - 1:
        raise ValueError(f"Give one format, or {len(headers) - 1}: one for each column after the first.")
    titles = [str(header) for header in headers]
    shown, recorded = [titles], [titles]
    for label, *results in cells:
        words = [
            result if isinstance(result, str) else _span(_numbers(str(label), result), spec)
            for result, spec in zip(results, formats, strict=True)
        ]
        shown.append([str(label), *words])
        recorded.append([str(label), *(result for result in results if isinstance(result, str))])

    sketch, edge = Sketch(), 0.0
    for position, column in enumerate(zip(*shown, strict=True)):
        width = max(measure(text, TYPE, bold=row == 0)[0] for row, text in enumerate(column))
        side = min(position, 1)  # labels to the left, numbers to the right
        for row, text in enumerate(column):
            sketch.text(edge + side * width, row * LINE, text, TYPE, bold=row == 0, anchor=(side, 1))
        edge += width + 28
    sketch.line([(0, 2), (edge - 28, 2)], GREY)
    alts = ("Table of results. " + "; ".join(", ".join(row) for row in lines) for lines in (recorded, shown))
    sketch.picture(*alts).show()


def _bounds(at_least: float | None, at_most: float | None, percent: bool) -> str:
    """The bounds in words. They are written in full, since a rounded bound would be another claim."""
    low, high = (
        None if bound is None else f"{100 * bound:,.10g}%" if percent else f"{bound:,.10g}"
        for bound in (at_least, at_most)
    )
    if not (low or high):
        raise ValueError("A claim needs at_least=, at_most= or both. For figures alone, use measured.")
    words = f"between {low} and {high}" if low and high else f"at least {low}" if low else f"at most {high}"
    return words.replace(" -", " −")


def _numbers(label: str, value: Any) -> NDArray[Any]:
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "iuf" or not numbers.size:
        raise ValueError(f"{label!r} needs the figure itself, a number or several, but got {value!r}.")
    return numbers


def _span(numbers: NDArray[Any], spec: str) -> str:
    """One number, or the smallest and the largest."""
    ends = (format(end.item(), spec) for end in (numbers.min(), numbers.max()))
    return " to ".join(dict.fromkeys("−" + end[1:] if end.startswith("-") else end for end in ends))
