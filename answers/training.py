"""Model answers for lesson 12."""

import numpy as np

Pair = tuple[np.ndarray, np.ndarray]


def training_step(
    x: np.ndarray, labels: np.ndarray, W: np.ndarray, b: np.ndarray, learning_rate: float
) -> Pair:
    logits = x @ W + b
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities = exponentials / exponentials.sum(axis=1, keepdims=True)
    dlogits = (probabilities - np.eye(len(b))[labels]) / len(x)
    return W - learning_rate * x.T @ dlogits, b - learning_rate * dlogits.sum(axis=0)


def mini_batch_bug(
    X: np.ndarray, labels: np.ndarray, order: np.ndarray, number: int, batch_size: int
) -> Pair:
    # The bug: the rows were shuffled and the labels were not.
    rows = order[number * batch_size : (number + 1) * batch_size]
    return X[rows], labels[rows]


def train_epoch(
    X: np.ndarray,
    labels: np.ndarray,
    W: np.ndarray,
    b: np.ndarray,
    order: np.ndarray,
    batch_size: int,
    learning_rate: float,
) -> Pair:
    for start in range(0, len(X), batch_size):
        rows = order[start : start + batch_size]  # shorter at the end, and the step divides by its length
        W, b = training_step(X[rows], labels[rows], W, b, learning_rate)
    return W, b
