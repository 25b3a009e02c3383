"""Optimizers, with Keras's update rules, argument names and defaults."""

import math
from dataclasses import dataclass

import numpy as np

from nnlab.blocks import Piece, plan_blocks
from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import number
from nnlab.layers.base import Layer
from nnlab.summary import describe


@dataclass
class Memory:
    """What an optimizer remembers of one model."""

    shapes: list[tuple[int, ...]]
    blocks: list[list[Piece]]
    averages: list[list[Array]]  # for each block, the rule's running averages
    steps: int = 0


class Optimizer:
    """A subclass gives the start of each running average in `_starts`, and its rule in `_change`.

    Every rule treats each value by itself, so it is handed flat blocks of gradients, whatever their layers.
    """

    _starts: tuple[float, ...] = ()

    def __init__(self, learning_rate: float, weight_decay: float | None = None) -> None:
        self.learning_rate = number(learning_rate, "learning_rate", least=0)
        self.weight_decay = None if weight_decay is None else number(weight_decay, "weight_decay", least=0)
        self._memories: dict[Layer, Memory] = {}

    def _change(self, gradient: Array, averages: list[Array], step: int) -> Array:
        """Update `averages` in place and return what to subtract from the weights. `step` counts from 1."""
        raise NotImplementedError

    def step(self, model: Layer) -> None:
        """Move every parameter of `model`, in place, against the gradient from the latest `backward`."""
        params, grads = _params_and_grads(model)
        memory = self._memory(model, params)
        for block, averages in zip(memory.blocks, memory.averages, strict=True):
            gradient = np.concatenate([grads[index][rows] for index, rows, _, _ in block], axis=None)
            change = self._change(gradient, averages, memory.steps)
            for index, rows, shape, place in block:
                weights = params[index][rows]
                if self.weight_decay:
                    weights *= 1 - self.learning_rate * self.weight_decay
                weights -= change[place].reshape(shape)

    def _memory(self, model: Layer, params: list[Array]) -> Memory:
        shapes = [param.shape for param in params]
        memory = self._memories.get(model)
        if memory is None or memory.shapes != shapes:
            blocks = plan_blocks(shapes) if params else []
            averages = [[np.full(block[-1].place.stop, start) for start in self._starts] for block in blocks]
            memory = self._memories[model] = Memory(shapes, blocks, averages)
        if memory.steps % 64 == 0:
            memory.averages = [
                [_tidy(average, params[0].dtype) for average in row] for row in memory.averages
            ]
        memory.steps += 1
        return memory

    def __repr__(self) -> str:
        return describe(self)


def _tidy(average: Array, dtype: np.dtype) -> Array:
    """`average` in the weights' float type, with zero for values that are about to turn subnormal.

    A dead neuron's averages decay that far, and many processors are very slow at subnormal numbers.
    """
    dtype = np.promote_types(dtype, np.float32)
    return average.astype(dtype, copy=False) * (abs(average) > 1024 * np.finfo(dtype).tiny)


def _params_and_grads(model: Layer) -> tuple[list[Array], list[Array]]:
    params, grads = [], []
    for layer in model.leaves():
        for name, param in layer.params.items():
            gradient = layer.grads.get(name)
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

    def _change(self, gradient: Array, averages: list[Array], step: int) -> Array:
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

    def _change(self, gradient: Array, averages: list[Array], step: int) -> Array:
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

    def _change(self, gradient: Array, averages: list[Array], step: int) -> Array:
        mean_square, velocity = averages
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

    def _change(self, gradient: Array, averages: list[Array], step: int) -> Array:
        mean, mean_square = averages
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
