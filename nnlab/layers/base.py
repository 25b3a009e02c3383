"""What every layer shares: checked inputs, named arrays, and prediction in batches."""

import copy
from collections.abc import MutableMapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs import frames
from nnlab.inputs.arrays import Array, as_floats, as_samples
from nnlab.inputs.settings import whole
from nnlab.layers.parameters import Arrays
from nnlab.summary import Summary, describe, summarize


class Layer:
    """One step of a network. A subclass puts its arrays in `params` and writes `_forward` and `_backward`.

    `params`, `grads` and `state` map names to live arrays: copy one to keep a snapshot. Parameters and state
    also read and assign as attributes, and take on the float type of the data. `steps` holds the intermediate
    values of the latest forward pass, in order, and `input` and `output` its two ends.
    """

    params: MutableMapping[str, Array]
    grads: MutableMapping[str, Array]
    state: MutableMapping[str, Array]
    input: Any = None
    output: Any = None
    columns: list[Any] | None = None  # set by `fit` on a table, whose columns are then matched by name
    _in_batches = False  # true inside `predict`, where a sample's result must not depend on its batch

    def __init__(self) -> None:
        vars(self).update(params=Arrays(), grads={}, state=Arrays())
        self.steps: dict[str, Array] = {}

    def _forward(self, x: Array, training: bool) -> Array:
        raise NotImplementedError(f"{type(self).__name__} needs a _forward(self, x, training) method.")

    def _backward(self, dy: Array) -> Array:
        raise NotImplementedError(f"{type(self).__name__} needs a _backward(self, dy) method.")

    def forward(self, x: ArrayLike, training: bool = False, **options: Any) -> Array:
        """The output for `x`. It is read-only because `backward` may need it: copy it to change it."""
        x = as_floats(x if self.columns is None else frames.arrange(x, "x", self.columns), "x")
        self._take_on(x.dtype)
        attributes = vars(self)
        # A pass that fails leaves nothing to go back through.
        attributes["input"], attributes["output"] = x, None
        y = np.asarray(self._forward(x, training, **options)).view()  # a view, since y may be the caller's x
        y.setflags(write=False)
        attributes["output"] = y
        return y

    def __call__(self, x: ArrayLike, training: bool = False, **options: Any) -> Array:
        return self.forward(x, training, **options)

    def backward(self, dy: ArrayLike) -> Array:
        """From the loss's gradient at the latest output, fill `grads` and return that at the input."""
        y = self.output
        if y is None:
            raise ValueError(
                f"{type(self).__name__}.backward has no forward pass to follow. Call forward first."
            )
        dy = as_floats(dy, "dy")
        if dy.shape != y.shape:
            raise ValueError(
                f"dy has shape {dy.shape}, but the latest output of {type(self).__name__} has shape "
                f"{y.shape}. Pass one gradient for each value of the output."
            )
        return self._backward(dy.astype(y.dtype, copy=False))

    def predict(self, X: ArrayLike, batch_size: int = 256) -> Array:
        """The outputs in inference mode, a batch at a time. A pending `backward` is left alone."""
        X, batch_size = as_samples(X, "X", self.columns), whole(batch_size, "batch_size")
        model = self._stand_in()
        first = model.forward(X[:batch_size])
        outputs = np.empty((len(X), *first.shape[1:]), first.dtype)
        outputs[:batch_size] = first
        for start in range(batch_size, len(X), batch_size):
            outputs[start : start + batch_size] = model.forward(X[start : start + batch_size])
        return outputs

    def summary(self, input_shape: tuple[int, ...] | None = None) -> Summary:
        """A table of layers and parameter counts, with output shapes if given the shape of one sample."""
        if input_shape is None:
            return summarize(self, shapes=False)
        model = copy.deepcopy(self)
        model.forward(np.zeros((1, *np.atleast_1d(input_shape))))
        return summarize(model, shapes=True)

    def parts(self) -> dict[str, "Layer"]:
        """The layers directly inside this one, by name."""
        return {}

    def walk(self) -> list["Layer"]:
        """This layer and every layer inside it, in order."""
        return [self]

    def leaves(self) -> list["Layer"]:
        """The layers of `walk` that are not containers: those that hold the arrays."""
        return [self]

    def _take_on(self, dtype: np.dtype) -> None:
        for arrays in (self.params, self.state):
            for name, array in arrays.items():
                if array.dtype != dtype:
                    arrays[name] = array.astype(dtype)

    def _stand_in(self) -> Self:
        """A layer with the same weights and its own record of the forward pass."""
        other = copy.copy(self)
        other.steps, other._in_batches = {}, True
        for kind in ("params", "state"):
            # Its own dict, so that float32 data does not round our weights.
            if arrays := vars(self).get(kind):
                setattr(other, kind, Arrays(arrays))
        return other

    def __getattr__(self, name: str) -> Any:
        attributes = vars(self)
        for kind in ("params", "state"):
            if name in attributes.get(kind, ()):
                return attributes[kind][name]
        cure = "" if "params" in attributes else " Its __init__ must start with super().__init__()."
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.{cure}")

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = vars(self)
        if name in attributes.get("params", ()):
            self.params[name] = value
        elif name in attributes.get("state", ()):
            self.state[name] = value
        else:
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return describe(self)
