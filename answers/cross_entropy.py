"""Model answers for lesson 04."""

import numpy as np


def cross_entropy(probabilities: np.ndarray, labels: np.ndarray) -> float:
    right = probabilities[np.arange(len(labels)), labels]
    return -np.log(np.clip(right, 1e-7, 1 - 1e-7)).mean()


def cross_entropy_bug(probabilities: np.ndarray, labels: np.ndarray) -> float:
    # The bug: [:, labels] takes every label from every row, an (n, n) table instead of n numbers.
    clipped = np.clip(probabilities, 1e-7, 1 - 1e-7)
    right = clipped[np.arange(len(labels)), labels]
    return -np.log(right).mean()


def cross_entropy_from_logits(logits: np.ndarray, labels: np.ndarray) -> float:
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_total = np.log(np.exp(shifted).sum(axis=1))
    return (log_total - shifted[np.arange(len(labels)), labels]).mean()
