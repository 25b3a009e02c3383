"""Sums that do not drift in float32, however long they are."""

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import Axes


def total(x: Array, axes: Axes) -> Array:
    """x.sum(axes, keepdims=True). One axis after another is quicker than all at once, and rounds less."""
    sums = x
    for axis in axes:
        is_short = x.shape[axis] <= 256 and x.itemsize >= 4
        sums = np.add.reduce(sums, axis, None if is_short else np.float64, keepdims=True)
    return sums.astype(x.dtype, copy=False)


def average(x: Array, axes: Axes) -> Array:
    """x.mean(axes, keepdims=True) in float64, since float32 would lose a small spread on a large mean."""
    sums = total(x.astype(np.float64, copy=False), axes)
    return sums / (x.size // sums.size)


def in_type_of(x: Array, result: Array) -> Array:
    """Back from float64 to float32, if the data came in that."""
    return result.astype(np.promote_types(x.dtype, np.float32), copy=False)


def as_rows(x: Array) -> Array:
    """Every axis but the last laid out as rows, ready for a sum over them."""
    rows = x.reshape(-1, x.shape[-1])
    return rows.astype(np.float64) if len(rows) > 2**16 else rows
