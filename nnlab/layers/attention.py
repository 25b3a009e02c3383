"""Multi-head self-attention (Vaswani and others, 2017)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, require_shape
from nnlab.inputs.masks import as_mask
from nnlab.inputs.settings import Seed, as_random, whole
from nnlab.layers.activations import Softmax
from nnlab.layers.base import Layer
from nnlab.layers.dense import times, weight_gradients
from nnlab.layers.parameters import glorot

ROLES = ("query", "key", "value")


class MultiHeadAttention(Layer):
    """Each position of x (N, T, size) takes a weighted mean of what the positions offer, once for each head.

    With `causal`, a position sees only itself and earlier ones. A direct call also takes `mask=`, of shape
    (N, T, T), or (N, 1, T) for padding, in which True attends. A position that may see nothing has zero
    weights. The parameters have Keras's shapes, with depth = size / heads: `W_query`, `W_key` and `W_value`
    (size, heads, depth), their biases (heads, depth), `W_output` (heads, depth, size) and `b_output` (size,).
    """

    def __init__(self, size: int, heads: int, causal: bool = False, *, rng: Seed = None) -> None:
        super().__init__()
        self.size, self.heads, self.causal = whole(size, "size"), whole(heads, "heads"), causal
        if size % heads:
            raise ValueError(f"heads={heads} must divide size={size}, since each head takes an equal share.")
        self.depth, random = self.size // self.heads, as_random(rng)
        for role in ROLES:
            self.params[f"W_{role}"] = glorot((size, heads, self.depth), size, size, random)
            self.params[f"b_{role}"] = np.zeros((heads, self.depth))
        self.params["W_output"] = glorot((heads, self.depth, size), size, size, random)
        self.params["b_output"] = np.zeros(size)

    def _forward(self, x: Array, training: bool, mask: ArrayLike | None = None) -> Array:
        require_shape(x, self, "N", "T", self.size)
        queries, keys, values = (self._split(self._project(x, role)) for role in ROLES)
        scores = (queries / math.sqrt(self.depth)) @ keys.mT
        self._softmax, self._sees_any = Softmax(), None
        if (allowed := self._allowed(mask, *x.shape[:2])) is None:
            weights = self._softmax(scores)
        else:
            # A row of nothing but -inf has no softmax, so such a row goes in unmasked and is zeroed after.
            sees_any = allowed.any(-1, keepdims=True)
            weights = self._softmax(scores + np.where(sees_any & ~allowed, -np.inf, 0).astype(x.dtype))
            if not sees_any.all():
                weights, self._sees_any = weights * sees_any, sees_any
        mixed = weights @ values
        self.steps = dict(
            queries=queries, keys=keys, values=values, scores=scores, weights=weights, mixed=mixed
        )
        return self._project(self._merge(mixed), "output")

    def _backward(self, dy: Array) -> Array:
        queries, keys, values, _, weights, mixed = self.steps.values()
        dmixed = self._split(self._project_backward(dy, self._merge(mixed), "output"))
        dweights, dvalues = dmixed @ values.mT, weights.mT @ dmixed
        dscores = self._softmax.backward(dweights if self._sees_any is None else dweights * self._sees_any)
        dqueries, dkeys = dscores @ keys / math.sqrt(self.depth), dscores.mT @ queries / math.sqrt(self.depth)
        by_query, by_key, by_value = (
            self._project_backward(self._merge(gradient), self.input, role)
            for role, gradient in zip(ROLES, (dqueries, dkeys, dvalues), strict=True)
        )
        self.grads = {name: self.grads[name] for name in self.params}
        return by_query + by_key + by_value  # x was used three times

    def _allowed(self, mask: ArrayLike | None, batch: int, length: int) -> Array | None:
        """Which key each query may see, ready to broadcast over (N, heads, T, T). None means all of them."""
        allowed = None if mask is None else as_mask(mask, batch, length)[:, None]
        if self.causal:
            earlier = np.tri(length, dtype=bool)
            allowed = earlier if allowed is None else allowed & earlier
        return allowed

    def _project(self, x: Array, role: str) -> Array:
        """A dense layer that serves all heads at once."""
        return (
            times(x, self.params[f"W_{role}"].reshape(self.size, self.size))
            + self.params[f"b_{role}"].ravel()
        )

    def _project_backward(self, dy: Array, x: Array, role: str) -> Array:
        for name, gradient in zip((f"W_{role}", f"b_{role}"), weight_gradients(x, dy), strict=True):
            self.grads[name] = gradient.reshape(self.params[name].shape)
        return times(dy, self.params[f"W_{role}"].reshape(self.size, self.size).T)

    def _split(self, x: Array) -> Array:
        """(N, T, size) to (N, heads, T, depth)."""
        return x.reshape(*x.shape[:2], self.heads, self.depth).swapaxes(1, 2)

    def _merge(self, x: Array) -> Array:
        """(N, heads, T, depth) to (N, T, size)."""
        return x.swapaxes(1, 2).reshape(len(x), -1, self.size)
