"""Lesson 03: softmax."""

from dataclasses import replace

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Softmax


def _shift(slip: Slips, x: np.ndarray, axis: int | None, keepdims: bool) -> np.ndarray:
    axis = slip.pick(axis, global_max=None, max_wrong_axis=0, axis_one__in_max=1)
    keepdims = slip.pick(keepdims, missing_keepdims__in_max=False)
    if slip("no_shift"):
        return x
    if limit := slip.pick(0, logits_clipped=500, logits_clipped__tightly=50):
        return x.clip(-limit, limit)
    if limit := slip.pick(0, logits_clipped__above=700, logits_clipped__tightly_above=50):
        return np.minimum(x, limit)
    peak = slip.pick(np.max, shift_by_min=np.min, shift_by_mean=np.mean)(x, axis, keepdims=keepdims)
    if slip("divided_by_max"):
        return x / peak
    return x - peak


def _weigh(slip: Slips, x: np.ndarray, shifted: np.ndarray) -> np.ndarray:
    if slip("no_exp"):
        return x
    if slip("no_exp__shifted"):
        return shifted
    if slip("no_exp__absolute"):
        return abs(x)
    if slip("no_exp__relu"):
        return np.maximum(x, 0)
    if slip("no_exp__squared"):
        return x**2
    if slip("shift_after_exp"):
        return np.exp(x) - x.max(-1, keepdims=True)
    if slip("shift_after_exp__of_exponentials"):
        return np.exp(x) - np.exp(x).max(-1, keepdims=True)
    if slip("sigmoid__normalized"):
        return 1 / (1 + np.exp(-x))
    return np.exp(shifted)


def _divided_in_place(top: np.ndarray) -> np.ndarray:
    for column in range(top.shape[-1]):
        top[..., column] /= top.sum(-1)
    return top


def _attempt(slip: Slips, x: np.ndarray) -> np.ndarray:
    if slip("sigmoid"):
        return 1 / (1 + np.exp(-x))
    if slip("missing_keepdims__in_a_table"):
        return np.exp(x) / np.exp(x).sum(1)
    axis = slip.pick(-1, wrong_axis=0, wrong_axis__second_last=-2, whole_array=None, axis_one=1)
    keepdims = not slip("missing_keepdims")
    shifted = _shift(slip, x, axis, keepdims)
    top = _weigh(slip, x, shifted)
    bottom = slip.pick(top, sum_of_logits=x, sum_of_logits__shifted=shifted)
    if slip("shift_on_one_side"):
        bottom = np.exp(x)
    elif slip("shift_on_one_side__below"):
        top = np.exp(x)
    elif slip("sum_of_logits__unshifted"):
        top, bottom = np.exp(x), x
    axis = slip.pick(axis, wrong_axis__in_sum=0, whole_array__in_sum=None, axis_one__in_sum=1)
    keepdims = slip.pick(keepdims, missing_keepdims__in_sum=False)
    total = np.sum(bottom, axis, keepdims=keepdims)
    if slip("exp_of_sum"):
        total = np.exp(shifted.sum(axis, keepdims=True))
    elif slip("exp_of_sum__unshifted"):
        return np.exp(x) / np.exp(x.sum(axis, keepdims=True))
    elif slip("not_normalized__unshifted"):
        return np.exp(x)
    elif slip("total_changes"):
        return _divided_in_place(top.copy())
    elif slip("not_divided"):
        return top * total
    elif slip("not_divided__subtracted"):
        return top - total
    total = slip.pick(total, not_normalized=1)
    y = top / (total + slip.pick(0, style__guarded=1e-12))
    if slip("log_probabilities"):
        return shifted - np.log(total)
    if slip("hard_max"):
        return y.argmax(-1)
    if slip("hard_max__one_hot"):
        return y == y.max(-1, keepdims=True)
    if slip("applied_twice"):
        return np.exp(y) / np.exp(y).sum(-1, keepdims=True)
    return np.nan_to_num(np.exp(x) / np.exp(x).sum(-1, keepdims=True)) if slip("nan_hidden") else y


_EXTREME_LOGITS = [
    np.array([[1000.0, 1001.0]]),
    np.array([[-1001.0, -1000.0]]),
    np.array([[400.0, 401.0]]),
    np.array([[0.0, 1000.0]]),
    np.array([[3000.0, 0.0, -3000.0]]),
    np.array([[0.0, 1.0], [1000.0, 1001.0]]),
]

