"""Rebuild a model from stock Keras layers, so that its saved file loads where nnlab is not installed."""

import math
from copy import deepcopy
from typing import Any

import numpy as np

import nnlab as nn
from nnlab.checks.reference import keras
from nnlab.checks.twins import ATTENTION_PARAMS
from nnlab.conversion.columns import input_name

# The order of Keras's get_weights, for every layer.
WEIGHT_ORDER = ["W", "b", "gamma", "beta", "moving_mean", "moving_variance", *ATTENTION_PARAMS]
NORMS = (nn.BatchNorm, nn.LayerNorm, nn.InstanceNorm, nn.GroupNorm, nn.RMSNorm)


def to_keras(model: nn.Layer, input_shape: tuple[int | None, ...], *, dtype: Any = None) -> Any:
    """A `keras.Model` with copies of the weights and moving statistics. `input_shape` leaves out the batch.

    It computes in the weights' float type unless `dtype` names another. Use None for a length that varies.
    """
    if not isinstance(model, nn.Layer):
        raise ValueError(f"to_keras takes an nnlab layer or model, not {type(model).__name__}.")
    shape = tuple(input_shape) if np.iterable(input_shape) else (input_shape,)
    if not all(size is None or (isinstance(size, int | np.integer) and size > 0) for size in shape):
        raise ValueError(f"input_shape must be one sample's shape, as in X.shape[1:], not {input_shape!r}.")
    if dtype is None:
        dtype = np.result_type(*{value.dtype for value in model.params.values()} or [np.float64])
    dtype = np.dtype(dtype).name
    if dtype not in ("float32", "float64"):
        raise ValueError(f'dtype must be "float32" or "float64", not {dtype!r}.')

    model = deepcopy(model)  # trial passes below make any missing parameters
    first = next(iter(model.leaves()), None)
    shape = tuple(size and int(size) for size in shape)
    input_type = "int32" if type(first) is nn.Embedding else dtype
    inputs = keras.Input(shape, dtype=input_type, name=input_name(model.columns))
    outputs = _convert(model, inputs, dtype)
    return keras.Model(inputs, keras.layers.Identity(dtype=dtype)(inputs) if outputs is inputs else outputs)


def _convert(layer: Any, x: Any, dtype: str) -> Any:
    name = type(layer).__name__
    if not type(layer).__module__.startswith("nnlab.layers"):
        raise ValueError(
            f"{name} has no Keras counterpart: only nnlab's own layers have one, not subclasses."
        )
    if isinstance(layer, nn.Sequential):
        for inner in layer.layers:
            x = _convert(inner, x, dtype)
        return x
    if isinstance(layer, nn.Residual):
        y = _convert(layer.layer, x, dtype)
        if y.shape != x.shape:
            raise ValueError(f"Residual cannot add shape {y.shape} to its input of shape {x.shape}.")
        return keras.layers.Add(dtype=dtype)([x, y])

    _check_batch_axis(layer, x.ndim)
    if isinstance(layer, NORMS) or None not in x.shape[1:]:
        try:
            layer.forward(np.zeros([size or 2 for size in x.shape], dtype))
        except ValueError as error:
            raise ValueError(
                f"{name} cannot take shape {x.shape}. Does input_shape leave out the batch? {error}"
            ) from None
    return _apply(layer, x, dtype)


def _check_batch_axis(layer: Any, rank: int) -> None:
    if isinstance(layer, nn.Softmax) and layer.axis in (0, -rank):
        raise ValueError(f"{layer!r} runs across the batch, which Keras splits as it likes. Use axis=-1.")
    if isinstance(layer, nn.BatchNorm) and layer.axes is not None and not {0, -rank} & set(layer.axes):
        raise ValueError(
            f"BatchNorm(axes={layer.axes}) keeps the batch axis, which ties its parameters to row positions. "
            "To normalize each sample on its own, use LayerNorm or InstanceNorm."
        )
    if type(layer) in (nn.LayerNorm, nn.RMSNorm) and {0, -rank} & set(layer.axes):
        raise ValueError(
            f"{type(layer).__name__}(axes={layer.axes}) spans the batch axis, which ties its parameters to "
            "row positions. Leave that axis out, or use BatchNorm."
        )


