"""Model answers for lesson 06."""

import numpy as np


def moments(x: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    mean = x.mean(axes, keepdims=True)
    return mean, ((x - mean) ** 2).mean(axes, keepdims=True)


def moments_bug(x: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    # The bug: distances were measured from the mean along the first axis, not from the overall mean.
    mean = x
    for axis in axes:
        mean = mean.mean(axis, keepdims=True)
    variance = (x - mean) ** 2
    for axis in axes:
        variance = variance.mean(axis, keepdims=True)
    return mean, variance


def combine_moments(means: np.ndarray, variances: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    within = variances.mean(axis, keepdims=True)
    between = means.var(axis, keepdims=True)
    return means.mean(axis, keepdims=True), within + between
