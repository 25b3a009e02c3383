"""Model answers for lesson 02."""

import numpy as np


def leaky_relu(x: np.ndarray, slope: float) -> np.ndarray:
    return np.where(x > 0, x, slope * x)


def two_layers_bug(
    x: np.ndarray, W1: np.ndarray, b1: np.ndarray, W2: np.ndarray, b2: np.ndarray
) -> np.ndarray:
    # The bug: b1 was added after the ReLU, so every kink passed through the origin.
    hidden = np.maximum(x @ W1 + b1, 0)
    return hidden @ W2 + b2


def bend_weights(knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    slopes = np.diff(heights) / np.diff(knots)
    # A ReLU stays on once it is on, so each adds only the change in slope. The curve starts out flat.
    return np.diff(slopes, prepend=0)
