"""Model answers for lesson 20."""

import numpy as np


def gaussian_loss(y_pred: np.ndarray, y_true: np.ndarray, sigma: np.ndarray) -> float:
    return np.mean((y_true - y_pred) ** 2 / (2 * sigma**2) + np.log(sigma * np.sqrt(2 * np.pi)))


def penalty_gradient(W: np.ndarray, l1: float, l2: float) -> np.ndarray:
    return l1 * np.sign(W) + 2 * l2 * W


def rmse_bug(outputs: np.ndarray, y: np.ndarray, mean: float, deviation: float) -> float:
    # The bug: (N, 1) minus (N,) broadcasts to (N, N), every prediction against every target.
    predicted = outputs[:, 0] * deviation + mean
    return np.sqrt(np.mean((predicted - y) ** 2))
