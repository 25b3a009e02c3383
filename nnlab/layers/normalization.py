"""The normalization family: one formula, and five choices of which values share a mean and a variance."""

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_finite, require_rank
from nnlab.inputs.assignments import Fixed, Setting
from nnlab.inputs.settings import Axes, axis_set, fraction, not_negative, resolve_axes, whole
from nnlab.layers.sizing import SizedByInput, other_axes
from nnlab.layers.sums import average, in_type_of, total


def normalize(
    x: Array, axes: Axes, epsilon: float, mean: Array | None = None, variance: Array | None = None
) -> dict[str, Array]:
    """Every step from x to x-hat. The mean and variance are measured over `axes`, unless they are given."""
    if mean is None:
        mean = average(x, axes)
    centered = x - mean
    if variance is None:
        variance = average(centered**2, axes)
    deviation = np.sqrt(variance + epsilon)
    normalized = centered / deviation
    deviation, normalized = in_type_of(x, deviation), in_type_of(x, normalized)
    return dict(mean=mean, centered=centered, variance=variance, deviation=deviation, normalized=normalized)


def normalize_backward(
    dy: Array, gamma: Array | float, steps: dict[str, Array], axes: Axes, measured: bool = True
) -> tuple[Array, Array, Array]:
    """dx, dgamma and dbeta for y = gamma * x-hat + beta, with one gamma for each group."""
    normalized, deviation = steps["normalized"], steps["deviation"]
    dbeta = total(dy, axes)
    dgamma = total(dy * normalized, axes)
    if not measured:  # stored statistics do not depend on x
        return gamma / deviation * dy, dgamma, dbeta
    n = dy.size // dbeta.size
    level = dbeta / n  # the mean of dy: the part that the mean undoes
    tilt = dgamma / n  # the mean of dy * x-hat: the part that the variance undoes
    return gamma / deviation * (dy - level - tilt * normalized), dgamma, dbeta


class BatchNorm(SizedByInput):
    """Normalize over `axes`, by default all but the last (Ioffe and Szegedy, 2015).

    `axes` are the ones reduced, whereas Keras's `axis` is the one kept. `gamma` and `beta` start at `scale`
    and `offset`. Training uses the batch's statistics and folds them into `moving_mean` and
    `moving_variance`, which inference uses. All four arrays span the kept axes.
    """

    axes, epsilon = Setting(axis_set, optional=True), Setting(not_negative)
    momentum = Setting(lambda value, name: 1.0 if value == 1 else fraction(value, name))
    scale = Fixed(lambda value, _: value, "It is where gamma starts: set gamma.")
    offset = Fixed(lambda value, _: value, "It is where beta starts: set beta.")
    measuring = False  # true while `fit` measures the statistics of the trained network
    used_the_batch = False  # whether the latest pass took its statistics from the batch

    def __init__(
        self,
        axes: int | Axes | None = None,
        scale: ArrayLike = 1.0,
        offset: ArrayLike = 0.0,
        epsilon: float = 1e-3,
        momentum: float = 0.99,
    ) -> None:
        super().__init__()
        self.axes, self.scale, self.offset = axes, scale, offset
        self.epsilon, self.momentum = epsilon, momentum
        self.params.update(gamma=as_finite(scale, "scale", ""), beta=as_finite(offset, "offset", ""))
        self.state.update(moving_mean=np.zeros(()), moving_variance=np.ones(()))

    def _forward(self, x: Array, training: bool) -> Array:
        axes, momentum = self._reduced_axes(x.ndim), self.momentum
        gamma, beta, moving_mean, moving_variance = self._lined_up(x.shape, axes)
        self.used_the_batch = self.trainable and (training or self.measuring)
        if self.used_the_batch:
            steps = normalize(x, axes, self.epsilon)
            moving_mean[...] = momentum * moving_mean + (1 - momentum) * steps["mean"]
            moving_variance[...] = momentum * moving_variance + (1 - momentum) * steps["variance"]
        else:
            steps = normalize(x, axes, self.epsilon, moving_mean.copy(), moving_variance.copy())
        self.steps = steps
        return gamma * steps["normalized"] + beta

    def _backward(self, dy: Array) -> Array:
        axes = self._reduced_axes(dy.ndim)
        gamma = self.params["gamma"].reshape(self.steps["mean"].shape)
        dx, dgamma, dbeta = normalize_backward(dy, gamma, self.steps, axes, self.used_the_batch)
        self.grads.update(gamma=dgamma.squeeze(axes), beta=dbeta.squeeze(axes))
        return dx

    def _reduced_axes(self, rank: int) -> Axes:
        if self.axes is not None:
            return resolve_axes(self.axes, rank)
        require_rank(rank, 2, "(N, ..., features)", self)
        return tuple(range(rank - 1))

    def _tied_axes(self, rank: int) -> Axes:
        return other_axes(self._reduced_axes(rank), rank)


