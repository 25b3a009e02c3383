"""Model answers for lesson 18."""

from collections.abc import Callable

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]


def transformer_block(x: np.ndarray, attend: Function, feed_forward: Function, epsilon: float) -> np.ndarray:
    def norm(x: np.ndarray) -> np.ndarray:
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon)

    h = x + attend(norm(x))
    return h + feed_forward(norm(h))


def embedding_backward_bug(
    dy: np.ndarray, tokens: np.ndarray, vocabulary: int
) -> tuple[np.ndarray, np.ndarray]:
    # The bug: `dW_token[tokens] += dy` writes a repeated token's row several times, and only the last stays.
    dW_token = np.zeros((vocabulary, dy.shape[-1]))
    np.add.at(dW_token, tokens, dy)
    return dW_token, dy.sum(axis=0)


def generate(model: Function, prompt: np.ndarray, count: int) -> np.ndarray:
    tokens = prompt
    for _ in range(count):
        tokens = np.append(tokens, model(tokens)[-1].argmax())
    return tokens
