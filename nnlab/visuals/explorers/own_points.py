"""Points in a plane with a class each: checked, split and scaled for training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs import frames
from nnlab.inputs.arrays import Array, as_finite

MOST_ROWS = 2000  # with more, the largest network takes longer over an epoch than a frame lasts
MOST_CLASSES = 10  # one for each colour and marker


class Points:
    """`X` in its own units, `labels` that index `classes`, and every fourth row of each class `held_out`."""

    def __init__(self, X: Array, y: Array, columns: Sequence[Any] | None = None) -> None:
        self.X = X.astype(np.float64)
        self.columns = [str(name) for name in columns or ("feature 0", "feature 1")]
        kinds, self.labels = np.unique(y, return_inverse=True)
        self.classes = [f"class {kind}" if y.dtype.kind in "iuf" else str(kind) for kind in kinds]
        self.held_out = np.zeros(len(X), bool)
        random = np.random.default_rng(0)
        for label in range(len(kinds)):
            self.held_out[random.permutation(np.flatnonzero(self.labels == label))[3::4]] = True

        shares = np.bincount(self.labels[~self.held_out]) / (~self.held_out).sum()
        self.guessing_loss = float(-shares @ np.log(shares))  # the best that ignoring X can do

        training = self.X[~self.held_out]
        # Measured in units of the largest value, so that the squares neither overflow nor vanish.
        unit = np.maximum(abs(training).max(0), np.finfo(float).tiny)
        self._mean = (training / unit).mean(0) * unit
        self._deviation = np.where(np.ptp(training, axis=0) > 0, (training / unit).std(0) * unit, 1)

    def scaled(self, X: ArrayLike) -> Array:
        """`X` as the network sees it. float32 halves the work of a frame."""
        return ((np.asarray(X) - self._mean) / self._deviation).astype(np.float32)


def own_points(X: Any, y: Any, most_classes: int = MOST_CLASSES) -> Points:
    """A learner's two columns and labels, or a refusal that says what to change."""
    if X is None or y is None:
        raise ValueError("Give the explorer both X (two columns) and y (a class for each row), or neither.")
    features, labels = as_finite(X, "X"), _as_labels(y)
    if features.ndim != 2 or features.shape[1] != 2:
        raise ValueError(
            f"X has shape {features.shape}, but the explorer draws a plane and needs (rows, 2). "
            "Pick two columns, as in X[:, [0, 3]] or table[['height', 'weight']]."
        )
    if len(labels) != len(features):
        raise ValueError(f"X has {len(features)} rows and y has {len(labels)}. Give one class for each row.")
    if len(features) > MOST_ROWS:
        raise ValueError(
            f"X has {len(features):,} rows, and the explorer takes at most {MOST_ROWS:,}. Pass a random "
            f"part, such as table.sample({MOST_ROWS}), or train on all of them with nnlab.fit."
        )
    frames.require_same_order(X, y)
    count = len(np.unique(labels))
    if not 2 <= count <= most_classes:
        allowed = f"2 to {most_classes}" if most_classes > 2 else "2"
        raise ValueError(
            f"The explorer takes {allowed} classes, but y has {count}. Pass each row's "
            "class. To make classes of a measurement, cut it into bands, as in y > np.median(y)."
        )
    return Points(features, labels, frames.column_names(X))


def _as_labels(y: Any) -> Array:
    import pandas as pd

    labels = np.asarray(y, dtype=object)  # as objects, or a NaN among words would become the class "nan"
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"y has shape {labels.shape}, but needs one class for each row. For one-hot rows, pass "
            "np.argmax(y, axis=1)."
        )
    if missing := pd.isna(labels).sum():
        raise ValueError(f"y has no class in {missing} of {len(labels)} rows. Drop those rows from X and y.")
    return np.array(labels.ravel().tolist())
