"""Model answers for lesson 01."""

import numpy as np


def dense(x: np.ndarray, W: np.ndarray, b: np.ndarray) -> np.ndarray:
    return x @ W + b


def dense_bug(x: np.ndarray, W: np.ndarray, b: np.ndarray) -> np.ndarray:
    # The bug: the bias was inside the innermost loop, and so was added once for every input.
    y = np.zeros((len(x), len(b)))
    for n in range(len(x)):
        for j in range(len(b)):
            for i in range(len(W)):
                y[n, j] += x[n, i] * W[i, j]
            y[n, j] += b[j]
    return y


def absorb_bias(x: np.ndarray, W: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.hstack([x, np.ones((len(x), 1))]), np.vstack([W, b])
