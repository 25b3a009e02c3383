"""Lesson 20: how far outliers pull the best line under squared error and under absolute error."""

from itertools import combinations

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.explorers.labels import legend_above
from nnlab.visuals.palette import BLUE, GREEN, GREY, ORANGE

# Made up: about 2 minutes a kilometre, and 5 to set off.
DISTANCE = np.array([1, 1.6, 2.5, 3.1, 4.2, 4.9, 5.7, 6.8, 7.4, 8.5, 9.1, 10])
MINUTES = np.array([7.4, 7.5, 10.9, 10.8, 13.5, 15.9, 15.3, 18.9, 19.1, 22.8, 22.7, 25.1])


def outliers_pull_a_line() -> Explorer:
    """Delay the longest of twelve deliveries, and see the best line under each loss."""
    ends = np.array([0, 11])
    canvas = Canvas(
        "Twelve deliveries, some of them late, and the best line under each loss", size=(760, 320)
    )
    with canvas.background() as ax:
        ax.plot([], [], color=BLUE, label="squared error")
        ax.plot([], [], "--", color=ORANGE, label="absolute error")
        ax.plot([], [], "X", color=GREEN, markersize=10, label="outlier")
        ax.set(xlim=ends, ylim=(-25, 105), xlabel="distance in km", ylabel="minutes")
        legend_above(ax)

    def view(delay: int, outliers: int) -> View:
        late = np.arange(len(MINUTES)) >= len(MINUTES) - outliers
        minutes = MINUTES + delay * late
        squared, absolute = np.polyfit(DISTANCE, minutes, 1), least_absolute_line(DISTANCE, minutes)
        with canvas.frame() as ax:
            ax.plot(ends, np.polyval(squared, ends), color=BLUE)
            ax.plot(ends, np.polyval(absolute, ends), "--", color=ORANGE)
            ax.plot(DISTANCE[~late], minutes[~late], "o", color=GREY)
            ax.plot(DISTANCE[late], minutes[late], "X", color=GREEN, markersize=10)
        slopes = f"Slope under squared error {squared[0]:.2f}, and under absolute error {absolute[0]:.2f}."
        return View(slopes, picture=canvas.picture)

    return Explorer(
        "outliers that pull the best line",
        view,
        delay=Slider("delay", range(0, 61, 5), start=30),
        outliers=Slider("outliers", range(1, 6), start=1),
    )


def least_absolute_line(x: Array, y: Array) -> Array:
    """Slope and intercept. A best line under absolute error passes through two points, so try each pair."""
    lines = (np.polyfit(x[[i, j]], y[[i, j]], 1) for i, j in combinations(range(len(x)), 2))
    return min(lines, key=lambda line: np.abs(np.polyval(line, x) - y).sum())
