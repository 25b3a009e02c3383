"""Lesson 04: cross-entropy."""

from dataclasses import replace
from typing import Any

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Softmax
from nnlab.losses import CategoricalCrossEntropy

_OTHER_FLOORS = {f"wrong_floor__{power}": 10.0**-power for power in (2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 20)}
_OTHER_FLOORS |= {"wrong_floor__eps": np.finfo(float).eps, "wrong_floor__exp": np.exp(-7)}


def _clip(slip: Slips, p: np.ndarray) -> np.ndarray:
    if slip("softmax_again"):
        return np.exp(p) / np.exp(p).sum(1, keepdims=True)
    if slip("no_clip"):
        return p
    if slip("only_zeros_replaced"):
        return np.where(p == 0, 1e-7, p)
    if slip("zeros_skipped"):
        return np.where(p == 0, 1, p)
    if added := slip.pick(0, wrong_floor__added=1e-3, wrong_floor__less_added=1e-4):
        return p + added
    return np.maximum(p, slip.pick(1e-7, **_OTHER_FLOORS))


def _select(slip: Slips, p: np.ndarray, labels: np.ndarray) -> np.ndarray:
    rows = np.arange(len(p))
    if slip("largest_probability"):
        return p.max(1)
    if slip("all_rows"):
        return p[:, labels]
    return p[slip.pick((rows, labels), labels_ignored=..., first_row_only=(0, labels))]


def _losses(slip: Slips, p: np.ndarray, labels: np.ndarray) -> np.ndarray:
    one_hot = np.eye(p.shape[1])[labels]
    if slip("labels_as_weights"):
        return -(labels * np.log(p)).sum(1)
    if slip("labels_as_weights__column"):
        return -(labels[:, None] * np.log(p)).sum(1)
    if slip("labels_ignored__summed"):
        return -np.log(p).sum(1)
    if slip("entropy__of_row"):
        return -(p * np.log(p)).sum(1)
    if slip("binary_formula"):
        return -np.log(np.where(one_hot, p, 1 - p)).sum(1)
    if slip("binary_formula__mean"):
        return -np.log(np.where(one_hot, p, 1 - p)).mean(1)
    if slip("labels_as_weights__binary"):
        right = p[np.arange(len(p)), labels]
        return -(labels * np.log(right) + (1 - labels) * np.log(1 - right))
    if slip("roles_swapped"):
        return -(p * np.log(one_hot.clip(1e-7))).sum(1)
    if slip("log_of_masked"):
        return -np.log((one_hot * p).clip(1e-7)).sum(1)
    if slip("all_rows__one_hot"):
        return -(one_hot.max(0) * np.log(p)).sum(1)
    if slip("classes_from_labels"):
        return -(one_hot[:, : labels.max() + 1] * np.log(p)).sum(1)
    if slip("style__one_hot"):  # 0 times log 0 is NaN, so this matters once the clip is missing
        return -(one_hot * np.log(p)).sum(1)
    right = _select(slip, p, labels)
    if slip("labels_as_weights__after_picking"):
        return -labels * np.log(right)
    logs = np.log(slip.pick(right, log_of_mean=right.mean(), log_of_mean__sum=right.sum()))
    return slip.pick(
        -logs,
        no_minus=logs,
        no_log=-right,
        no_log__positive=right,
        no_log__complement=1 - right,
        entropy=-right * logs,
        clip_after_log=-np.maximum(logs, 1e-7),
        clip_after_log__of_loss=np.minimum(-logs, 1),
    )


def _attempt(slip: Slips, probabilities: np.ndarray, labels: np.ndarray) -> Any:
    losses = np.atleast_1d(_losses(slip, _clip(slip, probabilities), labels))
    samples, classes = probabilities.shape
    total, mean = losses.sum(), losses.mean()
    return slip.pick(
        mean,
        summed=total,
        not_averaged=losses,
        divided_by_cells=mean / classes,
        n_minus_one=total / (samples - 1),
        one_sample=losses[0],
        one_sample__last=losses[-1],
        one_sample__first_divided=losses[0] / samples,
        one_sample__last_divided=losses[-1] / samples,
    )


def _probabilities(rng: np.random.Generator, samples: int, classes: int) -> np.ndarray:
    """Rows of whole twentieths, none of them 0."""
    return (1 + rng.multinomial(20 - classes, rng.dirichlet(np.ones(classes), samples))) / 20