softmax = Exercise(
    name="softmax",
    lesson="03_softmax",
    parameters=("x",),
    returns=("probabilities",),
    forbidden=(Softmax,),
    reference=lambda x: Softmax()(x),
    cases=lambda rng: [
        (np.array([[1.0, 3.0]]),),
        (np.array([[1.0, 3.0], [2.0, -1.0]]),),
        (np.array([[1.0, 2.0, 4.0], [3.0, -1.0, 0.5]]),),
        *((numbers(rng, *shape),) for shape in [(7,), (3, 3), (4, 2), (2, 3, 4)]),
    ],
    hard_cases=lambda rng: [(x,) for x in _EXTREME_LOGITS],
    attempt=_attempt,
    mistakes={
        "From scores to probabilities": {
            "no_exp": "You normalize without exponentiating. Softmax applies exp first, which makes every "
            "score positive and keeps their order.",
            "sigmoid": "You apply the sigmoid to each score. "
            "Softmax compares the exponentials of a whole row.",
            "not_normalized": "You return the exponentials themselves. "
            "Divide by their sum, so that they add up to 1.",
            "sum_of_logits": "You divide by the sum of the scores. Divide by the sum of their exponentials.",
            "exp_of_sum": "You divide by the exp of the sum. Exponentiate first, then add up.",
            "total_changes": "You sum the row again after overwriting part of it. "
            "Take the sum once, before you divide.",
            "not_divided": "You multiply by the sum or subtract it. Divide by it.",
            "log_probabilities": "You return the logarithms of the probabilities. Return the probabilities.",
            "hard_max": "You pick the winning class. Softmax gives every class a probability.",
            "applied_twice": "You apply softmax twice, which flattens the probabilities.",
        },
        "The axis": {
            "wrong_axis": "You normalize down the columns, across samples. Each row must sum to 1: "
            "use the last axis.",
            "whole_array": "You sum over the whole array, so all rows together make 1. "
            "Give the sum the last axis.",
            "max_wrong_axis": "You take the maximum down the columns. Only a shift that is the same along "
            "a row cancels out.",
            "missing_keepdims": "A max or sum has lost its axis, so it lines up with the columns instead of "
            "the rows. Use keepdims=True.",
            "axis_one": "You use axis 1, which is the last axis only in a table. Use axis=-1.",
        },
        "Overflow": {
            "shift_after_exp": "You subtract the maximum after exp. Subtract it from the scores, before exp.",
            "shift_on_one_side": "You subtract the maximum on only one side of the fraction. It cancels only "
            "if it is on both.",
            "divided_by_max": "You divide by the maximum, which changes the answer. Subtract it.",
            "no_shift": "exp overflows on large scores. Subtract each row's maximum first; "
            "the answer stays the same.",
            "global_max": "You subtract the maximum of the whole array, so a row far below it underflows to "
            "0/0. Subtract each row's own maximum.",
            "shift_by_min": "You subtract the minimum, so a wide row still overflows. Subtract the maximum.",
            "shift_by_mean": "You subtract the mean, so a wide row still overflows. Subtract the maximum.",
            "logits_clipped": "You clip the scores, which erases the differences between large ones. "
            "Subtract each row's maximum instead.",
            "nan_hidden": "exp overflows on large scores, and you turn the NaN into 0. Subtract each row's "
            "maximum instead.",
        },
    },
    hints=(
        "Two steps make scores into probabilities: make them positive, then make each row add up to 1.",
        "Reduce over axis -1 and keep that axis, so that the result lines up with x at any rank.",
        "Adding one number to a whole row changes nothing. Which number keeps every exp at or below 1?",
    ),
)

softmax_bug = replace(
    softmax,
    name="softmax_bug",
    planted="global_max",
    hints=(
        "Run each row of the failing input on its own. Does it still fail?",
        "Print each step for the failing input. Which is the first to hold a row of zeros?",
        "One sample's scores should have no effect on another's. Which line lets them?",
    ),
)


def _log_softmax(x: np.ndarray, temperature: float) -> np.ndarray:
    layer = Softmax()
    layer(x / temperature)
    return layer.steps["shifted"] - np.log(layer.steps["total"])


