"""Lesson 15: the normalization family."""

from typing import Any

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import GroupNorm, LayerNorm, RMSNorm


def _group_norm(x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, groups: int, epsilon: float) -> Any:
    layer = GroupNorm(groups, epsilon)
    layer.gamma, layer.beta = gamma, beta
    return layer(x)


def _attempt_groups(
    slip: Slips, x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, groups: int, epsilon: float
) -> np.ndarray:
    N, H, W, C = x.shape
    groups = slip.pick(groups, groups_as_size=C // groups, one_group=1, group_per_channel=C)
    split, axes = (N, H, W, groups, C // groups), (1, 2, 4)
    if slip("interleaved"):
        split, axes = (N, H, W, C // groups, groups), (1, 2, 3)
    if slip("channels_first"):
        split, axes = (N, groups, C // groups, H, W), (2, 3, 4)
    over = slip.pick(
        axes,
        batch_reduced=(0, *axes),
        positions_kept=axes[-1:],
        positions_kept__width=axes[::2],
        positions_kept__height=axes[1:],
        across_groups=(1, 2, 3),
        lesson_axes=(1, 3),
        batch_reduced__all=None,
        batch_reduced__not_members=(0, 1, 2),
    )
    grouped = x.reshape(split)
    centered = grouped - np.mean(grouped, over, keepdims=True)
    variance = slip.pick(
        grouped.var(over, keepdims=True), uncentered_variance=(grouped**2).mean(over, keepdims=True)
    )
    if slip("variance_summed"):
        variance = (centered**2).sum(over, keepdims=True)
    if slip("n_minus_one"):
        variance = grouped.var(over, keepdims=True, ddof=1)
    deviation = slip.pick(
        np.sqrt(variance + epsilon),
        no_root=variance + epsilon,
        epsilon_outside=np.sqrt(variance) + epsilon,
        epsilon_ignored=np.sqrt(variance),
        epsilon_ignored__fixed=np.sqrt(variance + 1e-3),
        root_twice=np.sqrt(np.sqrt(variance) + epsilon),
    )
    normalized = (slip.pick(centered, not_centered=grouped) / deviation).reshape(x.shape)
    y = slip.pick(
        gamma * normalized + beta,
        no_parameters=normalized,
        not_normalized=gamma * x + beta,
        offset_first=gamma * (normalized + beta),
    )
    return y.reshape(split) if slip("still_grouped") else y


_GROUPINGS = [((1, 1, 1, 4), 2), ((1, 1, 2, 6), 2), ((2, 1, 2, 4), 2), ((2, 3, 2, 6), 3), ((3, 2, 4, 8), 2)]

group_norm = Exercise(
    name="group_norm",
    lesson="15_normalization_family",
    parameters=("x", "gamma", "beta", "groups", "epsilon"),
    returns=("y",),
    forbidden=(GroupNorm,),
    reference=_group_norm,
    cases=lambda rng: [
        (numbers(rng, *shape), numbers(rng, shape[-1]), numbers(rng, shape[-1]), groups, groups / 4)
        for shape, groups in _GROUPINGS
    ],
    attempt=_attempt_groups,
    mistakes={
        "Group norm": {
            "batch_reduced": "Your groups reach across the batch. Each sample has statistics of its own.",
            "positions_kept": "Your statistics change from place to place. A group takes in all of H and W.",
            "channels_first": "You reshape as if the channels came right after N. They are last, so split "
            "the last axis.",
            "interleaved": "Your groups take channels that lie apart. They must be neighbours: split C into "
            "(groups, C // groups), in that order, and reduce the second.",
            "across_groups": "You reduce the axis that counts the groups. Keep it, and reduce their members.",
            "lesson_axes": "You reduce axes (1, 3), which suit sequences. Images have one more: (1, 2, 4).",
            "groups_as_size": "You take groups for the size of a group. It is how many groups there are.",
            "one_group": "All channels of a sample share your statistics. Each group needs its own.",
            "group_per_channel": "Each channel has its own statistics, which is instance norm. The channels "
            "of a group share theirs.",
            "still_grouped": "Your output still has the group axis. Reshape it to the shape of x.",
        },
        "Layer norm": {
            "not_centered": "You divide x itself by the deviation. Subtract the mean first.",
            "uncentered_variance": "Your variance averages the squares of x. Square x − mean.",
            "n_minus_one": "Your variance divides by n − 1. Every normalization layer divides by n.",
            "variance_summed": "Your variance adds up the squares. Average them.",
            "root_twice": "You take the root of the standard deviation. The root belongs on the variance.",
            "not_normalized": "You apply gamma and beta to x itself. Apply them to the normalized values.",
            "no_root": "You divide by the variance. Divide by its square root.",
            "epsilon_outside": "You add epsilon after the square root. It goes inside.",
            "epsilon_ignored": "You do not use the epsilon argument. Add it to the variance.",
            "no_parameters": "You return the normalized values. Multiply by gamma, then add beta.",
            "offset_first": "You add beta before you multiply by gamma. The scale comes first.",
        },
    },
    hints=(
        "A group is not an axis of x yet. A reshape can make it one.",
        "With the channels split in two axes there are five. Which two tell one group from another?",
        "Reduce the other three with keepdims. Go back to the shape of x before gamma and beta come in.",
    ),
)


def _rms_norm(x: np.ndarray, gamma: np.ndarray, epsilon: float) -> np.ndarray:
    layer = RMSNorm(epsilon=epsilon)
    layer.gamma = gamma
    return layer(x)


def _attempt_rms(slip: Slips, x: np.ndarray, gamma: np.ndarray, epsilon: float) -> np.ndarray:
    axes = slip.pick((-1,), wrong_axes=(0,), wrong_axes__all=None, wrong_axes__second=(1,))
    mean_square = slip.pick(
        (x**2).mean(axes, keepdims=True),
        variance=x.var(axes, keepdims=True),
        sum_of_squares=(x**2).sum(axes, keepdims=True),
        square_of_mean=x.mean(axes, keepdims=True) ** 2,
        mean_of_sizes=np.abs(x).mean(axes, keepdims=True) ** 2,
    )
    mean_square = slip.pick(
        mean_square,
        root_twice=np.sqrt(mean_square),
        not_squared=x.mean(axes, keepdims=True),
        not_squared__sizes=np.abs(x).mean(axes, keepdims=True),
        not_averaged=x**2,
        standard_deviation=x.std(axes, keepdims=True),
        n_minus_one=(x**2).sum(axes, keepdims=True) / (x.shape[-1] - 1),
    )
    centered = x - x.mean(axes, keepdims=True)
    if slip("layer_norm"):
        x, mean_square = centered, x.var(axes, keepdims=True)
    deviation = slip.pick(
        np.sqrt(mean_square + epsilon),
        no_root=mean_square + epsilon,
        epsilon_outside=np.sqrt(mean_square) + epsilon,
        epsilon_ignored=np.sqrt(mean_square),
        epsilon_ignored__fixed=np.sqrt(mean_square + 1e-3),
    )
    return gamma * x / deviation


rms_norm_bug = Exercise(
    name="rms_norm_bug",
    lesson="15_normalization_family",
    parameters=("x", "gamma", "epsilon"),
    returns=("y",),
    forbidden=(RMSNorm,),
    reference=_rms_norm,
    cases=lambda rng: [
        (np.array([[1.0, 7.0]]), np.array([1.0, 2.0]), 0.5),
        (numbers(rng, 2, 3), numbers(rng, 3), 0.25),
        (numbers(rng, 2, 3, 4), numbers(rng, 4), 0.5),
    ],
    attempt=_attempt_rms,
    planted="variance",
    mistakes={
        "RMS norm": {
            "variance": "You divide by the standard deviation, which measures from the mean. The root mean "
            "square measures from zero.",
            "layer_norm": "This is layer norm without beta. RMS norm takes no mean out, above or below.",
            "standard_deviation": "x.std measures from the mean, as x.var does. Average the squares of x "
            "itself.",
            "root_twice": "You take the root twice. size is the mean square; the last line takes its root.",
            "not_squared": "You average x without squaring it.",
            "not_averaged": "You divide each value by its own size. Average the squares over the last axis.",
            "n_minus_one": "Your mean square divides by n − 1. Divide by n.",
            "sum_of_squares": "You add up the squares. Take their mean.",
            "square_of_mean": "You square the mean. Square first, then average.",
            "mean_of_sizes": "You average the absolute values. Average the squares, then take the root.",
            "wrong_axes": "You average over the wrong axes. Reduce the last one alone, at any rank.",
            "no_root": "You divide by the mean square. Divide by its root.",
            "epsilon_outside": "You add epsilon after the square root. It goes inside.",
            "epsilon_ignored": "You do not use the epsilon argument. Add it to the mean square.",
        }
    },
    hints=(
        "Work out the root mean square of 1 and 7 by hand. What does the function divide by?",
        "The function is right for any row whose mean is 0.",
        "One of the NumPy calls subtracts a mean without saying so.",
    ),
)


def _layer_norm_backward(dy: np.ndarray, x: np.ndarray, gamma: np.ndarray, epsilon: float) -> tuple[Any, ...]:
    layer = LayerNorm(epsilon=epsilon)
    layer.gamma = gamma
    layer(x)
    return layer.backward(dy), layer.grads["gamma"], layer.grads["beta"]


def _attempt_backward(
    slip: Slips, dy: np.ndarray, x: np.ndarray, gamma: np.ndarray, epsilon: float
) -> tuple[Any, ...]:
    others = tuple(range(x.ndim - 1))
    axes = slip.pick((-1,), batch_statistics=others, second_axis=(1,))
    variance = x.var(axes, keepdims=True, ddof=slip.pick(0, n_minus_one=1))
    deviation = slip.pick(
        np.sqrt(variance + epsilon),
        epsilon_misplaced=np.sqrt(variance),
        epsilon_misplaced__outside=np.sqrt(variance) + epsilon,
        epsilon_misplaced__fixed=np.sqrt(variance + 1e-3),
        no_root=variance + epsilon,
        root_twice=np.sqrt(np.sqrt(variance) + epsilon),
    )
    centered = x - x.mean(axes, keepdims=True)
    normalized = slip.pick(centered, not_centered=x) / deviation

    def average(values: np.ndarray) -> np.ndarray:
        over = slip.pick(
            axes, means_over_batch=others, means_over_batch__first_axis=0, means_over_batch__all=None
        )
        total = values.sum(over, keepdims=True)
        return total / slip.pick(values.size / total.size, sums_for_means=1, n_is_batch_size=len(x))

    inside, outside = slip.pick((gamma, 1), gamma_outside=(1, gamma))
    dnormalized = dy * inside
    through_mean = average(slip.pick(dnormalized, paths_from_dy=dy, paths_from_dy__mean=dy)) * slip.pick(
        1, sums_for_means__mean=x.shape[-1]
    )
    through_variance = slip.pick(normalized, normalized_once=1, path_not_normalized=centered) * average(
        slip.pick(dnormalized, paths_from_dy=dy, paths_from_dy__variance=dy)
        * slip.pick(normalized, normalized_once__inside=1, path_not_normalized=centered)
    )
    through_variance = through_variance * slip.pick(1, sums_for_means__variance=x.shape[-1])
    correction = slip.pick(
        through_mean + through_variance,
        constant_statistics=0,
        no_mean_path=through_variance,
        no_variance_path=through_mean,
    )
    divisor = slip.pick(
        deviation, wrong_divisor=1, wrong_divisor__variance=deviation**2, wrong_divisor__times=1 / deviation
    )
    dx = outside * (dnormalized - correction) / divisor

    shared = slip.pick(
        others,
        parameters_over_features=(-1,),
        parameters_over_first_axis=(0,),
        parameters_over_all=None,
        lesson_axes=(0, 1),
    )
    gather = slip.pick(np.sum, parameters_averaged=np.mean)
    keep = slip("parameters_keep_axes")
    factor = slip.pick(
        normalized, dgamma_from_x=x, dgamma_from_x__nothing=1, dgamma_from_x__centered=centered
    )
    upstream = slip.pick(dy, parameters_from_dnormalized=dy * gamma)
    return (
        dx,
        gather(
            slip.pick(upstream, parameters_from_dnormalized__gamma=dy * gamma) * factor, shared, keepdims=keep
        ),
        gather(upstream, shared, keepdims=keep),
    )


layer_norm_backward = Exercise(
    name="layer_norm_backward",
    lesson="15_normalization_family",
    parameters=("dy", "x", "gamma", "epsilon"),
    returns=("dx", "dgamma", "dbeta"),
    forbidden=(LayerNorm, "nnlab.checks.differences"),
    reference=_layer_norm_backward,
    cases=lambda rng: [
        (numbers(rng, *shape), numbers(rng, *shape), numbers(rng, shape[-1]), len(shape) / 4)
        for shape in [(1, 3), (2, 3), (3, 3), (2, 3, 4), (3, 2, 2, 5)]
    ],
    attempt=_attempt_backward,
    mistakes={
        "Layer norm": {
            "batch_statistics": "Your statistics are batch norm's. Layer norm reduces the last axis.",
            "second_axis": "You reduce axis 1, which is the last axis only in a table. Use −1.",
            "n_minus_one": "Your variance divides by n − 1; layer norm divides by n.",
            "no_root": "You divide by the variance. The deviation is its square root.",
            "not_centered": "Your normalized values still hold the mean. Subtract it, as the forward pass "
            "does.",
            "root_twice": "You take the root of the standard deviation. The root belongs on the variance.",
            "epsilon_misplaced": "Your deviation is not the forward pass's, sqrt(variance + epsilon).",
        },
        "The backward pass": {
            "constant_statistics": "You treat the mean and the variance as constants. Each x moves both.",
            "no_mean_path": "Your dx lacks the path through the mean. Only RMS norm can do without it.",
            "no_variance_path": "Your dx lacks the path through the variance.",
            "normalized_once": "The path through the variance has normalized in it twice: inside the mean, "
            "and in front of it.",
            "paths_from_dy": "A path through the statistics starts from dy. Both start from dy * gamma.",
            "path_not_normalized": "Your path through the variance uses x − mean. It needs the normalized "
            "values.",
            "lesson_axes": "You sum dgamma and dbeta over axes (0, 1), which suits three axes only. Sum over "
            "all but the last.",
            "parameters_over_all": "You sum dgamma and dbeta to single numbers. Keep the last axis.",
            "sums_for_means": "A correction in your dx is a sum. Both are means over a group.",
            "n_is_batch_size": "You divide by the batch size. n is the size of a group: the last axis.",
            "means_over_batch": "The means in your dx reach across the batch. They run over the axis "
            "that the "
            "statistics reduced, the last.",
            "wrong_divisor": "Your dx must be divided by the deviation, exactly once.",
            "parameters_over_features": "You sum dgamma and dbeta over the features. Each feature has its "
            "own gamma and beta, so sum over all the other axes.",
            "parameters_over_first_axis": "You sum dgamma and dbeta over axis 0 only. The positions share "
            "gamma and beta too.",
            "parameters_averaged": "You average dgamma and dbeta. A shared value collects the sum.",
            "parameters_keep_axes": "dgamma and dbeta must have the shape of gamma. Leave keepdims out.",
            "dgamma_from_x": "Gamma multiplies the normalized values, so dgamma is built from those.",
            "parameters_from_dnormalized": "Your dgamma or dbeta has a factor gamma in it. "
            "Both start from dy alone.",
        },
        "Gamma stays inside": {
            "gamma_outside": "You multiply by gamma last, as batch norm may. Here gamma varies within a "
            "group, so it must multiply dy before the means are taken."
        },
    },
    hints=(
        "Redo the forward pass first: you need normalized and the deviation.",
        "Two sets of axes are at work. The means in dx run over one, and the sums for gamma and beta "
        "over the other.",
        "Go back through gamma first. From that gradient take the two parts that the mean and the variance "
        "undo, then go back through the division.",
    ),
)
