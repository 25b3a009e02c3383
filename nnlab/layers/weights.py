"""A model's parameters and state as one dict, for saving and restoring."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_floats
from nnlab.layers.parameters import Arrays


def own_arrays(layer: Any) -> tuple[Arrays, Arrays]:
    """The `params` and `state` of `layer` itself, without those of the layers inside it."""
    return vars(layer)["params"], vars(layer)["state"]


def named_layers(model: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each layer of `model`, after the start of its arrays' names, such as "2.layer."."""
    yield prefix, model
    for name, part in model.parts().items():
        yield from named_layers(part, f"{prefix}{name}.")


def layers_among(values: Mapping[Any, Any]) -> dict[str, Any]:
    """The layers among `values`, also inside lists, tuples and dicts, with names such as "blocks.0"."""
    found = {}
    for name, value in values.items():
        if hasattr(type(value), "walk") and hasattr(type(value), "_backward"):
            found[str(name)] = value
        elif isinstance(value, list | tuple | dict) and name not in ("_outputs", "steps"):
            inner = layers_among(value if isinstance(value, dict) else dict(enumerate(value)))
            found |= {f"{name}.{inner_name}": layer for inner_name, layer in inner.items()}
    return found


def require_all_found(model: Any) -> None:
    """Refuse a model with weights that would be neither trained nor saved."""
    known = {id(array) for array in model.params.values()}
    for layer in model.walk():
        for name, inner in layers_among(vars(layer)).items():
            if not known.issuperset(map(id, inner.params.values())):
                raise ValueError(
                    f"{type(layer).__name__} holds {inner!r} as {name}, whose weights would be neither "
                    "trained nor saved. Make it a subclass of nnlab.Container, which finds its layers."
                )


def _homes(model: Any) -> dict[str, tuple[Arrays, str]]:
    require_all_found(model)
    return {
        prefix + name: (home, name)
        for prefix, layer in named_layers(model)
        for home in own_arrays(layer)
        for name in home
    }


def copies(model: Any) -> dict[str, Array]:
    return {name: np.array(home[key]) for name, (home, key) in _homes(model).items()}


def assign(model: Any, arrays: Mapping[str, ArrayLike]) -> None:
    """Check every array first, so that a refusal leaves the model as it was."""
    if not isinstance(arrays, Mapping):
        raise ValueError(
            f"set_weights takes a dict of arrays by name, or np.load(file), but got {arrays!r:.60}."
        )
    homes = _homes(model)
    missing, extra = [n for n in homes if n not in arrays], [n for n in arrays if n not in homes]
    if missing or extra:
        raise ValueError(
            f"The arrays do not fit this model. Missing: {missing}. Extra: {extra}. Build the model with "
            "the layers that it was saved with, and save it with get_weights."
        )
    given = {name: as_floats(arrays[name], name) for name in homes}
    shapes: dict[str, tuple[int, ...]] = {}
    for name, (home, key) in homes.items():
        # A normalization that was never called has no size yet, but its arrays all share one shape.
        sized = getattr(home, "sized", True)
        shape = home[key].shape if sized else shapes.setdefault(name.removesuffix(key), given[name].shape)
        if given[name].shape != shape:
            raise ValueError(
                f"{name} has shape {given[name].shape}, but the model needs {shape}. Build the model with "
                "the sizes that it was saved with."
            )
    for name, (home, key) in homes.items():
        home[key] = given[name]
