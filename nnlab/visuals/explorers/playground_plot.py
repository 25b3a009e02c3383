"""The playground's picture: the decision regions beside the loss curves."""

from typing import Any

import numpy as np

from nnlab.visuals.canvas import Canvas
from nnlab.visuals.explorers.labels import Labels, legend_above
from nnlab.visuals.explorers.limits import losses_for
from nnlab.visuals.explorers.own_points import Points
from nnlab.visuals.explorers.playground_run import LAST_EPOCH, Run
from nnlab.visuals.figures import Picture
from nnlab.visuals.palette import COLORS, GREY, RED
from nnlab.visuals.plots import MARKERS, regions

EPOCHS = [1, 10, 100, 1000]


class Plot:
    """Draws runs on one set of points. The axes are logarithmic, so that they seldom need redrawing."""

    def __init__(self, points: Points) -> None:
        self.points, self.labels = points, Labels([*points.classes, *points.columns], 20)
        *classes, across, up = self.labels.drawn
        alt = "The class that the network predicts across the plane, beside its training and held-out loss"
        self._canvas = Canvas(alt, columns=2, size=(940, 340))
        with self._canvas.background() as (plane, curves):
            plane.update_datalim(points.X)
            plane.autoscale_view()
            plane.locator_params(nbins=5)
            plane.set(xlabel=across, ylabel=up)
            keys = [plane.plot([], [], **_marker(label))[0] for label in range(len(points.classes))]
            keys += plane.plot([], [], "o", color=GREY, markerfacecolor="white")
            names = [*classes, "held out"]
            plane.legend(keys, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0)

            curves.set(xscale="log", xlim=(0.9, LAST_EPOCH), xlabel="epoch", ylabel="loss")
            curves.set_xticks(EPOCHS, map(str, EPOCHS))
            curves.plot([], [], color="black", label="training")
            curves.plot([], [], color=RED, label="held out")
            curves.axhline(points.guessing_loss, color=GREY, ls=":", lw=1.5, label="guessing")
            legend_above(curves)

    def draw(self, run: Run) -> Picture:
        X, labels, held_out = self.points.X, self.points.labels, self.points.held_out
        with self._canvas.frame() as (plane, curves):
            if run.diverged:
                box = {"facecolor": "white", "edgecolor": RED}
                plane.text(0.5, 0.5, "diverged", size=22, ha="center", bbox=box, transform=plane.transAxes)
            else:
                regions(plane, run, resolution=72)
            for label in range(len(self.points.classes)):
                plane.plot(*X[(labels == label) & ~held_out].T, **_marker(label))
                plane.plot(*X[(labels == label) & held_out].T, **_marker(label), markerfacecolor="white")
            losses = losses_for(curves, [run.history.validation_loss, run.history.loss], -2, 1)
            for shown, color in zip(losses, (RED, "black"), strict=True):
                curves.plot(np.arange(run.epoch) + 1, shown, color=color, linewidth=1.5)
                curves.plot([run.epoch][: len(shown)], shown[-1:], "o", color=color)
        return self._canvas.picture


def _marker(label: int) -> dict[str, Any]:
    return {"linestyle": "", "marker": MARKERS[label], "color": COLORS[label], "markersize": 4.5}
