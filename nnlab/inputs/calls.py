"""Calls to a layer that cannot be right."""

import inspect
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_floats

Kind = TypeVar("Kind")

SAVING = "Save with np.savez(file, **model.get_weights()), and load with model.set_weights(np.load(file))."
TRAINING = "Train with nnlab.fit(model, X, y, loss=..., optimizer=...)."
# What people know from Keras and PyTorch, and how it goes here.
ELSEWHERE = {
    **dict.fromkeys(
        ["save", "save_weights", "load", "load_weights", "state_dict", "load_state_dict"], SAVING
    ),
    **dict.fromkeys(["fit", "compile", "train"], TRAINING),
}


def an_instance(value: Any, kind: type[Kind], name: str) -> Kind:
    if not isinstance(value, kind):
        raise ValueError(
            f"{name} must be an nnlab {kind.__name__} object, built with brackets, but is {value!r}."
        )
    return value


def no_attribute(layer: object, name: str) -> AttributeError:
    cure = ELSEWHERE.get(name, "")
    if "params" not in vars(layer):
        cure = "Its __init__ must start with super().__init__()."
    return AttributeError(f"{type(layer).__name__} has no attribute {name!r}. {cure}".rstrip())


def require_options(layer: Any, options: dict[str, Any]) -> None:
    try:
        inspect.signature(layer._forward).bind_partial(**options)
    except TypeError:
        raise ValueError(
            f"{type(layer).__name__} takes no {' or '.join(options)}. A mask goes to a MultiHeadAttention "
            "layer, called by itself or from the _forward of a Container of your own."
        ) from None


def as_upstream(dy: ArrayLike, layer: Any) -> Array:
    """A gradient for each value of the layer's latest output, in that float type."""
    y = layer.output
    if y is None:
        raise ValueError(
            f"{type(layer).__name__}.backward has no forward pass to follow. Call forward first."
        )
    dy = as_floats(dy, "dy")
    if dy.shape != y.shape:
        raise ValueError(
            f"dy has shape {dy.shape}, but the latest output of {type(layer).__name__} has shape {y.shape}. "
            "Pass one gradient for each value of the output."
        )
    return dy.astype(y.dtype, copy=False)


def each_once(layers: list[Kind]) -> list[Kind]:
    if len(set(layers)) < len(layers):
        repeated = next(layer for layer in layers if layers.count(layer) > 1)
        raise ValueError(
            f"The same {repeated!r} object appears twice in the layers. A layer remembers one forward "
            "pass, so its gradients would be wrong. Make a new layer for each place."
        )
    return layers


def require_same_pass(outputs: list[tuple[Any, Array]]) -> None:
    for layer, output in outputs:
        if layer.output is not output:
            raise ValueError(
                f"{layer!r} has run again since this model's forward pass, so the gradients would belong "
                "to another input. Call the model again, then backward."
            )


class InfiniteScores(ValueError):
    """Softmax's refusal, which `fit` takes for a sign of divergence."""


def require_finite_scores(largest: Array) -> None:
    if np.isinf(largest).any():
        raise InfiniteScores(
            "x holds +inf, or only -inf along the axis, and neither has a softmax. Look for an overflow "
            "in the layer before, or a mask that hides every score."
        )
