"""Attention masks."""

from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_floats, require_all


def as_mask(mask: ArrayLike, batch: int, length: int) -> Array:
    """Booleans that broadcast to (N, queries, keys)."""
    values = as_floats(mask, "mask")
    cure = "True attends and False does not; it is not added to the scores."
    require_all((values == 0) | (values == 1), values, "mask must hold True and False", cure)
    if values.shape == (batch, length) and batch == length > 1:
        raise ValueError(
            f"mask has shape {values.shape}, which could be (N, keys) or (queries, keys). Pass "
            "mask[:, None, :] for a padding mask, or mask[None] for one pattern that every sequence shares."
        )
    if values.shape == (batch, length):
        values = values[:, None, :]
    elif values.shape in ((length, length), (1, length), (length,)):
        values = values.reshape(1, -1, length)
    full = (batch, length, length)
    if values.ndim != 3 or any(
        size not in (1, wanted) for size, wanted in zip(values.shape, full, strict=True)
    ):
        raise ValueError(
            f"mask has shape {values.shape}, but needs (N, queries, keys) = {full}, with 1 for any axis "
            "along which it does not change."
        )
    return values == 1
