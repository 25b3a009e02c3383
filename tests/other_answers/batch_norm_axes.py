import numpy as np


def moments(x, axes):
    count = np.prod([x.shape[axis] for axis in axes])
    mean = np.apply_over_axes(np.sum, x, axes) / count
    return [mean, np.apply_over_axes(np.sum, x * x, axes) / count - mean**2]


def moments_bug(x, axes):
    x = x.astype(np.float32)
    return np.expand_dims(x.mean(axes), axes), np.expand_dims(x.std(axes) ** 2, axes)


def combine_moments(means, variances, axis):
    mean = np.mean(means, axis, keepdims=True)
    return mean, np.mean(variances + means**2, axis, keepdims=True) - mean**2
