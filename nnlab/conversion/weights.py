"""Copy weights and moving statistics between one of our layers and its Keras counterpart."""

from typing import Any

import numpy as np

from nnlab.layers import Layer

# The order of Keras's get_weights, for every layer.
ORDER = ["W", "U", "b", "gamma", "beta", "moving_mean", "moving_variance"]
ORDER += [f"{kind}_{part}" for part in ("query", "key", "value", "output") for kind in "Wb"]


def _in_order(layer: Layer) -> dict[str, np.ndarray]:
    arrays = layer.get_weights()
    return {name: arrays[name] for name in sorted(arrays, key=ORDER.index)}


def copy_to_keras(layer: Layer, keras_layer: Any) -> None:
    for value, weight in zip(_in_order(layer).values(), keras_layer.weights, strict=True):
        # Keras's batch norm holds one flat row where ours spans every kept axis.
        weight.assign(value.ravel() if len(weight.shape) == 1 else value)


def copy_from_keras(layer: Layer, keras_layer: Any, input_shape: tuple[int | None, ...] = ()) -> Layer:
    values = keras_layer.get_weights()
    if not getattr(layer, "built", True):  # a norm, whose first pass sizes its arrays
        layer.forward(np.zeros([2, *(size or 2 for size in input_shape[1:])], values[0].dtype))
    for (name, ours), value in zip(_in_order(layer).items(), values, strict=True):
        setattr(layer, name, value.reshape(ours.shape).copy())
    return layer
