"""Slopes measured by nudging: the check that needs nothing but a forward pass."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nnlab.checks.comparison import as_numbers
from nnlab.checks.verdict import Row

TOLERANCE = 1e-6
ZERO = 1e-8  # nudging cannot tell a smaller gradient from none
MAX_CELLS = 20_000
AGAINST = "finite differences"

Function = Callable[[np.ndarray], Any]


def finite_differences(function: Function, x: Any, step: float = 1e-5) -> np.ndarray:
    """The gradient of `function`, which returns one number, at `x`: (f(x + h) - f(x - h)) / 2h, cell by cell.

    Computes in float64 and leaves `x` alone. At a kink this is the average of the slopes on either side.
    """
    x = as_numbers(x, "x").astype(np.float64)
    if not 0 < step < np.inf:
        raise ValueError(f"step must be a small positive number, such as 1e-5, not {step!r}.")
    if x.size > MAX_CELLS:
        raise ValueError(
            f"x has {x.size:,} cells and each costs two calls; the limit is {MAX_CELLS:,}. "
            "Use a smaller x, or verify(layer, x), which samples."
        )

    def nudged(index: tuple[int, ...], by: float) -> float:
        point = x.copy()
        point[index] += by
        value = as_numbers(function(point), "The function's result")
        if value.size != 1:
            raise ValueError(
                f"function must return one number, but returned shape {value.shape}. "
                "Weigh the outputs and add them up: lambda x: (f(x) * dy).sum()."
            )
        return value.item()

    gradient = np.empty_like(x)
    for index in np.ndindex(x.shape):
        gradient[index] = (nudged(index, step) - nudged(index, -step)) / (2 * step)
    return gradient


def judge_gradient(
    name: str, gradient: np.ndarray, forward: Function, x: np.ndarray, dy: np.ndarray, max_cells: int
) -> list[Row]:
    """Hold `gradient` against the measured slopes of (forward(x) * dy).sum()."""
    if not np.isfinite(gradient).all():
        return [Row(name, "differ", "it holds NaN or an infinity", np.inf, AGAINST)]
    largest = float(np.abs(gradient).max())
    y = forward(x)
    errors, unmeasured = [], []
    probes = list(_probes(x, max_cells))
    for place, direction in probes:
        claimed = float((gradient * direction).sum())
        misses = []
        for slope, doubt in _slopes(forward, x, y, dy, direction):
            scale = max(largest, abs(slope))
            allowed = TOLERANCE * scale if scale > ZERO else ZERO
            if not doubt <= allowed / 4:
                continue
            if abs(slope - claimed) <= allowed:
                errors.append(abs(slope - claimed) / scale if scale > ZERO else 0.0)
                break
            misses.append((slope, scale))
        else:
            if misses:
                slope, scale = misses[0]
                values = f"backward gives {_shown(claimed, scale)}, nudging gives {_shown(slope, scale)}"
                error = abs(slope - claimed) / scale
                detail = f"{place}: {values}, off by {_shown(abs(slope - claimed), 0, 2)}"
                return [Row(name, "differ", f"{detail} (relative tolerance 1e-6)", error, AGAINST)]
            unmeasured.append(place)

    rows = []
    cells = min(x.size, max_cells)
    skipped = sum(place.startswith("at") for place in unmeasured)
    if skipped < cells or (largest > ZERO and errors and x.any()):
        finding = "to a relative tolerance of 1e-6" if largest > ZERO else "both are zero to within 1e-8"
        extent = "every cell" if cells - skipped == x.size else f"{cells - skipped} of {x.size} cells"
        if cells - skipped < x.size and len(errors) > cells - skipped:
            together = "all cells moved together in a random direction"
            extent = f"{extent}, and {together}" if skipped < cells else together
        rows.append(Row(name, "agree", f"{finding} ({extent})", max(errors), AGAINST))
    if skipped:
        reason = f"no slope can be measured at {skipped} of {cells} cells: a kink, a tie or too much rounding"
        rows.append(Row(name, "not checked", reason, None, AGAINST))
    return rows


def _probes(x: np.ndarray, max_cells: int) -> Iterator[tuple[str, np.ndarray]]:
    """Unit directions to nudge in: single cells, then all cells at once, so that sampling misses none."""
    rng = np.random.default_rng(0)
    for cell in np.sort(rng.choice(x.size, min(x.size, max_cells), replace=False)):
        direction = np.zeros(x.shape)
        direction.flat[cell] = 1.0
        yield f"at {[int(i) for i in np.unravel_index(cell, x.shape)]}", direction

    def draw(size: int) -> np.ndarray:
        return rng.uniform(0.5, 1, size) * rng.choice([-1, 1], size)

    # When equal values move together a tie stays a tie, and a zero that stays put never crosses ReLU's kink.
    values, which = np.unique(x, return_inverse=True)
    together = draw(values.size)[which].reshape(x.shape)
    for direction in (draw(x.size).reshape(x.shape), together, together * (x != 0)):
        if direction.any():
            yield "in a random direction", direction / np.linalg.norm(direction)


def _slopes(
    forward: Function, x: np.ndarray, y: np.ndarray, dy: np.ndarray, direction: np.ndarray
) -> Iterator[tuple[float, float]]:
    """The slope along `direction` and how far it may be off, for one step size after another."""
    size = np.abs(x[np.isfinite(x)]).max(initial=0.0)
    exponent = 0 if size == 0 or 0.1 < size < 10 else round(np.log2(size))
    # Powers of two add to x without rounding. 2 ** -13 is about 1e-4.
    for power in dict.fromkeys([exponent - 13, -13, exponent - 19, -19, exponent - 7, exponent - 25]):
        h = 2.0**power
        try:
            outputs = [forward(x + k * h * direction) for k in (-2, -1, 1, 2)]
        except (ValueError, IndexError):  # the layer refuses the nudged input, as a table look-up does
            continue
        # Subtract before summing, so that outputs which did not move add no rounding.
        far_left, left, right, far_right = (float((np.where(o == y, 0, o - y) * dy).sum()) for o in outputs)
        near, far = (right - left) / (2 * h), (far_right - far_left) / (4 * h)
        kink = abs(far_left - 4 * left - 4 * right + far_right) / (2 * h)  # right slope minus left slope
        moved = outputs[0] != outputs[-1]
        rounding = np.finfo(y.dtype).eps * np.linalg.norm((y * dy)[moved] if moved.any() else np.abs(y).max())
        yield (4 * near - far) / 3, kink + abs(near - far) + float(rounding) / h


def _shown(value: float, scale: float, digits: int = 4) -> str:
    """Few digits, with noise around zero and around a rounding boundary taken out first."""
    return "0" if abs(value) < 1e-7 * scale else f"{float(f'{value:.{digits + 1}g}'):.{digits}g}"
