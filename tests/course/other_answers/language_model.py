import numpy as np
from scipy.special import softmax


def top_p(probabilities, p):
    kept = np.zeros_like(probabilities)
    while kept.sum() < p:
        token = np.argmax(probabilities - kept)
        kept[token] = probabilities[token]
    return kept / kept.sum()


def perplexity(logits, tokens):
    given = [softmax(row)[token] for row, token in zip(logits, tokens[1:], strict=False)]
    return np.prod(given) ** (-1 / len(given))


def split_roles_bug(W, heads):
    size = len(W)
    return [W[:, start : start + size].reshape(size, heads, size // heads) for start in (0, size, 2 * size)]
