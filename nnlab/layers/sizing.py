"""Layers whose arrays take their shape from the first input, as the normalizations' do."""

from functools import lru_cache

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import Axes, resolve_axes
from nnlab.layers.base import Layer
from nnlab.layers.parameters import Arrays


class SizedByInput(Layer):
    """Until the first call each array is a single number, or has whatever shape was assigned to it."""

    params: Arrays
    state: Arrays

    def __init__(self) -> None:
        super().__init__()
        self.params.sized = self.state.sized = False

    @property
    def built(self) -> bool:
        """Whether the first call has given the arrays their shape."""
        return self.params.sized

    def _lined_up(self, x_shape: tuple[int, ...], shared: Axes) -> list[Array]:
        """Views of the parameters and the state that broadcast against x, with size 1 on `shared` axes."""
        shape, lined_up = _shapes(x_shape, shared)
        params, state = self.params, self.state
        if not params.sized:
            self._build(shape)
        if params["gamma"].shape != shape:
            raise ValueError(
                f"x has shape {x_shape}, which needs gamma of shape {shape}, but {self!r} made gamma with "
                f"shape {params['gamma'].shape} at its first call. Use a new layer for this input."
            )
        return [arrays[name].reshape(lined_up) for arrays in (params, state) for name in arrays]

    def _build(self, shape: tuple[int, ...]) -> None:
        for name, start in {**self.params, **self.state}.items():
            if start.shape not in (shape, ()):
                raise ValueError(
                    f"{name} was given shape {start.shape}, but for this input {self!r} needs shape "
                    f"{shape}. Give one number, or one for each position on the axes that it spans."
                )
        for arrays in (self.params, self.state):
            arrays.update({name: np.full(shape, start) for name, start in arrays.items()})
            arrays.sized = True


@lru_cache(maxsize=64)
def other_axes(axes: Axes, rank: int) -> Axes:
    return tuple(axis for axis in range(rank) if axis not in resolve_axes(axes, rank))


@lru_cache(maxsize=64)
def _shapes(x_shape: tuple[int, ...], shared: Axes) -> tuple[tuple[int, ...], tuple[int, ...]]:
    own = tuple(size for axis, size in enumerate(x_shape) if axis not in shared)
    return own, tuple(1 if axis in shared else size for axis, size in enumerate(x_shape))
