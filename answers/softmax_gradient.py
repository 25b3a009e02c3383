"""Model answers for lesson 09."""

import numpy as np


def cross_entropy_backward(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    p = exponentials / exponentials.sum(axis=-1, keepdims=True)
    y = np.eye(logits.shape[-1])[labels]
    return (p - y) / len(logits)


def softmax_backward_bug(dp: np.ndarray, p: np.ndarray) -> np.ndarray:
    # The bug: the average was subtracted after the multiplication by p, so only one term was scaled.
    average = (dp * p).sum(axis=-1, keepdims=True)
    return p * (dp - average)


def distillation_backward(logits: np.ndarray, targets: np.ndarray, temperature: float) -> np.ndarray:
    scaled = logits / temperature
    exponentials = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    p = exponentials / exponentials.sum(axis=-1, keepdims=True)
    dscaled = (p - targets) / len(logits)
    return dscaled / temperature
