"""Figures for people to read. Unlike losses, they have no useful gradient."""

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs import targets


def accuracy(y_pred: ArrayLike, y_true: ArrayLike, from_logits: bool = False) -> float:
    """The share of samples, or of sequence positions, whose most likely class is the true one.

    A flat list or a single column holds yes-or-no predictions: yes above 0.5, or above 0 with `from_logits`.
    """
    y_pred = targets.as_predictions(y_pred, masked=True)
    if y_pred.ndim < 2 or y_pred.shape[-1] == 1:
        labels = targets.binary_targets(y_true, y_pred.shape) > 0.5
        if not from_logits:
            targets.require_probabilities(y_pred)
        return float(np.mean((y_pred > (0 if from_logits else 0.5)) == labels))
    labels = targets.class_targets(y_true, y_pred.shape)
    if labels.shape == y_pred.shape:
        labels = labels.argmax(-1)
    return float(np.mean(y_pred.argmax(-1) == labels))
