"""Lesson 05: move one sample of a batch, and every other sample's output moves."""

import numpy as np

from nnlab.layers.normalization import BatchNorm
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Choice, Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.palette import BLUE, GREY, ORANGE

START = 9
# The input's scale is drawn above the output's. These line the two up: 5 stands over 0, and 30 over 4.
MIDDLE, STRETCH = 5, 6.25


def _normalize(last: float, size: int) -> BatchNorm:
    others = np.resize([1.0, 3.0, 3.0, 2.0, 5.0, 4.0], size - 1)
    layer = BatchNorm()
    layer(np.append(others, last)[:, None], training=True)
    return layer


def move_one_sample() -> Explorer:
    """Slide the last value of a batch with one feature, and follow each sample from input to output."""
    canvas = Canvas("Lines lead from each sample's input to its normalized value", size=(900, 320))
    with canvas.background() as ax:
        ax.set(xlim=(-4.2, 4.2), ylim=(-0.08, 1.08), xlabel="normalized", yticks=[])
        ax.spines["left"].set_visible(False)
        inputs = ax.secondary_xaxis(
            "top", functions=(lambda at: at * STRETCH + MIDDLE, lambda x: (x - MIDDLE) / STRETCH)
        )
        inputs.set_xlabel("input")
        ax.plot([], [], "D-", color=ORANGE, label="the sample you move")
        ax.plot([], [], "o-", color=BLUE, label="the others")
        ax.plot([], [], ":", color=GREY, label="the mean")
        ax.legend(loc="center left")

    def view(last: float, size: int) -> View:
        layer = _normalize(last, size)
        x, normalized = layer.input.ravel(), layer.output.ravel()
        mean, deviation = layer.steps["mean"].item(), layer.steps["deviation"].item()
        ends = np.stack([(x - MIDDLE) / STRETCH, normalized])
        distinct = np.unique(ends[:, :-1], axis=1)
        with canvas.frame() as ax:
            ax.plot([(mean - MIDDLE) / STRETCH, 0], [1, 0], ":", color=GREY)
            ax.plot(distinct, [1, 0], "o-", color=BLUE, markersize=8)
            ax.plot(ends[:, -1], [1, 0], "D-", color=ORANGE, markersize=9)
        readout = (
            f"Mean {mean:z.2f}, deviation {deviation:.2f}. Your sample comes out as {normalized[-1]:z.2f}.\n"
            f"The first sample still goes in as {x[0]:g}, and comes out as {normalized[0]:z.2f}."
        )
        return View(readout.replace("-", "−"), picture=canvas.picture)

    return Explorer(
        "one sample of a batch moves the outputs of the others",
        view,
        last=Slider("last sample", range(-20, 31), START),
        size=Choice("batch size", [2, 4, 16], 4),
    )
