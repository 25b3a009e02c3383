"""The rule for cutting a data set into batches: no sample's result may depend on where it stands."""

from typing import Any


def require_independent_samples(layer: Any, rank: int) -> None:
    """Refuse a layer that, on an input of `rank` axes, is tied to the batch axis."""
    if 0 in layer._tied_axes(rank):
        raise ValueError(
            f"{layer!r} runs across the batch, or ties its parameters to row positions in it. fit, predict "
            "and Keras cut the batch axis as they like, so they cannot use it. Choose other axes; to "
            "normalize each sample by itself, use LayerNorm or InstanceNorm over the sample's own axes."
        )
