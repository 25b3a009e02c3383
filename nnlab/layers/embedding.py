"""Learned vectors for tokens and for positions."""

import numpy as np

from nnlab.inputs.arrays import Array, as_indices, require_shape
from nnlab.inputs.settings import Seed, as_random, whole
from nnlab.layers.base import Layer

START = 0.05  # Keras draws embeddings uniformly within this distance of zero


class Embedding(Layer):
    """Replace each token number with its row of `W` (vocabulary, size)."""

    def __init__(self, vocabulary: int, size: int, *, rng: Seed = None) -> None:
        super().__init__()
        self.vocabulary, self.size = whole(vocabulary, "vocabulary"), whole(size, "size")
        self.params["W"] = as_random(rng).uniform(-START, START, (vocabulary, size))

    def _forward(self, x: Array, training: bool) -> Array:
        tokens = as_indices(x, self.vocabulary, "x", "Number the tokens from 0, or use a larger vocabulary.")
        self.steps = {"tokens": tokens}
        return self.params["W"].take(tokens, axis=0)

    def _backward(self, dy: Array) -> Array:
        from scipy.sparse import csr_array

        # A look-up is a product with one-hot rows, so as in Dense, dW = one_hot.T @ dy.
        tokens = self.steps["tokens"].ravel()
        one_hot = csr_array(
            (np.ones(tokens.size, np.int8), tokens, np.arange(tokens.size + 1)),
            (tokens.size, self.vocabulary),
        )
        self.grads["W"] = one_hot.T @ dy.reshape(-1, self.size)
        return np.zeros_like(self.input)  # tokens are whole numbers and cannot be nudged


class PositionEmbedding(Layer):
    """Add row t of `W` (length, size) to position t of each sequence."""

    def __init__(self, length: int, size: int, *, rng: Seed = None) -> None:
        super().__init__()
        self.length, self.size = whole(length, "length"), whole(size, "size")
        self.params["W"] = as_random(rng).uniform(-START, START, (length, size))

    def _forward(self, x: Array, training: bool) -> Array:
        require_shape(x, self, "N", "T", self.size)
        if x.shape[1] > self.length:
            raise ValueError(
                f"x has {x.shape[1]} positions, but {self!r} has learned only {self.length}. "
                "Shorten the sequences, or use a larger length."
            )
        return x + self.params["W"][: x.shape[1]]

    def _backward(self, dy: Array) -> Array:
        self.grads["W"] = np.zeros_like(self.params["W"])
        self.grads["W"][: dy.shape[1]] = dy.sum(0)
        return dy
