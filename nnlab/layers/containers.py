"""Layers made of layers."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array
from nnlab.layers.base import Layer
from nnlab.layers.parameters import NestedArrays


def _nested(kind: str) -> Any:
    return property(
        lambda self: NestedArrays({name: getattr(part, kind) for name, part in self.parts().items()})
    )


class Container(Layer):
    """A layer whose parameters are those of the layers that it holds as attributes."""

    params, grads, state = _nested("params"), _nested("grads"), _nested("state")

    def __init__(self) -> None:
        self.steps = {}
        self._outputs: list[tuple[Layer, Array]] = []

    def parts(self) -> dict[str, Layer]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Layer)}

    def walk(self) -> list[Layer]:
        layers: list[Layer] = [self]
        for part in self.parts().values():
            layers += part.walk()
        return layers

    def leaves(self) -> list[Layer]:
        return [leaf for part in self.parts().values() for leaf in part.leaves()]

    def forward(self, x: ArrayLike, training: bool = False, **options: Any) -> Array:
        inner = self._inner_layers()
        y = super().forward(x, training, **options)
        self._outputs = [(layer, layer.output) for layer in inner]
        return y

    def backward(self, dy: ArrayLike) -> Array:
        for layer, output in self._outputs:
            if layer.output is not output and self.output is not None:
                raise ValueError(
                    f"{layer!r} has run again since this model's forward pass, so the gradients would belong "
                    "to another input. Call the model again, then backward."
                )
        return super().backward(dy)

    def _inner_layers(self) -> list[Layer]:
        layers = self.walk()[1:]
        if len(set(layers)) < len(layers):
            repeated = next(layer for layer in layers if layers.count(layer) > 1)
            raise ValueError(
                f"The same {repeated!r} object appears twice in the layers. A layer remembers one forward "
                "pass, so its gradients would be wrong. Make a new layer for each place."
            )
        return layers

    def _take_on(self, dtype: np.dtype) -> None:
        """Each part does this for itself."""

    def _stand_in(self) -> Self:
        self._inner_layers()
        other = super()._stand_in()
        other._set_parts({name: part._stand_in() for name, part in self.parts().items()})
        return other

    def _set_parts(self, parts: dict[str, Layer]) -> None:
        vars(self).update(parts)


def _require_layer(layer: Any) -> Layer:
    if not isinstance(layer, Layer):
        raise ValueError(
            f"Expected an nnlab layer, but got {layer!r}. Build one with brackets, as in ReLU()."
        )
    return layer


class Sequential(Container):
    """Layers applied one after another. `steps` holds each one's output."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        super().__init__()
        self.layers = [_require_layer(layer) for layer in layers]
        self._inner_layers()

    def _forward(self, x: Array, training: bool) -> Array:
        self.steps = steps = {}
        for name, layer in self.parts().items():
            x = steps[name] = layer.forward(x, training)
        return x

    def _backward(self, dy: Array) -> Array:
        for layer in reversed(self.layers):
            dy = layer.backward(dy)
        return dy

    def parts(self) -> dict[str, Layer]:
        return {str(index): layer for index, layer in enumerate(self.layers)}

    def leaves(self) -> list[Layer]:
        return [leaf for layer in self.layers for leaf in layer.leaves()]

    def _set_parts(self, parts: dict[str, Layer]) -> None:
        self.layers = list(parts.values())


class Residual(Container):
    """x + layer(x): the layer learns a correction, and the gradient has a way round it."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.layer = _require_layer(layer)

    def _forward(self, x: Array, training: bool) -> Array:
        branch = self.layer.forward(x, training)
        if branch.shape != x.shape:
            raise ValueError(
                f"Residual adds its layer's output to x, but {self.layer!r} turns shape {x.shape} into "
                f"{branch.shape}. Give it a layer that keeps the shape."
            )
        self.steps = {"branch": branch}
        return x + branch

    def _backward(self, dy: Array) -> Array:
        return dy + self.layer.backward(dy)
