"""Numbers as text that comes out the same on every CPU."""

import math

import numpy as np
from numpy.typing import ArrayLike

# What float64 leaves of a sum that should be 0. Its digits vary with the CPU, so it is written as 0.
RESIDUE = 1e-13


def format_numbers(values: ArrayLike, decimals: int | None = None) -> list[str]:
    """Write `values`, flattened, in one format: `decimals` places, or as few as they need, up to three."""
    array = np.asarray(values).ravel()
    if array.dtype.kind != "f":
        return [str(value) for value in array.tolist()]

    # Dropping the last digits first keeps 0.12499999999999999 and 0.125 from rounding apart.
    digits, noise = (11, RESIDUE) if array.itemsize >= 8 else (6, 1e-6)
    numbers = [float(f"{value:.{digits}e}") for value in array.tolist()]
    finite = [number for number in numbers if math.isfinite(number)]
    largest = max(map(abs, finite), default=0.0)

    if decimals is None and RESIDUE < largest < 1e-3:
        return ["0" if abs(number) < RESIDUE else f"{number:.2e}" for number in numbers]
    if decimals is None:
        exact = (n for n in range(3) if all(abs(round(number, n) - number) <= noise for number in finite))
        decimals = next(exact, 3)
    return [f"{number:.2e}" if abs(number) >= 1e7 else f"{number:z.{decimals}f}" for number in numbers]