def _apply(layer: Any, x: Any, dtype: str) -> Any:
    stock, options = keras.layers, {"dtype": dtype}
    match layer:
        case nn.Dense():
            return _filled(stock.Dense(layer.W.shape[1], **options), layer, x)
        case nn.ReLU():
            return stock.ReLU(**options)(x)
        case nn.LeakyReLU():
            return stock.LeakyReLU(layer.slope, **options)(x)
        case nn.GELU() if layer.approximate:
            return keras.ops.gelu(x, approximate=True)
        case nn.Sigmoid() | nn.Tanh() | nn.GELU():
            return stock.Activation(type(layer).__name__.lower(), **options)(x)
        case nn.Softmax() if layer.axis in (-1, x.ndim - 1):
            # Unlike the Softmax layer, this hands its logits on to Keras's cross-entropy.
            return stock.Activation("softmax", **options)(x)
        case nn.Softmax():
            return stock.Softmax(layer.axis, **options)(x)
        case nn.Dropout():
            return stock.Dropout(layer.rate, **options)(x)
        case nn.Flatten():
            return stock.Flatten(**options)(x)
        case nn.BatchNorm():
            return _batch_norm(layer, x, dtype)
        case nn.InstanceNorm() | nn.GroupNorm():
            groups = -1 if isinstance(layer, nn.InstanceNorm) else layer.groups
            return _filled(stock.GroupNormalization(groups, epsilon=layer.epsilon, **options), layer, x)
        case nn.RMSNorm():
            # Keras lines its scale up with the last axes whichever axes it reduces, so those go last.
            axes = sorted(axis % x.ndim for axis in layer.axes)
            norm = stock.RMSNormalization(list(range(-len(axes), 0)), layer.epsilon, **options)
            order = [axis for axis in range(1, x.ndim) if axis not in axes] + axes
            y = _filled(norm, layer, _permuted(x, order, dtype))
            return _permuted(y, np.argsort(order) + 1, dtype)
        case nn.LayerNorm():
            return _filled(stock.LayerNormalization(list(layer.axes), layer.epsilon, **options), layer, x)
        case nn.Conv2D():
            padding = layer.padding
            if not isinstance(padding, str):
                x, padding = stock.ZeroPadding2D(padding, **options)(x), "valid"
            return _filled(
                stock.Conv2D(layer.W.shape[3], layer.kernel_size, layer.stride, padding, **options), layer, x
            )
        case nn.MaxPool2D() | nn.AvgPool2D():
            return _pool(layer, x, dtype)
        case nn.PositionEmbedding():
            # Keras has no such layer. Counting 0, 1, 2, ... along x lets a trainable Embedding do the job.
            ones = keras.ops.ones_like(keras.ops.mean(x, axis=-1), dtype="int32")
            positions = keras.ops.subtract(keras.ops.cumsum(ones, axis=-1), 1)
            table = stock.Embedding(*layer.W.shape, **options)
            return stock.Add(**options)([x, _filled(table, layer, positions)])
        case nn.Embedding():
            return _filled(stock.Embedding(*layer.W.shape, **options), layer, x)
        case nn.MultiHeadAttention():
            attention = stock.MultiHeadAttention(*layer.W_query.shape[1:], **options)
            return _filled(attention, layer, x, x, use_causal_mask=bool(layer.causal))
    raise ValueError(f"{type(layer).__name__} has no Keras counterpart.")


def _filled(keras_layer: Any, layer: nn.Layer, *inputs: Any, **options: Any) -> Any:
    """Call the Keras layer, which builds it, and copy our weights into it."""
    y = keras_layer(*inputs, **options)
    ours = {**layer.params, **layer.state}
    values = [np.array(ours[name]) for name in WEIGHT_ORDER if name in ours]
    keras_layer.set_weights([v.ravel() for v in values] if isinstance(layer, nn.BatchNorm) else values)
    return y


def _permuted(x: Any, order: Any, dtype: str) -> Any:
    order = [int(axis) for axis in order]
    return x if order == sorted(order) else keras.layers.Permute(order, dtype=dtype)(x)


def _pool(layer: nn.MaxPool2D | nn.AvgPool2D, x: Any, dtype: str) -> Any:
    kind = keras.layers.MaxPooling2D if isinstance(layer, nn.MaxPool2D) else keras.layers.AveragePooling2D
    if isinstance(layer.padding, str) or layer.padding == 0:
        return kind(layer.size, layer.stride, layer.padding or "valid", dtype=dtype)(x)
    # Keras's pooling takes no padding width, and plain zeros would win a maximum and dilute a mean.
    pool = kind(layer.size, layer.stride, dtype=dtype)
    if isinstance(layer, nn.MaxPool2D):
        margins = [[0, 0], [layer.padding] * 2, [layer.padding] * 2, [0, 0]]
        return pool(keras.ops.pad(x, margins, constant_values=-math.inf))
    pad = keras.layers.ZeroPadding2D(layer.padding, dtype=dtype)
    return keras.ops.divide(pool(pad(x)), pool(pad(keras.ops.ones_like(x))))


def _batch_norm(layer: nn.BatchNorm, x: Any, dtype: str) -> Any:
    reduced = list(range(x.ndim - 1)) if layer.axes is None else sorted(a % x.ndim for a in layer.axes)
    kept = [axis for axis in range(x.ndim) if axis not in reduced]
    options = {"momentum": layer.momentum, "epsilon": layer.epsilon, "dtype": dtype}
    if len(kept) == 1:
        return _filled(keras.layers.BatchNormalization(kept[0], **options), layer, x)
    if None in x.shape[1:]:
        raise ValueError(f"BatchNorm(axes={layer.axes}) needs every size, but its input has shape {x.shape}.")
    # Keras keeps a single axis: move the kept axes last, merge them into one, and undo both afterwards.
    order = reduced[1:] + kept
    moved = _permuted(x, order, dtype)
    merged_shape = (*moved.shape[1 : len(reduced)], math.prod(x.shape[axis] for axis in kept))
    merged = keras.layers.Reshape(merged_shape, dtype=dtype)(moved)
    y = _filled(keras.layers.BatchNormalization(**options), layer, merged)
    return _permuted(keras.layers.Reshape(moved.shape[1:], dtype=dtype)(y), np.argsort(order) + 1, dtype)
