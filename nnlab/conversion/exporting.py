"""Rebuild a model from stock Keras layers, so that its saved file loads where nnlab is not installed."""

import math
from copy import deepcopy
from typing import Any

import numpy as np

from nnlab.checks.reference import keras
from nnlab.conversion.columns import input_name
from nnlab.conversion.weights import copy_to_keras
from nnlab.layers import (
    GELU,
    LSTM,
    AvgPool2D,
    BatchNorm,
    Conv2D,
    Dense,
    Dropout,
    Embedding,
    Flatten,
    GlobalAvgPool2D,
    GroupNorm,
    InstanceNorm,
    Layer,
    LayerNorm,
    LeakyReLU,
    MaxPool2D,
    MultiHeadAttention,
    PositionEmbedding,
    ReLU,
    Residual,
    RMSNorm,
    Sequential,
    Sigmoid,
    SimpleRNN,
    Softmax,
    Tanh,
)
from nnlab.layers.passes import require_independent_samples

NORMS = (BatchNorm, LayerNorm, InstanceNorm, GroupNorm, RMSNorm)
NHWC = {"data_format": "channels_last"}  # said every time, since Keras's default is a global setting


def to_keras(model: Layer, input_shape: tuple[int | None, ...], *, dtype: Any = None) -> Any:
    """A `keras.Model` with copies of the weights and moving statistics. `input_shape` leaves out the batch.

    It computes in the weights' float type unless `dtype` names another. Use None for a length that varies.
    """
    if not isinstance(model, Layer):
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
    input_type = "int32" if type(first) is Embedding else dtype
    inputs = keras.Input(shape, dtype=input_type, name=input_name(model.columns))
    outputs = _convert(model, inputs, dtype)
    return keras.Model(inputs, keras.layers.Identity(dtype=dtype)(inputs) if outputs is inputs else outputs)


def _convert(layer: Any, x: Any, dtype: str) -> Any:
    name = type(layer).__name__
    if not type(layer).__module__.startswith("nnlab.layers"):
        raise ValueError(
            f"{name} has no Keras counterpart: only nnlab's own layers have one, not subclasses."
        )
    if isinstance(layer, Sequential):
        for inner in layer.layers:
            x = _convert(inner, x, dtype)
        return x
    if isinstance(layer, Residual):
        shortcut = x if layer.shortcut is None else _convert(layer.shortcut, x, dtype)
        y = _convert(layer.layer, x, dtype)
        if y.shape != shortcut.shape:
            raise ValueError(f"Residual cannot add shape {y.shape} to a shortcut of shape {shortcut.shape}.")
        return keras.layers.Add(dtype=dtype)([shortcut, y])

    require_independent_samples(layer, x.ndim)
    try:
        if isinstance(layer, NORMS) or None not in x.shape[1:]:
            layer.forward(np.zeros([size or 2 for size in x.shape], dtype))
        return _apply(layer, x, dtype)
    except ValueError as error:
        raise ValueError(
            f"{name} cannot take shape {x.shape}. Does input_shape leave out the batch? {error}"
        ) from None


