"""Sums, means and maxima with `keepdims=True`, arranged so that NumPy computes them quickly.

NumPy pays a fixed price for every row it visits, so `x.sum(axes)` is slow on the short rows of a neural
network. A product with a vector of ones gives the same sum several times faster.
"""

from functools import lru_cache
from math import prod

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import Axes

SHORT_ROW = 32


def sum_over(x: Array, axes: Axes) -> Array:
    """`x.sum(axes, keepdims=True)` for axes counted from the front."""
    if x.flags.fnc:  # stored column by column: its transpose reshapes without a copy
        return sum_over(x.T, tuple(x.ndim - 1 - axis for axis in reversed(axes))).T
    for axis in axes:  # one axis at a time keeps each sum short, and so its rounding error small
        ones, folded, result = _fold(x.shape, axis, x.dtype)
        x = (ones @ x.reshape(folded) if len(folded) == 3 else x.reshape(folded) @ ones).reshape(result)
    return x


def mean_over(x: Array, axes: Axes) -> Array:
    total = sum_over(x, axes)
    return total / (x.size // total.size)


def max_over(x: Array, axis: int) -> Array:
    if axis == x.ndim - 1:
        return as_rows(x).max(1).reshape(*x.shape[:-1], 1)
    return x.max(axis, keepdims=True)


def as_rows(x: Array) -> Array:
    """`x` as a matrix with the same last axis. Short rows are stored column by column, to make long runs."""
    rows = x.reshape(-1, x.shape[-1])
    return np.asfortranarray(rows) if x.shape[-1] <= SHORT_ROW else rows


@lru_cache(maxsize=64)
def _fold(
    shape: tuple[int, ...], axis: int, dtype: np.dtype
) -> tuple[Array, tuple[int, ...], tuple[int, ...]]:
    """The ones, the shape that lines `axis` up against them, and the shape of the sum."""
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    folded = (-1, length, prod(after)) if prod(after) > 1 else (-1, length)
    return np.ones(length, dtype), folded, (*before, 1, *after)
