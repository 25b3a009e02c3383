"""The rules for cutting a data set into batches."""

from typing import Any

from nnlab.inputs.arrays import Array


def rows_at_once(X: Array, most: int) -> int:
    """Fewer rows of large samples, such as photos, since every layer keeps its steps for all of them."""
    return max(min(most, 2**18 // X[0].size), 1)


def require_independent_samples(layer: Any, rank: int) -> None:
    """Refuse a layer that, on an input of `rank` axes, makes a result depend on the sample's place."""
    if 0 in layer._tied_axes(rank):
        raise ValueError(
            f"{layer!r} runs across the batch, or ties its parameters to row positions in it. fit, predict "
            "and Keras cut the batch axis as they like, so they cannot use it. Choose other axes; to "
            "normalize each sample by itself, use LayerNorm or InstanceNorm over the sample's own axes."
        )
