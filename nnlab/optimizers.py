"""Optimizers, with Keras's update rules, argument names and defaults."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from nnlab.fitting.memory import Memory, elementwise
from nnlab.inputs.arrays import Array
from nnlab.inputs.assignments import Fixed, Setting, Strict
from nnlab.inputs.settings import flag, fraction, not_negative, positive
from nnlab.layers.base import Layer
from nnlab.summary import describe

Rate = float | Callable[[int], float]


class LearningRate(Setting[float]):
    """It takes a number or a schedule, and reads as the rate of the latest step."""

    def __set__(self, optimizer: Any, rate: Rate) -> None:
        schedule = rate if callable(rate) else None
        first = self.check(float(schedule(0)), f"The {self.name} for step 0") if schedule else rate
        super().__set__(optimizer, first)
        vars(optimizer)["_schedule"] = schedule


class Optimizer(Strict):
    """A subclass gives the start of each running average in `_starts`, and its rule in `_change`.

    `learning_rate` is a number, or a schedule: a function from the step, counted from 0, to a number. With
    `clipnorm`, each parameter's gradient is first shortened to that length, if it is longer.
    """

    learning_rate = LearningRate(not_negative)
    weight_decay, clipnorm = Setting(not_negative, optional=True), Setting(positive, optional=True)
    _schedule: Callable[[int], float] | None
    _starts: tuple[float, ...] = ()
    _found: set[Layer] | None = None  # in `training`, the models whose parameters have been found

    def __init__(
        self, learning_rate: Rate, weight_decay: float | None = None, *, clipnorm: float | None = None
    ) -> None:
        self.learning_rate, self.weight_decay, self.clipnorm = learning_rate, weight_decay, clipnorm
        self._memories: dict[Layer, Memory] = {}

    def _change(self, dw: Array, averages: list[Array], t: int) -> Array:
        """Update `averages` and return what to subtract from one parameter. `t` counts the steps from 1."""
        raise NotImplementedError

    def step(self, model: Layer) -> None:
        """Move every trainable parameter of `model`, in place, against its gradient from `backward`."""
        memory = self._memory_of(model)
        params, grads = memory.params_and_grads()
        if self._schedule is not None:
            vars(self)["learning_rate"] = self.rate_at(memory.steps)
        if self.clipnorm is not None:
            grads = [clip(dw, self.clipnorm) for dw in grads]
        for w, change in zip(params, memory.changes(self._change, grads), strict=True):
            if self.weight_decay:
                w *= 1 - self.learning_rate * self.weight_decay
            w -= change

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 0."""
        if self._schedule is None:
            return self.learning_rate
        return not_negative(float(self._schedule(step)), f"The learning_rate for step {step}")

    def copy(self, **settings: Any) -> Self:
        """An optimizer like this one but for `settings`, such as `learning_rate`, that has taken no step."""
        other = copy.deepcopy(self, {id(self._memories): {}})
        for name, value in settings.items():
            if not hasattr(other, name):
                raise other._unknown(name)
            setattr(other, name, value)
        return other

    @contextmanager
    def training(self) -> Iterator[None]:
        """Find a model's parameters only once, in a run of steps through which its layers stay the same."""
        try:
            self._found = set()
            yield
        finally:
            self._found = None

    def _memory_of(self, model: Layer) -> Memory:
        if self._found is None or model not in self._found:
            self._memories.setdefault(model, Memory()).follow(model, self._change, self._starts)
        if self._found is not None:
            self._found.add(model)
        return self._memories[model]

    def __repr__(self) -> str:
        return describe(self, learning_rate=self.learning_rate if self._schedule is None else ...)


def clip(dw: Array, longest: float) -> Array:
    """The same direction, and a length of at most `longest` (Pascanu, Mikolov and Bengio, 2013)."""
    length = math.sqrt(np.square(dw, dtype=np.float64).sum())  # a huge gradient's square overflows float32
    return dw * (longest / max(length, longest))


class SGD(Optimizer):
    """Step against the gradient. With `momentum`, keep that share of the previous step as well."""

    momentum, nesterov = Setting(fraction), Setting(flag)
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
        self.momentum, self.nesterov = momentum, nesterov

    @elementwise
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

    initial_accumulator_value, epsilon = Fixed(not_negative), Setting(not_negative)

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
        self.initial_accumulator_value, self.epsilon = initial_accumulator_value, epsilon
        self._starts = (self.initial_accumulator_value,)

    @elementwise
    def _change(self, dw: Array, averages: list[Array], t: int) -> Array:
        (total_square,) = averages
        total_square = total_square + dw**2
        averages[:] = [total_square]
        return self.learning_rate * dw / np.sqrt(total_square + self.epsilon)


class RMSprop(Optimizer):
    """Adagrad that forgets: divide by the root of a moving mean of squares (Tieleman and Hinton, 2012)."""

    rho, momentum, epsilon = Setting(fraction), Setting(fraction), Setting(not_negative)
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
        self.rho, self.momentum, self.epsilon = rho, momentum, epsilon

    @elementwise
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

    beta_1, beta_2, epsilon = Setting(fraction), Setting(fraction), Setting(not_negative)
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
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon

    @elementwise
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
