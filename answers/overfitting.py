"""Model answers for lesson 14."""

import numpy as np


def dropout(x: np.ndarray, draws: np.ndarray, rate: float, training: bool) -> np.ndarray:
    if not training:
        return x
    return x * (draws >= rate) / (1 - rate)


def hold_out_bug(X: np.ndarray, labels: np.ndarray, order: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    # The bug: the training rows were cut from the unshuffled data, so held-out rows were among them.
    held, rest = order[:count], order[count:]
    return X[rest], labels[rest], X[held], labels[held]


def early_stopping(losses: np.ndarray, patience: int) -> tuple[int, int]:
    best = 0
    for epoch, loss in enumerate(losses):
        if loss < losses[best]:
            best = epoch
        elif epoch - best >= patience:
            break
    return best, epoch
