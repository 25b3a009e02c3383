"""Read back the runs of Keras calls that stand for one of our layers.

Each function takes the run's last call. It returns our layers and the tensor that goes into them, or None
if the calls are something else.
"""

import math
from typing import Any

import numpy as np

from nnlab.conversion.counterparts import counterparts, trailing_axes
from nnlab.conversion.graph import Call, chain, refuse
from nnlab.conversion.weights import copy_from_keras
from nnlab.layers import BatchNorm, Layer, PositionEmbedding, RMSNorm

Block = tuple[list[Layer], Any]


def padded_window(call: Call) -> Block | None:
    """A convolution after zeros, or a max pool after minus infinity."""
    if call.kind not in ("Conv2D", "MaxPooling2D") or call.op.padding != "valid":
        return None
    pad = Call.making(call.inputs[0])
    if (call.kind, pad.kind) == ("Conv2D", "ZeroPadding2D"):
        return counterparts(call, _width(pad, pad.op.padding)), pad.inputs[0]
    if (call.kind, pad.kind) == ("MaxPooling2D", "Pad") and _is(pad, "constant_values", -math.inf):
        batch, *margins, channels = pad.op.pad_width
        if not np.any([batch, channels]):
            return counterparts(call, _width(pad, margins)), pad.inputs[0]
    return None


def padded_average(call: Call) -> Block | None:
    """pool(pad(x)) / pool(pad(ones))"""
    if call.kind != "Divide":
        return None
    top = chain(call.inputs[0], "AveragePooling2D", "ZeroPadding2D")
    bottom = chain(call.inputs[-1], "AveragePooling2D", "ZeroPadding2D", "OnesLike")
    if not (top and bottom and all(a.op is b.op for a, b in zip(top, bottom, strict=False))):
        return None
    pool, pad = top
    if pool.op.padding != "valid" or bottom[-1].inputs[0] is not pad.inputs[0]:
        return None
    return counterparts(pool, _width(pad, pad.op.padding)), pad.inputs[0]


def position_embedding(call: Call) -> Block | None:
    """x + Embedding(cumsum(ones along x) - 1)"""
    if call.kind != "Add" or len(call.inputs) != 2:
        return None
    x, rows = call.inputs
    calls = chain(rows, "Embedding", "Subtract", "Cumsum", "OnesLike", "Mean")
    if not calls or rows.shape != x.shape:
        return None
    table, subtract, count, _, mean = calls
    along_x = mean.inputs[0] is x and np.ravel(mean.op.axis).tolist() == [-1] and count.op.axis == -1
    if not (along_x and _is(subtract, "x2", 1)):
        return None
    return [copy_from_keras(PositionEmbedding(table.op.input_dim, table.op.output_dim), table.op)], x


def rearranged_norm(last: Call) -> Block | None:
    """A norm between Permute and Reshape layers and others that undo them."""
    calls = [last]
    while calls[0].kind in ("Permute", "Reshape") and len(calls) < 3:
        calls.insert(0, Call.making(calls[0].inputs[0]))
    norm, *after = calls
    if not after or norm.kind not in ("BatchNormalization", "RMSNormalization"):
        return None
    x, shape, order = norm.inputs[0], norm.shape, list(range(last.output.ndim))
    for undo in after:
        do = Call.making(x)
        if do.kind != undo.kind or do.shape != undo.output.shape:
            return None
        x = do.inputs[0]
        if do.kind == "Reshape":
            shape = do.shape
        elif list(undo.op.dims) == list(np.argsort(do.op.dims) + 1):
            order = [0, *do.op.dims]
        else:
            return None

    kinds = [undo.kind for undo in after]
    if norm.kind == "RMSNormalization":
        spanned = order[-len(trailing_axes(norm)) :]
        fits = kinds == ["Permute"]
        layer: Layer = RMSNorm(tuple(spanned), norm.op.epsilon)
    else:
        count = len(norm.shape) - 1
        spanned = order[count:]
        fits = kinds in (["Reshape"], ["Reshape", "Permute"]) and norm.op.axis in (-1, count)
        fits = fits and None not in shape[1:] and norm.shape == (*shape[:count], math.prod(shape[count:]))
        layer = BatchNorm(tuple(sorted(order[:count])), epsilon=norm.op.epsilon, momentum=norm.op.momentum)
    if not fits or spanned != sorted(spanned):
        return None
    return [copy_from_keras(layer, norm.op, x.shape)], x


PATTERNS = (padded_window, padded_average, position_embedding, rearranged_norm)


def _is(call: Call, argument: str, number: float) -> bool:
    value = call.arguments.get(argument)
    return isinstance(value, int | float) and value == number


def _width(pad: Call, margins: Any) -> int:
    if np.unique(margins).size != 1:
        refuse(pad.op, f"uneven padding={margins}")
    return int(np.max(margins))
