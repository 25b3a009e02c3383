"""The networks whose training step is timed, described without reference to any engine."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Network(NamedTuple):
    name: str
    batch: int
    sample: tuple[int, ...]
    layers: list[tuple]  # (kind, *sizes); every kernel is 3×3, padded if "same", and every pool 2×2
    steps: int  # in one timed run

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """Twenty batches of noise, with labels that can be learned from it."""
        random = np.random.default_rng(0)
        if self.layers[0][0] == "embed":  # lesson 18's task: each digit is the address of its answer
            tokens = random.integers(self.layers[0][1], size=(20 * self.batch, *self.sample))
            return tokens, np.take_along_axis(tokens, tokens, axis=1)
        X = random.standard_normal((20 * self.batch, *self.sample), np.float32)
        rows = X.reshape(len(X), -1)
        return X, (rows @ random.standard_normal((rows.shape[1], self.layers[-1][-1]))).argmax(1)


def dense(*sizes: int, norm: bool = False) -> list[tuple]:
    layers: list[tuple] = []
    for inputs, outputs in pairwise(sizes[:-1]):
        layers += [("dense", inputs, outputs), *[("norm", outputs)] * norm, ("relu",)]
    return [*layers, ("dense", *sizes[-2:])]


def convolutional(*channels: int, flat: int) -> list[tuple]:
    layers: list[tuple] = []
    for inputs, outputs in pairwise(channels):
        layers += [("conv", inputs, outputs), ("relu",), ("pool",)]
    return [*layers, ("flatten",), ("dense", flat, 10)]


LESSON_16 = [
    *[("same", 1, 16), ("image norm", 16), ("relu",), ("pool",)],
    *[("same", 16, 32), ("image norm", 32), ("relu",), ("flatten",), ("dense", 512, 10)],
]
LESSON_18 = [("embed", 8, 8, 16), ("block", 16, 32), ("layer norm", 16), ("dense", 16, 8)]
WITH_BATCH_NORM = Network("64-128-64-10, batch norm", 32, (64,), dense(64, 128, 64, 10, norm=True), 600)

NETWORKS = [
    Network("2-64-3", 300, (2,), dense(2, 64, 3), 1000),
    WITH_BATCH_NORM,
    Network("Lesson 16's convolutional network", 32, (8, 8, 1), LESSON_16, 200),
    Network("Lesson 18's transformer", 32, (8,), LESSON_18, 200),
    Network("13-40-40-40-5", 50, (13,), dense(13, 40, 40, 40, 5), 600),
    Network("784-256-128-10", 128, (784,), dense(784, 256, 128, 10), 200),
    Network("784-1024-1024-10", 512, (784,), dense(784, 1024, 1024, 10), 20),
    Network("28×28×1, conv 16, conv 32", 64, (28, 28, 1), convolutional(1, 16, 32, flat=800), 60),
]