cross_entropy = Exercise(
    name="cross_entropy",
    lesson="04_cross_entropy",
    parameters=("probabilities", "labels"),
    returns=("loss",),
    forbidden=("nnlab.losses",),
    reference=lambda probabilities, labels: CategoricalCrossEntropy().average_loss(probabilities, labels),
    cases=lambda rng: [
        (np.array([[0.2, 0.8]]), np.array([0])),
        (np.array([[0.3, 0.7], [0.9, 0.1]]), np.array([1, 1])),
        (np.array([[0.7, 0.2, 0.1], [0.1, 0.5, 0.4]]), np.array([0, 2])),
        (_probabilities(rng, 3, 3), np.array([1, 2, 1])),
        (_probabilities(rng, 5, 3), np.array([2, 0, 1, 1, 0])),
        (_probabilities(rng, 3, 4), np.array([2, 0, 1])),
    ],
    hard_cases=lambda rng: [
        (np.array([[0.0, 1.0]]), np.array([0])),
        (np.array([[0.0, 0.4, 0.6]]), np.array([1])),
        (np.array([[1e-30, 0.5, 0.5]]), np.array([0])),
        (np.array([[1.0, 0.0], [0.25, 0.75]]), np.array([1, 1])),
    ],
    attempt=_attempt,
    mistakes={
        "The loss of one sample": {
            "no_minus": "You have lost the minus sign. "
            "The log of a probability is negative, and a loss is not.",
            "no_log": "In effect you take no logarithm. The loss is −log of the true class's probability.",
            "entropy": "You weight the log by the predicted probability, as entropy does. In cross-entropy "
            "the weight is 1 for the true class and 0 for the others.",
            "binary_formula": "You add a log(1 − p) term for each wrong class, as the binary loss does. "
            "Here only the true class counts.",
            "roles_swapped": "You take the log of the one-hot labels. Take the log of the probabilities.",
            "log_of_masked": "You zero the wrong classes before the log, so each costs −log(1e-7). "
            "Take the log first.",
        },
        "Labels": {
            "all_rows": "You pick every label from every row, as [:, labels] does. "
            "Pair row i with labels[i].",
            "largest_probability": "You take each row's largest probability. "
            "Take the true class's, however small.",
            "labels_ignored": "You use the probabilities of all classes. "
            "Only the labelled one counts in each row.",
            "classes_from_labels": "You count the classes from the labels, but a batch may lack some. "
            "Count the columns of probabilities.",
            "first_row_only": "You look all the labels up in the first row. Pair row i with labels[i].",
            "labels_as_weights": "You multiply by the labels as if they were one-hot. "
            "They are class numbers: index with them.",
        },
        "The mean over the batch": {
            "summed": "You add the losses up. Take their mean, so that the batch size does not matter.",
            "not_averaged": "You return one loss for each sample. Return their mean, a single number.",
            "log_of_mean": "You combine the probabilities first and take the log after. Take each log first.",
            "divided_by_cells": "You average over samples and classes alike. "
            "Sum over the classes, and average over the samples only.",
            "n_minus_one": "You divide by n − 1. The mean divides by n, the number of samples.",
            "one_sample": "Only one sample counts. Look for = in place of +=, or a return inside the loop.",
        },
        "From logits": {"softmax_again": "You apply softmax, but these are probabilities already."},
        "Clipping": {
            "clip_after_log": "You clip after taking the log. Clip the probabilities, before it.",
            "no_clip": "A probability of 0 reaches your log, and gives infinity or NaN. Clip at 1e-7 first, "
            "and use the array that np.clip returns.",
            "wrong_floor": "You guard the log with another small number. "
            "This exercise clips at 1e-7, as Keras does.",
            "only_zeros_replaced": "You replace exact zeros only. "
            "Raise every probability below 1e-7 to 1e-7.",
            "zeros_skipped": "You skip a probability of 0, so the worst prediction costs nothing. "
            "Clip it at 1e-7.",
        },
    },
    hints=(
        "Each sample contributes one number from its row: the probability given to its true class.",
        "Two index arrays pick one cell for each pair: array[[0, 1], [2, 0]] is cells [0, 2] and [1, 0].",
        "Keep those numbers away from 0 before the log. Then mind the sign, and average.",
    ),
)

cross_entropy_bug = replace(
    cross_entropy,
    name="cross_entropy_bug",
    planted="all_rows",
    hints=(
        "It is right for a single sample. What changes with two?",
        "Print the shape of every intermediate array. How many numbers should go into the mean?",
        "A slice beside an index array takes every combination. Two index arrays are read in pairs.",
    ),
)


