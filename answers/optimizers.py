"""Model answers for lesson 11."""

import numpy as np


def sgd_momentum(w: np.ndarray, gradients: np.ndarray, learning_rate: float, momentum: float) -> np.ndarray:
    velocity = np.zeros_like(w)
    for dw in gradients:
        velocity = momentum * velocity - learning_rate * dw
        w = w + velocity
    return w


def rmsprop_bug(
    w: np.ndarray, gradients: np.ndarray, learning_rate: float, rho: float, epsilon: float
) -> np.ndarray:
    # The bug: np.mean(dw**2) gave all weights one divisor. The mean is over steps, for each weight alone.
    mean_square = np.zeros_like(w)
    for dw in gradients:
        mean_square = rho * mean_square + (1 - rho) * dw**2
        w = w - learning_rate * dw / np.sqrt(mean_square + epsilon)
    return w


def adamw(
    w: np.ndarray,
    gradients: np.ndarray,
    learning_rate: float,
    beta_1: float,
    beta_2: float,
    epsilon: float,
    weight_decay: float,
) -> np.ndarray:
    mean, mean_square = np.zeros_like(w), np.zeros_like(w)
    for step, dw in enumerate(gradients, start=1):
        w = w * (1 - learning_rate * weight_decay)
        mean = beta_1 * mean + (1 - beta_1) * dw
        mean_square = beta_2 * mean_square + (1 - beta_2) * dw**2
        rate = learning_rate * np.sqrt(1 - beta_2**step) / (1 - beta_1**step)
        w = w - rate * mean / (np.sqrt(mean_square) + epsilon)
    return w
