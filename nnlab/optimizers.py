"""Optimizers, with Keras's update rules, argument names and defaults."""

import math
from dataclasses import dataclass

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import number
from nnlab.layers.base import Layer
from nnlab.layers.containers import Container
from nnlab.summary import describe

BLOCK = 2**15  # values updated at a time: few enough for a rule's arrays to stay in the processor's cache


@dataclass
class Memory:
    """What an optimizer remembers of one model."""

    shapes: list[tuple[int, ...]]
    averages: Array  # a row for each running average, a column for each value of each parameter
    steps: int = 0


class Optimizer:
    """A subclass gives the start of each running average in `_starts`, and its rule in `_change`.

    Every rule treats each value by itself, so all gradients are joined into one flat array. That takes a
    handful of NumPy calls for the model instead of a handful for each parameter.
    """

    _starts: tuple[float, ...] = ()

    def __init__(self, learning_rate: float, weight_decay: float | None = None) -> None:
        self.learning_rate = number(learning_rate, "learning_rate", least=0)
        self.weight_decay = None if weight_decay is None else number(weight_decay, "weight_decay", least=0)
        self._memories: dict[Layer, Memory] = {}

    def _change(self, gradient: Array, averages: Array, step: int) -> Array:
        """Update `averages` in place and return what to subtract from the weights. `step` counts from 1."""
        raise NotImplementedError

    def step(self, model: Layer) -> None:
        """Move every parameter of `model`, in place, against the gradient from the latest `backward`."""
        params, grads = _params_and_grads(model)
        if not params:
            return
        flat = np.concatenate(grads, axis=None)
        memory = self._memory(model, params, flat)
        for start in range(0, flat.size, BLOCK):
            block = slice(start, start + BLOCK)
            flat[block] = self._change(flat[block], memory.averages[:, block], memory.steps)
        start = 0
        for param in params:
            if self.weight_decay:
                param *= 1 - self.learning_rate * self.weight_decay
            param -= flat[start : start + param.size].reshape(param.shape)
            start += param.size

    def _memory(self, model: Layer, params: list[Array], flat: Array) -> Memory:
        shapes = [param.shape for param in params]
        memory = self._memories.get(model)
        if memory is None or memory.shapes != shapes:
            averages = np.empty((len(self._starts), flat.size), flat.dtype)
            averages.T[:] = self._starts
            memory = self._memories[model] = Memory(shapes, averages)
        memory.averages = memory.averages.astype(flat.dtype, copy=False)
        memory.steps += 1
        if memory.steps % 64 == 0:
            # A dead unit's averages decay into subnormal numbers, which many processors are very slow at.
            memory.averages *= abs(memory.averages) > 1024 * np.finfo(flat.dtype).tiny
        return memory

    def __repr__(self) -> str:
        return describe(self)


def _params_and_grads(model: Layer) -> tuple[list[Array], list[Array]]:
    params, grads = [], []
    for layer in model.walk():
        if isinstance(layer, Container):
            continue
        for name, param in layer.params.items():
            gradient = layer.grads.get(name)
            if gradient is None:
                raise ValueError(f"{layer!r} has no gradient for {name}. Call backward before step.")
            if np.shape(gradient) != param.shape:
                raise ValueError(
                    f"The gradient of {name} in {layer!r} has shape {np.shape(gradient)}, but {name} has "
                    f"shape {param.shape}. Check the layer's backward pass with nnlab.verify."
                )
            params.append(param)
            grads.append(gradient)
    return params, grads


class SGD(Optimizer):
    """Step against the gradient. With `momentum`, keep that share of the previous step as well."""

    _starts = (0.0,)

    def __init__(
        self,
        learning_rate: float = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        weight_decay: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.momentum, self.nesterov = number(momentum, "momentum", least=0, below=1), nesterov

    def _change(self, gradient: Array, averages: Array, step: int) -> Array:
        change, velocity = self.learning_rate * gradient, averages[0]
        if not self.momentum:
            return change
        velocity *= self.momentum
        velocity += change
        return self.momentum * velocity + change if self.nesterov else velocity


class Adagrad(Optimizer):
    """Divide each weight's step by the root of all its squared gradients so far (Duchi and others, 2011)."""

    def __init__(
        self,
        learning_rate: float = 1e-3,
        initial_accumulator_value: float = 0.1,
        epsilon: float = 1e-7,
        weight_decay: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.initial_accumulator_value = number(
            initial_accumulator_value, "initial_accumulator_value", least=0
        )
        self.epsilon = number(epsilon, "epsilon", least=0)
        self._starts = (self.initial_accumulator_value,)

    def _change(self, gradient: Array, averages: Array, step: int) -> Array:
        total_square = averages[0]
        total_square += gradient**2
        return self.learning_rate * gradient / np.sqrt(total_square + self.epsilon)


class RMSprop(Optimizer):
    """Adagrad that forgets: divide by the root of a moving mean of squares (Tieleman and Hinton, 2012)."""

    _starts = (0.0, 0.0)

    def __init__(
        self,
        learning_rate: float = 1e-3,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        weight_decay: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.rho = number(rho, "rho", least=0, below=1)
        self.momentum = number(momentum, "momentum", least=0, below=1)
        self.epsilon = number(epsilon, "epsilon", least=0)

    def _change(self, gradient: Array, averages: Array, step: int) -> Array:
        mean_square, velocity = averages[0], averages[1]
        mean_square += (1 - self.rho) * (gradient**2 - mean_square)
        change = self.learning_rate * gradient / np.sqrt(mean_square + self.epsilon)
        if not self.momentum:
            return change
        velocity *= self.momentum
        velocity += change
        return velocity


class Adam(Optimizer):
    """Step by the gradient's moving mean over the root of its moving mean square (Kingma and Ba, 2015).

    As in Keras, `epsilon` is added before the correction for the averages' start at zero, not after it.
    """

    _starts = (0.0, 0.0)

    def __init__(
        self,
        learning_rate: float = 1e-3,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        weight_decay: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.beta_1 = number(beta_1, "beta_1", least=0, below=1)
        self.beta_2 = number(beta_2, "beta_2", least=0, below=1)
        self.epsilon = number(epsilon, "epsilon", least=0)

    def _change(self, gradient: Array, averages: Array, step: int) -> Array:
        mean, mean_square = averages[0], averages[1]
        mean += (1 - self.beta_1) * (gradient - mean)
        mean_square += (1 - self.beta_2) * (gradient**2 - mean_square)
        rate = self.learning_rate * math.sqrt(1 - self.beta_2**step) / (1 - self.beta_1**step)
        return rate * mean / (np.sqrt(mean_square) + self.epsilon)


class AdamW(Adam):
    """Adam that first shrinks each weight by learning_rate × weight_decay (Loshchilov and Hutter, 2019)."""

    def __init__(
        self,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, weight_decay)
