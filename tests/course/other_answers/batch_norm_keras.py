import numpy as np


def update_moving(x, moving_mean, moving_variance, axis, momentum):
    groups = [np.take(x, place, axis) for place in range(x.shape[axis])]
    mean, variance = np.transpose([(group.mean(), group.var()) for group in groups])
    rate = 1 - momentum
    return moving_mean - rate * (moving_mean - mean), moving_variance - rate * (moving_variance - variance)


def keras_inference_bug(x, weights, axis, epsilon):
    slope = weights[0] * (weights[3] + epsilon) ** -0.5
    return (x.swapaxes(axis, -1) * slope + weights[1] - slope * weights[2]).swapaxes(axis, -1)


def forget_start(moving_mean, moving_variance, momentum, steps):
    total = sum((1 - momentum) * momentum**age for age in range(steps))
    return moving_mean / total, 1 + (moving_variance - 1) / total
