"""Read a Keras model into nnlab's layers, refusing by name whatever has no counterpart."""

import inspect
import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

import nnlab as nn
from nnlab.checks.reference import keras
from nnlab.conversion.columns import columns_in
from nnlab.conversion.exporting import WEIGHT_ORDER

# The Keras layers and operations that we read, and the options of each that we carry over or examine.
OPTIONS = {
    "Dense": "units activation",
    "Activation": "activation",
    "ReLU": "negative_slope",
    "LeakyReLU": "negative_slope",
    "Gelu": "approximate",
    "Softmax": "axis",
    "Dropout": "rate",
    "Flatten": "",
    "Identity": "",
    "Add": "",
    "Divide": "",
    "BatchNormalization": "axis momentum epsilon",
    "LayerNormalization": "axis epsilon",
    "GroupNormalization": "groups epsilon",
    "RMSNormalization": "axis epsilon",
    "Conv2D": "filters kernel_size strides padding activation",
    "MaxPooling2D": "pool_size strides padding",
    "AveragePooling2D": "pool_size strides padding",
    "Embedding": "input_dim output_dim",
    "MultiHeadAttention": "num_heads key_dim value_dim output_shape attention_axes",
    "ZeroPadding2D": "padding",
    "Permute": "dims",
    "Reshape": "target_shape",
}
# Any other option must have the value given here, or be switched off. One that Keras adds later is refused.
NEUTRAL = {"use_bias": True, "center": True, "scale": True, "groups": 1, "axis": -1, "dilation_rate": (1, 1)}
NEUTRAL |= {"data_format": "channels_last"}
WITHOUT_EFFECT = {"name", "dtype", "seed", "trainable", "renorm_momentum"}  # and initializers

ACTIVATIONS = {
    keras.activations.relu: nn.ReLU,
    keras.activations.leaky_relu: lambda: nn.LeakyReLU(0.2),
    keras.activations.sigmoid: nn.Sigmoid,
    keras.activations.tanh: nn.Tanh,
    keras.activations.gelu: nn.GELU,
    keras.activations.softmax: nn.Softmax,
}


def from_keras(keras_model: Any) -> nn.Sequential:
    """A `Sequential` with copies of the weights and moving statistics of a built Keras model.

    The model is a chain of layers, with or without skip connections that add a block's input to its output.
    """
    if not isinstance(keras_model, keras.Model):
        raise ValueError(
            f"from_keras takes a Keras model, not {type(keras_model).__name__}. Put a single layer in "
            "keras.Sequential([keras.Input(shape), layer]); open a file with keras.models.load_model."
        )
    model = _Reader().model(keras_model)
    model.columns = columns_in(keras_model.inputs[0].name)
    return model


@dataclass
class _Call:
    """One use of a layer or operation in a model's graph."""

    op: Any
    inputs: list[Any]
    output: Any
    arguments: dict[str, Any]

    @classmethod
    def making(cls, tensor: Any) -> "_Call":
        op, index, _ = tensor._keras_history
        node = op._inbound_nodes[index]
        bound = inspect.signature(op.call).bind_partial(*node.arguments.args, **node.arguments.kwargs)
        return cls(op, list(node.input_tensors), tensor, dict(bound.arguments))

    @property
    def kind(self) -> str:
        """The class name of a stock layer, and nothing for a subclass or a namesake."""
        return type(self.op).__name__ if _is_stock(self.op) else ""

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(self.inputs[0].shape)


def _is_stock(op: Any) -> bool:
    return type(op).__module__.startswith("keras.")


def _refuse(op: Any, what: str = "this kind of layer") -> NoReturn:
    raise ValueError(f"Cannot read {type(op).__name__} {op.name!r}: nnlab has no counterpart for {what}.")


