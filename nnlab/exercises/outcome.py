"""Run a function on one case, and compare what came of it."""

import copy
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnlab.exercises.watch import Call, Endless

Case = tuple[Any, ...]
Example = tuple[Case, list[np.ndarray]]  # with the right results
MOST_AXES = 16


@dataclass(eq=False)
class Outcome:
    """What one call did. `results` is None unless it returned numbers."""

    arguments: list[Any]  # as the call left them
    returned: Any = None
    results: list[np.ndarray] | None = None
    error: BaseException | None = None
    printed: str = ""
    calls: Sequence[Call] = ()  # of the lesson's helpers


def run(function: Callable[..., Any], case: Case, result_count: int) -> Outcome:
    """Call `function` on a copy of `case`."""
    arguments = [a.copy() if isinstance(a, np.ndarray) else copy.deepcopy(a) for a in case]
    try:
        returned = function(*arguments)
    except (Exception, SystemExit, Endless) as error:
        return Outcome(arguments, error=error)
    return Outcome(arguments, returned, _as_arrays(returned, result_count))


def _as_arrays(returned: Any, result_count: int) -> list[np.ndarray] | None:
    if result_count > 1:
        stacked = isinstance(returned, np.ndarray) and returned.shape[:1] == (result_count,)
        several = stacked or isinstance(returned, tuple | list)
    else:  # a tuple of plain numbers, such as a shape, is one result
        several = isinstance(returned, tuple) and any(isinstance(p, np.ndarray | dict) for p in returned)
    arrays = [as_numbers(part) for part in (returned if several else [returned])]
    numbers = [array for array in arrays if array is not None]
    return numbers if len(numbers) == len(arrays) else None


def as_numbers(value: Any) -> np.ndarray | None:
    """Return a copy as an array of floats, or None if `value` is not numbers."""
    if _too_deep(value):
        return None
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):  # rows of unequal length
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None


def _too_deep(value: Any, depth: int = 0) -> bool:
    """Whether lists are nested without end, as after `rows.append(rows)`. NumPy would fill the memory."""
    nested = isinstance(value, list | tuple)
    return nested and (depth > MOST_AXES or any(_too_deep(part, depth + 1) for part in value))


def differing(yours: np.ndarray, expected: np.ndarray, tolerance: float) -> np.ndarray:
    """Mark the cells that differ by more than rounding. NaN equals NaN, so that faults can be matched."""
    size = np.where(np.isfinite(expected), abs(expected), 0)
    # A cell near zero is often a difference of larger numbers, and inherits their rounding.
    allowed = tolerance * (size + size.max(initial=0) / 10 + 0.01)
    with np.errstate(invalid="ignore"):  # infinity minus infinity
        close = abs(yours - expected) <= allowed
    return ~(close | (yours == expected) | (np.isnan(yours) & np.isnan(expected)))


def same_array(yours: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    return yours.shape == expected.shape and not differing(yours, expected, tolerance).any()


def same_results(yours: list[np.ndarray] | None, expected: list[np.ndarray], tolerance: float) -> bool:
    if yours is None or len(yours) != len(expected):
        return False
    return all(same_array(a, b, tolerance) for a, b in zip(yours, expected, strict=True))


def same_outcome(yours: Outcome, other: Outcome, tolerance: float) -> bool:
    """Say whether two calls returned the same numbers, or raised the same kind of error."""
    if yours.error is not None or other.error is not None:
        return type(yours.error) is type(other.error)
    return other.results is not None and same_results(yours.results, other.results, tolerance)


def changed_argument(case: Case, outcome: Outcome) -> int | None:
    """Return the place of the first argument whose arrays the call wrote into."""

    def changed(before: Any, after: Any) -> bool:
        if isinstance(before, list | tuple):
            return len(before) != len(after) or any(map(changed, before, after))
        return isinstance(before, np.ndarray) and (before.shape, before.tobytes()) != (
            after.shape,
            after.tobytes(),
        )

    return next(
        (i for i, pair in enumerate(zip(case, outcome.arguments, strict=True)) if changed(*pair)), None
    )


def complaint(error: BaseException | None) -> object:
    """Reduce an error to its cause, whether `@` or `np.dot` raised it and whichever operand came first."""
    text = str(error)
    if sizes := re.search(r"size (\d+) is different from (\d+)|aligned: (\d+) \(dim \d\) != (\d+)", text):
        return sorted(filter(None, sizes.groups()))
    return sorted(set(re.findall(r"\([\d,]+\)", text))) or text
