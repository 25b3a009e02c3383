"""Copy weights and moving statistics between one of our layers and its Keras counterpart."""

from typing import Any

import numpy as np

from nnlab.checks.keras_layers import in_keras_order
from nnlab.layers import Layer


def copy_to_keras(layer: Layer, keras_layer: Any) -> None:
    for name, weight in zip(in_keras_order([*layer.params, *layer.state]), keras_layer.weights, strict=True):
        # Keras's batch norm holds one flat row where ours spans every kept axis.
        weight.assign(getattr(layer, name).reshape(weight.shape))
    keras_layer.trainable = layer.trainable


def copy_from_keras(layer: Layer, keras_layer: Any, input_shape: tuple[int | None, ...] = ()) -> Layer:
    values = keras_layer.get_weights()
    if not getattr(layer, "built", True):  # a norm, whose first pass sizes its arrays
        layer.forward(np.zeros([2, *(size or 2 for size in input_shape[1:])], values[0].dtype))
    for name, value in zip(in_keras_order([*layer.params, *layer.state]), values, strict=True):
        setattr(layer, name, value.reshape(getattr(layer, name).shape))
    layer.trainable = keras_layer.trainable
    return layer
