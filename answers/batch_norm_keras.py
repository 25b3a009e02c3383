"""Model answers for lesson 07."""

import numpy as np


def update_moving(
    x: np.ndarray, moving_mean: np.ndarray, moving_variance: np.ndarray, axis: int, momentum: float
) -> tuple[np.ndarray, np.ndarray]:
    axes = tuple(other for other in range(x.ndim) if other != axis % x.ndim)
    return (
        momentum * moving_mean + (1 - momentum) * x.mean(axes),
        momentum * moving_variance + (1 - momentum) * x.var(axes),
    )


def keras_inference_bug(x: np.ndarray, weights: list[np.ndarray], axis: int, epsilon: float) -> np.ndarray:
    # The bug: flat weights broadcast along the last axis, which is right only when that is the kept one.
    shape = [1] * x.ndim
    shape[axis] = -1
    gamma, beta, moving_mean, moving_variance = (weight.reshape(shape) for weight in weights)
    normalized = (x - moving_mean) / np.sqrt(moving_variance + epsilon)
    return gamma * normalized + beta


def forget_start(
    moving_mean: np.ndarray, moving_variance: np.ndarray, momentum: float, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    start = momentum**steps  # the share that the starting values, 0 and 1, still have
    return moving_mean / (1 - start), (moving_variance - start) / (1 - start)
