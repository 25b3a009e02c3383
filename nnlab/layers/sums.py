"""Sums that do not drift in float32, however long they are."""

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import Axes


def total(x: Array, axes: Axes, dtype: type | None = None) -> Array:
    """x.sum(axes, keepdims=True), added up in float64. One axis after another is quicker than all at once."""
    sums = x
    for axis in axes:
        sums = np.add.reduce(sums, axis, np.float64, keepdims=True)
    return sums.astype(dtype or x.dtype, copy=False)


def average(x: Array, axes: Axes) -> Array:
    """x.mean(axes, keepdims=True) in float64, since float32 would lose a small spread on a large mean."""
    sums = total(x, axes, np.float64)
    return sums / (x.size // sums.size)


def in_type_of(x: Array, result: Array) -> Array:
    """Back from float64 to float32, if the data came in that."""
    return result.astype(np.promote_types(x.dtype, np.float32), copy=False)


def as_rows(x: Array) -> Array:
    """Every axis but the last laid out as rows, ready for a sum over them."""
    rows = x.reshape(-1, x.shape[-1])
    return rows.astype(np.float64) if len(rows) > 2**16 else rows
