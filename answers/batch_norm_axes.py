"""Model answers for lesson 06."""

import numpy as np


def group_of(x: np.ndarray, cell: tuple[int, ...], axes: tuple[int, ...]) -> np.ndarray:
    index = tuple(slice(None) if axis in axes else place for axis, place in enumerate(cell))
    return x[index].ravel()


def moments_bug(x: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    # The bug: distances were measured from the mean along the first axis, not from the overall mean.
    mean = x
    for axis in axes:
        mean = mean.mean(axis, keepdims=True)
    variance = (x - mean) ** 2
    for axis in axes:
        variance = variance.mean(axis, keepdims=True)
    return mean, variance


def combine_moments(
    means: np.ndarray, variances: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    shares = counts[:, None] / counts.sum()
    mean = (shares * means).sum(axis=0)
    within = (shares * variances).sum(axis=0)
    between = (shares * (means - mean) ** 2).sum(axis=0)
    return mean, within + between
