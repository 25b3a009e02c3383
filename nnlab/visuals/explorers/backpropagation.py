"""Lesson 08: a nudge can be too large, and it can be too small."""

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.layers.activations import ReLU, Tanh
from nnlab.layers.base import Layer
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Choice, Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.palette import BLUE, GREY, ORANGE

PLACES = {"tanh at 0.9": (Tanh, 0.9), "ReLU at 0.003": (ReLU, 0.003), "ReLU at 0": (ReLU, 0.0)}
POWERS = np.linspace(-17, 0, 69)
OFFSETS = np.linspace(-1.5, 1.5, 151)  # in steps
FLOOR = -13  # a logarithmic axis has no zero, so smaller errors are drawn here


def error_against_step() -> Explorer:
    """Measure a slope by nudging, and see how far it is from the backward pass at each step size."""
    canvas = Canvas("A function magnified to the size of the step, beside the error at each step", columns=2)
    with canvas.background() as (near, errors):
        near.set(xlim=(-1.5, 1.5), ylim=(-1.3, 1.5), xticks=[-1, 0, 1], xticklabels=["x − h", "x", "x + h"])
        near.set(xlabel="input", ylabel="change in output / h", title="magnified to the step")
        errors.set(xlim=(-17.5, 0.5), ylim=(FLOOR - 0.5, 1), xlabel="step h", title="error of the slope")
        errors.set_xticks(range(-16, 1, 4), [f"$10^{{{power}}}$" for power in range(-16, 1, 4)])
        errors.set_yticks(range(-12, 1, 4), [f"$10^{{{power}}}$" for power in range(-12, 1, 4)])
        errors.plot([], [], color=ORANGE, label="one-sided")
        errors.plot([], [], color=BLUE, label="central")
        errors.legend(loc="lower left", frameon=False, borderaxespad=0.3, handlelength=1)

    def view(power: int, place: str, precision: str) -> View:
        kind, x = PLACES[place]
        layer, step = kind(), 10.0**power
        layer([x])
        slope = layer.backward([1.0]).item()

        def measured(h: Array | float) -> tuple[Array, Array]:
            up, down = (_rise(layer, x, sign * h, precision) for sign in (1, -1))
            return up / h, (up - down) / (2 * h)

        one_sided, central = (value.item() for value in measured(step))
        with canvas.frame() as (near, errors):
            near.plot(OFFSETS, _rise(layer, x, OFFSETS * step, precision) / step, color=GREY, linewidth=5)
            near.plot([-1, 1], [one_sided - 2 * central, one_sided], "o-", color=BLUE)
            near.plot([0, 1], [0, one_sided], "o--", color=ORANGE)
            errors.axvline(power, color=GREY, linestyle=":")
            for slopes, color in zip(measured(10**POWERS), (ORANGE, BLUE), strict=True):
                errors.plot(POWERS, np.log10(np.abs(slopes - slope).clip(10.0**FLOOR)), color=color)
        readout = (
            f"The backward pass gives {slope:.6f}. With h = {step:g}, the one-sided difference gives "
            f"{one_sided:.6f} (off by {abs(one_sided - slope):.0e}) and the central difference {central:.6f} "
            f"(off by {abs(central - slope):.0e})."
        )
        return View(readout, picture=canvas.picture)

    return Explorer(
        "the error of a measured slope against the size of the step",
        view,
        power=Slider("h = 10 to the", range(-17, 1), start=0),
        place=Choice("slope of", PLACES),
        precision=Choice("precision", ["float64", "float32"]),
    )


def _rise(layer: Layer, x: float, nudges: Array | float, precision: str) -> Array:
    """How much the output changes under each nudge, when the layer computes in this precision."""
    outputs = layer(np.append(x, x + nudges).astype(precision))
    return (outputs[1:] - outputs[0]).astype(np.float64)