class _Reader:
    def __init__(self) -> None:
        self.seen: set[int] = set()

    def model(self, model: Any) -> nn.Sequential:
        if not _is_stock(model):
            _refuse(model, "a subclassed model, whose call method may do anything")
        try:
            inputs, outputs = model.inputs, model.outputs
        except AttributeError:
            raise ValueError(f"{model.name!r} is not built. Start it with keras.Input(shape).") from None
        if len(inputs) != 1 or len(outputs) != 1:
            _refuse(model, "several inputs or outputs")
        if model.activity_regularizer:
            _refuse(model, "activity_regularizer")
        return nn.Sequential(self.between(inputs[0], outputs[0]))

    def between(self, start: Any, end: Any) -> list[nn.Layer]:
        """The layers that lead from one tensor to another, read from the far end."""
        found: list[nn.Layer] = []
        while end is not start:
            if _Call.making(end).kind == "InputLayer":
                raise ValueError("nnlab has no counterpart for an Add whose skip connection crosses another.")
            block, end = self.block(self.checked(end))
            found = block + found
        return found

    def checked(self, tensor: Any) -> _Call:
        """The call that made `tensor`, once it is clear that we would drop none of its options."""
        call = _Call.making(tensor)
        op = call.op
        for name, value in call.arguments.items():
            carried = name == "use_causal_mask" or any(
                part is x for part in keras.tree.flatten(value) for x in call.inputs if "mask" not in name
            )
            if not carried and value is not False and any(v is not None for v in keras.tree.flatten(value)):
                _refuse(op, f"calling it with {name}" if call.kind in OPTIONS else "this kind of layer")
        if isinstance(op, keras.Model):
            return call
        if call.kind not in OPTIONS:
            _refuse(op)
        if not isinstance(op, keras.Layer):
            return call
        for name, value in op.get_config().items():
            if name in OPTIONS[call.kind].split() or name in WITHOUT_EFFECT or name.endswith("_initializer"):
                continue
            if value != NEUTRAL[name] if name in NEUTRAL else value or (name == "max_value" and value == 0):
                _refuse(op, name if isinstance(value, dict) else f"{name}={value!r}")
        if op.activity_regularizer:
            _refuse(op, "activity_regularizer")
        if op.dtype_policy.name not in ("float32", "float64"):
            _refuse(op, f"dtype={op.dtype_policy.name!r}")
        if op.weights:
            if len(op.non_trainable_weights) > (2 if call.kind == "BatchNormalization" else 0) or not all(
                weight.trainable for weight in op.trainable_weights
            ):
                _refuse(op, "trainable=False")
            if id(op) in self.seen:
                _refuse(op, "a layer that is used twice, with shared weights")
            self.seen.add(id(op))
        return call

    def block(self, call: _Call) -> tuple[list[nn.Layer], Any]:
        """The layers for `call` and any calls that belong with it, and the tensor that goes into them."""
        if isinstance(call.op, keras.Model):
            return [self.model(call.op)], call.inputs[0]
        if call.kind == "Add":
            return self.addition(call)
        if call.kind in ("Permute", "Reshape"):
            return self.rearranged_norm(call)
        if call.kind == "Divide":
            return self.padded_average(call)
        if call.kind in ("Conv2D", "MaxPooling2D") and call.op.padding == "valid":
            pad = _Call.making(call.inputs[0])
            if call.kind == "Conv2D" and pad.kind == "ZeroPadding2D":
                return _layers(call, _width(pad, self.checked(pad.output).op.padding)), pad.inputs[0]
            if (
                call.kind == "MaxPooling2D"
                and pad.kind == "Pad"
                and pad.arguments.get("constant_values") == -math.inf
            ):
                batch, *margins, channels = pad.op.pad_width
                if not np.any([batch, channels]):
                    return _layers(call, _width(pad, margins)), pad.inputs[0]
        return _layers(call), call.inputs[0]

    def padded_average(self, divide: _Call) -> tuple[list[nn.Layer], Any]:
        """Read back pool(pad(x)) / pool(pad(ones)), which to_keras writes for a padding width."""
        top = _chain(divide.inputs[0], "AveragePooling2D", "ZeroPadding2D")
        bottom = _chain(divide.inputs[-1], "AveragePooling2D", "ZeroPadding2D", "OnesLike")
        if not (top and bottom and all(a.op is b.op for a, b in zip(top, bottom, strict=False))):
            _refuse(divide.op)
        pool, pad = (self.checked(call.output) for call in top)
        if pool.op.padding != "valid" or bottom[-1].inputs[0] is not pad.inputs[0]:
            _refuse(divide.op)
        return _layers(pool, _width(pad, pad.op.padding)), pad.inputs[0]

    def addition(self, call: _Call) -> tuple[list[nn.Layer], Any]:
        if len(call.inputs) != 2 or call.inputs[0].shape != call.inputs[1].shape:
            _refuse(call.op, "adding anything but two tensors of one shape")
        for x, branch in (call.inputs, call.inputs[::-1]):
            if _is_position_lookup(branch, x):
                table = self.checked(branch).op
                return [_filled(nn.PositionEmbedding(table.input_dim, table.output_dim), table)], x
            if _leads_to(x, branch):
                inner = self.between(x, branch)
                return [nn.Residual(inner[0] if len(inner) == 1 else nn.Sequential(inner))], x
        _refuse(call.op, "adding two branches; one of the two must be the other's input")

    def rearranged_norm(self, last: _Call) -> tuple[list[nn.Layer], Any]:
        """Read back the Permute and Reshape layers that to_keras puts around a norm."""
        calls = [last]
        while calls[0].kind in ("Permute", "Reshape") and len(calls) < 3:
            calls.insert(0, _Call.making(calls[0].inputs[0]))
        norm, *after = calls
        if norm.kind not in ("BatchNormalization", "RMSNormalization"):
            _refuse(last.op)
        self.checked(norm.output)
        x, shape, order = norm.inputs[0], norm.shape, list(range(last.output.ndim))
        for undo in after:
            do = _Call.making(x)
            if do.kind != undo.kind or do.shape != self.checked(undo.output).output.shape:
                _refuse(undo.op)
            x = self.checked(x).inputs[0]
            if do.kind == "Reshape":
                shape = do.shape
            elif list(undo.op.dims) == list(np.argsort(do.op.dims) + 1):
                order = [0, *do.op.dims]
            else:
                _refuse(undo.op)

        kinds = [undo.kind for undo in after]
        if norm.kind == "RMSNormalization":
            spanned = order[-len(_trailing_axes(norm)) :]
            fits = kinds == ["Permute"]
            layer: nn.Layer = nn.RMSNorm(tuple(spanned), norm.op.epsilon)
        else:
            count = len(norm.shape) - 1
            spanned = order[count:]
            fits = kinds in (["Reshape"], ["Reshape", "Permute"]) and norm.op.axis in (-1, count)
            fits = fits and None not in shape[1:] and norm.shape == (*shape[:count], math.prod(shape[count:]))
            layer = nn.BatchNorm(
                tuple(sorted(order[:count])), epsilon=norm.op.epsilon, momentum=norm.op.momentum
            )
        if not fits or spanned != sorted(spanned):
            _refuse(last.op)
        return [_filled(layer, norm.op, x.shape)], x


