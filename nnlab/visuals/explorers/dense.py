"""Lesson 01: one neuron's weights and bias place a line."""

import numpy as np
from numpy.typing import ArrayLike

from nnlab.datasets import spiral
from nnlab.inputs.arrays import Array
from nnlab.layers.dense import Dense
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Choice, Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.explorers.labels import Labels
from nnlab.visuals.explorers.limits import room_for
from nnlab.visuals.explorers.own_points import own_points
from nnlab.visuals.palette import GREY
from nnlab.visuals.plots import points, regions


def _data_sets() -> dict[str, tuple[Array, Array]]:
    labels = np.repeat([0, 1], 30)
    # One cloud lies behind the other as seen from the origin, so only a bias can part them.
    centers = np.array([[0.7, 0.5], [2.1, 1.5]])
    clouds = centers[labels] + np.random.default_rng(0).normal(0, 0.25, (60, 2))
    arms, arm_labels = spiral(30, classes=2)
    return {"clouds": (clouds, labels), "spiral": (2.7 * arms, arm_labels)}


def weights_move_a_line(X: ArrayLike | None = None, y: ArrayLike | None = None) -> Explorer:
    """Set the two weights and the bias of a neuron, and see where its output changes sign.

    For your own points, `X` is two columns on any scale, and `y` holds two classes. The columns are
    standardized, so that the sliders can reach any line through them.
    """
    data_sets, names, unit = _data_sets(), ["feature 0", "feature 1", "", ""], ""
    if X is not None or y is not None:
        own = own_points(X, y, most_classes=2)
        data_sets = {"your data": (own.scaled(own.X), own.labels)}
        names, unit = [*own.columns, *own.classes], ", standardized"
    words = Labels(names, 14)
    across, up, negative, positive = words.drawn
    edge = max(np.abs(room_for([inputs for inputs, _ in data_sets.values()], -3, 3)))
    neuron = Dense(2, 1, rng=0)
    alt = "Two classes of points and the line where a neuron's output is zero, beside each point's output"
    canvas = Canvas(alt, columns=2, size=(900, 340), width_ratios=(2, 3))
    with canvas.background() as (plane, outputs):
        plane.set(xlim=(-edge, edge), ylim=(-edge, edge), xlabel=across + unit, ylabel=up + unit, aspect=1)
        outputs.set(ylim=(-5.3, 5.3), xlabel="sample", ylabel="output y, cut off at ±5")
        outputs.axhline(0, color=GREY, linewidth=1)
        wishes = [f"{negative} wants y ≤ 0".strip(), f"{positive} wants y > 0".strip()]
        points(outputs, np.full((2, 2), np.nan), [0, 1], wishes)

    def view(w0: float, w1: float, b: float, data: str) -> View:
        X, labels = data_sets[data]
        neuron.params.update(W=np.array([[w0], [w1]], float), b=np.array([b], float))
        y = neuron(X)[:, 0]
        with canvas.frame() as (plane, outputs):
            regions(plane, lambda grid: neuron(grid) > 0, resolution=100)
            points(plane, X, labels, legend=False)
            points(outputs, np.column_stack([np.arange(len(y)), y.clip(-5, 5)]), labels, legend=False)
            outputs.set(xlim=(-1, len(y)))
            if w0 or w1:
                foot = -b * np.array([w0, w1]) / (w0**2 + w1**2)  # the line's nearest point to the origin
                plane.axline(foot, foot + np.array([-w1, w0]), color="black")
                plane.arrow(0, 0, w0, w1, width=0.05, head_width=0.25, length_includes_head=True, color=GREY)
        where = (
            f"The line passes {abs(b) / np.hypot(w0, w1):.2f} from the origin. The arrow is the two weights."
            if w0 or w1
            else "With both weights at 0 there is no line: every output is the bias."
        )
        right = np.sum((y > 0) == labels)
        return View(f"{right} of {len(y)} points are on their own side.\n{where}", words.key, canvas.picture)

    return Explorer(
        "the line that a neuron's weights and bias draw",
        view,
        w0=Slider("weight 0", np.linspace(-2, 2, 41), start=1),
        w1=Slider("weight 1", np.linspace(-2, 2, 41), start=-1),
        b=Slider("bias", np.linspace(-4, 4, 41), start=0),
        data=Choice("data", data_sets),
    )
