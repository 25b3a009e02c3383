"""Lesson 21: the measurements that find a fault, and a backward pass that has one."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers


def _attempt_guessing(slip: Slips, counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    losses = -np.log(shares)
    if slip("equal_classes"):
        return np.log(len(counts))
    return slip.pick(
        np.sum(shares * losses),
        classes_averaged=losses.mean(),
        classes_averaged__summed=losses.sum(),
        base_two=np.sum(shares * losses) / np.log(2),
    )


guessing_loss = Exercise(
    name="guessing_loss",
    lesson="21_diagnosis",
    parameters=("counts",),
    returns=("loss",),
    reference=lambda counts: -np.log(np.repeat(counts / counts.sum(), counts)).mean(),
    cases=[(np.array(counts),) for counts in ([6, 2], [2, 3, 15], [40, 7, 3, 12, 5])],
    attempt=_attempt_guessing,
    mistakes={
        "Test 1: the first loss": {
            "equal_classes": "You give every class the same probability. A common class should get more.",
            "classes_averaged": "You count each class once. The loss averages over samples, so a class "
            "counts as often as it occurs.",
            "base_two": "You use the logarithm to base 2. Cross-entropy uses np.log.",
        }
    },
    hints=(
        "With counts 6 and 2, the guess is always 0.75 for class 0 and 0.25 for class 1.",
        "Six samples then have a loss of −ln 0.75, and two have −ln 0.25. Average over all eight.",
    ),
)


def _attempt_dead(slip: Slips, x: np.ndarray, W: np.ndarray, b: np.ndarray) -> float:
    hidden = x @ W + b
    off = slip.pick(hidden <= 0, zero_is_on=hidden < 0)
    dead = slip.pick(off.all(axis=0), cells_counted=off, off_once=off.any(axis=0), samples_counted=off.all(1))
    return dead.mean()


dead_share = Exercise(
    name="dead_share",
    lesson="21_diagnosis",
    parameters=("x", "W", "b"),
    returns=("share",),
    reference=lambda x, W, b: np.mean(np.maximum(x @ W + b, 0).max(axis=0) == 0),
    cases=lambda rng: [
        (np.array([[1.0], [3.0]]), np.array([[2.0, -1.0, 1.0]]), np.array([1.0, -2.0, -2.0])),
        (np.array([[1.0], [4.0], [2.0]]), np.array([[1.0, -2.0, 3.0, -1.0]]), np.array([-4.0, 3, -5, -1])),
        (numbers(rng, 4, 2), numbers(rng, 2, 7), np.array([-90.0, 0.5, -80.0, 70.0, -0.5, 0.3, -60.0])),
    ],
    attempt=_attempt_dead,
    mistakes={
        "Test 4: a sweep of rates": {
            "cells_counted": "You count every zero output. A healthy neuron gives 0 for some samples too.",
            "off_once": "You call a neuron dead if it is off for any sample. It must be off for all of them.",
            "samples_counted": "You look along the rows, which are samples. A neuron is a column.",
            "zero_is_on": "You take a neuron for alive when x @ W + b is exactly 0. Its ReLU gives 0 there.",
        }
    },
    hints=(
        "The layer's output has a row for each sample and a column for each neuron.",
        "Find one True or False for each column. The mean of those is the share that is True.",
    ),
)


def _attempt_gradients(
    slip: Slips, x: np.ndarray, targets: np.ndarray, W1: np.ndarray, W2: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    hidden = x @ W1
    active = np.tanh(hidden)
    output = active @ W2
    doutput = 2 * (output - targets) / targets.size
    dactive = doutput @ W2.T
    slope = slip.pick(
        1 - active**2,
        slope_from_input=1 - hidden**2,
        not_squared=1 - active,
        no_slope=1,
        relu_slope=hidden > 0,
    )
    dhidden = dactive * slope
    return x.T @ dhidden, active.T @ doutput


tanh_network_bug = Exercise(
    name="tanh_network_bug",
    lesson="21_diagnosis",
    parameters=("x", "targets", "W1", "W2"),
    returns=("dW1", "dW2"),
    forbidden=("nnlab.checks.differences",),
    reference=lambda *arrays: _attempt_gradients(Slips(), *arrays),
    cases=lambda rng: [
        (np.array([[2.0]]), np.array([[3.0]]), np.array([[0.75, -0.25]]), np.array([[2.0], [-3.0]])),
        (numbers(rng, 5, 2), numbers(rng, 5, 4), numbers(rng, 2, 3) / 4, numbers(rng, 3, 4)),
    ],
    attempt=_attempt_gradients,
    planted="slope_from_input",
    mistakes={
        "Your own NumPy network": {
            "slope_from_input": "The slope of tanh is 1 − y², where y is its output. You square its input.",
            "not_squared": "The slope of tanh is 1 − y². You use its output y, but do not square it.",
            "no_slope": "Your gradient passes the tanh unchanged. Multiply it by the slope there.",
            "relu_slope": "You use the slope of a ReLU, but this network has a tanh.",
        }
    },
    hints=(
        "Write the loss as a function of W1 and W2, and let nnlab.verify_gradient name the wrong array.",
        "Which lines does dW1 depend on, but not dW2?",
        "The slope of tanh always lies between 0 and 1. Print the one that this code uses.",
    ),
)