def _apply(layer: Any, x: Any, dtype: str) -> Any:
    stock, options = keras.layers, {"dtype": dtype}
    match layer:
        case Dense():
            return _filled(stock.Dense(layer.W.shape[1], **options), layer, x)
        case ReLU():
            return stock.ReLU(**options)(x)
        case LeakyReLU():
            return stock.LeakyReLU(layer.slope, **options)(x)
        case GELU() if layer.approximate:
            return keras.ops.gelu(x, approximate=True)
        case Sigmoid() | Tanh() | GELU():
            return stock.Activation(type(layer).__name__.lower(), **options)(x)
        case Softmax() if layer.axis in (-1, x.ndim - 1):
            # Unlike the Softmax layer, this hands its logits on to Keras's cross-entropy.
            return stock.Activation("softmax", **options)(x)
        case Softmax():
            return stock.Softmax(layer.axis, **options)(x)
        case Dropout():
            return stock.Dropout(layer.rate, **options)(x)
        case Flatten():
            return stock.Flatten(**NHWC, **options)(x)
        case BatchNorm():
            return _batch_norm(layer, x, dtype)
        case InstanceNorm() | GroupNorm():
            groups = -1 if isinstance(layer, InstanceNorm) else layer.groups
            return _filled(stock.GroupNormalization(groups, epsilon=layer.epsilon, **options), layer, x)
        case RMSNorm():
            # Keras lines its scale up with the last axes whichever axes it reduces, so those go last.
            axes = sorted(axis % x.ndim for axis in layer.axes)
            norm = stock.RMSNormalization(list(range(-len(axes), 0)), layer.epsilon, **options)
            order = [axis for axis in range(1, x.ndim) if axis not in axes] + axes
            y = _filled(norm, layer, _permuted(x, order, dtype))
            return _permuted(y, np.argsort(order) + 1, dtype)
        case LayerNorm():
            axes = sorted(layer.axes, key=lambda axis: axis % x.ndim)  # the order in which gamma spans them
            return _filled(stock.LayerNormalization(axes, layer.epsilon, **options), layer, x)
        case Conv2D():
            padding = layer.padding
            if not isinstance(padding, str):
                x, padding = stock.ZeroPadding2D(padding, **NHWC, **options)(x), "valid"
            window = layer.kernel_size, layer.stride, padding
            conv = stock.Conv2D(layer.W.shape[3], *window, use_bias="b" in layer.params, **NHWC, **options)
            return _filled(conv, layer, x)
        case MaxPool2D() | AvgPool2D():
            return _pool(layer, x, dtype)
        case GlobalAvgPool2D():
            return stock.GlobalAveragePooling2D(**NHWC, **options)(x)
        case SimpleRNN() | LSTM():
            kind = stock.LSTM if isinstance(layer, LSTM) else stock.SimpleRNN
            return _filled(kind(len(layer.U), return_sequences=True, **options), layer, x)
        case PositionEmbedding():
            # Keras has no such layer. Counting 0, 1, 2, ... along x lets a trainable Embedding do the job.
            ones = keras.ops.ones_like(keras.ops.mean(x, axis=-1), dtype="int32")
            positions = keras.ops.subtract(keras.ops.cumsum(ones, axis=-1), 1)
            table = stock.Embedding(*layer.W.shape, **options)
            return stock.Add(**options)([x, _filled(table, layer, positions)])
        case Embedding():
            return _filled(stock.Embedding(*layer.W.shape, **options), layer, x)
        case MultiHeadAttention():
            attention = stock.MultiHeadAttention(*layer.W_query.shape[1:], **options)
            return _filled(attention, layer, x, x, use_causal_mask=bool(layer.causal))
    raise ValueError(f"{type(layer).__name__} has no Keras counterpart.")


def _filled(keras_layer: Any, layer: Layer, *inputs: Any, **options: Any) -> Any:
    """Call the Keras layer, which builds it, and copy our weights into it."""
    y = keras_layer(*inputs, **options)
    copy_to_keras(layer, keras_layer)
    return y


def _permuted(x: Any, order: Any, dtype: str) -> Any:
    order = [int(axis) for axis in order]
    return x if order == sorted(order) else keras.layers.Permute(order, dtype=dtype)(x)


def _pool(layer: MaxPool2D | AvgPool2D, x: Any, dtype: str) -> Any:
    kind = keras.layers.MaxPooling2D if isinstance(layer, MaxPool2D) else keras.layers.AveragePooling2D
    if isinstance(layer.padding, str) or layer.padding == 0:
        return kind(layer.size, layer.stride, layer.padding or "valid", **NHWC, dtype=dtype)(x)
    # Keras's pooling takes no padding width, and plain zeros would win a maximum and dilute a mean.
    pool = kind(layer.size, layer.stride, **NHWC, dtype=dtype)
    if isinstance(layer, MaxPool2D):
        margins = [[0, 0], [layer.padding] * 2, [layer.padding] * 2, [0, 0]]
        return pool(keras.ops.pad(x, margins, constant_values=-math.inf))
    pad = keras.layers.ZeroPadding2D(layer.padding, **NHWC, dtype=dtype)
    return keras.ops.divide(pool(pad(x)), pool(pad(keras.ops.ones_like(x))))


def _batch_norm(layer: BatchNorm, x: Any, dtype: str) -> Any:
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
