"""Model answers for lesson 13."""

import numpy as np


def signal_sizes(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sizes = []
    for W in weights:
        x = np.maximum(x @ W, 0)
        sizes.append(np.sqrt(np.mean(x**2)))
    return np.array(sizes)


def hidden_layer_bug(x: np.ndarray, W: np.ndarray, epsilon: float) -> np.ndarray:
    # The bug: the statistics ran over each sample's neurons (axis -1), which is layer norm.
    product = x @ W
    centered = product - product.mean(axis=0, keepdims=True)
    variance = np.mean(centered**2, axis=0, keepdims=True)
    return np.maximum(centered / np.sqrt(variance + epsilon), 0)


def calibrate(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    factors = []
    for W in weights:
        y = np.maximum(x @ W, 0)
        factors.append(1 / np.sqrt(np.mean(y**2)))
        x = factors[-1] * y  # what the layer gives once its W is scaled
    return np.array(factors)
