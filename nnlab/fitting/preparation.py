"""Everything that `fit` checks and arranges, once, before its first step."""

import copy
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs import frames
from nnlab.inputs.arrays import Array, as_finite, as_samples
from nnlab.inputs.calls import an_instance, each_once
from nnlab.inputs.settings import whole
from nnlab.layers import BatchNorm, Conv2D, Dense, Layer, Sequential, Sigmoid, Softmax
from nnlab.layers.base import in_batches
from nnlab.layers.normalization import SampleNorm
from nnlab.layers.weights import own_arrays, require_all_found
from nnlab.losses import BinaryCrossEntropy, CategoricalCrossEntropy, Loss


class Network:
    """A model's layers in the order that they run, without the checks that `Job` has made for all steps."""

    def __init__(self, layers: list[Layer]) -> None:
        self.layers, self.model = layers, Sequential(layers)
        self._forwards = [
            each._run if type(each).forward is Layer.forward else each.forward for each in layers
        ]
        first = layers[0]
        # Nothing needs the gradient of the data.
        self._first_backward = first.fill_grads if type(first) in (Dense, Conv2D) else first.backward

    def forward(self, x: Array, training: bool) -> Array:
        for forward in self._forwards:
            x = forward(x, training)
        return x

    def backward(self, dy: Array) -> None:
        for layer in self.layers[:0:-1]:
            dy = layer.backward(dy)
        self._first_backward(dy)


class Job:
    """A model, a loss and data that fit one another. A refusal leaves the weights as they were."""

    def __init__(
        self, model: Layer, X: ArrayLike, y: ArrayLike, loss: Loss, batch_size: int, validation: Any = None
    ) -> None:
        self.model, self.batch_size = an_instance(model, Layer, "model"), whole(batch_size, "batch_size")
        each_once(model.walk())
        require_all_found(model)
        self._columns = model.columns or frames.column_names(X), frames.column_names(y)
        self.X = self._samples(X, y, "")
        with in_batches(model), np.errstate(all="ignore"):
            trial = model.forward(self.X[:1])
            fewest_rows = _fewest_rows(model)
            layers, self.loss = _from_logits(in_order(model), an_instance(loss, Loss, "loss"), trial.shape)
        if min(batch_size, len(self.X)) < fewest_rows:
            raise ValueError(
                "Batch norm turns a batch of one row into a constant, so nothing before it could learn. Use "
                "a batch_size of 2 or more, and at least that many rows, or use LayerNorm."
            )
        self.steps = min(math.ceil(len(self.X) / batch_size), len(self.X) // fewest_rows)  # in an epoch
        self.network, self._output_shape = Network(layers), trial.shape[1:]
        # A squared gradient vanishes in float16, so that is trained in float32.
        self._dtype = np.promote_types(trial.dtype, np.float32)
        self.y = self._targets(y, "", len(self.X))
        self.validation = None if validation is None else self._held_out(validation)
        # A loss with a `forward` of its own must not be bypassed.
        self.losses = self.loss.forward_unchecked if type(loss).forward is Loss.forward else self.loss.forward

    def begin(self) -> None:
        """Give the model the data's column names and float type."""
        self.model.columns = self._columns[0]
        for layer in self.model.walk():
            layer.output = None  # the weights are about to move, so an earlier forward pass has no gradient
            for arrays in own_arrays(layer):
                for name, array in arrays.items():
                    arrays[name] = array.astype(self._dtype, copy=False)

    def _samples(self, X: ArrayLike, y: ArrayLike, prefix: str) -> Array:
        samples = as_samples(X, f"{prefix}X", self._columns[0])
        true_values = as_finite(y, f"{prefix}y") if self._columns[1] is None else self._arranged(y, prefix)
        if np.shape(true_values)[:1] != samples.shape[:1]:
            raise ValueError(
                f"{prefix}X and {prefix}y differ in length: shapes {samples.shape} and "
                f"{np.shape(true_values)}. Give one row of y for each row of X."
            )
        frames.require_same_order(X, y)
        # A DataFrame's values come column by column, and picking rows would reorder them for every batch.
        return np.ascontiguousarray(samples, np.promote_types(samples.dtype, np.float32))

    def _arranged(self, y: ArrayLike, prefix: str) -> ArrayLike:
        return y if self._columns[1] is None else frames.arrange(y, f"{prefix}y", self._columns[1])

    def _targets(self, y: ArrayLike, prefix: str, rows: int) -> Array:
        y = self.loss.as_targets(self._arranged(y, prefix), (rows, *self._output_shape))
        return np.ascontiguousarray(y, self._dtype if y.dtype.kind == "f" else None)

    def _held_out(self, validation: Any) -> tuple[Array, Array]:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise ValueError(f"validation must be a pair (X, y) of held-out data, but is {validation!r:.60}.")
        X = self._samples(validation[0], validation[1], "validation ")
        self.model.predict(X[:1])
        return X, self._targets(validation[1], "validation ", len(X))


def _fewest_rows(model: Layer) -> int:
    """How many rows a batch needs, judged by the latest pass, of one sample. One value is its own mean."""
    fewest = 1
    for layer in model.walk():
        if isinstance(layer, BatchNorm | SampleNorm) and layer.steps:
            alone = layer.steps["mean"].size == layer.input.size
            if alone and isinstance(layer, SampleNorm):
                raise ValueError(
                    f"{layer!r} normalizes each value of {layer.input.shape[1:]} by itself, which gives "
                    "a constant, so nothing before it could learn. Remove it, or give it larger groups."
                )
            fewest = 2 if alone else fewest
    return fewest


def in_order(model: Layer) -> list[Layer]:
    """The layers in the order that they run, with plain `Sequential`s opened up."""
    passes = ("forward", "_forward", "backward", "_backward")
    if all(getattr(type(model), name) is getattr(Sequential, name) for name in passes):
        return [layer for part in model.layers for layer in in_order(part)]
    return [model]


def _from_logits(layers: list[Layer], loss: Loss, output_shape: tuple[int, ...]) -> tuple[list[Layer], Loss]:
    """Hand a final softmax or sigmoid over to the cross-entropy, which then needs no clipping."""
    if not any(layer.params for layer in layers):
        raise ValueError("model has no parameters to train. Give it a layer with weights, such as Dense.")
    last = layers[-1]
    if type(last) is Softmax and output_shape[last.axis] == 1:
        raise ValueError(
            "The model ends in a Softmax over one score, which is always 1, so nothing could learn. For yes "
            "or no, end it in Sigmoid; for classes, give the last layer one output for each."
        )
    if not isinstance(loss, CategoricalCrossEntropy | BinaryCrossEntropy) or type(last) not in (
        Softmax,
        Sigmoid,
    ):
        return layers, loss
    if loss.from_logits:
        raise ValueError(
            f"The loss has from_logits=True, but the model ends in {last!r}, which would then be applied "
            "twice. Remove that layer or from_logits=True."
        )
    if isinstance(last, Softmax):
        belongs_to_loss = type(loss) is CategoricalCrossEntropy and last.axis in (-1, len(output_shape) - 1)
    else:
        belongs_to_loss = type(loss) is BinaryCrossEntropy
    if not belongs_to_loss:
        return layers, loss
    loss = copy.copy(loss)
    loss.from_logits = True
    return layers[:-1], loss
