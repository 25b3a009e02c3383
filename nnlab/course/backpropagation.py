"""Lesson 08: backpropagation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Dense, ReLU

_RATES = {f"dW_is_update__{rate}": rate for rate in (0.5, 0.1, 0.01, 0.001)}


def _dense_backward(dy: np.ndarray, x: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, ...]:
    layer = Dense(len(W), dy.shape[1], rng=0)
    layer.params["W"] = W
    layer(x)
    return layer.backward(dy), layer.grads["W"], layer.grads["b"]


def _dx(slip: Slips, dy: np.ndarray, x: np.ndarray, W: np.ndarray) -> np.ndarray:
    if slip("dx_without_weights"):
        return dy
    if slip("dx_inverse"):
        return dy @ np.linalg.pinv(W)
    left, right = slip.pick(
        (dy, W.T),
        dx_no_transpose=(dy, W),
        dx_without_dy=(np.ones_like(dy), W.T),
        dx_without_dy__x_instead=(x, W.T),
        dx_averaged=(dy / len(dy), W.T),
    )
    return left @ right


def _dW(slip: Slips, dy: np.ndarray, x: np.ndarray) -> np.ndarray:
    if slip("dW_not_summed"):
        return x[:, :, None] * dy[:, None]
    left, right = slip.pick(
        (x.T, dy),
        dW_transposed=(dy.T, x),
        dW_without_dy=(x.T, np.ones_like(dy)),
        dW_averaged=(x.T, dy / len(dy)),
        dW_sums_multiplied=(x.sum(0)[:, None], dy.sum(0)[None]),
    )
    return left @ right


def _attempt_dense(slip: Slips, dy: np.ndarray, x: np.ndarray, W: np.ndarray) -> tuple[Any, ...]:
    dy = slip.pick(
        dy, all_averaged=dy / len(dy), relu_included=dy * (x @ W > 0), relu_included__on_dy=dy * (dy > 0)
    )
    dx, dW = _dx(slip, dy, x, W), _dW(slip, dy, x)
    db = slip.pick(
        dy.sum(0),
        db_averaged=dy.mean(0),
        db_averaged__over_everything=dy.mean(),
        db_wrong_axis=dy.sum(1),
        db_wrong_axis__kept=dy.sum(1, keepdims=True),
        db_not_summed=dy,
        db_keeps_axis=dy.sum(0, keepdims=True),
        db_without_dy=np.ones(dy.shape[1]),
        db_without_dy__zeros=np.zeros(dy.shape[1]),
        db_without_dy__x_instead=x.sum(0),
    )
    if rate := slip.pick(0, dW_is_update=1, **_RATES):
        return dx, W - rate * dW, db
    dx = dx * slip.pick(
        1, dx_activation=x > 0, dx_activation__sigmoid=x * (1 - x), dx_activation__tanh=1 - x**2
    )
    if slip("parameters_averaged"):
        return dx, dW / len(x), db / len(x)
    return dx, dW, db


# (samples, inputs, outputs). Where sizes agree, a slip gives wrong numbers instead of an error.
_SIZES = [(1, 2, 1), (2, 1, 1), (2, 2, 2), (3, 2, 2), (2, 3, 2), (2, 2, 3), (3, 3, 3), (4, 3, 2)]

dense_backward = Exercise(
    name="dense_backward",
    lesson="08_backpropagation",
    parameters=("dy", "x", "W"),
    returns=("dx", "dW", "db"),
    forbidden=(Dense, "nnlab.checks.differences"),
    reference=_dense_backward,
    cases=lambda rng: [(numbers(rng, n, o), numbers(rng, n, i), numbers(rng, i, o)) for n, i, o in _SIZES],
    attempt=_attempt_dense,
    mistakes={
        "The chain rule": {
            "dx_without_dy": "Your dx does not use dy. "
            "The chain rule multiplies the layer's own slope by dy.",
            "dW_without_dy": "Your dW does not use dy. "
            "The chain rule multiplies the layer's own slope by dy.",
            "db_without_dy": "Your db does not use dy. "
            "The bias has slope 1, so it receives dy from every sample.",
            "dx_without_weights": "You hand dy back as dx. On the way back it passes through the weights.",
            "dx_inverse": "Your dx inverts W. Going back does not undo the layer: it needs W's transpose.",
        },
        "Dense backward": {
            "dx_no_transpose": "Your dx uses W without transposing it. "
            "Going back, W leads from outputs to inputs.",
            "dW_transposed": "Your dW is transposed. It must have the shape of W, (inputs, outputs).",
            "dW_is_update": "You return W after a step of descent. Return its gradient, and take no step.",
            "dW_not_summed": "You return a dW for each sample. They share the weights, so add them up.",
            "dW_sums_multiplied": "Your dW sums x and dy over the samples, then multiplies. Multiply first.",
            "all_averaged": "You divide every gradient by the batch size. If the loss is a mean, dy has that "
            "factor already.",
            "parameters_averaged": "You average dW and db over the batch. Sum: if the loss is a mean, dy has "
            "that factor already.",
            "dx_averaged": "You divide dx by the batch size. Each row of dx belongs to one sample alone.",
            "dW_averaged": "You average dW over the batch. Sum: "
            "if the loss is a mean, dy has that factor already.",
            "db_averaged": "You average db over the batch. Sum: "
            "if the loss is a mean, dy has that factor already.",
            "db_wrong_axis": "Your db sums over the outputs. Sum over the samples, axis 0.",
            "db_not_summed": "Your db is dy itself. All samples share the bias, so sum over them.",
            "db_keeps_axis": "Your db has shape (1, outputs). It must have the shape of b: "
            "leave keepdims out.",
        },
        "ReLU backward": {
            "relu_included": "You mask dy as a ReLU would. This layer has no activation.",
            "dx_activation": "You multiply dx by an activation's slope, such as ReLU's mask. "
            "That belongs to the layer before this one.",
        },
    },
    hints=(
        "Each gradient has the shape of the thing it belongs to: dx of x, dW of W, db of b.",
        "In y = x·w + b, the slope for x is w, for w it is x, and for b it is 1. Multiply each by dy.",
        "With lopsided shapes, only one product of dy with W, and one of x with dy, fits. A value that "
        "all samples share collects the sum of their gradients.",
    ),
)


def _relu_backward(dy: np.ndarray, x: np.ndarray) -> np.ndarray:
    layer = ReLU()
    layer(x)
    return layer.backward(dy)


def _attempt_relu(slip: Slips, dy: np.ndarray, x: np.ndarray) -> np.ndarray:
    gate = slip.pick(
        x > 0,
        gate_from_dy=dy > 0,
        open_at_zero=x >= 0,
        no_gate=1,
        gate_from_both=(x > 0) & (dy > 0),
        gate_from_both__product=x * dy > 0,
        gate_from_both__either=(x > 0) | (dy > 0),
        sign_for_gate=np.sign(x),
    )
    dx = slip.pick(dy, without_dy=1.0) * gate
    return np.where(gate, dx, 0)


relu_backward_bug = Exercise(
    name="relu_backward_bug",
    lesson="08_backpropagation",
    parameters=("dy", "x"),
    returns=("dx",),
    forbidden=(ReLU,),
    reference=_relu_backward,
    cases=lambda rng: [
        (np.array([[2.0, -3.0]]), np.array([[-1.0, 4.0]])),
        (np.array([[2.0, 5.0, -3.0]]), np.array([[0.0, 1.5, -2.0]])),
        (numbers(rng, 3, 4), numbers(rng, 3, 4)),
        (np.array([[-2.0, 3.0, 1.5, -4.0]]), np.array([[0.01, 0.5, -0.01, 0.0]])),
    ],
    attempt=_attempt_relu,
    planted="gate_from_dy",
    mistakes={
        "The chain rule": {"without_dy": "You return ReLU's own slope. The chain rule multiplies it by dy."},
        "ReLU backward": {
            "gate_from_dy": "You block the gradient where dy is negative. The gate depends on x.",
            "open_at_zero": "You let the gradient through at x = 0. "
            "TensorFlow takes the slope there to be 0.",
            "no_gate": "You let all of dy through. Where x is negative ReLU is flat, and passes nothing.",
            "gate_from_both": "Your gate still looks at the sign of dy. It depends on x alone.",
            "sign_for_gate": "You multiply by the sign of x. Where x is negative the slope is 0, not −1.",
        },
    },
    hints=(
        "Can a gradient be negative after passing back through a ReLU? Can this function's?",
        "Nudge each x of the failing input in your head. Which nudge changes the output?",
        "One of the two arguments is never used.",
    ),
)


def _cubes(x: np.ndarray) -> float:
    """sum(x ** 3)"""
    return (x**3).sum()


def _cubed_sum(x: np.ndarray) -> float:
    """sum(x) ** 3"""
    return x.sum() ** 3


def _central_differences(f: Callable[[np.ndarray], float], x: np.ndarray, step: float) -> np.ndarray:
    # For a cubic, a central difference is the true slope plus exactly step².
    return 3 * np.broadcast_to(x if f is _cubes else x.sum(), x.shape) ** 2 + step**2


def _attempt_nudging(slip: Slips, f: Callable[[np.ndarray], float], x: np.ndarray, step: float) -> Any:
    up, down, width = slip.pick(
        (step, -step, 2 * step),
        one_sided=(step, 0, step),
        one_sided__backward=(0, -step, step),
        one_step_wide=(step, -step, step),
        one_sided__halved=(0, -step, 2 * step),
        not_divided__by_step=(step, -step, 2),
        not_divided=(step, -step, 1),
        nudge_not_undone=(step, 0, 2 * step),
    )
    if slip("all_at_once"):
        return (f(x + up) - f(x + down)) / width
    gradient = np.zeros_like(x)
    nudge = np.zeros_like(x)
    for index in np.ndindex(x.shape[:1] if slip("whole_rows") else x.shape):
        if not slip("nudges_pile_up"):
            nudge = np.zeros_like(x)
        nudge[index] = 1
        nudge = slip.pick(nudge, all_at_once__in_loop=np.ones_like(x))
        above, below = f(x + up * nudge), f(x + down * nudge)
        if slip("cell_alone"):
            above, below = f(x[index] + up), f(x[index] + down)
        gradient[index] = (above - below) / width
        if slip("not_restored__up"):
            x = x + up * nudge
        if slip("not_restored"):
            x = x + down * nudge
        if slip("returns_early"):
            break
    return gradient


numerical_gradient = Exercise(
    name="numerical_gradient",
    lesson="08_backpropagation",
    parameters=("f", "x", "step"),
    returns=("gradient",),
    forbidden=("nnlab.checks.differences",),
    reference=_central_differences,
    cases=lambda rng: [
        (_cubes, np.array([2.0]), 0.5),
        (_cubed_sum, np.array([1.0, 3.0]), 0.25),
        (_cubes, numbers(rng, 2, 3), 0.5),
        (_cubed_sum, numbers(rng, 2, 1, 2), 0.125),
    ],
    attempt=_attempt_nudging,
    mistakes={
        "Slope by nudging": {
            "all_at_once": "You nudge every cell at once. Nudge one cell at a time.",
            "returns_early": "You measure only the first cell. Is your return inside the loop?",
            "not_divided": "You return the change in f. A slope divides it by the change in x.",
            "not_restored": "You leave each cell nudged, so later slopes are measured somewhere else. "
            "Put it back.",
            "whole_rows": "You nudge a whole row at a time. np.ndindex(x.shape) visits single cells.",
            "nudges_pile_up": "Each nudge still holds the earlier ones. Start afresh for every cell.",
            "cell_alone": "You call f on one cell. Give it the whole array, with that cell nudged.",
        },
        "Checking a gradient": {
            "one_sided": "You nudge to one side only. A central difference goes a step to each side.",
            "one_step_wide": "You divide by one step, but your two points are two steps apart.",
            "nudge_not_undone": "One of your two points is x itself. "
            "After a step up, it takes two steps down.",
        },
    },
    hints=(
        "The gradient has one slope for each cell of x. np.ndindex(x.shape) visits the cells at any rank.",
        "For each cell, call f twice: with that cell a step higher, and with it a step lower.",
        "Work on copies, so that x is the same for every cell. How far apart are your two points?",
    ),
)
