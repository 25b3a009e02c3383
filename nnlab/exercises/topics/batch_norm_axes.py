"""Lesson 06: moments over any set of axes."""

from dataclasses import replace

import numpy as np

from nnlab import BatchNorm
from nnlab.exercises import Exercise, Slips, numbers


def _moments(x: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    layer = BatchNorm(axes)
    layer(x, training=True)
    return layer.steps["mean"], layer.steps["variance"]


def _attempt_moments(slip: Slips, x: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    over = slip.pick(
        axes,
        kept_axes=tuple(axis for axis in range(x.ndim) if axis not in axes),
        ignores_axes=0,
        ignores_axes__all=None,
        ignores_axes__all_but_last=tuple(range(x.ndim - 1)),
        one_axis_only=axes[0],
        one_axis_only__last=axes[-1],
    )
    keepdims = not slip("no_keepdims")
    mean = x.mean(over, keepdims=keepdims)
    variance = x.var(over, keepdims=keepdims, ddof=slip.pick(0, n_minus_one=1))
    if slip("standard_deviation"):
        variance = np.sqrt(variance)
    elif slip("variance_of_variances"):
        variance = x
        for axis in axes:
            variance = variance.var(axis, keepdims=True)
    elif slip("mean_of_variances"):
        variance = x.var(axes[0], keepdims=True).mean(axes, keepdims=True)
    elif slip("variances_added"):
        variance = sum(x.var(axis, keepdims=True).mean(axes, keepdims=True) for axis in axes)
    return mean, variance


moments = Exercise(
    name="moments",
    lesson="06_batch_norm_axes",
    parameters=("x", "axes"),
    returns=("mean", "variance"),
    reference=_moments,
    cases=lambda rng: [
        (np.array([[0.0], [4.0]]), (0,)),
        (np.array([[1.0, 2.0, 6.0], [3.0, 10.0, 2.0]]), (1,)),
        (np.array([[1.0, 2.0, 6.0], [3.0, 10.0, 2.0]]), (0, 1)),
        (numbers(rng, 2, 3, 4), (0, 2)),
        (numbers(rng, 3, 2, 4, 2), (0, 1, 2)),
        (numbers(rng, 3, 2, 4, 2), (1, 3)),
    ],
    attempt=_attempt_moments,
    mistakes={
        "Reduced and kept axes": {
            "kept_axes": "You reduce the other axes. axes lists those to average over, not those to keep.",
            "ignores_axes": "You always reduce the same axes, whatever the axes argument says.",
            "no_keepdims": "Your statistics lose their reduced axes, so they no longer line up with x. "
            "Keep those axes with size 1.",
            "n_minus_one": "Your variance divides by n − 1; batch norm divides by n.",
            "standard_deviation": "You return the standard deviation. The variance is its square.",
        },
        "Several axes at once": {
            "one_axis_only": "You reduce only one of the axes. NumPy's axis argument takes the whole tuple.",
        },
        "Moments one axis at a time": {
            "variance_of_variances": "You take the variance of variances. Means can be chained axis by axis; "
            "variances cannot.",
            "mean_of_variances": "You average the variances along one axis, which leaves out how far those "
            "groups' means lie from each other.",
            "variances_added": "You add the variances along each axis. That counts some of the spread twice.",
        },
    },
    hints=(
        "Work out the shape first: that of x, with a 1 at each of the axes.",
        "NumPy's reductions take a tuple of axes, and an argument that keeps them with size 1.",
        "The variance is a mean too, over the same axes: of the squared distance from the mean.",
    ),
)

moments_bug = replace(
    moments,
    name="moments_bug",
    planted="mean_of_variances",
    hints=(
        "Try it with one axis, then with two. Which result goes wrong, and is it too large or too small?",
        "Take [[0, 9], [0, 9]] over (0, 1). What is the variance after the first axis?",
        "Every distance must be measured from the mean over all of the axes.",
    ),
)


def _pooled(means: np.ndarray, variances: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    # Two points, one deviation to each side of a mean, are a group with exactly these moments.
    data = np.stack([means - np.sqrt(variances), means + np.sqrt(variances)])
    mean, variance = _moments(data, (0, axis + 1))
    return mean[0], variance[0]


def _attempt_combining(
    slip: Slips, means: np.ndarray, variances: np.ndarray, axis: int
) -> tuple[np.ndarray, np.ndarray]:
    over = slip.pick(axis, ignores_axis=0, ignores_axis__all=None)
    keepdims = not slip("no_keepdims")
    within = slip.pick(np.mean, variances_summed=np.sum, variance_of_variances=np.var)(
        variances, over, keepdims=keepdims
    )
    between = means.var(over, keepdims=keepdims, ddof=slip.pick(0, n_minus_one=1))
    variance = slip.pick(within + between, within_only=within, between_only=between)
    return means.mean(over, keepdims=keepdims), variance


combine_moments = Exercise(
    name="combine_moments",
    lesson="06_batch_norm_axes",
    parameters=("means", "variances", "axis"),
    returns=("mean", "variance"),
    reference=_pooled,
    cases=lambda rng: [
        (np.array([0.0, 4.0]), np.array([1.0, 9.0]), 0),
        (numbers(rng, 2, 3), abs(numbers(rng, 2, 3)), 1),
        (numbers(rng, 4, 1, 3), abs(numbers(rng, 4, 1, 3)), 0),
        (numbers(rng, 1, 2, 3, 2), abs(numbers(rng, 1, 2, 3, 2)), 2),
    ],
    attempt=_attempt_combining,
    mistakes={
        "Reduced and kept axes": {
            "ignores_axis": "You always reduce the same way, whatever the axis argument says.",
            "no_keepdims": "Your results lose the combined axis. Keep it with size 1, so that the next "
            "axis still has its number.",
        },
        "Moments one axis at a time": {
            "within_only": "You have the spread within the groups, but not the spread between their means.",
            "between_only": "You have the spread between the groups' means, but not the spread within them.",
            "variances_summed": "You add up the groups' variances. The spread within them is their mean.",
            "variance_of_variances": "You take the variance of the variances. The spread within the groups "
            "is their mean.",
            "n_minus_one": "Your variance of the means divides by n − 1; the law holds when it divides by n.",
        },
    },
    hints=(
        "The groups are equally large, so the overall mean needs only the groups' means.",
        "Two groups, [0, 0] and [4, 4], each have variance 0. What is the variance of all four numbers?",
        "The total spread has two parts: within the groups, and between their means.",
    ),
)
