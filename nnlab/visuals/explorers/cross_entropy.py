"""Lesson 04: what confidence costs a model that is sometimes wrong."""

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.losses import CategoricalCrossEntropy
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.explorers.labels import legend_above
from nnlab.visuals.palette import BLUE, GREEN, GREY, ORANGE

SAMPLES = 10
CONFIDENCES = (0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99, 0.999)


def loss_and_confidence() -> Explorer:
    """A model picks one of two classes for ten samples, always with the same confidence."""
    sweep = 1 - np.geomspace(0.5, 1 - CONFIDENCES[-1], 80)
    alt = "The loss of a right and of a wrong answer, beside the mean loss at every confidence"
    canvas = Canvas(alt, columns=2, size=(900, 300))
    with canvas.background() as (each, mean):
        given = np.geomspace(0.0005, 1, 200)
        each.plot(given, _losses(given), color=GREY)
        each.plot([], [], "o", color=BLUE, markersize=10, label="a right answer")
        each.plot([], [], "X", color=ORANGE, markersize=10, label="a wrong answer")
        each.set(xlim=(-0.04, 1.04), ylim=(-0.4, 7.8), xlabel="probability of the true class", ylabel="loss")
        legend_above(each)
        mean.set(xlim=(0.5, 1.02), ylim=(-0.1, 2.2), xlabel="confidence", ylabel="mean loss")

    def view(confidence: float, right: int) -> View:
        wrong = SAMPLES - right
        right_loss, wrong_loss = _losses(np.array([confidence, 1 - confidence]))
        loss = (right * right_loss + wrong * wrong_loss) / SAMPLES
        swept = (right * _losses(sweep) + wrong * _losses(1 - sweep)) / SAMPLES
        with canvas.frame() as (each, mean):
            each.plot(confidence, right_loss, "o", color=BLUE, markersize=10)
            if wrong:
                each.plot(1 - confidence, wrong_loss, "X", color=ORANGE, markersize=10)
            mean.plot(sweep, swept, color=GREEN)
            mean.plot(confidence, loss, "D", color=GREEN, markersize=10)
        mistakes = f"{wrong} wrong at {wrong_loss:.3f}" if wrong else "none wrong"
        costs = f"{right} right at a loss of {right_loss:.3f} each, and {mistakes}."
        return View(f"{costs}\nMean loss {loss:.3f}, accuracy {right / SAMPLES:.0%}.", picture=canvas.picture)

    return Explorer(
        "the loss of ten answers at a chosen confidence",
        view,
        confidence=Slider("confidence", CONFIDENCES, start=0.6),
        right=Slider(f"right out of {SAMPLES}", range(7, SAMPLES + 1), start=8),
    )


def _losses(given: Array) -> Array:
    """The loss for each of the probabilities `given` to the true class."""
    return CategoricalCrossEntropy()(np.stack([given, 1 - given], axis=1), np.zeros(len(given), int))
