import numpy as np


def group_of(x, cell, axes):
    for axis in set(range(x.ndim)) - set(axes):
        x = x.take([cell[axis]], axis)
    return list(x.flat)


def moments_bug(x, axes):
    x = x.astype(np.float32)
    return np.expand_dims(x.mean(axes), axes), np.expand_dims(x.std(axes) ** 2, axes)


def combine_moments(means, variances, counts):
    mean = np.average(means, 0, counts)
    return mean, np.average(variances + means**2, 0, counts) - mean**2