def _attempt_from_logits(slip: Slips, logits: np.ndarray, labels: np.ndarray) -> Any:
    rows = np.arange(len(logits))
    axis = slip.pick(1, wrong_axis=0, wrong_axis__whole_array=None)
    peak = logits.max(slip.pick(axis, global_max=None), keepdims=True)
    shifted = slip.pick(
        logits - peak,
        no_shift=logits,
        shift_not_max=logits - logits.min(1, keepdims=True),
        shift_not_max__mean=logits - logits.mean(1, keepdims=True),
        max_wrong_axis=logits - logits.max(0),
    )
    if slip("missing_keepdims"):
        shifted = logits - logits.max(1)
    axis = slip.pick(axis, wrong_axis__in_sum=0, wrong_axis__none_in_sum=None)
    total = np.exp(shifted).sum(axis, keepdims=True)
    total = slip.pick(
        total,
        no_exp=shifted.sum(axis, keepdims=True),
        shift_on_one_side__outside=np.exp(logits).sum(axis, keepdims=True),
    )
    log_total = slip.pick(
        np.log(total), total_without_log=total, log_before_sum=shifted.sum(axis, keepdims=True)
    )
    logs = slip.pick(shifted, shift_on_one_side=logits) - slip.pick(log_total, not_normalized=0)
    if slip("through_probabilities"):
        logs = np.log(Softmax()(logits))
    elif slip("clipped"):
        logs = np.maximum(logs, np.log(1e-7))
    elif floor := slip.pick(0, clipped__12=1e-12, clipped__15=1e-15, clipped__9=1e-9):
        logs = np.maximum(logs, np.log(floor))
    columns = slip.pick(labels, largest_logit=logits.argmax(1))
    losses = -logs[slip.pick(rows, all_rows=slice(None), first_row_only=0), columns]
    if slip("wrong_axis__flat_sum"):
        losses = np.log(np.exp(shifted).sum(0)) - shifted[rows, labels]
    if slip("labels_ignored"):
        losses = -logs

    return slip.pick(
        losses.mean(),
        summed=losses.sum(),
        not_averaged=losses,
        not_averaged__column=np.reshape(losses, (-1, 1)),
        divided_by_cells=losses.sum() / logits.size,
    )


cross_entropy_from_logits = Exercise(
    name="cross_entropy_from_logits",
    lesson="04_cross_entropy",
    parameters=("logits", "labels"),
    returns=("loss",),
    forbidden=("nnlab.losses",),
    reference=lambda logits, labels: CategoricalCrossEntropy(from_logits=True).average_loss(logits, labels),
    cases=lambda rng: [
        (np.array([[1.0, 3.0]]), np.array([0])),
        (numbers(rng, 2, 3), np.array([2, 0])),
        (numbers(rng, 5, 3), np.array([2, 0, 1, 1, 0])),
        (numbers(rng, 4, 4), np.array([1, 2, 1, 0])),
        (numbers(rng, 3, 5), np.array([3, 0, 3])),
    ],
    hard_cases=lambda rng: [
        (np.array([[0.0, 100.0]]), np.array([0])),
        (np.array([[0.0, 1000.0]]), np.array([0])),
        (np.array([[0.0, 1.0], [1000.0, 1002.0]]), np.array([1, 0])),
        (np.array([[3000.0, 0.0, -3000.0]]), np.array([1])),
        (np.array([[-1002.0, -1000.0]]), np.array([0])),
        (np.array([[0.0, 1000.0]]), np.array([1])),
        (np.array([[400.0, 402.0]]), np.array([0])),
    ],
    attempt=_attempt_from_logits,
    mistakes={
        "Labels": {
            "all_rows": "You pick every label from every row. Pair row i with labels[i].",
            "largest_logit": "You score each row's largest logit, so the labels have no effect. "
            "Subtract the true class's logit from the log of the total.",
            "first_row_only": "You look all the labels up in the first row. Pair row i with labels[i].",
            "labels_ignored": "You average over all classes. Only the labelled one counts in each row.",
        },
        "The mean over the batch": {
            "summed": "You add the losses up. Take their mean.",
            "not_averaged": "You return one loss for each sample. Return their mean, a single number.",
            "divided_by_cells": "You divide by samples times classes. Divide by the number of samples only.",
        },
        "From logits": {
            "wrong_axis": "Your sum of exponentials does not run along each row.",
            "not_normalized": "You leave out the log of the sum of exponentials, softmax's denominator.",
            "total_without_log": "You use the sum of exponentials itself. The formula needs its log.",
            "log_before_sum": "You take the log of each exponential and then add. "
            "Add the exponentials first, and take the log of their total.",
            "global_max": "You subtract the maximum of the whole array, so a low row underflows to 0. "
            "Subtract each row's own.",
            "shift_on_one_side": "You shift the logits in only one of the two terms. Shift them in both.",
            "no_shift": "exp overflows on large logits. Subtract each row's maximum first.",
            "through_probabilities": "You compute the probability first, and it underflows to 0. "
            "Simplify log(softmax) on paper, so that no probability is needed.",
            "no_exp": "You add up the logits themselves. Add up their exponentials.",
            "missing_keepdims": "Your maximum has lost its axis and lines up with the columns. Use "
            "keepdims=True.",
            "max_wrong_axis": "You take the maximum down the columns. Take it along each row.",
            "shift_not_max": "You shift by the minimum or the mean, so a wide row still overflows. Use the "
            "maximum.",
        },
        "Clipping": {"clipped": "You clip, which caps the loss. From logits there is no need to."},
    },
    hints=(
        "Write −log(softmax) for the true class on paper, and split the fraction.",
        "You are left with one logit and the log of a sum. "
        "Neither is a probability, so nothing needs clipping.",
        "Subtract each row's maximum at the very start, and use the shifted logits in both terms.",
    ),
)