class SampleNorm(SizedByInput):
    """Normalize each sample by itself, in training and inference alike. A subclass says over what."""

    epsilon = Setting(not_negative)

    def __init__(self, epsilon: float) -> None:
        super().__init__()
        self.epsilon = epsilon
        self.params.update(gamma=np.ones(()), beta=np.zeros(()))

    def _grouped(self, x: Array) -> tuple[Array, Axes]:
        """x in the shape that shows its groups, and the axes that the statistics reduce in that shape."""
        raise NotImplementedError

    def _shared_axes(self, rank: int) -> Axes:
        """The axes along which gamma and beta are the same: unless told otherwise, all but the channels."""
        return tuple(range(rank - 1))

    def _forward(self, x: Array, training: bool) -> Array:
        grouped, axes = self._grouped(x)
        gamma, beta = self._lined_up(x.shape, self._shared_axes(x.ndim))
        steps = normalize(grouped, axes, self.epsilon)
        self.steps = steps if grouped is x else {"grouped": grouped} | steps
        return gamma * steps["normalized"].reshape(x.shape) + beta

    def _backward(self, dy: Array) -> Array:
        shared, normalized = self._shared_axes(dy.ndim), self.steps["normalized"]
        gamma, _ = self._lined_up(dy.shape, shared)
        self.grads["gamma"] = total(dy * normalized.reshape(dy.shape), shared).squeeze(shared)
        self.grads["beta"] = total(dy, shared).squeeze(shared)
        dnormalized, axes = self._grouped(dy * gamma)  # gamma differs within a group, so it goes inside
        dx, _, _ = normalize_backward(dnormalized, 1.0, self.steps, axes)
        return dx.reshape(dy.shape)

    def _tied_axes(self, rank: int) -> Axes:
        return other_axes(self._shared_axes(rank), rank)


class LayerNorm(SampleNorm):
    """Normalize each sample over `axes`, which `gamma` and `beta` span (Ba, Kiros and Hinton, 2016)."""

    axes = Setting(axis_set)

    def __init__(self, axes: int | Axes = -1, epsilon: float = 1e-3) -> None:
        super().__init__(epsilon)
        self.axes = axes

    def _grouped(self, x: Array) -> tuple[Array, Axes]:
        return x, resolve_axes(self.axes, x.ndim)

    def _shared_axes(self, rank: int) -> Axes:
        return other_axes(self.axes, rank)


class InstanceNorm(SampleNorm):
    """Normalize each channel of each sample over its positions (Ulyanov, Vedaldi and Lempitsky, 2016)."""

    def __init__(self, epsilon: float = 1e-3) -> None:
        super().__init__(epsilon)

    def _grouped(self, x: Array) -> tuple[Array, Axes]:
        require_rank(x.ndim, 3, "(N, positions..., C)", self)
        return x, tuple(range(1, x.ndim - 1))


class GroupNorm(SampleNorm):
    """Normalize each sample over its positions and a group of adjacent channels (Wu and He, 2018)."""

    groups = Setting(whole)

    def __init__(self, groups: int, epsilon: float = 1e-3) -> None:
        super().__init__(epsilon)
        self.groups = groups

    def _grouped(self, x: Array) -> tuple[Array, Axes]:
        require_rank(x.ndim, 2, "(N, ..., C)", self)
        if x.shape[-1] % self.groups:
            raise ValueError(
                f"x has {x.shape[-1]} channels on its last axis, which groups={self.groups} does not divide. "
                "Choose a number of groups that does."
            )
        grouped = x.reshape(*x.shape[:-1], self.groups, -1)  # (N, positions..., group, channel in the group)
        return grouped, (*range(1, x.ndim - 1), x.ndim)


class RMSNorm(SizedByInput):
    """Layer norm with no mean taken out and no `beta` (Zhang and Sennrich, 2019)."""

    axes, epsilon = Setting(axis_set), Setting(not_negative)

    def __init__(self, axes: int | Axes = -1, epsilon: float = 1e-6) -> None:
        super().__init__()
        self.axes, self.epsilon = axes, epsilon
        self.params["gamma"] = np.ones(())

    def _forward(self, x: Array, training: bool) -> Array:
        (gamma,) = self._lined_up(x.shape, other_axes(self.axes, x.ndim))
        mean_square = (x.astype(np.float64) ** 2).mean(self.axes, keepdims=True)  # float32 could overflow
        deviation = np.sqrt(mean_square + self.epsilon)
        normalized = x / deviation
        self.steps.update(mean_square=mean_square, deviation=deviation, normalized=normalized)
        return gamma * normalized

    def _backward(self, dy: Array) -> Array:
        shared, normalized = other_axes(self.axes, dy.ndim), self.steps["normalized"]
        (gamma,) = self._lined_up(dy.shape, shared)
        self.grads["gamma"] = (dy * normalized).sum(shared)
        dnormalized = dy * gamma
        tilt = (dnormalized * normalized).mean(self.axes, keepdims=True)
        return (dnormalized - tilt * normalized) / self.steps["deviation"]  # no mean, so no level

    def _tied_axes(self, rank: int) -> Axes:
        return resolve_axes(self.axes, rank)