def _leads_to(x: Any, y: Any) -> bool:
    waiting, visited = [y], set()
    while waiting:
        tensor = waiting.pop()
        if id(tensor) not in visited:
            visited.add(id(tensor))
            waiting += _Call.making(tensor).inputs
    return id(x) in visited


def _chain(tensor: Any, *kinds: str) -> list[_Call]:
    """The calls that led to `tensor`, last first, if they are of these kinds."""
    calls = []
    for kind in kinds:
        calls.append(_Call.making(tensor))
        if calls[-1].kind != kind:
            return []
        tensor = calls[-1].inputs[0]
    return calls


def _width(pad: _Call, margins: Any) -> int:
    if np.unique(margins).size != 1:
        _refuse(pad.op, f"uneven padding={margins}")
    return int(np.max(margins))


def _is_position_lookup(y: Any, x: Any) -> bool:
    """Whether y is the Embedding of x's positions, as to_keras writes it."""
    calls = _chain(y, "Embedding", "Subtract", "Cumsum", "OnesLike", "Mean")
    if not calls:
        return False
    _, subtract, count, _, mean = calls
    return (
        mean.inputs[0] is x
        and subtract.arguments.get("x2") == 1
        and count.op.axis == -1
        and np.ravel(mean.op.axis).tolist() == [-1]
    )


def _trailing_axes(call: _Call) -> tuple[int, ...]:
    rank = len(call.shape)
    axes = tuple(sorted(int(axis) % rank - rank for axis in np.ravel(call.op.axis)))
    if axes != tuple(range(-len(axes), 0)) or len(axes) == rank:
        _refuse(call.op, f"axis={call.op.axis}, where Keras scales other axes than it reduces")
    return axes


