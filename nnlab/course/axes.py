"""Lesson 00: axes and broadcasting."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.losses import MeanSquaredError


def _attempt_shares(slip: Slips, x: np.ndarray, axis: int) -> np.ndarray:
    axes = slip.pick(axis, whole_array=None)
    total = x.sum(axes, keepdims=not slip("no_keepdims"))
    if slip("axis_put_back_last"):
        total = x.sum(axes)[..., None]
    if slip("axis_put_back_last__second"):
        total = x.sum(axes)[:, None]
    if slip("axis_put_back_last__column"):
        total = x.sum(axes).reshape(-1, 1)
    return x / total


shares = Exercise(
    name="shares",
    lesson="00_axes",
    parameters=("x", "axis"),
    returns=("shares",),
    reference=lambda x, axis: x / x.sum(axis, keepdims=True),
    cases=lambda rng: [
        (np.array([[1.0, 3.0], [4.0, 12.0]]), 1),
        (np.array([[1.0, 3.0], [4.0, 12.0]]), 0),
        *(
            (np.abs(numbers(rng, *shape)), axis)
            for shape, axis in [
                ((2, 3), 0),
                ((2, 3), 1),
                ((3, 3), -1),
                ((2, 2, 2), 1),
                ((2, 3, 4), 2),
                ((2, 3, 2), 0),
                ((4,), 0),
            ]
        ),
    ],
    attempt=_attempt_shares,
    mistakes={
        "Reducing an axis": {
            "whole_array": "You divide by the total of the whole array. Tell the sum which axis to reduce."
        },
        "Keeping the axis": {
            "no_keepdims": "Your totals have lost the reduced axis, so they line up with the wrong cells. "
            "Keep it with keepdims=True.",
            "axis_put_back_last": "You put the reduced axis back in a fixed place, which suits only some "
            "axes. keepdims=True leaves it where it was.",
        },
    },
    hints=(
        "There are two steps: find the totals along the axis, then divide.",
        "For x of shape (2, 3) and axis 1 there are two totals. What shape must they have to line up with x?",
        "A reduction such as x.sum takes an option that leaves the reduced axis in place, with length 1.",
    ),
)


def _attempt_error(slip: Slips, forecast: np.ndarray, sold: np.ndarray) -> float:
    if slip("every_pair"):
        misses = forecast - sold
    elif slip("every_pair__swapped"):
        misses = forecast.ravel() - sold[:, None]
    elif slip("every_pair__both_turned"):
        misses = forecast.T - sold[:, None]
    else:
        misses = forecast[:, 0] - sold
    squares = slip.pick(
        misses**2,
        not_squared=misses,
        not_squared__doubled=misses * 2,
        squared_apart=forecast[:, 0] ** 2 - sold**2,
        not_squared__absolute=np.abs(misses),
    )
    return slip.pick(
        squares.mean(), summed=squares.sum(), squared_last=misses.mean() ** 2, not_reduced=squares
    )


forecast_error_bug = Exercise(
    name="forecast_error_bug",
    lesson="00_axes",
    parameters=("forecast", "sold"),
    returns=("error",),
    forbidden=("nnlab.losses",),
    reference=lambda forecast, sold: MeanSquaredError().average_loss(forecast, sold),
    cases=lambda rng: [
        (np.array([[1.0], [4.0]]), np.array([2.0, 7.0])),
        *((numbers(rng, days, 1), numbers(rng, days)) for days in (1, 3, 5)),
    ],
    attempt=_attempt_error,
    planted="every_pair",
    mistakes={
        "A column against a flat array": {
            "every_pair": "A column meets a flat array, so every forecast is compared with every day.",
            "not_squared": "You no longer square the misses.",
            "squared_last": "You square the mean miss, so misses of opposite sign cancel. Square first.",
            "summed": "You add the squares up. The error is their mean.",
            "not_reduced": "You return a square for each day. The error is one number, their mean.",
            "squared_apart": "You square first and subtract after. Square the difference.",
        }
    },
    hints=(
        "Work out the smallest failing input on paper. How many squares do you average?",
        "Print the shape of misses. How many squares does the function average?",
        "Give both arrays the same shape before you subtract them.",
    ),
)


def _attempt_distances(slip: Slips, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    left, right = slip.pick(
        (a[:, None], b[None]), rows_paired=(a, b), rows_paired__both_widened=(a[:, None], b[:, None])
    )
    gaps = left - right
    axis = slip.pick(-1, points_reduced=0, points_reduced__second=1, everything_reduced=None)
    if slip("gaps_not_squared"):
        return np.abs(gaps).sum(axis)
    if slip("summed_before_squaring"):
        return np.abs(gaps.sum(axis))
    if slip("gaps_not_squared__signed"):
        return gaps.sum(axis)
    if slip("gaps_not_squared__under_root"):
        return np.sqrt(gaps.sum(axis))
    if slip("gaps_not_squared__absolute_under_root"):
        return np.sqrt(np.abs(gaps).sum(axis))
    if slip("summed_before_squaring__no_root"):
        return gaps.sum(axis) ** 2
    if slip("squared_apart"):
        return np.sqrt((left**2 - right**2).sum(axis))
    if slip("features_left"):
        return np.abs(gaps)
    total = (gaps**2).mean(axis) if slip("mean_of_squares") else (gaps**2).sum(axis)
    if slip("no_root__halved"):
        return total / 2
    return total if slip("no_root") else np.sqrt(total)


distances = Exercise(
    name="distances",
    lesson="00_axes",
    parameters=("a", "b"),
    returns=("distances",),
    reference=lambda a, b: np.linalg.norm(a[:, None] - b, axis=-1),
    cases=lambda rng: [
        (np.array([[1.0, 2.0]]), np.array([[4.0, -2.0], [1.0, 3.0]])),
        *(
            (numbers(rng, m, features), numbers(rng, n, features))
            for m, n, features in [(2, 2, 2), (3, 3, 2), (3, 2, 4)]
        ),
    ],
    attempt=_attempt_distances,
    mistakes={
        "Every pair, on purpose": {
            "rows_paired": "You pair row i of a with row i of b only. "
            "For every pair, the two sets of points need different axes.",
            "gaps_not_squared": "You add up the sizes of the differences. Square them, add, take the root.",
            "summed_before_squaring": "You add the differences before squaring, so opposite signs cancel.",
            "mean_of_squares": "You average the squared differences. A distance adds them up.",
            "no_root": "Your distances are still squared. Take the square root, with np.sqrt or ** 0.5.",
            "squared_apart": "You square the points and then subtract. Square their difference.",
        },
        "Reducing an axis": {
            "points_reduced": "You sum over an axis of points. The axis to go is the last, the features.",
            "everything_reduced": "You sum over every axis. Reduce only the last, the features.",
            "features_left": "You have a distance for each feature. Sum the squares over the last axis.",
        },
    },
    hints=(
        "Aim first for an array of shape (m, n, features) that holds the difference of every pair.",
        "Which two shapes, each with a 1 in it, broadcast to (m, n, features)?",
        "a[:, None] has shape (m, 1, features). After subtracting, one reduction removes the features.",
    ),
)
