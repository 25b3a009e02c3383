"""Lesson 06: groups and moments over any set of axes."""

from typing import Any

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import BatchNorm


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
    elif slip("squared_last"):
        variance = (x - x.mean(over, keepdims=True)).mean(over, keepdims=keepdims) ** 2
    elif slip("variance_of_variances"):
        variance = x
        for axis in axes:
            variance = variance.var(axis, keepdims=True)
    elif slip("mean_of_variances"):
        variance = x.var(axes[0], keepdims=True).mean(axes, keepdims=True)
    elif slip("variances_added"):
        variance = sum(x.var(axis, keepdims=True).mean(axes, keepdims=True) for axis in axes)
    elif slip("between_only"):
        variance = x.mean(axes[0], keepdims=True).var(axes, keepdims=True)
    elif slip("between_only__last_step"):
        variance = x.mean(axes[:-1], keepdims=True).var(axes[-1], keepdims=True)
    elif slip("mean_square"):
        variance = (x**2).mean(axes, keepdims=True)
    elif slip("not_squared"):
        variance = abs(x - mean).mean(axes, keepdims=True)
    elif slip("between_only__after_first") and len(axes) > 1:
        variance = x.mean(axes[0], keepdims=True).var(axes, keepdims=True)
    elif slip("mean_of_variances__last"):
        variance = x.var(axes[-1], keepdims=True).mean(axes, keepdims=True)
    if slip("mean_not_finished"):
        mean = x.mean(axes[0], keepdims=True)
    return mean, variance


moments_bug = Exercise(
    name="moments_bug",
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
            "squared_last": "You average the distances and then square, which gives 0. Square them first.",
            "mean_square": "You average x². Subtract the mean before squaring.",
            "not_squared": "You average the sizes of the distances. Square them.",
        },
        "Several axes at once": {
            "one_axis_only": "You reduce only one of the axes. NumPy's axis argument takes the whole tuple.",
            "mean_not_finished": "The mean you return is over the first of the axes only. Reduce them all.",
        },
        "Moments one axis at a time": {
            "variance_of_variances": "You take the variance of variances. Means can be chained axis by axis; "
            "variances cannot.",
            "mean_of_variances": "You average the variances along one axis, which leaves out how far those "
            "groups' means lie from each other.",
            "variances_added": "You add the variances along each axis. That counts some of the spread twice.",
            "between_only": "You take the variance of means, which leaves out the spread within each group.",
        },
    },
    planted="mean_of_variances",
    hints=(
        "Try it with one axis, then with two. Which result goes wrong, and is it too large or too small?",
        "Take [[0, 9], [0, 9]] over (0, 1). What is the variance after the first axis?",
        "Every distance must be measured from the mean over all of the axes.",
    ),
)


