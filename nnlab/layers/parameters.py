"""Where a layer's named arrays live, and how they start out."""

from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_floats
from nnlab.inputs.settings import Random


def first_weights(
    shape: tuple[int, ...], fan_in: int, fan_out: int, random: Random, init: str = "glorot"
) -> Array:
    """Random weights for neurons that have `fan_in` inputs, each of which feeds `fan_out` neurons."""
    if init == "glorot":  # variance 2 / (fan_in + fan_out) (Glorot and Bengio, 2010)
        limit = np.sqrt(6 / (fan_in + fan_out))
        return random.uniform(-limit, limit, shape)
    if init == "he":  # variance 2 / fan_in, which makes up for what a ReLU cuts off (He and others, 2015)
        return np.sqrt(2 / fan_in) * random.standard_normal(shape)
    raise ValueError(f'init must be "glorot" or "he", but is {init!r}.')


class Arrays(dict[str, Array]):
    """Arrays by name. An assignment stores a copy, so training never writes into the caller's array."""

    sized = True  # false in a normalization, until its first input has given the arrays their shape

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        current = self.get(name)
        if value is current:  # `layer.W -= step` has already changed it in place
            return
        array = as_floats(value, name)
        shape = current.shape if current is not None and self.sized else array.shape
        if array.shape not in (shape, ()):
            raise ValueError(
                f"{name} has shape {shape} and cannot take values of shape {array.shape}. "
                "Reshape or transpose them, or build a layer of that size."
            )
        super().__setitem__(name, np.full(shape, array))

    def update(self, *others: Any, **named: ArrayLike) -> None:
        for name, value in dict(*others, **named).items():
            self[name] = value


class NestedArrays(MutableMapping[str, Array]):
    """A live view of a container's own arrays and those of its layers, with names such as "0.W"."""

    def __init__(self, own: MutableMapping[str, Array], parts: dict[str, MutableMapping[str, Array]]) -> None:
        self._homes = {f"{part}.": arrays for part, arrays in parts.items()} | {"": own}

    def _find(self, name: str) -> tuple[MutableMapping[str, Array], str]:
        prefix = next(prefix for prefix in self._homes if name.startswith(prefix))
        if not prefix and "." in name:
            raise KeyError(name)
        return self._homes[prefix], name.removeprefix(prefix)

    def __getitem__(self, name: str) -> Array:
        arrays, inner_name = self._find(name)
        return arrays[inner_name]

    def __setitem__(self, name: str, value: Array) -> None:
        arrays, inner_name = self._find(name)
        arrays[inner_name] = value

    def __delitem__(self, name: str) -> None:
        arrays, inner_name = self._find(name)
        del arrays[inner_name]

    def __iter__(self) -> Iterator[str]:
        return (prefix + name for prefix, arrays in self._homes.items() for name in arrays)

    def __len__(self) -> int:
        return sum(map(len, self._homes.values()))

    def __repr__(self) -> str:
        return repr(dict(self))
