"""What an optimizer remembers of one model."""

from collections.abc import Callable
from itertools import accumulate, pairwise

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.layers.base import Layer

Rule = Callable[[Array, list[Array], int], Array]


class Memory:
    """The number of steps, and a rule's running averages: for each parameter, or `joined` end to end."""

    def __init__(self, params: list[Array], starts: tuple[float, ...], joined: bool) -> None:
        self.steps, self.joined = 0, joined and bool(params)
        self.shapes = [w.shape for w in params]
        self.spans = list(pairwise(accumulate((w.size for w in params), initial=0)))
        self.dtype = np.result_type(np.float32, *{w.dtype for w in params})
        shapes = [(self.spans[-1][1],)] if self.joined else self.shapes
        self.averages = [[np.full(shape, start, self.dtype) for start in starts] for shape in shapes]

    def fits(self, params: list[Array]) -> bool:
        return self.shapes == [w.shape for w in params]

    def changes(self, rule: Rule, grads: list[Array]) -> list[Array]:
        """Take a step of `rule`, which is handed copies of the gradients."""
        self.steps += 1
        if self.steps % 64 == 0:
            self._zero_the_tiny()
        if not self.joined:
            pairs = zip(grads, self.averages, strict=True)
            return [rule(dw.astype(self.dtype), averages, self.steps) for dw, averages in pairs]
        change = rule(np.concatenate(grads, axis=None, dtype=self.dtype), self.averages[0], self.steps)
        return [change[a:b].reshape(shape) for (a, b), shape in zip(self.spans, self.shapes, strict=True)]

    def _zero_the_tiny(self) -> None:
        """A dead neuron's averages decay to subnormal numbers, at which many processors are very slow."""
        tiny = 1024 * np.finfo(self.dtype).tiny
        self.averages = [
            [np.where(abs(average) < tiny, 0, average) for average in row] for row in self.averages
        ]


def params_and_grads(model: Layer) -> tuple[list[Array], list[Array]]:
    params, grads = [], []
    for layer in model.walk():
        own = layer.__dict__  # without those of the layers inside it
        for name, param in own["params"].items():
            gradient = own["grads"].get(name)
            if gradient is None:
                raise ValueError(f"{layer!r} has no gradient for {name}. Call backward before step.")
            gradient = np.asarray(gradient)
            if gradient.shape != param.shape:
                raise ValueError(
                    f"The gradient of {name} in {layer!r} has shape {gradient.shape}, but {name} has "
                    f"shape {param.shape}. Check the layer's backward pass with nnlab.verify."
                )
            params.append(param)
            grads.append(gradient)
    return params, grads
