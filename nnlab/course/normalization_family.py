"""Lesson 15: the normalization family."""

import numpy as np

from nnlab.course._lesson import Array, Lesson
from nnlab.course.batch_norm import NORMALIZATION_MISTAKES, normalized_and_deviation, other_axes
from nnlab.course.batch_norm_gradient import (
    PARAMETER_MISTAKES,
    PATH_MISTAKES,
    input_gradient,
    parameter_gradients,
)
from nnlab.exercises import Slips, numbers
from nnlab.layers import GroupNorm, LayerNorm, RMSNorm

lesson = Lesson("15_normalization_family")

_GROUPINGS = [((1, 1, 1, 4), 2), ((1, 1, 2, 6), 2), ((2, 1, 2, 4), 2), ((2, 3, 2, 6), 3), ((3, 2, 4, 8), 2)]


@lesson.exercise(
    forbidden=(GroupNorm,),
    cases=lambda rng: [
        (numbers(rng, *shape), numbers(rng, shape[-1]), numbers(rng, shape[-1]), groups, groups / 4)
        for shape, groups in _GROUPINGS
    ],
    mistakes={
        "Group norm": {
            "batch_reduced": "Your groups reach across the batch. Each sample has statistics of its own.",
            "positions_kept": "Your statistics change from place to place. A group takes in all of H and W.",
            "channels_first": "Your groups are cut as if the channels came right after N. They are last.",
            "interleaved": "Your groups take channels that lie apart. They must be neighbours.",
            "across_groups": "Your statistics run across the groups, and not over each group's members.",
            "groups_as_size": "You take groups for the size of a group. It is how many groups there are.",
            "one_group": "All channels of a sample share your statistics. Each group needs its own.",
            "group_per_channel": "Each channel has statistics of its own. A group must share them.",
        },
        "Layer norm": NORMALIZATION_MISTAKES,
    },
    hints=(
        "A group is not an axis of x yet. A reshape can make it one.",
        "With the channels split in two axes there are five. Which two tell one group from another?",
        "Reduce the other three with keepdims. Go back to the shape of x before gamma and beta come in.",
    ),
)
def group_norm(slip: Slips, x: Array, gamma: Array, beta: Array, groups: int, epsilon: float) -> Array:
    N, H, W, C = x.shape
    groups = slip.pick(groups, groups_as_size=C // groups, one_group=1, group_per_channel=C)
    grouped = x.reshape(N, H, W, groups, C // groups)
    axes = slip.pick((1, 2, 4), batch_reduced=(0, 1, 2, 4), positions_kept=(4,), across_groups=(1, 2, 3))
    if slip("interleaved"):
        grouped, axes = x.reshape(N, H, W, C // groups, groups), (1, 2, 3)
    if slip("channels_first"):
        grouped, axes = x.reshape(N, groups, -1), (2,)
    normalized, _ = normalized_and_deviation(slip, grouped, axes, epsilon)
    return gamma * normalized.reshape(x.shape) + beta


@lesson.exercise(
    forbidden=(RMSNorm,),
    cases=lambda rng: [
        (np.array([[1.0, 7.0]]), np.array([1.0, 2.0]), 0.5),
        (numbers(rng, 2, 3), numbers(rng, 3), 0.25),
        (numbers(rng, 2, 3, 4), numbers(rng, 4), 0.5),
    ],
    planted="variance",
    mistakes={
        "RMS norm": {
            "variance": "You divide by the standard deviation, which measures from the mean. "
            "The root mean square measures from zero.",
            "layer_norm": "This is layer norm without beta. RMS norm takes no mean out, above or below.",
            "root_twice": "You take the root twice. The mean square and ε go under a single root.",
        }
    },
    hints=(
        "Work out the root mean square of 1 and 7 by hand. What does the function divide by?",
        "The function is right for any row whose mean is 0.",
        "One of the NumPy calls subtracts a mean without saying so.",
    ),
)
def rms_norm_bug(slip: Slips, x: Array, gamma: Array, epsilon: float) -> Array:
    if slip("layer_norm"):
        x = x - x.mean(-1, keepdims=True)
    mean_square = slip.pick(
        np.mean(x**2, -1, keepdims=True),
        variance=x.var(-1, keepdims=True),
        root_twice=np.sqrt(np.mean(x**2, -1, keepdims=True)),
    )
    return gamma * x / np.sqrt(mean_square + epsilon)


@lesson.exercise(
    returns=("dx", "dgamma", "dbeta"),
    forbidden=(LayerNorm, "nnlab.checks.differences"),
    cases=lambda rng: [
        (numbers(rng, *shape), numbers(rng, *shape), numbers(rng, shape[-1]), len(shape) / 4)
        for shape in [(1, 3), (2, 3), (3, 3), (2, 3, 4), (3, 2, 2, 5)]
    ],
    mistakes={
        "Layer norm": {
            **NORMALIZATION_MISTAKES,
            "batch_statistics": "Your statistics are batch norm's. Layer norm reduces the last axis.",
        },
        "The backward pass": {
            **PATH_MISTAKES,
            **PARAMETER_MISTAKES,
            "parameters_over_first_axis": "You sum dgamma and dbeta over axis 0, but not the positions.",
            "parameters_keep_axes": "Your dgamma and dbeta have axes of size 1 that gamma lacks.",
        },
        "Gamma stays inside": {
            "gamma_outside": "You multiply by gamma last, as batch norm may. "
            "Here gamma varies within a group, so it must multiply dy before the means are taken."
        },
    },
    hints=(
        "Redo the forward pass first: you need the normalized x and the standard deviation.",
        "Two sets of axes are at work. The means in dx run over one, and the sums for gamma and beta "
        "over the other.",
        "Go back through gamma first. From that gradient take the two parts that the mean and the variance "
        "undo, then go back through the division.",
    ),
)
def layer_norm_backward(slip: Slips, dy: Array, x: Array, gamma: Array, epsilon: float) -> tuple[Array, ...]:
    axes = slip.pick((-1,), batch_statistics=other_axes(x, -1))
    normalized, deviation = normalized_and_deviation(slip, x, axes, epsilon)
    inside, outside = slip.pick((gamma, 1), gamma_outside=(1, gamma))
    dx = outside * input_gradient(slip, dy, inside, normalized, deviation, axes)
    shared = slip.pick(other_axes(x, -1), parameters_over_first_axis=(0,))
    dgamma, dbeta = parameter_gradients(slip, dy, x, normalized, shared, slip("parameters_keep_axes"))
    return dx, dgamma, dbeta
