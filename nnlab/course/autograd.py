"""Lesson 22: backward rules for operations that the lesson's tape lacks."""

import numpy as np

from nnlab.course._lesson import Array, Lesson, Pair
from nnlab.exercises import Slips, numbers

lesson = Lesson("22_autograd")


@lesson.exercise(
    returns=("da", "db"),
    cases=lambda rng: [
        (np.array([5.0]), np.array([3.0]), np.array([2.0])),
        (np.array([2.0, -3.0, 7.0]), np.array([6.0, 5.0, -2.0]), np.array([4.0, -2.0, 0.5])),
        (numbers(rng, 2, 3), numbers(rng, 2, 3), 2 + abs(numbers(rng, 2, 3))),
        (np.array([3.0, 0.0, -2.0]), np.array([0.0, 4.0, 0.1]), np.array([-5.0, 2.0, 0.05])),
    ],
    mistakes={
        "Operations that know their way back": {
            "no_upstream": "You return the local slopes. Multiply each by the upstream gradient, dy."
        }
    },
    hints=(
        "a / b is a * b**-1, and the lesson has the rules for multiply and power.",
        "When b grows, a positive a / b shrinks. Check the sign of your db against that.",
    ),
)
def divide_backward(slip: Slips, dy: Array, a: Array, b: Array) -> Pair:
    dy = slip.pick(dy, no_upstream=1)
    return dy / b, -dy * a / b**2


@lesson.exercise(
    cases=lambda rng: [
        (np.array([5.0, -2.0, 7.0]), numbers(rng, 2, 3), 0),
        (numbers(rng, 3, 3), numbers(rng, 3, 3, 3), 2),  # here a dy on the wrong axes raises no error
        (numbers(rng, 1, 3), np.zeros((2, 1, 3)), 0),
        (numbers(rng, 2, 3, 2), numbers(rng, 2, 3, 2, 1), 3),
        (np.array(5.0), numbers(rng, 7), 0),
    ],
    mistakes={
        "Undoing a broadcast": {
            "axis_not_restored": "In effect dy lines up with the last axes of x, as broadcasting leaves it. "
            "That suits only axis 0. Give dy an axis of length 1 where the sum took one away."
        }
    },
    hints=(
        "Raise one cell of x by 1. Which cell of the sum moves, and by how much?",
        "np.expand_dims(dy, axis) puts the missing axis back. Then broadcast to the shape of x.",
    ),
)
def sum_backward(slip: Slips, dy: Array, x: Array, axis: int) -> Array:
    restored = slip.pick(np.expand_dims(dy, axis), axis_not_restored=dy)
    dx = np.ones(x.shape) * restored
    return dx


@lesson.exercise(
    cases=lambda rng: [
        (numbers(rng, 2, 3), (1, 0)),
        (np.array([[[5.0], [-2.0], [7.0]], [[3.0], [8.0], [-4.0]]]), (1, 2, 0)),
        (numbers(rng, 2, 2, 2), (2, 0, 1)),
        (numbers(rng, 2, 3, 2, 4), (2, 0, 3, 1)),
    ],
    planted="same_order",
    mistakes={
        "Operations that know their way back": {
            "same_order": "You transpose in the same order again. "
            "That undoes a swap of two axes, but not a move of three."
        }
    },
    hints=(
        "dx must have the shape of x. Try an x of shape (2, 3, 4) with the order (1, 2, 0).",
        "Axis i of y came from axis order[i] of x, and has to go back there.",
        "Look at what np.argsort gives for (1, 2, 0).",
    ),
)
def transpose_backward_bug(slip: Slips, dy: Array, order: tuple[int, ...]) -> Array:
    undo = slip.pick(np.argsort(order), same_order=order)
    return dy.transpose(undo)
