"""Lesson 09: the gradient of softmax and cross-entropy."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Softmax
from nnlab.losses import CategoricalCrossEntropy


def _loss_gradient(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    loss = CategoricalCrossEntropy(from_logits=True)
    loss(logits, labels)
    return loss.backward()


def _softmax(slip: Slips, logits: np.ndarray) -> np.ndarray:
    if slip("no_softmax"):
        return logits
    if slip("sigmoid"):
        return 1 / (1 + np.exp(-logits))
    axis = slip.pick(1, wrong_axis=0, wrong_axis__whole_array=None)
    keepdims = not slip("missing_keepdims")
    peak = logits.max(slip.pick(axis, global_max=None), keepdims=keepdims)
    peak = slip.pick(
        peak,
        no_shift=0,
        max_wrong_axis=logits.max(0),
        shift_not_max=logits.min(1, keepdims=True),
        shift_not_max__mean=logits.mean(1, keepdims=True),
    )
    exponentials = np.exp(logits - peak)
    exponentials = slip.pick(exponentials, no_exp=logits, no_exp__shifted=logits - peak)
    axis = slip.pick(axis, wrong_axis__in_sum=0, wrong_axis__whole_sum=None)
    total = exponentials.sum(axis, keepdims=slip.pick(keepdims, missing_keepdims__in_sum=False))
    if slip("not_normalized__unshifted"):
        return np.exp(logits)
    p = exponentials / slip.pick(total, not_normalized=1)
    return np.log(p) if slip("log_probabilities") else p


def _one_hot(slip: Slips, p: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if slip("class_numbers"):
        return labels[:, None]
    if slip("class_numbers__flat"):
        return labels
    if slip("too_few_columns"):
        return np.eye(labels.max() + 1)[labels]
    rows, y = np.arange(len(p)), np.zeros_like(p)
    cells = slip.pick(
        (rows, labels), all_rows=(slice(None), labels), predicted_class=(rows, p.argmax(1)), every_class=...
    )
    y[cells] = 1
    return y


def _averaged(slip: Slips, gradient: np.ndarray) -> np.ndarray:
    samples = len(gradient)
    return gradient / slip.pick(samples, not_averaged=1, divided_by_cells=gradient.size)


def _attempt(slip: Slips, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    p = _softmax(slip, logits)
    y = _one_hot(slip, p, labels)
    if slip("divided_too_early"):
        return p / len(p) - y
    if slip("divided_too_early__labels"):
        return p - y / len(p)
    if slip("loss_returned"):
        return -np.log((p * y).sum(1)).mean()
    error = p - y
    gradient = slip.pick(
        error,
        stopped_at_probabilities=-y / p,
        true_class_only=y * error,
        diagonal_only=error * p * (1 - p),
        softmax_backward_again=p * (error - (error * p).sum(1, keepdims=True)),
    )
    if slip("through_clip"):
        gradient = gradient * (y * p / p.clip(1e-7)).sum(1, keepdims=True)
    elif slip("through_probabilities"):
        gradient = p * (-y / p + (y / p * p).sum(1, keepdims=True))
    return _averaged(slip, gradient)


_SOFTMAX_MISTAKES = {
    "no_exp": "Your softmax never takes the exponentials. Apply exp before you divide by the sum.",
    "max_wrong_axis": "You take the maximum down the columns. Take it along each row.",
    "no_softmax": "You subtract the labels from the logits. The p in p − y is their softmax.",
    "sigmoid": "You apply the sigmoid to each logit. With a column for each class, p is the row's softmax.",
    "not_normalized": "Your p is only the exponentials. Divide each row by its sum.",
    "log_probabilities": "You use log p. The log belongs to the loss; the gradient has p itself.",
    "wrong_axis": "Your softmax does not run along each row. Use axis=-1 in the maximum and in the sum.",
    "missing_keepdims": "A max or sum in your softmax has lost its axis. Use keepdims=True.",
}
_BATCH_MISTAKES = {
    "not_averaged": "This is the gradient of the summed loss. For the mean, divide by the number of samples.",
    "divided_by_cells": "You divide by samples times classes. The mean is over the samples only.",
}
_OVERFLOW_MISTAKES = {
    "shift_not_max": "You shift by the minimum or the mean, so a wide row still overflows. Use the maximum.",
    "no_shift": "exp overflows on large logits. Subtract each row's maximum first.",
    "global_max": "You subtract the maximum of the whole array, so a low row underflows to 0/0. "
    "Subtract each row's own.",
}

cross_entropy_backward = Exercise(
    name="cross_entropy_backward",
    lesson="09_softmax_gradient",
    parameters=("logits", "labels"),
    returns=("dlogits",),
    forbidden=("nnlab.losses", "nnlab.checks.differences"),
    reference=_loss_gradient,
    cases=lambda rng: [
        (np.array([[1.0, 3.0]]), np.array([0])),
        (np.array([[1.0, 3.0], [2.0, -1.0]]), np.array([1, 1])),
        (numbers(rng, 2, 3), np.array([2, 0])),
        (numbers(rng, 3, 3), np.array([1, 2, 1])),
        (numbers(rng, 5, 4), np.array([2, 0, 1, 1, 0])),
    ],
    hard_cases=lambda rng: [
        (np.array([[0.0, 30.0]]), np.array([0])),
        (np.array([[0.0, 1000.0]]), np.array([0])),
        (np.array([[0.0, 1.0], [1000.0, 1002.0]]), np.array([1, 0])),
        (np.array([[3000.0, 0.0, -3000.0]]), np.array([0])),
        (np.array([[-1002.0, -1000.0]]), np.array([0])),
    ],
    attempt=_attempt,
    mistakes={
        "Why it collapses": {
            "loss_returned": "You return the loss. Return its gradient, one number for each logit.",
            "stopped_at_probabilities": "−y / p is the gradient with respect to the probabilities. "
            "Carry it on through softmax to the logits.",
            "true_class_only": "You give the wrong classes no gradient. Their logits are in softmax's "
            "denominator, so each gets its own probability.",
            "diagonal_only": "You multiply p − y by p(1 − p). Softmax's slope is already in p − y.",
            "softmax_backward_again": "You pass p − y back through softmax. It has been through already.",
        },
        "A whole batch": {
            **_SOFTMAX_MISTAKES,
            "class_numbers": "You subtract the class numbers themselves. The y in p − y is one-hot.",
            "too_few_columns": "You count the classes from the labels, but a batch may lack some. "
            "Count the columns of the logits.",
            "all_rows": "You subtract 1 at every label in every row, as [:, labels] does. "
            "Pair row i with labels[i].",
            "predicted_class": "You subtract 1 at the most probable class. Subtract it at the true one.",
            "every_class": "You subtract 1 from every class. Only the true one loses it.",
            "divided_too_early": "You divide only one of p and y by the number of samples. "
            "Subtract first, then divide.",
            **_BATCH_MISTAKES,
        },
        "Sure and wrong": {
            "through_clip": "You go through −y / p with a clipped p, so a confidently wrong sample loses its "
            "gradient. Use the form in which p has cancelled.",
            "through_probabilities": "You divide by a probability that has underflowed to 0. "
            "Use the form in which p has cancelled.",
            **_OVERFLOW_MISTAKES,
        },
    },
    hints=(
        "The result has the shape of the logits. Start with the forward pass, as far as the probabilities.",
        "In each row, one cell differs from the probability. Which one, and by how much?",
        "Two index arrays reach one cell in each row. And the loss is a mean: what share does each row have?",
    ),
)


def _softmax_backward(dp: np.ndarray, p: np.ndarray) -> np.ndarray:
    layer = Softmax()
    layer(np.log(p))
    return layer.backward(dp)


def _attempt_softmax_backward(slip: Slips, dp: np.ndarray, p: np.ndarray) -> np.ndarray:
    axis = slip.pick(-1, wrong_axis=0, wrong_axis__whole_array=None)
    terms = slip.pick(dp * p, unweighted=dp, unweighted__mean=dp / p.shape[-1])
    average = terms.sum(axis, keepdims=not slip("missing_keepdims"))
    return slip.pick(
        p * (dp - average),
        average_not_scaled=p * dp - average,
        outer_p_missing=dp - average,
        diagonal_only=dp * p * (1 - p),
        no_average=p * dp,
    )


softmax_backward_bug = Exercise(
    name="softmax_backward_bug",
    lesson="09_softmax_gradient",
    parameters=("dp", "p"),
    returns=("dz",),
    forbidden=(Softmax,),
    reference=_softmax_backward,
    cases=lambda rng: [
        (np.array([[1.0, 3.0]]), np.array([[0.2, 0.8]])),
        *((numbers(rng, *shape), Softmax()(numbers(rng, *shape))) for shape in [(2, 3), (3, 3), (4, 2)]),
    ],
    attempt=_attempt_softmax_backward,
    planted="average_not_scaled",
    mistakes={
        "Softmax backward": {
            "average_not_scaled": "You subtract the average after multiplying by p. Subtract it before.",
            "outer_p_missing": "You subtract the average, but never multiply the difference by p.",
            "no_average": "In effect you never subtract the weighted average, the denominator's part.",
            "unweighted": "Your average ignores the probabilities. Weight each dp by its p.",
            "wrong_axis": "Your sum mixes samples. Each row has its own average, over the last axis.",
            "missing_keepdims": "Your average has lost its axis and lines up with the columns. "
            "Use keepdims=True.",
        },
        "Only the diagonal": {
            "diagonal_only": "You use p(1 − p) alone, the Jacobian's diagonal. "
            "Each logit also moves the other probabilities."
        },
    },
    hints=(
        "Each row of a right answer adds up to 0. Do these?",
        "Set every dp to 1 and follow the lines by hand. The result should be all zeros.",
        "Both terms of the Jacobian contain the logit's own probability. Do both terms of the last line?",
    ),
)


def _attempt_distillation(
    slip: Slips, logits: np.ndarray, targets: np.ndarray, temperature: float
) -> np.ndarray:
    p = _softmax(slip, slip.pick(logits / temperature, cold_softmax=logits))
    if slip("max_unscaled"):
        exponentials = np.exp(logits / temperature - logits.max(1, keepdims=True))
        p = exponentials / exponentials.sum(1, keepdims=True)
    if slip("divided_after_softmax"):
        p = Softmax()(logits) / temperature
    y = slip.pick(
        targets,
        hardened=np.eye(p.shape[1])[targets.argmax(1)],
        targets_softened=Softmax()(targets / temperature),
        targets_softened__plain=Softmax()(targets),
    )
    if slip("divided_too_early"):
        return (p / len(p) - y) / temperature
    if slip("divided_too_early__labels"):
        return (p - y / len(p)) / temperature
    if slip("one_term_cooled"):
        return (p - y / temperature) / len(p)
    if slip("one_term_cooled__probabilities"):
        return (p / temperature - y) / len(p)
    if slip("loss_returned"):
        return -(y * np.log(p)).sum(1).mean()
    gradient = slip.pick(
        p - y,
        no_targets=p,
        diagonal_only=(p - y) * p * (1 - p),
        weighted_by_targets=y * (p - 1),
        stopped_at_probabilities=-y / p,
    )
    slope = slip.pick(1 / temperature, last_link=1)
    return _averaged(slip, gradient * slope)


distillation_backward = Exercise(
    name="distillation_backward",
    lesson="09_softmax_gradient",
    parameters=("logits", "targets", "temperature"),
    returns=("dlogits",),
    forbidden=("nnlab.losses", "nnlab.checks.differences"),
    reference=lambda logits, targets, temperature: (
        _loss_gradient(logits / temperature, targets) / temperature
    ),
    cases=lambda rng: [
        (np.array([[1.0, 3.0]]), np.array([[0.75, 0.25]]), 4.0),
        (numbers(rng, 2, 3), np.array([[0.1, 0.6, 0.3], [0.5, 0.1, 0.4]]), 0.5),
        (numbers(rng, 3, 3), Softmax()(numbers(rng, 3, 3)), 2.5),
        (numbers(rng, 5, 2), Softmax()(numbers(rng, 5, 2)), 3.0),
    ],
    hard_cases=lambda rng: [
        (np.array([[0.0, 1.0], [1000.0, 1002.0]]), np.array([[0.5, 0.5], [0.9, 0.1]]), 0.5),
        (np.array([[3000.0, 0.0, -3000.0]]), np.array([[0.2, 0.5, 0.3]]), 2.0),
        (np.array([[-3000.0, -3001.0]]), np.array([[0.2, 0.8]]), 4.0),
    ],
    attempt=_attempt_distillation,
    mistakes={
        "Why it collapses": {
            "stopped_at_probabilities": "You stop at the probabilities. Carry −y / p on through softmax.",
            "hardened": "You keep only each row's largest target. p − y holds for soft labels as they are.",
            "targets_softened": "You apply softmax to the targets, but they are probabilities already.",
            "no_targets": "In effect you never subtract the targets from p.",
            "diagonal_only": "You multiply p − y by p(1 − p). Softmax's slope is already in p − y.",
            "weighted_by_targets": "You compute y(p − 1), each logit's effect on its own term alone. It "
            "also moves the other probabilities, and the sum of it all is p − y.",
            "loss_returned": "You return the loss. Return its gradient, one number for each logit.",
        },
        "Back to the weights": {
            "cold_softmax": "Your p is the softmax of the raw logits. It must be the p of the forward pass, "
            "which divides by the temperature.",
            "divided_after_softmax": "You divide the probabilities by the temperature. It divides "
            "the logits, before softmax.",
            "last_link": "You stop at logits / temperature. That division is one more link in the chain, and "
            "has a slope of its own.",
            "one_term_cooled": "You divide only one of p and y by the temperature. Divide their difference.",
            "max_unscaled": "You subtract the maximum of the raw logits from the scaled ones, so exp can "
            "still overflow. Divide first, and take the maximum of the result.",
        },
        "A whole batch": {
            **_SOFTMAX_MISTAKES,
            **_BATCH_MISTAKES,
            "divided_too_early": "You divide only one of p and y by the number of samples. Subtract first.",
        },
        "Sure and wrong": _OVERFLOW_MISTAKES,
    },
    hints=(
        "Give logits / temperature a name. What is the gradient with respect to that?",
        "The derivation of p − y used only that each row of y adds up to 1, so it holds here too.",
        "One link remains: how far does logits / temperature move when a logit moves by 1?",
    ),
)
