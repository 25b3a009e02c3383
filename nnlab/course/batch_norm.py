"""Lesson 05: batch normalization."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.inputs.settings import Axes
from nnlab.layers import BatchNorm


def batch_norm_layer(gamma: np.ndarray, beta: np.ndarray, axes: Axes, epsilon: float) -> BatchNorm:
    """Build the layer from parameters that have size 1 on `axes`."""
    layer = BatchNorm(axes, epsilon=epsilon)
    layer.params.update(gamma=gamma.squeeze(axes), beta=beta.squeeze(axes))
    return layer


def pick_axes(slip: Slips, axes: Axes, rank: int) -> Any:
    return slip.pick(
        axes,
        ignores_axes=0,
        ignores_axes__last=-1,
        ignores_axes__all_but_last=tuple(range(rank - 1)),
        whole_array=None,
        kept_axes=tuple(axis for axis in range(rank) if axis not in axes),
        one_axis_only=axes[0],
        one_axis_only__last=axes[-1],
    )


AXIS_MISTAKES = {
    "ignores_axes": "You always reduce the same axes, whatever the axes argument says.",
    "whole_array": "You reduce over the whole array. "
    "Pass axes on, so that each feature has its own statistics.",
    "kept_axes": "You reduce the other axes. axes lists those to average over, not those to keep.",
    "one_axis_only": "You reduce only one of the axes. NumPy's axis argument takes the whole tuple.",
}


def _variance(slip: Slips, x: np.ndarray, axes: Any, keepdims: bool) -> np.ndarray:
    axes = slip.pick(axes, variance_wrong_axes=None, variance_wrong_axes__first=0)
    mean = x.mean(axes, keepdims=True)
    centered, count = x - mean, x.size // mean.size
    spread = slip.pick(centered**2, not_centered_in_variance=x**2, not_squared=0 * x)
    if slip("squares_cancel"):
        return (x**2).mean(axes, keepdims=True) - mean**2
    if slip("variance_not_reduced"):
        return spread
    if slip("variance_of_variances"):
        return reduce(lambda values, axis: values.var(axis, keepdims=True), np.atleast_1d(axes), x)
    divisor = slip.pick(
        count,
        n_minus_one=count - 1,
        variance_summed=1,
        wrong_n=len(x),
        wrong_n__all=x.size,
        wrong_n__axes_counted=np.size(axes),
    )
    return spread.sum(axes, keepdims=keepdims and not slip("missing_keepdims__in_variance")) / divisor


def _deviation(slip: Slips, variance: np.ndarray, epsilon: float) -> np.ndarray:
    epsilon = slip.pick(
        epsilon,
        no_epsilon=0,
        fixed_epsilon=1e-5,
        fixed_epsilon__keras=0.001,
        fixed_epsilon__between=0.0001,
        fixed_epsilon__tiny=1e-8,
    )
    root = np.sqrt(variance)
    return slip.pick(
        np.sqrt(variance + epsilon),
        no_root=variance + epsilon,
        no_root__squared=(variance + epsilon) ** 2,
        root_twice=np.sqrt(root + epsilon),
        not_scaled=1,
        epsilon_outside_root=root + epsilon,
        epsilon_outside_root__own_root=root + np.sqrt(epsilon),
    )


def _attempt(
    slip: Slips, x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, axes: Axes, epsilon: float
) -> Any:
    over, keepdims = pick_axes(slip, axes, x.ndim), not slip("missing_keepdims")
    if slip("scaled_first"):
        x, gamma, beta = gamma * x + beta, np.ones(1), np.zeros(1)
    mean = np.mean(
        x,
        slip.pick(over, mean_wrong_axes=None, mean_wrong_axes__first=0, mean_wrong_axes__throughout=None),
        keepdims=keepdims and not slip("missing_keepdims__in_mean"),
    )
    variance = _variance(slip, x, over, keepdims)
    if slip("wrong_n_throughout"):
        mean = x.sum(over, keepdims=True) / len(x)
        variance = ((x - mean) ** 2).sum(over, keepdims=True) / len(x)
    if slip("mean_wrong_axes__throughout"):
        variance = ((x - mean) ** 2).mean(over, keepdims=True)
    deviation = _deviation(slip, variance, epsilon)
    centered = x - mean
    normalized = slip.pick(
        centered / deviation,
        not_centered=x / deviation,
        min_max=(x - x.min(axes, keepdims=True)) / (np.ptp(x, axes, keepdims=True) + epsilon),
        not_normalized=x,
        not_normalized__fresh_statistics=x / np.sqrt(1 + epsilon),
    )
    gamma, beta = slip.pick((gamma, beta), no_scale_or_offset=(1, 0), beta_before_gamma=(gamma, gamma * beta))
    return gamma * normalized + beta


# Each ε is large, so that putting it in the wrong place shows. The square and the cube turn what would be
# a broadcasting error into wrong numbers, which say more.
SETTINGS = [
    ((3, 2), (0,), 0.5),
    ((2, 3), (1,), 0.25),
    ((2, 3), (0, 1), 2.0),
    ((3, 3), (1,), 0.5),
    ((2, 3, 4), (0, 2), 0.75),
    ((3, 3, 3), (1, 2), 0.3),
    ((3, 2, 2, 2), (0, 1, 2), 1.5),
]


def parameter(rng: np.random.Generator, shape: tuple[int, ...], axes: Axes) -> np.ndarray:
    return numbers(rng, *(1 if axis in axes else size for axis, size in enumerate(shape)))


batch_norm = Exercise(
    name="batch_norm",
    lesson="05_batch_norm",
    parameters=("x", "gamma", "beta", "axes", "epsilon"),
    returns=("y",),
    forbidden=(BatchNorm,),
    reference=lambda x, *settings: batch_norm_layer(*settings)(x, training=True),
    cases=lambda rng: [
        (np.array([[0.0], [4.0]]), np.array([[1.0]]), np.array([[0.0]]), (0,), 1e-5),
        (np.array([[1.0], [7.0]]), np.array([[2.0]]), np.array([[3.0]]), (0,), 16.0),
        *(
            (
                2 * numbers(rng, *shape),
                parameter(rng, shape, axes),
                parameter(rng, shape, axes),
                axes,
                epsilon,
            )
            for shape, axes, epsilon in SETTINGS
        ),
    ],
    hard_cases=lambda rng: [
        (np.array([[5.0], [5.0]]), np.array([[2.0]]), np.array([[3.0]]), (0,), 1e-3),
        (np.array([[0.0], [0.02]]), np.array([[1.0]]), np.array([[0.0]]), (0,), 1e-5),
        (np.array([[1.0, 4.0]]), np.array([[2.0, 3.0]]), np.array([[0.5, -1.0]]), (0,), 1e-3),
        (np.array([[10000], [10002]], np.float32), np.array([[1.0]]), np.array([[0.0]]), (0,), 3.0),
    ],
    attempt=_attempt,
    mistakes={
        "The mean": {
            "not_centered": "In effect you never subtract the mean from x.",
            "min_max": "You use the minimum and the range. Batch norm uses the mean and the deviation.",
            "wrong_n_throughout": "Your mean and variance divide by len(x). n is the product of the sizes of "
            "the reduced axes.",
        },
        "The variance": {
            "n_minus_one": "Your variance divides by n − 1; batch norm divides by n.",
            "squares_cancel": "Your variance is lost to rounding when x is float32 and far from 0, as in "
            "mean(x²) − mean². Subtract the mean first, then square.",
            "variance_summed": "Your variance adds up the squares but never divides by n.",
            "wrong_n": "Your variance divides by the wrong count. n is the product of the sizes of the "
            "reduced axes.",
            "not_centered_in_variance": "Your variance is the mean of x². Subtract the mean before squaring.",
            "not_squared": "Your variance is always 0: "
            "distances from the mean cancel unless each is squared first.",
            "variance_not_reduced": "Your variance is each cell's own squared distance. Average over axes.",
            "variance_of_variances": "You take the variance one axis at a time, which gives a variance of "
            "variances. Pass all the axes at once.",
            "no_root": "You divide without taking the square root of variance + ε.",
            "root_twice": "You take the root of the standard deviation, which is a root already. "
            "Use the variance.",
            "not_scaled": "You subtract the mean but never divide by the deviation.",
        },
        "Choosing the axes": {
            **AXIS_MISTAKES,
            "mean_wrong_axes": "Your mean is not taken over axes. The mean and the variance both need them.",
            "variance_wrong_axes": "Your variance is not taken over axes, though your mean is.",
            "missing_keepdims": "Your mean or variance has lost its reduced axes, and lines up with the "
            "wrong axes of x. Use keepdims=True.",
        },
        "Scale and offset": {
            "no_scale_or_offset": "You stop at the normalized values. Scale them by gamma and add beta.",
            "beta_before_gamma": "You add beta before multiplying by gamma, so it gets scaled too. "
            "Add it last.",
            "scaled_first": "You apply gamma and beta before normalizing, which undoes them. "
            "Apply them after.",
            "not_normalized": "You apply gamma and beta to an x that the batch's mean and variance have not "
            "normalized.",
        },
        "Epsilon": {
            "epsilon_outside_root": "You add ε after the square root. It goes inside: sqrt(variance + ε).",
            "no_epsilon": "In effect you never add ε to the variance, so a constant column gives 0/0.",
            "fixed_epsilon": "You use a fixed small number in place of the epsilon argument.",
        },
    },
    hints=(
        "There are four steps: centre, measure the spread, divide, then scale and shift.",
        "Take the mean and the variance over axes with keepdims=True, so that they line up with "
        "x as gamma does.",
        "The variance divides by n, and ε joins it under the square root.",
    ),
)

batch_norm_bug = replace(
    batch_norm,
    name="batch_norm_bug",
    planted="epsilon_outside_root",
    hints=(
        "Work the failing input out by hand. Its variance is a square number.",
        "Make epsilon tiny and try again. Is the output still wrong?",
        "Compare what you divide by with the lesson's formula, symbol by symbol.",
    ),
)


def _folded(
    gamma: np.ndarray, beta: np.ndarray, mean: np.ndarray, variance: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    layer = batch_norm_layer(gamma[None], beta[None], (0,), epsilon)
    layer(mean[None])  # the first call makes the moving statistics
    layer.state.update(moving_mean=mean, moving_variance=variance)
    at_zero, at_one = layer(np.outer([0.0, 1.0], np.ones_like(mean)))
    return at_one - at_zero, at_zero


def _attempt_folding(
    slip: Slips, gamma: np.ndarray, beta: np.ndarray, mean: np.ndarray, variance: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    deviation = slip.pick(
        np.sqrt(variance + epsilon),
        fixed_epsilon=np.sqrt(variance + 0.001),
        no_root__or_epsilon=variance,
        no_root=variance + epsilon,
        no_epsilon=np.sqrt(variance),
        epsilon_outside_root=np.sqrt(variance) + epsilon,
    )
    slope = gamma / deviation
    moved = slip.pick(
        slope * mean,
        no_mean=0,
        mean_not_scaled__twice=slope * mean / deviation,
        mean_not_scaled=mean,
        mean_not_scaled__by_gamma=mean / deviation,
        mean_not_scaled__by_deviation=mean * gamma,
    )
    offset = slip.pick(
        beta,
        beta_scaled=slope * beta,
        beta_scaled__by_gamma=gamma * beta,
        beta_scaled__by_deviation=beta / deviation,
    )
    intercept = offset - moved
    return slope, intercept


fold_batch_norm = Exercise(
    name="fold_batch_norm",
    lesson="05_batch_norm",
    parameters=("gamma", "beta", "mean", "variance", "epsilon"),
    returns=("slope", "intercept"),
    reference=_folded,
    cases=lambda rng: [
        (np.array([6.0]), np.array([1.0]), np.array([5.0]), np.array([3.0]), 1.0),
        (numbers(rng, 3), numbers(rng, 3), numbers(rng, 3), abs(numbers(rng, 3)), 0.25),
    ],
    attempt=_attempt_folding,
    mistakes={
        "The mean": {
            "no_mean": "Your intercept leaves the mean out. Multiply out the bracket (x − mean).",
            "mean_not_scaled": "In your intercept, the mean is not scaled just as x is.",
        },
        "The variance": {"no_root": "You divide without taking the square root of variance + ε."},
        "Scale and offset": {
            "beta_scaled": "You scale beta. It is added last, so it enters the intercept as it is."
        },
        "Epsilon": {
            "no_epsilon": "You do not add the epsilon argument to the variance.",
            "epsilon_outside_root": "You add ε after the square root. It goes inside.",
            "fixed_epsilon": "You use 0.001 in place of the epsilon argument.",
        },
    },
    hints=(
        "With the mean and the variance fixed, x is the only thing in the formula that varies.",
        "Multiply out the bracket, and collect whatever multiplies x. That is the slope.",
        "The intercept is the output for x = 0.",
    ),
)
