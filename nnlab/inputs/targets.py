"""Predictions and the true values that a loss or a metric holds them against."""

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_finite, as_floats, as_indices, require_all

SUM_SLACK = 0.02  # lets through probabilities typed to two decimals, such as [0.33, 0.33, 0.33]
ORDER = "Predictions come first and true values second, the other way round from Keras."
LOGITS = "If these are logits, pass from_logits=True."


def as_predictions(y_pred: ArrayLike, masked: bool = False) -> Array:
    """Finite predictions. Where classes can be `masked`, -inf rules a class out."""
    predictions = as_floats(y_pred, "y_pred")
    valid = np.isfinite(predictions)
    if masked and not valid.all():
        valid |= (predictions == -np.inf) & valid.any(-1, keepdims=True)
    cure = "Look for NaN in the model's input, or a learning rate that made the weights overflow."
    require_all(valid, predictions, "y_pred must hold no NaN or infinity", cure)
    return predictions


def require_probabilities(y_pred: Array, rows_sum_to_one: bool = False) -> None:
    # Phrased so that NaN passes: in `fit` it means a diverged run, which has its own message.
    outside = (y_pred < -1e-4) | (y_pred > 1 + 1e-4)
    require_all(~outside, y_pred, "y_pred must hold probabilities from 0 to 1", f"{LOGITS} {ORDER}")
    if rows_sum_to_one:
        totals = y_pred.sum(-1)
        cure = f"{LOGITS} Otherwise check the axis of the softmax."
        require_all(~(abs(totals - 1) > SUM_SLACK), totals, "Each row of y_pred must sum to 1", cure)


def class_targets(y_true: ArrayLike, shape: tuple[int, ...]) -> Array:
    """For predictions of `shape`: integer labels of `shape[:-1]`, or float distributions of `shape`."""
    targets = as_finite(y_true, "y_true")
    if len(shape) == 0 or shape[-1] < 2:
        raise ValueError(
            f"y_pred has shape {shape}, but needs a column for each class. For a single column of yes-or-no "
            "predictions use BinaryCrossEntropy."
        )
    samples, classes = shape[:-1], shape[-1]
    if targets.shape in (samples, (*samples, 1)):
        cure = (
            f"y_pred has {classes} columns, one a class. Number the classes from 0, as pandas.factorize does."
        )
        return as_indices(targets.reshape(samples), classes, "y_true", cure)
    if targets.shape != shape:
        raise ValueError(
            f"y_true has shape {targets.shape}, but y_pred of shape {shape} needs one label a sample, shape "
            f"{samples}, or one distribution a sample, shape {shape}. {ORDER}"
        )
    cure = f"With the shape of y_pred, it is read as one-hot or soft labels. {ORDER}"
    require_all(targets >= 0, targets, "y_true must hold no negative value", cure)
    totals = targets.sum(-1)
    require_all(abs(totals - 1) <= SUM_SLACK, totals, "Each row of y_true must sum to 1", cure)
    return targets


def matching_targets(y_true: ArrayLike, shape: tuple[int, ...]) -> Array:
    """One true value a prediction. A flat list pairs up with a column; nothing is ever broadcast."""
    targets = as_finite(y_true, "y_true")
    if targets.shape not in (shape, (*shape, 1)) and (*targets.shape, 1) != shape:
        raise ValueError(
            f"y_true has shape {targets.shape}, but y_pred has shape {shape}. Give one true value for each "
            f"prediction. {ORDER}"
        )
    return targets.reshape(shape)


def binary_targets(y_true: ArrayLike, shape: tuple[int, ...]) -> Array:
    targets = matching_targets(y_true, shape)
    cure = "Write no as 0 and yes as 1. More than two classes need one column of y_pred each."
    require_all((targets >= 0) & (targets <= 1), targets, "y_true must hold values from 0 to 1", cure)
    return targets
