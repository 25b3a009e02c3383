import numpy as np


def batch_norm(x, gamma, beta, axes, epsilon):
    mean = np.expand_dims(x.mean(axes), axes)
    slope = gamma * (np.expand_dims(np.square(x - mean).mean(axes), axes) + epsilon) ** -0.5
    return x * slope + (beta - mean * slope)


def batch_norm_bug(x, gamma, beta, axes, epsilon):
    x = x.astype(np.float32)
    return (x - x.mean(axes, keepdims=True)) / np.hypot(
        x.std(axes, keepdims=True), epsilon**0.5
    ) * gamma + beta


def fold_batch_norm(gamma, beta, mean, variance, epsilon):
    def at(x):
        return gamma * (x - mean) / (variance + epsilon) ** 0.5 + beta

    return at(1) - at(0), at(0)
