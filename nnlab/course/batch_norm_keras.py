"""Lesson 07: batch norm with Keras's conventions."""

from typing import Any

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.exercises.exercise import Case
from nnlab.layers import BatchNorm

# The squares and the cube turn what would be a broadcasting error into wrong numbers, which say more.
SHAPES_AND_AXES = [((4, 2), 1), ((3, 2), -1), ((2, 3), 0), ((3, 3), 0), ((3, 3, 3), 1), ((2, 2, 3, 2), -1)]


def _reduced(x: np.ndarray, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(x.ndim) if other != axis % x.ndim)


def _statistics(rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
    return numbers(rng, size), abs(numbers(rng, size))


def _updated(
    x: np.ndarray, moving_mean: np.ndarray, moving_variance: np.ndarray, axis: int, momentum: float
) -> tuple[np.ndarray, np.ndarray]:
    layer = BatchNorm(_reduced(x, axis), momentum=momentum)
    layer.moving_mean, layer.moving_variance = moving_mean.copy(), moving_variance.copy()
    layer(x, training=True)
    return layer.moving_mean, layer.moving_variance


def _attempt_update(
    slip: Slips,
    x: np.ndarray,
    moving_mean: np.ndarray,
    moving_variance: np.ndarray,
    axis: int,
    momentum: float,
) -> tuple[Any, Any]:
    axes = slip.pick(
        _reduced(x, axis),
        axis_reduced=axis,
        ignores_axis=0,
        ignores_axis__second=1,
        ignores_axis__all_but_last=_reduced(x, -1),
        whole_array=None,
        ignores_axis__last=-1,
        one_axis_only=_reduced(x, axis)[0],
        negative_axis=tuple(other for other in range(x.ndim) if other != axis),
    )
    keepdims = slip("statistics_keep_axes")
    mean = x.mean(axes, keepdims=keepdims)
    variance = x.var(axes, keepdims=keepdims, ddof=slip.pick(0, n_minus_one=1))
    variance = slip.pick(
        variance, deviation_stored=np.sqrt(variance), mean_square_stored=(x**2).mean(axes, keepdims=keepdims)
    )
    if slip("sum_for_mean"):
        mean = x.sum(axes)
    if slip("variance_about_moving_mean"):
        variance = variance + (mean - moving_mean) ** 2
    old, new = slip.pick(
        (momentum, 1 - momentum),
        momentum_reversed=(1 - momentum, momentum),
        batch_only=(0, 1),
        plain_average=(0.5, 0.5),
        batch_not_weighted=(momentum, 1),
        old_not_weighted=(1, 1 - momentum),
        old_not_weighted__momentum=(1, momentum),
    )
    if slip("restarted"):
        moving_mean, moving_variance = np.zeros_like(moving_mean), np.ones_like(moving_variance)
    previous = slip.pick(moving_variance, variance_from_moving_mean=moving_mean)
    new_mean = old * moving_mean + new * mean
    if slip("variance_about_moving_mean__updated"):
        variance = variance + (mean - new_mean) ** 2
    return new_mean, old * previous + new * variance


update_moving = Exercise(
    name="update_moving",
    lesson="07_batch_norm_keras",
    parameters=("x", "moving_mean", "moving_variance", "axis", "momentum"),
    returns=("moving_mean", "moving_variance"),
    forbidden=(BatchNorm,),
    reference=_updated,
    cases=lambda rng: [
        (np.array([[0.0], [4.0]]), np.array([0.0]), np.array([1.0]), 1, 0.75),
        *(
            (2 * numbers(rng, *shape), *_statistics(rng, shape[axis]), axis, momentum)
            for (shape, axis), momentum in zip(SHAPES_AND_AXES, [0.8, 0.25, 0.6, 0.7, 0.3, 0.8], strict=True)
        ),
    ],
    attempt=_attempt_update,
    mistakes={
        "The axis is the one kept": {
            "axis_reduced": "You reduce axis. In Keras it is the one that is kept: reduce all the others.",
            "ignores_axis": "You always reduce the same axes, whatever the axis argument says.",
            "whole_array": "You reduce the whole array. Each position on axis has its own statistics.",
            "negative_axis": "With axis = −1 you reduce every axis, since no axis number equals −1. "
            "Turn a negative axis into its positive twin first.",
            "one_axis_only": "You reduce a single axis. Reduce every axis but the kept one.",
        },
        "Momentum": {
            "momentum_reversed": "You give the momentum to the batch, as PyTorch does. "
            "In Keras it is the share of the old value.",
            "batch_only": "You return the batch's statistics. Blend them with the old values.",
            "restarted": "You start from 0 and 1 each time. Carry on from the values you are given.",
            "plain_average": "You weigh the old value and the batch equally. The momentum sets their shares.",
            "batch_not_weighted": "You add the batch's statistic whole. Its share is 1 − momentum.",
            "old_not_weighted": "You keep the old value whole, so it grows without end. "
            "Its share is the momentum.",
            "variance_from_moving_mean": "Your new moving variance is blended from the moving mean.",
            "deviation_stored": "You blend in the standard deviation. The layer stores the variance.",
            "mean_square_stored": "You blend in the mean of x². Subtract the batch's mean before squaring.",
            "variance_about_moving_mean": "You measure distances from the moving mean. "
            "The batch's variance is taken about the batch's own mean.",
            "sum_for_mean": "You blend in the batch's sum. Use its mean.",
        },
        "n against n − 1": {
            "n_minus_one": "Your variance divides by n − 1, as PyTorch's running variance does. "
            "Keras divides by n."
        },
        "The four weights": {
            "statistics_keep_axes": "Your statistics keep their reduced axes. Keras stores them flat, "
            "one number for each position on axis."
        },
    },
    hints=(
        "First list the axes to reduce. Then blend the batch's mean and variance with the old values.",
        "axis % x.ndim turns −1 into the number of the last axis. Reduce every axis but that one.",
        "With momentum 1 the old values must come back unchanged, and with momentum 0 the batch's.",
    ),
)


def _inference(x: np.ndarray, weights: list[np.ndarray], axis: int, epsilon: float) -> np.ndarray:
    layer = BatchNorm(_reduced(x, axis), epsilon=epsilon)
    layer.gamma, layer.beta, layer.moving_mean, layer.moving_variance = (weight.copy() for weight in weights)
    return layer(x)


def _attempt_inference(
    slip: Slips, x: np.ndarray, weights: list[np.ndarray], axis: int, epsilon: float
) -> np.ndarray:
    axes = _reduced(x, axis)
    shaped = slip.pick(
        range(4),
        weights_on_last_axis=(),
        some_still_flat=(2, 3),
        some_still_flat__statistics=(0, 1),
        some_still_flat__beta=(0, 2, 3),
        some_still_flat__gamma=(1, 2, 3),
        some_still_flat__variance=(0, 1, 2),
        some_still_flat__mean=(0, 1, 3),
    )
    if slip("negative_axis") and axis < 0:
        weights = [weight.reshape([1] * x.ndim) for weight in weights]
    weights = [np.expand_dims(w, axes) if place in shaped else w for place, w in enumerate(weights)]
    gamma, beta, mean, variance = weights
    own_mean, own_variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    mean, variance = slip.pick(
        (mean, variance),
        batch_statistics=(own_mean, own_variance),
        batch_statistics__mean=(own_mean, variance),
        batch_statistics__variance=(mean, own_variance),
        not_normalized=(0, 1 - epsilon),
    )
    deviation = slip.pick(
        np.sqrt(variance + epsilon),
        fixed_epsilon=np.sqrt(variance + 0.001),
        no_root=variance + epsilon,
        no_epsilon=np.sqrt(variance),
        epsilon_outside_root=np.sqrt(variance) + epsilon,
    )
    centered = slip.pick(x - mean, no_mean=x)
    y = gamma * centered / deviation + beta
    if slip("not_moved_back"):
        return np.moveaxis(y, axis, -1)
    if slip("not_moved_back__swapped"):
        return np.swapaxes(y, axis, -1)
    if slip("not_moved_back__moved_again"):
        return np.moveaxis(np.moveaxis(y, axis, -1), axis, -1)
    if slip("reshaped_back"):
        return np.moveaxis(y, axis, -1).reshape(x.shape)
    return y


def _inference_cases(rng: np.random.Generator) -> list[Case]:
    return [
        (numbers(rng, *shape), [*numbers(rng, 2, shape[axis]), *_statistics(rng, shape[axis])], axis, 0.5)
        for shape, axis in [((1, 2), -1), ((2, 2), 0), *SHAPES_AND_AXES, ((2, 3, 2, 4), 1), ((2, 3, 4), -2)]
    ]


keras_inference_bug = Exercise(
    name="keras_inference_bug",
    lesson="07_batch_norm_keras",
    parameters=("x", "weights", "axis", "epsilon"),
    returns=("y",),
    forbidden=(BatchNorm,),
    reference=_inference,
    cases=_inference_cases,
    attempt=_attempt_inference,
    planted="weights_on_last_axis",
    mistakes={
        "The axis is the one kept": {
            "weights_on_last_axis": "Your flat weights broadcast along the last axis, whatever axis is.",
            "some_still_flat": "Some of the four weights are still flat. All four must line up with axis.",
            "negative_axis": "No axis number equals a negative axis. Turn it into its positive twin first.",
            "not_moved_back": "You move the kept axis to the end, but do not move it back to where it was.",
            "reshaped_back": "You reshape to undo a move of axes, which scrambles the cells. Move the axis "
            "back.",
        },
        "Inference uses stored statistics": {
            "batch_statistics": "You measure a statistic of x. Inference uses only the stored ones.",
            "not_normalized": "You skip the normalizing. Inference does it too, with stored statistics.",
            "no_root": "You divide without taking the square root of the moving variance + ε.",
            "no_epsilon": "You leave ε out. Inference adds it to the moving variance.",
            "epsilon_outside_root": "You add ε after the square root. It goes inside, as in training.",
            "fixed_epsilon": "You use 0.001 in place of the epsilon argument.",
            "no_mean": "You no longer subtract the moving mean.",
        },
    },
    hints=(
        "Which of the four arguments does the function never use?",
        "The weights are flat. Which axis of x does a flat array line up with?",
        "Give each weight an axis of size 1 wherever x has a reduced axis, or move the kept axis of x.",
    ),
)


def _attempt_forgetting(
    slip: Slips, moving_mean: np.ndarray, moving_variance: np.ndarray, momentum: float, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    start = slip.pick(momentum**steps, one_step_only=momentum, momentum_reversed=(1 - momentum) ** steps)
    from_data = moving_variance - slip.pick(
        start, variance_starts_at_zero=0, whole_start_removed=1, one_step_only__removed=momentum
    )
    share = slip.pick(1 - start, not_rescaled=1)
    variance = slip.pick(from_data / share, divided_first=moving_variance / share - start)
    variance = slip.pick(variance, variance_untouched=moving_variance, not_rescaled__variance=from_data)
    mean = slip.pick(moving_mean / share, not_rescaled__mean=moving_mean)
    return mean, variance


def _forgetting_cases(rng: np.random.Generator) -> list[Case]:
    cases = []
    for features, momentum, steps in [(1, 0.75, 2), (3, 0.9, 5), (2, 0.8, 1), (2, 0.99, 40)]:
        layer = BatchNorm(momentum=momentum)
        batch = np.array([[0.0], [4.0]]) if features == 1 else 2 * numbers(rng, 4, features)
        for _ in range(steps):
            layer(batch, training=True)
        cases.append((layer.moving_mean, layer.moving_variance, momentum, steps))
    return cases


def _forgotten(
    moving_mean: np.ndarray, moving_variance: np.ndarray, momentum: float, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    start = momentum**steps
    return moving_mean / (1 - start), (moving_variance - start) / (1 - start)


forget_start = Exercise(
    name="forget_start",
    lesson="07_batch_norm_keras",
    parameters=("moving_mean", "moving_variance", "momentum", "steps"),
    returns=("mean", "variance"),
    reference=_forgotten,
    cases=_forgetting_cases,
    attempt=_attempt_forgetting,
    mistakes={
        "Catching up": {
            "variance_starts_at_zero": "You treat the variance like the mean. It started at 1, not 0, "
            "and what is left of that 1 has to come off first.",
            "whole_start_removed": "You take the whole starting 1 off the variance. Only a share is left.",
            "divided_first": "You divide the variance before taking off what is left of the start. "
            "Subtract first, then divide.",
            "not_rescaled": "The batches' shares add up to less than 1. Divide by their total.",
            "one_step_only": "You undo a single step. The start shrank by the momentum at every step.",
            "variance_untouched": "You return the moving variance as it came. It holds a share of its start "
            "too.",
        },
        "Momentum": {
            "momentum_reversed": "You shrink the start by 1 − momentum a step. "
            "In Keras the old value is multiplied by the momentum."
        },
    },
    hints=(
        "Suppose that every batch had the same mean. Write the moving mean after one step, then after two.",
        "Each moving statistic is a blend of its starting value and the statistic you want. "
        "What is the start's share?",
        "Solve the formula under “Catching up” for the batches' statistic. The two starting values differ.",
    ),
)
