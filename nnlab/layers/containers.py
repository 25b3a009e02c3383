"""Layers made of layers."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from nnlab.inputs import calls
from nnlab.inputs.arrays import Array
from nnlab.layers.base import Layer
from nnlab.layers.parameters import NestedArrays
from nnlab.layers.weights import layers_among


def _nested(kind: str) -> Any:
    def view(self: Layer) -> NestedArrays:
        if kind not in vars(self):
            raise AttributeError(kind)
        parts = {name: getattr(part, kind) for name, part in self.parts().items()}
        return NestedArrays(vars(self)[kind], parts)

    return property(view)


class Container(Layer):
    """A layer that holds other layers: as attributes, or in lists, tuples and dicts.

    Its `params`, `grads` and `state` take in theirs, with names such as "blocks.0.W".
    """

    params, grads, state = _nested("params"), _nested("grads"), _nested("state")

    def __init__(self) -> None:
        super().__init__()
        self._outputs: list[tuple[Layer, Array]] = []

    def parts(self) -> dict[str, Layer]:
        return layers_among(vars(self))

    def forward(self, x: ArrayLike, training: bool = False, **options: Any) -> Array:
        inner = calls.each_once(self.walk()[1:])
        y = super().forward(x, training, **options)
        self._outputs = [(layer, layer.output) for layer in inner]
        return y

    def backward(self, dy: ArrayLike) -> Array:
        if self.output is not None:
            calls.require_same_pass(self._outputs)
        return super().backward(dy)


class Sequential(Container):
    """Layers applied one after another. `steps` holds each one's output."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        super().__init__()
        self.layers = [calls.an_instance(layer, Layer, "Each layer") for layer in layers]
        calls.each_once(self.walk())

    def _forward(self, x: Array, training: bool) -> Array:
        self.steps = steps = {}
        for index, layer in enumerate(self.layers):
            x = steps[str(index)] = layer.forward(x, training)
        return x

    def _backward(self, dy: Array) -> Array:
        for layer in reversed(self.layers):
            dy = layer.backward(dy)
        return dy

    def parts(self) -> dict[str, Layer]:
        return {str(index): layer for index, layer in enumerate(self.layers)}


class Residual(Container):
    """x + layer(x): the layer learns a correction, and the gradient has a way round it.

    Where `layer` changes the shape, a `shortcut` brings x to that shape: shortcut(x) + layer(x).
    """

    def __init__(self, layer: Layer, shortcut: Layer | None = None) -> None:
        super().__init__()
        self.layer = calls.an_instance(layer, Layer, "layer")
        self.shortcut = None if shortcut is None else calls.an_instance(shortcut, Layer, "shortcut")

    def _forward(self, x: Array, training: bool) -> Array:
        branch = self.layer.forward(x, training)
        skipped = x if self.shortcut is None else self.shortcut.forward(x, training)
        if branch.shape != skipped.shape:
            raise ValueError(
                f"Residual cannot add shape {branch.shape}, from {self.layer!r}, to shape {skipped.shape}. "
                "Give it a layer that keeps the shape, or a shortcut that changes it in the same way."
            )
        self.steps = {"branch": branch}
        return skipped + branch

    def _backward(self, dy: Array) -> Array:
        dskipped = dy if self.shortcut is None else self.shortcut.backward(dy)
        return dskipped + self.layer.backward(dy)  # x was used twice
