"""Axis limits that hold whatever is drawn, and move in large steps so that the scale seldom changes."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

SMALLEST_LOSS = 1e-8  # a logarithmic axis has no zero, so any loss below this is drawn here


def room_for(values: ArrayLike, low: float, high: float) -> tuple[float, float]:
    """The usual limits, `low` and `high`, pushed apart until the finite `values` lie between them."""
    finite = np.extract(np.isfinite(values), values)
    while (finite < low).any():
        low -= (high - low) / 2
    while (finite > high).any():
        high += (high - low) / 2
    return low, high


def powers_for(ax: Any, values: ArrayLike, low: int, high: int) -> None:
    """Set a logarithmic y axis from 10**low to 10**high, or further if the positive `values` need it."""
    powers = np.log10(np.extract(np.isfinite(values) & np.greater(values, 0), values))
    low -= 2 * math.ceil((low - powers.min(initial=low)) / 2)
    high += 2 * math.ceil((powers.max(initial=high) - high) / 2)
    margin = (high - low) / 30
    limits = (10 ** (low - margin), 10 ** (high + margin))
    if ax.get_ylim() != limits:
        step = 2 ** max(0, math.ceil(math.log2((high - low) / 6)))
        ax.set(yscale="log", yticks=[10.0**power for power in range(low, high + 1) if power % step == 0])
        ax.set(ylim=limits)
        ax.minorticks_off()


def losses_for(ax: Any, losses: ArrayLike, low: int, high: int) -> Any:
    """Like `powers_for`, for losses that may fall to zero. Returns the heights at which to draw them."""
    heights = np.maximum(losses, SMALLEST_LOSS)
    powers_for(ax, heights, low, high)
    ax.yaxis.set_major_formatter(
        lambda loss, _: f"${'≤' * int(loss < 2 * SMALLEST_LOSS)}10^{{{math.log10(loss):.0f}}}$"
    )
    return heights
