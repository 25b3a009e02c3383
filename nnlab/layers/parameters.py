"""Where a layer's named arrays live, and how they start out."""

from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_floats
from nnlab.inputs.settings import Random


def glorot(shape: tuple[int, ...], fan_in: int, fan_out: int, random: Random) -> Array:
    """Uniform weights of variance 2 / (fan_in + fan_out), after Glorot and Bengio (2010)."""
    limit = np.sqrt(6 / (fan_in + fan_out))
    return random.uniform(-limit, limit, shape)


class Arrays(dict[str, Array]):
    """Arrays by name. An assignment stores a copy, so training never writes into the caller's array."""

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        current = self.get(name)
        if value is current:  # `layer.W -= step` has already changed it in place
            return
        array = as_floats(value, name)
        shape = array.shape if current is None else current.shape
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
    """A live view of the arrays of several layers, with names such as "0.W"."""

    def __init__(self, parts: dict[str, MutableMapping[str, Array]]) -> None:
        self._parts = parts

    def _find(self, name: str) -> tuple[MutableMapping[str, Array], str]:
        part, _, inner_name = name.partition(".")
        if part not in self._parts:
            raise KeyError(name)
        return self._parts[part], inner_name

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
        return (f"{part}.{name}" for part, arrays in self._parts.items() for name in arrays)

    def __len__(self) -> int:
        return sum(map(len, self._parts.values()))

    def __repr__(self) -> str:
        return repr(dict(self))