def _attempt_log(slip: Slips, x: np.ndarray, temperature: float) -> np.ndarray:
    scaled = slip.pick(x / temperature, no_temperature=x, temperature_last=x)
    axis = slip.pick(-1, wrong_axis=0, wrong_axis__whole_array=None, wrong_axis__one=1)
    peak = slip.pick(scaled, max_unscaled=x).max(slip.pick(axis, global_max=None), keepdims=True)
    shifted = slip.pick(
        scaled - peak,
        no_shift=scaled,
        max_wrong_axis=scaled - scaled.max(0, keepdims=True),
        shift_not_max=scaled - scaled.min(axis, keepdims=True),
        shift_not_max__mean=scaled - scaled.mean(axis, keepdims=True),
    )
    if slip("missing_keepdims"):
        shifted = scaled - scaled.max(-1)
        return shifted - np.log(np.exp(shifted).sum(-1))
    if slip("missing_keepdims__in_max"):
        shifted = scaled - scaled.max(-1)
    if slip("missing_keepdims__in_sum"):
        return shifted - np.log(np.exp(shifted).sum(-1))
    total = np.exp(shifted).sum(
        slip.pick(axis, wrong_axis__in_sum=None, wrong_axis__first_in_sum=0), keepdims=True
    )
    total = slip.pick(total, not_normalized=1)
    if slip("temperature_on_one_side"):
        total = np.exp(x - x.max(-1, keepdims=True)).sum(-1, keepdims=True)
    if slip("temperature_on_one_side__below"):
        shifted = x - x.max(-1, keepdims=True)
    if slip("shift_on_one_side__outside"):
        total = np.exp(scaled).sum(-1, keepdims=True)
    if floor := slip.pick(0, clipped=1e-7, clipped__12=1e-12, clipped__15=1e-15, clipped__300=1e-300):
        return np.log(np.maximum(np.exp(shifted) / total, floor))
    if floor := slip.pick(0, clipped__9=1e-9, clipped__8=1e-8, clipped__10=1e-10):
        return np.log(np.exp(shifted) / total + floor)
    if slip("log_before_sum"):
        return shifted - shifted.sum(axis, keepdims=True)
    if slip("log_of_softmax"):
        return np.log(np.exp(shifted) / total)
    if slip("no_log"):
        return np.exp(shifted) / total
    y = slip.pick(shifted, shift_on_one_side=scaled) - slip.pick(np.log(total), total_without_log=total)
    return y / temperature if slip("temperature_last") else y


log_softmax = Exercise(
    name="log_softmax",
    lesson="03_softmax",
    parameters=("x", "temperature"),
    returns=("log_probabilities",),
    forbidden=(Softmax,),
    reference=_log_softmax,
    cases=lambda rng: [
        (np.array([[1.0, 3.0]]), 2.0),
        (numbers(rng, 2, 3), 0.5),
        (numbers(rng, 2, 3, 4), 3.0),
        (numbers(rng, 3, 3), 1.5),
        (numbers(rng, 4), 0.25),
    ],
    hard_cases=lambda rng: [(x, temperature) for temperature in (1.0, 0.5) for x in _EXTREME_LOGITS],
    attempt=_attempt_log,
    mistakes={
        "Temperature": {
            "no_temperature": "In effect you never use the temperature. Divide the scores by it first.",
            "temperature_last": "You divide the result by the temperature. "
            "Divide the scores, before all else.",
            "max_unscaled": "You subtract the maximum of x from x / temperature, so exp can still overflow. "
            "Divide first, and take the maximum of the result.",
            "temperature_on_one_side": "Only one of your two terms uses the temperature. Divide once, at "
            "the start.",
        },
        "From scores to probabilities": {
            "no_log": "You return the probabilities. Return their logarithms.",
            "total_without_log": "You subtract the total itself. The log of a/b is log a − log b.",
            "log_before_sum": "You take the log of each exponential and then add. "
            "Add the exponentials first, and take the log of their total.",
            "not_normalized": "You return the shifted scores. Subtract the log of the sum of their "
            "exponentials.",
        },
        "The axis": {
            "wrong_axis": "You do not always normalize along the last axis. Use axis=-1.",
            "missing_keepdims": "A max or sum has lost its axis and lines up with the columns. Use "
            "keepdims=True.",
            "max_wrong_axis": "You take the maximum over the first axis. Take it over the last.",
        },
        "Overflow": {
            "shift_on_one_side": "You shift the scores in only one of the two terms. "
            "The shift cancels only if it is in both.",
            "global_max": "You subtract the maximum of the whole array, so a low row underflows to 0. "
            "Subtract each row's own.",
            "log_of_softmax": "You take the log of a probability that has already underflowed to 0. "
            "Simplify log(exp(...) / total) on paper first.",
            "no_shift": "exp overflows on large scores. Subtract each row's maximum first.",
            "shift_not_max": "You shift by the minimum or the mean, so a wide row still overflows. Use the "
            "maximum.",
            "clipped": "You keep the probability away from 0, so very low logs come out too high. Simplify "
            "log(exp(...) / total) on paper, and no guard is needed.",
        },
    },
    hints=(
        "Start from the stable softmax of x / temperature, and write its logarithm on paper.",
        "The log of a fraction is a difference, and log undoes exp.",
        "Only the total needs a log. After the shift it is at least 1, so that log is safe.",
    ),
)
