"""Lesson 22: backward rules for operations that the lesson's tape lacks."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers


def _attempt_divide(
    slip: Slips, dy: np.ndarray, a: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    upstream = slip.pick(dy, no_upstream=1)
    if slip("product_rule"):
        return dy * b, dy * a
    return upstream / b, upstream * slip.pick(-a / b**2, no_numerator=-1 / b**2, not_squared=-a / b)


divide_backward = Exercise(
    name="divide_backward",
    lesson="22_autograd",
    parameters=("dy", "a", "b"),
    returns=("da", "db"),
    reference=lambda dy, a, b: (dy / b, -dy * a / b**2),
    cases=lambda rng: [
        (np.array([5.0]), np.array([3.0]), np.array([2.0])),
        (np.array([2.0, -3.0, 7.0]), np.array([6.0, 5.0, -2.0]), np.array([4.0, -2.0, 0.5])),
        (numbers(rng, 2, 3), numbers(rng, 2, 3), 2 + abs(numbers(rng, 2, 3))),
    ],
    attempt=_attempt_divide,
    mistakes={
        "Operations that know their way back": {
            "no_upstream": "You return the local slopes. Multiply each by the upstream gradient, dy.",
            "product_rule": "These are the gradients of a * b. Treat a / b as a times b to the power −1.",
            "no_numerator": "Your db is that of 1 / b. The result is a times as large, and so is its slope.",
            "not_squared": "The slope of 1 / b is −1 / b². Your db divides by b only once.",
        }
    },
    hints=(
        "a / b is a * b**-1, and the lesson has the rules for multiply and power.",
        "When b grows, a positive a / b shrinks. Check the sign of your db against that.",
    ),
)


def _attempt_sum(slip: Slips, dy: np.ndarray, x: np.ndarray, axis: int) -> np.ndarray:
    if slip("axis_not_restored"):
        return np.ones(x.shape) * dy
    if slip("resized"):
        return np.resize(dy, x.shape)
    dx = np.ones(x.shape) * np.expand_dims(dy, axis)
    return slip.pick(dx, averaged=dx / x.shape[axis], not_repeated=np.expand_dims(dy, axis))


sum_backward = Exercise(
    name="sum_backward",
    lesson="22_autograd",
    parameters=("dy", "x", "axis"),
    returns=("dx",),
    reference=lambda dy, x, axis: np.stack([dy] * x.shape[axis], axis),
    cases=lambda rng: [
        (np.array([5.0, -2.0, 7.0]), numbers(rng, 2, 3), 0),
        (np.array([5.0, -2.0]), numbers(rng, 2, 3), 1),
        (numbers(rng, 3, 3), numbers(rng, 3, 3, 3), 2),  # here a dy on the wrong axes raises no error
        (numbers(rng, 2, 4), numbers(rng, 2, 3, 4), 1),
    ],
    attempt=_attempt_sum,
    mistakes={
        "Undoing a broadcast": {
            "axis_not_restored": "Broadcasting lines dy up with the last axes of x, which is right only for "
            "axis 0. First give dy an axis of length 1 where the sum took one away.",
            "resized": "You repeat dy in reading order, which is right only for axis 0. Copy it along axis.",
            "averaged": "You divide by the number of cells, as for a mean. In a sum each cell has slope 1.",
            "not_repeated": "You put the axis back with length 1. dx needs the whole shape of x.",
        }
    },
    hints=(
        "Raise one cell of x by 1. Which cell of the sum moves, and by how much?",
        "np.expand_dims(dy, axis) puts the missing axis back. Then broadcast to the shape of x.",
    ),
)


def _attempt_transpose(slip: Slips, dy: np.ndarray, order: tuple[int, ...]) -> np.ndarray:
    dx = dy.transpose(np.argsort(order))
    return slip.pick(
        dx,
        same_order=dy.transpose(order),
        order_reversed=dy.transpose(order[::-1]),
        order_reversed__all=dy.T,
        reshaped=dy.reshape(dx.shape),
    )


transpose_backward_bug = Exercise(
    name="transpose_backward_bug",
    lesson="22_autograd",
    parameters=("dy", "order"),
    returns=("dx",),
    reference=lambda dy, order: np.moveaxis(dy, range(dy.ndim), order),
    cases=lambda rng: [
        (numbers(rng, 2, 3), (1, 0)),
        (np.array([[[5.0], [-2.0], [7.0]], [[3.0], [8.0], [-4.0]]]), (1, 2, 0)),
        (numbers(rng, 2, 3, 4), (1, 2, 0)),
        (numbers(rng, 2, 4, 3, 5), (0, 3, 1, 2)),
    ],
    attempt=_attempt_transpose,
    planted="same_order",
    mistakes={
        "Operations that know their way back": {
            "same_order": "You transpose in the same order again. That undoes a swap of two axes, but "
            "not a move of three.",
            "order_reversed": "Reading the axes backward does not undo the move. Axis i of dy must go back "
            "to place order[i].",
            "reshaped": "reshape gives the shape of x, but leaves the numbers in the order of dy.",
        }
    },
    hints=(
        "dx must have the shape of x. Try an x of shape (2, 3, 4) with the order (1, 2, 0).",
        "Axis i of y came from axis order[i] of x, and has to go back there.",
        "Look at what np.argsort gives for (1, 2, 0).",
    ),
)
