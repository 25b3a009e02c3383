"""Optimizers, with Keras's update rules, argument names and defaults."""

import math
from collections.abc import Callable

import numpy as np

from nnlab.fitting.memory import Memory, params_and_grads
from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import number, positive
from nnlab.layers.base import Layer
from nnlab.summary import describe

Rate = float | Callable[[int], float]


class Optimizer:
    """A subclass gives the start of each running average in `_starts`, and its rule in `_change`.

    `learning_rate` is a number, or a schedule: a function from the step, counted from 0, to a number. With
    `clipnorm`, each parameter's gradient is first shortened to that length, if it is longer.
    """

    _starts: tuple[float, ...] = ()

    def __init__(
        self, learning_rate: Rate, weight_decay: float | None = None, *, clipnorm: float | None = None
    ) -> None:
        self.learning_rate = learning_rate
        self.weight_decay = None if weight_decay is None else number(weight_decay, "weight_decay", least=0)
        self.clipnorm = None if clipnorm is None else positive(clipnorm, "clipnorm")
        self._memories: dict[Layer, Memory] = {}

    def _change(self, dw: Array, averages: list[Array], t: int) -> Array:
        """Update `averages` and return what to subtract from one parameter. `t` counts the steps from 1."""
        raise NotImplementedError

    def step(self, model: Layer) -> None:
        """Move every parameter of `model`, in place, against the gradient from the latest `backward`."""
        params, grads = params_and_grads(model)
        memory = self._memories.get(model)
        if memory is None or not memory.fits(params):
            # The rules in this file treat each value by itself, so one call can serve all the parameters.
            joined = type(self)._change.__module__ == __name__
            memory = self._memories[model] = Memory(params, self._starts, joined)
        if self._schedule is not None:
            self._rate = self._scheduled(memory.steps)
        if self.clipnorm is not None:
            grads = [clip(dw, self.clipnorm) for dw in grads]
        for w, change in zip(params, memory.changes(self._change, grads), strict=True):
            if self.weight_decay:
                w *= 1 - self.learning_rate * self.weight_decay
            w -= change

    @property
    def learning_rate(self) -> float:
        """The rate of the latest step. Assign a number or a schedule to change it."""
        return self._rate

    @learning_rate.setter
    def learning_rate(self, value: Rate) -> None:
        self._schedule = value if callable(value) else None
        self._rate = self._scheduled(0) if callable(value) else number(value, "learning_rate", least=0)

    def _scheduled(self, step: int) -> float:
        assert self._schedule is not None
        return number(float(self._schedule(step)), f"The learning_rate for step {step}", least=0)

    def __repr__(self) -> str:
        return describe(self, learning_rate=self._rate if self._schedule is None else ...)


def clip(dw: Array, longest: float) -> Array:
    """The same direction, and a length of at most `longest` (Pascanu, Mikolov and Bengio, 2013)."""
    length = math.sqrt(np.square(dw, dtype=np.float64).sum())  # a huge gradient's square overflows float32
    return dw * (longest / max(length, longest))


class SGD(Optimizer):
    """Step against the gradient. With `momentum`, keep that share of the previous step as well."""

    _starts = (0.0,)

    def __init__(
        self,
        learning_rate: Rate = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        weight_decay: float | None = None,
        *,
        clipnorm: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay, clipnorm=clipnorm)
        self.momentum, self.nesterov = number(momentum, "momentum", least=0, below=1), nesterov

    def _change(self, dw: Array, averages: list[Array], t: int) -> Array:
        if not self.momentum:
            return self.learning_rate * dw
        (velocity,) = averages
        velocity = self.momentum * velocity - self.learning_rate * dw
        averages[:] = [velocity]
        move = self.momentum * velocity - self.learning_rate * dw if self.nesterov else velocity
        return -move


class Adagrad(Optimizer):
    """Divide each weight's step by the root of all its squared gradients so far (Duchi and others, 2011)."""

    def __init__(
        self,
        learning_rate: Rate = 1e-3,
        initial_accumulator_value: float = 0.1,
        epsilon: float = 1e-7,
        weight_decay: float | None = None,
        *,
        clipnorm: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay, clipnorm=clipnorm)
        self.initial_accumulator_value = number(
            initial_accumulator_value, "initial_accumulator_value", least=0
        )
        self.epsilon = number(epsilon, "epsilon", least=0)
        self._starts = (self.initial_accumulator_value,)

    def _change(self, dw: Array, averages: list[Array], t: int) -> Array:
        (total_square,) = averages
        total_square = total_square + dw**2
        averages[:] = [total_square]
        return self.learning_rate * dw / np.sqrt(total_square + self.epsilon)


class RMSprop(Optimizer):
    """Adagrad that forgets: divide by the root of a moving mean of squares (Tieleman and Hinton, 2012)."""

    _starts = (0.0, 0.0)

    def __init__(
        self,
        learning_rate: Rate = 1e-3,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        weight_decay: float | None = None,
        *,
        clipnorm: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay, clipnorm=clipnorm)
        self.rho = number(rho, "rho", least=0, below=1)
        self.momentum = number(momentum, "momentum", least=0, below=1)
        self.epsilon = number(epsilon, "epsilon", least=0)

    def _change(self, dw: Array, averages: list[Array], t: int) -> Array:
        mean_square, change = averages
        mean_square = self.rho * mean_square + (1 - self.rho) * dw**2
        change = self.momentum * change + self.learning_rate * dw / np.sqrt(mean_square + self.epsilon)
        averages[:] = [mean_square, change]
        return change


class Adam(Optimizer):
    """Step by the gradient's moving mean over the root of its moving mean square (Kingma and Ba, 2015).

    As in Keras, `epsilon` is added before the correction for the averages' start at zero, not after it.
    """

    _starts = (0.0, 0.0)

    def __init__(
        self,
        learning_rate: Rate = 1e-3,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        weight_decay: float | None = None,
        *,
        clipnorm: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay, clipnorm=clipnorm)
        self.beta_1 = number(beta_1, "beta_1", least=0, below=1)
        self.beta_2 = number(beta_2, "beta_2", least=0, below=1)
        self.epsilon = number(epsilon, "epsilon", least=0)

    def _change(self, dw: Array, averages: list[Array], t: int) -> Array:
        mean, mean_square = averages
        mean = self.beta_1 * mean + (1 - self.beta_1) * dw
        mean_square = self.beta_2 * mean_square + (1 - self.beta_2) * dw**2
        averages[:] = [mean, mean_square]  # kept for the next step
        rate = self.learning_rate * math.sqrt(1 - self.beta_2**t) / (1 - self.beta_1**t)
        return rate * mean / (np.sqrt(mean_square) + self.epsilon)


class AdamW(Adam):
    """Adam that first shrinks each weight by learning_rate × weight_decay (Loshchilov and Hutter, 2019)."""

    def __init__(
        self,
        learning_rate: Rate = 1e-3,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        *,
        clipnorm: float | None = None,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, weight_decay, clipnorm=clipnorm)
