"""What every layer shares: a checked forward and backward pass, named arrays, and prediction in batches."""

import copy
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs import calls, frames
from nnlab.inputs.arrays import Array, as_floats, as_samples
from nnlab.inputs.settings import Axes, whole
from nnlab.layers import weights
from nnlab.layers.batch import require_independent_samples, rows_at_once
from nnlab.layers.parameters import Arrays
from nnlab.summary import Summary, describe, summarize


class Layer:
    """One step of a network. A subclass puts its arrays in `params` and writes `_forward` and `_backward`.

    `params`, `grads` and `state` map names to live arrays: copy one to keep a snapshot. Parameters and state
    also read and assign as attributes. `steps` holds the intermediate values of the latest forward pass, in
    order, and `input` and `output` its two ends.
    """

    params: MutableMapping[str, Array]
    grads: MutableMapping[str, Array]
    state: MutableMapping[str, Array]
    input: Any = None
    output: Any = None
    columns: list[Any] | None = None  # set by `fit` on a table, whose columns are then matched by name
    fit_history: Any = None  # the History of the latest `fit`, also of one that was stopped
    _in_batches = False  # true inside `predict`, where a sample's result must not depend on its batch

    def __init__(self) -> None:
        vars(self).update(params=Arrays(), grads={}, state=Arrays())
        self.steps: dict[str, Array] = {}

    def _forward(self, x: Array, training: bool) -> Array:
        raise NotImplementedError(f"{type(self).__name__} needs a _forward(self, x, training) method.")

    def _backward(self, dy: Array) -> Array:
        raise NotImplementedError(f"{type(self).__name__} needs a _backward(self, dy) method.")

    def forward(self, x: ArrayLike, training: bool = False, **options: Any) -> Array:
        """The output for `x`, in its float type. It is read-only because `backward` may need it."""
        x = as_floats(x if self.columns is None else frames.arrange(x, "x", self.columns), "x").copy()
        if options:
            calls.require_options(self, options)
        if self._in_batches:
            require_independent_samples(self, x.ndim)
        return self._run(x, training, **options)

    def _run(self, x: Array, training: bool, **options: Any) -> Array:
        """`forward` for an input that has been checked, and that nobody will change."""
        latest = self.__dict__
        latest["input"], latest["output"] = x, None  # a pass that fails leaves nothing to go back through
        y = np.asarray(self._forward(self._lend(x), training, **options))
        y = y.astype(x.dtype) if y.itemsize > x.itemsize and not self._takes_tokens() else y.view()
        y.setflags(write=False)
        latest["output"] = y
        return y

    def __call__(self, x: ArrayLike, training: bool = False, **options: Any) -> Array:
        return self.forward(x, training, **options)

    def backward(self, dy: ArrayLike) -> Array:
        """From the loss's gradient at the latest output, fill `grads` and return that at the input."""
        dx = self._backward(self._lend(calls.as_upstream(dy, self)))
        if type(dx) is np.ndarray and dx.itemsize > self.input.itemsize:  # the pass worked in a wider type
            grads, dx = self.__dict__["grads"], dx.astype(self.input.dtype)
            grads.update({name: np.asarray(gradient, dx.dtype) for name, gradient in grads.items()})
        return dx

    def predict(self, X: ArrayLike, batch_size: int = 256) -> Array:
        """The outputs in inference mode, up to `batch_size` rows at once. It leaves `backward` alone."""
        X = as_samples(X, "X", self.columns)
        size = rows_at_once(X, whole(batch_size, "batch_size"))
        with in_batches(self):
            return np.concatenate([self.forward(X[start : start + size]) for start in range(0, len(X), size)])

    def get_weights(self) -> dict[str, Array]:
        """Copies of `params` and `state`, by name. Save them with `np.savez(file, **arrays)`."""
        return weights.copies(self)

    def set_weights(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Take on what `get_weights` gave, or `np.load` read. Refuses a missing, extra or misshapen array."""
        weights.assign(self, arrays)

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
        layers = [self]
        for part in self.parts().values():
            layers += part.walk()
        return layers

    def leaves(self) -> list["Layer"]:
        """The layers of `walk` that hold no other layer."""
        return [layer for layer in self.walk() if not layer.parts()]

    def _takes_tokens(self) -> bool:
        """Whether the input numbers things, so that its float type says nothing about the output's."""
        return any(part._takes_tokens() for part in self.parts().values())

    def _tied_axes(self, rank: int) -> Axes:
        """The axes whose positions the layer mixes at inference, or holds separate parameters for."""
        return ()

    def _lend(self, array: Array) -> Array:
        """nnlab's layers never write into what they are handed. One of your own may, so it gets a copy."""
        return array if type(self).__module__.startswith("nnlab.layers") else array.copy()

    def __getattr__(self, name: str) -> Any:
        for kind in ("params", "state"):
            if name in self.__dict__.get(kind, ()):
                return self.__dict__[kind][name]
        raise calls.no_attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        for kind in ("params", "state"):
            if name in self.__dict__.get(kind, ()):
                self.__dict__[kind][name] = value
                return
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the weights and settings, and nothing of the data that last went through."""
        return vars(self) | dict(input=None, output=None, steps={}, grads={}, fit_history=None, _outputs=[])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Unlike a pickle, a copy keeps the latest pass."""
        other = memo[id(self)] = object.__new__(type(self))
        vars(other).update(copy.deepcopy(vars(self), memo))
        return other

    def __repr__(self) -> str:
        return describe(self)


@contextmanager
def in_batches(model: Layer) -> Iterator[None]:
    """Run `model` on pieces of a data set. Afterwards each layer remembers the pass that it did before."""
    before = {layer: vars(layer).copy() for layer in model.walk()}
    for layer in before:
        vars(layer).update(steps={}, _in_batches=True)
    try:
        yield
    finally:
        for layer, attributes in before.items():
            layer.__dict__ = attributes
