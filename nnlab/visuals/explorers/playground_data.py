"""The playground's built-in data sets."""

from collections.abc import Callable

import numpy as np

from nnlab.datasets import spiral, vertical
from nnlab.inputs.arrays import Array


def _rings() -> tuple[Array, Array]:
    random, labels = np.random.default_rng(0), np.arange(400) % 2
    angle, radius = random.uniform(0, 2 * np.pi, 400), 0.4 + 0.5 * labels + random.normal(0, 0.09, 400)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), labels


def _quadrants() -> tuple[Array, Array]:
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    return X, (X.prod(axis=1) > 0).astype(int)


BUILT_IN: dict[str, Callable[[], tuple[Array, Array]]] = {
    "spiral": lambda: spiral(132),
    "rings": _rings,
    "quadrants": _quadrants,
    "clouds": lambda: vertical(132),
}
