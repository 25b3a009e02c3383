"""Model answers for lesson 08."""

from collections.abc import Callable

import numpy as np


def dense_backward(dy: np.ndarray, x: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, ...]:
    return dy @ W.T, x.T @ dy, dy.sum(axis=0)


def relu_backward_bug(dy: np.ndarray, x: np.ndarray) -> np.ndarray:
    # The bug: ReLU was applied to dy. The gate opens where the input was positive, whatever dy's sign.
    return np.where(x > 0, dy, 0)


def numerical_gradient(f: Callable[[np.ndarray], float], x: np.ndarray, step: float) -> np.ndarray:
    gradient = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        up, down = x.copy(), x.copy()
        up[index] += step
        down[index] -= step
        gradient[index] = (f(up) - f(down)) / (2 * step)
    return gradient