def _layers(call: _Call, padding: int | None = None) -> list[nn.Layer]:
    """Our layer for one stock layer, followed by the activation that Keras lets it carry."""
    op, rank = call.op, len(call.shape)
    layer: nn.Layer | None = None
    match call.kind:
        case "Activation" | "Identity":
            pass
        case "Dense":
            layer = nn.Dense(*op.kernel.shape)
        case "ReLU" | "LeakyReLU":
            layer = nn.LeakyReLU(float(op.negative_slope)) if op.negative_slope else nn.ReLU()
        case "Gelu":
            layer = nn.GELU(op.approximate)
        case "Softmax":
            if np.size(op.axis) != 1:
                _refuse(op, f"axis={op.axis}")
            layer = nn.Softmax(np.ravel(op.axis).item())
        case "Dropout":
            layer = nn.Dropout(op.rate, rng=op.seed)
        case "Flatten":
            layer = nn.Flatten()
        case "BatchNormalization":
            if op.axis % rank == 0:
                _refuse(op, "axis=0, the batch axis")
            reduced = tuple(axis for axis in range(rank) if axis != op.axis % rank)
            layer = nn.BatchNorm(
                reduced if rank - 1 in reduced else None, epsilon=op.epsilon, momentum=op.momentum
            )
        case "LayerNormalization":
            axes = tuple(sorted(int(axis) % rank for axis in np.ravel(op.axis)))
            if 0 in axes:
                _refuse(op, "axis=0, the batch axis")
            layer = nn.LayerNorm(-1 if axes == (rank - 1,) else axes, op.epsilon)
        case "GroupNormalization":
            layer = nn.InstanceNorm(op.epsilon) if op.groups == -1 else nn.GroupNorm(op.groups, op.epsilon)
        case "RMSNormalization":
            layer = nn.RMSNorm(_trailing_axes(call), op.epsilon)
        case "Conv2D":
            layer = nn.Conv2D(call.shape[-1], op.filters, op.kernel_size, op.strides, padding or op.padding)
        case "MaxPooling2D":
            layer = nn.MaxPool2D(op.pool_size, op.strides, padding or op.padding)
        case "AveragePooling2D":
            layer = nn.AvgPool2D(op.pool_size, op.strides, padding or op.padding)
        case "Embedding":
            layer = nn.Embedding(op.input_dim, op.output_dim)
        case "MultiHeadAttention":
            layer = _attention(call)
        case _:
            _refuse(op, 'this layer, except directly before a Conv2D with padding="valid"')
    found = [] if layer is None else [_filled(layer, op, call.shape)]
    activation = getattr(op, "activation", keras.activations.linear)
    if activation is keras.activations.linear:
        return found
    if activation not in ACTIVATIONS:
        _refuse(op, f"activation={getattr(activation, '__name__', type(activation).__name__)!r}")
    return [*found, ACTIVATIONS[activation]()]


def _attention(call: _Call) -> nn.Layer:
    op, size = call.op, call.shape[-1]
    if any(x is not call.inputs[0] for x in call.inputs):
        _refuse(op, "cross-attention; query, key and value must be one tensor")
    if len(call.shape) != 3 or tuple(op.attention_axes) != (1,):
        _refuse(op, f"attention_axes={op.attention_axes} on shape {call.shape}")
    if op.num_heads * op.key_dim != size:
        _refuse(op, f"key_dim={op.key_dim}; num_heads times key_dim must be the input's size, {size}")
    if op.value_dim != op.key_dim:
        _refuse(op, f"value_dim={op.value_dim}, which differs from key_dim")
    if tuple(call.output.shape) != call.shape:
        _refuse(op, "an output_shape that differs from the input's")
    return nn.MultiHeadAttention(size, op.num_heads, bool(call.arguments.get("use_causal_mask")))


def _filled(layer: nn.Layer, op: Any, shape: tuple[Any, ...] = ()) -> nn.Layer:
    """Give our layer copies of the Keras layer's weights."""
    weights = op.get_weights() if isinstance(op, keras.Layer) else []
    if weights and not layer.params:  # a norm, whose first pass makes its parameters
        layer.forward(np.zeros([2, *(size or 2 for size in shape[1:])], weights[0].dtype))
    names = [name for name in WEIGHT_ORDER if name in layer.params or name in layer.state]
    for name, value in zip(names, weights, strict=True):
        home = layer.params if name in layer.params else layer.state
        home[name] = value.reshape(home[name].shape).copy()
    return layer
