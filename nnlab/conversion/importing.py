"""Read a Keras model into nnlab's layers, from its output back to its input."""

from typing import Any

from nnlab.checks.reference import keras
from nnlab.conversion.columns import columns_in
from nnlab.conversion.counterparts import counterparts
from nnlab.conversion.graph import Call, fork, refuse
from nnlab.conversion.options import FLOAT_TYPES, require_readable
from nnlab.conversion.patterns import PATTERNS, Block
from nnlab.layers import Embedding, Layer, Residual, Sequential


def from_keras(keras_model: Any) -> Sequential:
    """A `Sequential` with copies of the weights and moving statistics of a built Keras model.

    The model is a chain of layers, which may split in two and be added together again.
    """
    if not isinstance(keras_model, keras.Model):
        raise ValueError(
            f"from_keras takes a Keras model, not {type(keras_model).__name__}. Put a single layer in "
            "keras.Sequential([keras.Input(shape), layer]); open a file with keras.models.load_model."
        )
    require_readable(keras_model, set())
    model = _model(keras_model)
    model.columns = columns_in(keras_model.inputs[0].name)
    return model


def _model(keras_model: Any) -> Sequential:
    x = keras_model.inputs[0]
    model = Sequential(_between(x, keras_model.outputs[0]))
    takes_tokens = "int" in x.dtype and isinstance(next(iter(model.leaves()), None), Embedding)
    if x.dtype not in FLOAT_TYPES and not takes_tokens:
        refuse(keras_model, f"Input(dtype={x.dtype!r}), which rounds the data to that type")
    return model


def _between(start: Any, end: Any) -> list[Layer]:
    """The layers that lead from one tensor to another."""
    layers: list[Layer] = []
    while end is not start:
        block, end = _block(Call.making(end))
        layers = block + layers
    return layers


def _block(call: Call) -> Block:
    """The layers for `call` and any calls that belong with it, and the tensor that goes into them."""
    if call.kind == "InputLayer":  # a branch went past the tensor where it should have begun
        raise ValueError("nnlab has no counterpart for an Add whose skip connection crosses another.")
    if isinstance(call.op, keras.Model):
        return [_model(call.op)], call.inputs[0]
    for pattern in PATTERNS:
        if block := pattern(call):
            return block
    return _residual(call) if call.kind == "Add" else (counterparts(call), call.inputs[0])


def _residual(add: Call) -> Block:
    if len(add.inputs) != 2 or add.inputs[0].shape != add.inputs[1].shape:
        refuse(add.op, "adding anything but two tensors of one shape")
    x = fork(*add.inputs)
    shortcut, branch = sorted((_between(x, end) for end in add.inputs), key=len)
    return [Residual(_as_one(branch), shortcut=_as_one(shortcut) if shortcut else None)], x


def _as_one(layers: list[Layer]) -> Layer:
    return layers[0] if len(layers) == 1 else Sequential(layers)
