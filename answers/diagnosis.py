"""Model answers for lesson 21."""

import numpy as np


def guessing_loss(counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    return -np.sum(shares * np.log(shares))  # also called the entropy of the labels


def dead_share(x: np.ndarray, W: np.ndarray, b: np.ndarray) -> float:
    outputs = np.maximum(x @ W + b, 0)
    dead = (outputs == 0).all(axis=0)
    return dead.mean()


def tanh_network_bug(
    x: np.ndarray, targets: np.ndarray, W1: np.ndarray, W2: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # The bug: the slope of tanh was computed from its input, hidden, and not from its output.
    hidden = x @ W1
    active = np.tanh(hidden)
    doutput = 2 * (active @ W2 - targets) / targets.size
    dhidden = (doutput @ W2.T) * (1 - active**2)
    return x.T @ dhidden, active.T @ doutput
