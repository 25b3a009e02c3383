"""Model answers for lesson 25."""

import numpy as np


def top_p(probabilities: np.ndarray, p: float) -> np.ndarray:
    order = np.argsort(-probabilities)
    count = np.sum(np.cumsum(probabilities[order]) < p) + 1
    kept = np.zeros(len(probabilities))
    kept[order[:count]] = probabilities[order[:count]]
    return kept / kept.sum()


def perplexity(logits: np.ndarray, tokens: np.ndarray) -> float:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    log_probabilities = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return np.exp(-log_probabilities[np.arange(len(tokens) - 1), tokens[1:]].mean())


def split_roles_bug(W: np.ndarray, heads: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # The bug: the columns were cut into heads first, but the file's largest pieces are the three roles.
    cut = W.reshape(len(W), 3, heads, -1)
    return cut[:, 0], cut[:, 1], cut[:, 2]
