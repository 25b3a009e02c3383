"""Model answers for lesson 22."""

import numpy as np


def divide_backward(dy: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return dy / b, -dy * a / b**2


def sum_backward(dy: np.ndarray, x: np.ndarray, axis: int) -> np.ndarray:
    return np.ones(x.shape) * np.expand_dims(dy, axis)


def transpose_backward_bug(dy: np.ndarray, order: tuple[int, ...]) -> np.ndarray:
    # The bug: the same order was applied again. argsort gives the order that undoes it.
    return dy.transpose(np.argsort(order))
