"""The model's own layers, arranged for training: without the work that no weight needs."""

import copy

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.layers import Layer, Sequential, Sigmoid, Softmax, Tanh
from nnlab.layers.passes import as_upstream
from nnlab.layers.weights import trainable_parameters
from nnlab.losses import (
    BinaryCrossEntropy,
    CategoricalCrossEntropy,
    Loss,
    MeanAbsoluteError,
    MeanSquaredError,
)

RANGES: dict[type, tuple[float, float]] = {Tanh: (-1, 1), Sigmoid: (0, 1), Softmax: (0, 1)}
SLACK, MOST_OUTSIDE = 0.02, 0.05  # noise may take a few targets past the end of a range


class Network(Sequential):
    """The backward pass ends at the first layer that learns, since nothing before it needs a gradient."""

    def __init__(self, layers: list[Layer]) -> None:
        super().__init__(layers)
        learning = [index for index, layer in enumerate(layers) if trainable_parameters(layer)]
        if not learning:
            raise ValueError(
                "model has no parameters to train. Give it a layer with weights, such as Dense, or set "
                "trainable = True on one."
            )
        self.first = learning[0]

    def _backward(self, dy: Array) -> Array:
        for layer in reversed(self.layers[self.first + 1 :]):
            dy = layer.backward(dy)
        first = self.layers[self.first]
        # An inherited `fill_grads` knows nothing of what a subclass adds to the backward pass.
        if "fill_grads" in vars(type(first)):
            return first.fill_grads(as_upstream(dy, first, self.latest))
        return first.backward(dy)


def in_order(model: Layer) -> list[Layer]:
    """The layers in the order that they run, with plain `Sequential`s opened up."""
    passes = ("forward", "_forward", "backward", "_backward")
    if all(getattr(type(model), name) is getattr(Sequential, name) for name in passes):
        return [layer for part in model.layers for layer in in_order(part)]
    return [model]


def from_logits(layers: list[Layer], loss: Loss, rank: int) -> tuple[list[Layer], Loss]:
    """Hand a final softmax or sigmoid over to the cross-entropy, which then needs no clipping."""
    last = layers[-1] if layers else None
    gives_probabilities = type(last) in (Softmax, Sigmoid)
    if not (gives_probabilities and isinstance(loss, CategoricalCrossEntropy | BinaryCrossEntropy)):
        return layers, loss
    if loss.from_logits:
        raise ValueError(
            f"The loss has from_logits=True, but the model ends in {last!r}, which would then be applied "
            "twice. Remove that layer or from_logits=True."
        )
    if isinstance(last, Softmax):
        belongs_to_loss = type(loss) is CategoricalCrossEntropy and last.axis in (-1, rank - 1)
    else:
        belongs_to_loss = type(loss) is BinaryCrossEntropy
    if not belongs_to_loss:
        return layers, loss
    loss = copy.copy(loss)
    loss.from_logits = True
    return layers[:-1], loss


def require_reachable(last: Layer, loss: Loss, y: Array) -> None:
    """Refuse targets that the model's last activation cannot give, whatever the weights."""
    compares_values = type(loss) in (MeanSquaredError, MeanAbsoluteError, BinaryCrossEntropy)
    if type(last) not in RANGES or not compares_values:
        return
    low, high = RANGES[type(last)]
    if (outside := share_outside(y, low, high)) > MOST_OUTSIDE:
        raise ValueError(
            f"The model ends in {last!r}, which gives values from {low:g} to {high:g}, but {outside:.0%} of "
            "the targets lie outside that range. Remove that layer, or scale y into the range."
        )
    if isinstance(last, Softmax) and np.mean(abs(y.sum(last.axis) - 1) > SLACK) > MOST_OUTSIDE:
        raise ValueError(
            f"The model ends in {last!r}, whose outputs always sum to 1, but the rows of y do not. For "
            "several yes-or-no labels, end it in Sigmoid. For real numbers, remove that layer."
        )


def share_outside(y: Array, low: float, high: float) -> float:
    return float(np.mean((y < low - SLACK) | (y > high + SLACK)))
