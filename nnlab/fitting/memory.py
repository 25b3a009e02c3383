"""What an optimizer remembers of one model."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.layers.base import Layer
from nnlab.layers.weights import gradient, own, trainable_parameters

Rule = Callable[[Array, list[Array], int], Array]
Method = TypeVar("Method")


def elementwise(rule: Method) -> Method:
    """Mark a rule that treats each value by itself, so that one call can serve all the parameters."""
    vars(rule)["elementwise"] = True
    return rule


class Memory:
    """A model's trainable parameters, the number of steps, and a rule's running averages."""

    steps = 0
    _layout: Any = None

    def follow(self, model: Layer, rule: Rule, starts: tuple[float, ...]) -> None:
        """Find the parameters. If they are others than before, the averages start again."""
        self._uses = list(trainable_parameters(model).values())
        layout = [(own(layer).slots[name], own(layer)[name].shape) for (layer, name), *_ in self._uses]
        self._homes = [(own(layer), name) for (layer, name), *_ in self._uses]
        if layout != self._layout:
            params = [home[name] for home, name in self._homes]
            self._layout, self._t, self._joined = layout, 0, hasattr(rule, "elementwise") and bool(params)
            self._spans = list(pairwise(accumulate((w.size for w in params), initial=0)))
            self._dtype = np.result_type(np.float32, *{w.dtype for w in params})
            shapes = [(self._spans[-1][1],)] if self._joined else [w.shape for w in params]
            self._averages = [[np.full(shape, start, self._dtype) for start in starts] for shape in shapes]

    def params_and_grads(self) -> tuple[list[Array], list[Array]]:
        params = [home[name] for home, name in self._homes]
        try:
            grads = [gradient(uses) for uses in self._uses]
        except KeyError:
            layer, name = next(use for uses in self._uses for use in uses if use[1] not in use[0].grads)
            raise ValueError(f"{layer!r} has no gradient for {name}. Call backward before step.") from None
        for w, dw, uses in zip(params, grads, self._uses, strict=True):
            if dw.shape != w.shape:
                layer, name = uses[0]
                raise ValueError(
                    f"The gradient of {name} in {layer!r} has shape {dw.shape}, but {name} has shape "
                    f"{w.shape}. Check the layer's backward pass with nnlab.verify."
                )
        return params, grads

    def changes(self, rule: Rule, grads: list[Array]) -> list[Array]:
        """Take a step of `rule`, which is handed copies of the gradients."""
        self.steps, self._t = self.steps + 1, self._t + 1
        if self.steps % 64 == 0:
            self._zero_the_tiny()
        if not self._joined:
            pairs = zip(grads, self._averages, strict=True)
            return [rule(dw.astype(self._dtype), averages, self._t) for dw, averages in pairs]
        change = rule(np.concatenate(grads, axis=None, dtype=self._dtype), self._averages[0], self._t)
        return [change[a:b].reshape(dw.shape) for (a, b), dw in zip(self._spans, grads, strict=True)]

    def _zero_the_tiny(self) -> None:
        """A dead neuron's averages decay to subnormal numbers, at which many processors are very slow."""
        tiny = 1024 * np.finfo(self._dtype).tiny
        self._averages = [
            [np.where(abs(average) < tiny, 0, average) for average in row] for row in self._averages
        ]
