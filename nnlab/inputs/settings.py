"""The arguments that set up a layer, an optimizer or a training run."""

import math
from collections.abc import Iterable
from functools import cache
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

Kind = TypeVar("Kind")
Axes: TypeAlias = tuple[int, ...]
Random: TypeAlias = "np.random.Generator | np.random.RandomState"
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def as_random(rng: Seed) -> Random:
    """A source of random numbers that is never NumPy's global one."""
    return rng if isinstance(rng, np.random.RandomState) else np.random.default_rng(rng)


def an_instance(value: Any, kind: type[Kind], name: str) -> Kind:
    if not isinstance(value, kind):
        raise ValueError(
            f"{name} must be an nnlab {kind.__name__} object, built with brackets, but is {value!r}."
        )
    return value


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, but is {value!r}.")
    return bool(value)


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def whole(value: Any, name: str, least: int = 1) -> int:
    if not _is_whole(value) or value < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, but is {value!r}.")
    return int(value)


def number(value: Any, name: str, least: float = -math.inf, below: float = math.inf) -> float:
    """A plain Python float, which unlike a NumPy one never turns float32 data into float64."""
    if not isinstance(value, Real) or not (math.isfinite(value) and least <= float(value) < below):
        limits = f", at least {least:g}" * (least > -math.inf) + f" and below {below:g}" * (below < math.inf)
        raise ValueError(f"{name} must be a finite number{limits}, but is {value!r}.")
    return float(value)


def not_negative(value: Any, name: str) -> float:
    return number(value, name, least=0)


def fraction(value: Any, name: str) -> float:
    return number(value, name, least=0, below=1)


def positive(value: Any, name: str) -> float:
    if number(value, name) <= 0:
        raise ValueError(f"{name} must be above 0, but is {value!r}.")
    return float(value)


def pair(value: Any, name: str) -> tuple[int, int]:
    """(height, width), given as that or as one number for both."""
    sizes = tuple(value) if isinstance(value, Iterable) else (value, value)
    if len(sizes) != 2:
        raise ValueError(f"{name} must be one whole number or (height, width), but is {value!r}.")
    return whole(sizes[0], name), whole(sizes[1], name)


def axis_set(value: Any, name: str = "axes") -> Axes:
    """One axis or several, as a tuple."""
    axes = tuple(value) if isinstance(value, Iterable) else (value,)
    if not axes or not all(map(_is_whole, axes)) or len(set(axes)) < len(axes):
        raise ValueError(
            f"{name} must be one or more different axis numbers, such as (0, 2), but is {value!r}."
        )
    return tuple(map(int, axes))


def one_axis(value: Any, name: str) -> int:
    if len(axes := axis_set(value, name)) > 1:
        raise ValueError(f"axis must be a single axis, but is {value!r}. Reshape x to merge those axes.")
    return axes[0]


def as_padding(value: Any, name: str) -> str | int:
    if not isinstance(value, str):
        return whole(value, name, least=0)
    if value.lower() not in ("valid", "same"):
        raise ValueError(f'padding must be "valid", "same" or a whole number, but is {value!r}.')
    return value.lower()


@cache
def resolve_axes(axes: Axes, rank: int, name: str = "axes") -> Axes:
    """`axes` counted from the front and sorted, once the input's rank is known."""
    if not all(-rank <= axis < rank for axis in axes):
        raise ValueError(
            f"{name}={axes} is out of range for an input with {rank} axes. Count from 0, or back from -1."
        )
    resolved = tuple(sorted({axis % rank for axis in axes}))
    if len(resolved) < len(axes):
        raise ValueError(f"{name}={axes} names one axis twice for an input with {rank} axes. Give each once.")
    return resolved
