"""Lesson 13: the RMS of the signal in a deep network."""

import numpy as np

from nnlab.course._lesson import Array, Lesson
from nnlab.exercises import Slips, numbers
from nnlab.exercises.outcome import Case
from nnlab.layers import BatchNorm

lesson = Lesson("13_what_batch_norm_buys")

_RMS_MISTAKES = {
    "standard_deviation": "You use the standard deviation, which subtracts the mean. The RMS does not.",
    "plain_mean": "In effect you average the values themselves. Square them, average, then take the root.",
}
_LAYER_MISTAKES = {
    "before_relu": "You measure the product, before the ReLU. Measure what the layer hands on.",
    "not_chained": "Every layer of yours is fed the original x. Each takes the output of the one before.",
}


def _layer(slip: Slips, x: Array, W: Array) -> tuple[Array, float]:
    """Return what the layer hands on, and the RMS of its output."""
    product = x @ W
    y = np.maximum(product, 0)
    mean_square = np.mean(slip.pick(y, before_relu=product) ** 2)
    rms = slip.pick(np.sqrt(mean_square), standard_deviation=y.std(), plain_mean=y.mean())
    return y, rms


def _stacks(rng: np.random.Generator) -> list[Case]:
    return [
        (np.array([[1.0, 2.0]]), np.array([[[4.0, 1.0], [1.0, -3.0]]])),
        # Written out, since so few random weights can switch a whole layer off, which no factor can fix.
        (np.array([[1.0, 2], [3, -1], [2, 5]]), np.array([[[2, -1], [0.5, 1]], [[-1, 0.5], [4, 2]]])),
        (numbers(rng, 5, 4), numbers(rng, 3, 4, 4)),
        (np.array([[3.0, -1], [-2, 4]]) / 10, np.array([[[2, -1], [0.5, 3]], [[1, -2], [3, 0.5]]]) / 4),
    ]


@lesson.exercise(
    cases=lambda rng: [*_stacks(rng), (np.array([[1.0], [2.0]]), np.array([[[-3.0]], [[2.0]]]))],
    mistakes={"Measuring the signal": _RMS_MISTAKES, "Layer by layer": _LAYER_MISTAKES},
    hints=(
        "Loop over the weights, and let each layer's output become the next layer's x.",
        "One number describes a whole array here: all samples and all neurons together.",
        "Read 'root mean square' from right to left, and apply it after the ReLU.",
    ),
)
def signal_sizes(slip: Slips, x: Array, weights: Array) -> Array:
    sizes = []
    for W in weights:
        y, rms = _layer(slip, x, W)
        sizes.append(rms)
        x = slip.pick(y, not_chained=x)
    return np.array(sizes)


@lesson.exercise(
    forbidden=(BatchNorm,),
    cases=lambda rng: [
        (np.array([[1.0], [2.0], [6.0]]), np.array([[1.0, -3.0]]), 0.5),
        (numbers(rng, 4, 2), numbers(rng, 2, 3), 0.2),
    ],
    planted="wrong_axis",
    mistakes={
        "Normalizing between the layers": {
            "wrong_axis": "Your statistics mix different neurons. Each neuron gets its own, over the batch."
        }
    },
    hints=(
        "A centered neuron is above zero for some samples and below it for others. Look down a column.",
        "Change one sample. Under batch norm the other samples' outputs must move. Do they?",
        "Print the shape of the mean. There should be one for each neuron.",
    ),
)
def hidden_layer_bug(slip: Slips, x: Array, W: Array, epsilon: float) -> Array:
    product = x @ W
    centered = product - product.mean(slip.pick(0, wrong_axis=1), keepdims=True)
    variance = np.mean(centered**2, slip.pick(0, wrong_axis=1), keepdims=True)
    return np.maximum(centered / np.sqrt(variance + epsilon), 0)


@lesson.exercise(
    cases=_stacks,
    mistakes={
        "Measuring the signal": _RMS_MISTAKES,
        "Layer by layer": {
            **_LAYER_MISTAKES,
            "not_applied": "You measure each layer as if the earlier ones were unscaled. "
            "Apply each factor before going on.",
        },
    },
    hints=(
        "Start with one layer. If its output has an RMS of 4, what must W be multiplied by?",
        "Multiplying W by a positive number multiplies the ReLU's output by the same number.",
        "Work from the first layer to the last, and hand on the corrected output each time.",
    ),
)
def calibrate(slip: Slips, x: Array, weights: Array) -> Array:
    factors = []
    for W in weights:
        y, rms = _layer(slip, x, W)
        factors.append(1 / rms)
        x = slip.pick(y / rms, not_applied=y, not_chained=x)
    return np.array(factors)