def _pooled(means: np.ndarray, variances: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Two points, one standard deviation to each side of a mean, are a part with exactly these moments.
    pairs = np.stack([means - np.sqrt(variances), means + np.sqrt(variances)])
    mean, variance = _moments(pairs.repeat(counts, axis=1), (0, 1))
    return mean.ravel(), variance.ravel()


def _attempt_combining(
    slip: Slips, means: np.ndarray, variances: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    total = slip.pick(counts.sum(), divided_by_parts=len(counts), not_divided=1, n_minus_one=counts.sum() - 1)
    equal = np.full((len(counts), 1), 1 / len(counts))
    shares = slip.pick(counts[:, None] / total, counts_ignored=equal, counts_along_channels=counts / total)
    axis = slip.pick(0, channels_mixed=None)

    mean = (slip.pick(shares, mean_unweighted=equal) * means).sum(axis)
    within = slip.pick(
        (shares * variances).sum(axis),
        within_unweighted=variances.mean(axis),
        channels_mixed__within=(shares * variances).sum(),
    )
    distances = means - slip.pick(mean, between_unweighted__center=means.mean(axis))
    spread = (shares * distances**2).sum(axis)
    between = slip.pick(
        spread,
        between_unweighted=means.var(axis),
        between_unweighted__shares=(distances**2).mean(axis),
        between_not_centered=(shares * means**2).sum(axis),
        between_unweighted__summed=(distances**2).sum(axis),
        channels_mixed__between=spread.sum(),
        between_not_squared=np.sqrt(spread),
        between_not_squared__absolute=(shares * abs(distances)).sum(axis),
    )
    variance = slip.pick(
        within + between,
        within_only=within,
        between_only=between,
        standard_deviation=np.sqrt(within + between),
        n_minus_one__in_variance=(within + between) * counts.sum() / (counts.sum() - 1),
    )
    return mean, variance


combine_moments = Exercise(
    name="combine_moments",
    lesson="06_batch_norm_axes",
    parameters=("means", "variances", "counts"),
    returns=("mean", "variance"),
    reference=_pooled,
    cases=lambda rng: [
        (np.array([[0.0], [4.0]]), np.array([[1.0], [9.0]]), np.array([6, 2])),
        (numbers(rng, 2, 2), abs(numbers(rng, 2, 2)), np.array([2, 8])),
        (numbers(rng, 3, 2), abs(numbers(rng, 3, 2)), np.array([4, 9, 2])),
        (numbers(rng, 2, 4), abs(numbers(rng, 2, 4)), np.array([3, 12])),
    ],
    attempt=_attempt_combining,
    mistakes={
        "Reduced and kept axes": {
            "channels_mixed": "You pool the channels too. Reduce only the parts, axis 0."
        },
        "Forgetting `keepdims`": {
            "counts_along_channels": "Your flat counts line up with the channels. They belong to the parts, "
            "so give them the shape (parts, 1)."
        },
        "The law of total variance": {
            "counts_ignored": "You treat the parts as equally large. A larger part counts for more.",
            "divided_by_parts": "You divide by the number of parts. Divide by the total count.",
            "not_divided": "You multiply by the counts, but never divide by their total.",
            "mean_unweighted": "Your mean treats the parts as equally large. Weight each by its count.",
            "within_only": "You have the spread within the parts, but not the spread between their means.",
            "between_only": "You have the spread between the parts' means, but not the spread within them.",
            "within_unweighted": "Your mean of the variances ignores the counts. Weight it too.",
            "between_unweighted": "Your variance of the means ignores the counts. Measure from the "
            "overall mean, and weight each squared distance.",
            "between_not_squared": "You add a distance to a variance. The spread between the means is "
            "a mean of squares too, with no root.",
            "n_minus_one": "You divide by the total count − 1. Batch norm divides by the count itself.",
            "between_not_centered": "You square the means themselves. Square their distances from the "
            "overall mean.",
            "standard_deviation": "You return the standard deviation. The variance is its square.",
        },
    },
    hints=(
        "Start with the mean. One part has six values with mean 0, another two with mean 4. What do "
        "all eight add up to?",
        "The variance still has two terms: within the parts, and between their means.",
        "Each term is an average over the parts, in which a part's weight is its share of all the values.",
    ),
)


def _group(x: np.ndarray, cell: tuple[int, ...], axes: tuple[int, ...]) -> np.ndarray:
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    return np.array([x[other] for other in np.ndindex(x.shape) if all(other[k] == cell[k] for k in kept)])


def _attempt_group(slip: Slips, x: np.ndarray, cell: tuple[int, ...], axes: tuple[int, ...]) -> np.ndarray:
    free = slip.pick(
        axes,
        kept_axes=[axis for axis in range(x.ndim) if axis not in axes],
        one_axis_only=axes[:1],
        one_axis_only__last=axes[-1:],
        ignores_axes=(0,),
        ignores_axes__all=range(x.ndim),
        cell_alone=(),
        ignores_axes__all_but_last=range(x.ndim - 1),
    )
    place = slip.pick(cell, ignores_cell=(0,) * x.ndim, axis_for_index=range(x.ndim))
    tested = slip.pick(range(x.ndim), index_for_axis=cell)
    index: Any = [slice(None) if tested[k] in free else place[k] for k in range(x.ndim)]
    group = x[slip.pick(tuple(index), index_is_list=index)]
    return slip.pick(
        group.ravel(),
        not_flat=group,
        wrong_order_of_cells=group.T.ravel(),
        wrong_order_of_cells__sorted=np.sort(group, None),
        mean_returned=group.mean(),
        cell_left_out=group[group != x[cell]],
    )


group_of = Exercise(
    name="group_of",
    lesson="06_batch_norm_axes",
    parameters=("x", "cell", "axes"),
    returns=("group",),
    reference=_group,
    cases=lambda rng: [
        (np.array([[1.0, 2.0, 6.0], [3.0, 10.0, 4.0]]), (1, 2), (0,)),
        (np.array([[1.0, 2.0, 6.0], [3.0, 10.0, 4.0]]), (1, 0), (1,)),
        (numbers(rng, 2, 3, 2), (1, 2, 0), (0, 2)),
        (numbers(rng, 3, 2, 4, 2), (2, 0, 3, 1), (0, 1, 2)),
        (numbers(rng, 3, 2, 4, 2), (2, 1, 3, 0), (1, 3)),
        (numbers(rng, 2, 3), (0, 1), (0, 1)),
    ],
    attempt=_attempt_group,
    mistakes={
        "Reduced and kept axes": {
            "kept_axes": "You hold the reduced axes still and let the kept ones run. Swap them.",
            "ignores_axes": "You always reduce the same axes, whatever the axes argument says.",
            "ignores_cell": "You always return the first group. On each kept axis, use the cell's own index.",
            "axis_for_index": "You index a kept axis with its own number. Use the cell's index on that axis.",
            "index_for_axis": "You look for the cell's indices in axes. Look for the numbers of the axes: "
            "0, 1, 2 and so on.",
            "cell_alone": "You return the cell alone. Each reduced axis needs slice(None) in the index.",
            "mean_returned": "You return the group's mean. Return its values.",
            "cell_left_out": "You leave out the cell itself. It belongs to its own group.",
        },
        "Several axes at once": {
            "one_axis_only": "You let only one of the axes run. A group spans all the reduced axes at once.",
            "index_is_list": "Your index is a list. NumPy needs a tuple, with one entry for each axis.",
            "not_flat": "You have the right cells, but still in a block. Flatten it with ravel.",
            "wrong_order_of_cells": "You have the right cells in another order. Keep the order of x.ravel().",
        },
    },
    hints=(
        "Write the index for the example by hand. Which axes get a colon, and which a number?",
        "Go through the axes: enumerate(cell) gives each axis's number with the cell's index on it.",
        "NumPy reads a tuple as one entry for each axis. A list means something else, so convert it.",
    ),
)
