"""Lesson 11: the path that each optimizer takes over a loss surface."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.layers.base import Layer
from nnlab.optimizers import SGD, Adagrad, Adam, Optimizer, RMSprop
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Choice, Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.palette import BLUE, GREY, ORANGE

STEPS = 100
ARRIVED = 1e-3  # the loss that counts as the bottom
ESCAPED = 1e4  # a run stops here, long before it could overflow


class Surface(NamedTuple):
    """A loss of two weights, which lie along the last axis. Its lowest value is 0, at the origin."""

    loss: Callable[[Array], Array]
    gradient: Callable[[Array], Array]
    start: Array


def _valley(degrees: float) -> Surface:
    """The lesson's valley and its starting point, both turned about the origin."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin], [sin, cos]])
    curvature = turn @ np.diag([1.0, 20.0]) @ turn.T
    return Surface(lambda w: (w @ curvature * w).sum(-1) / 2, lambda w: w @ curvature, turn @ [-4.0, 1.0])


def _pothole() -> Surface:
    """A bowl with a dent between the start and the bottom."""

    def dent(along: Array) -> Array:
        return 0.9 * np.exp(-2 * (along + 2.5) ** 2)

    def loss(w: Array) -> Array:
        return w[..., 0] ** 2 * (1 - dent(w[..., 0])) / 4 + 2 * w[..., 1] ** 2

    def gradient(w: Array) -> Array:
        along, across = w
        return np.array([along * (1 - dent(along)) / 2 + along**2 * (along + 2.5) * dent(along), 4 * across])

    return Surface(loss, gradient, np.array([-4.0, 1.0]))


SURFACES = {"valley": _valley(0), "turned valley": _valley(45), "pothole": _pothole()}
OPTIMIZERS: dict[str, Callable[[float], Optimizer]] = {
    "SGD": SGD,
    "momentum 0.9": partial(SGD, momentum=0.9),
    "Nesterov 0.9": partial(SGD, momentum=0.9, nesterov=True),
    "Adagrad": Adagrad,
    "RMSprop": RMSprop,
    "Adam": Adam,
}


def descend(surface: Surface, optimizer: Optimizer) -> Array:
    """The start, and the weights after each step."""
    holder = Layer()
    holder.params["w"] = surface.start.copy()
    path = [surface.start]
    while len(path) <= STEPS and surface.loss(path[-1]) < ESCAPED:
        holder.grads["w"] = surface.gradient(path[-1])
        optimizer.step(holder)
        path.append(holder.params["w"].copy())
    return np.array(path)


def _outcome(losses: Array) -> str:
    if losses[-1] >= ESCAPED:
        return f"Diverged: the loss passed {ESCAPED:,.0f} at step {len(losses) - 1}."
    if losses[-1] >= ARRIVED:
        return f"Not at the bottom: after {STEPS} steps the loss is {losses[-1]:.2g}."
    return f"The loss stays below {ARRIVED} from step {np.flatnonzero(losses >= ARRIVED)[-1] + 1} on."


def _map_of(surface: Surface) -> Canvas:
    alt = "An optimizer's path over the contours of a loss, and the loss at each step"
    canvas = Canvas(alt, columns=2, size=(940, 320), width_ratios=(3, 2))
    grid = np.stack(np.meshgrid(np.linspace(-5, 3, 120), np.linspace(-2.6, 1.8, 80)), axis=-1)
    with canvas.background() as (left, right):
        heights = 0.05 * 2.0 ** np.arange(12)
        left.contour(grid[..., 0], grid[..., 1], surface.loss(grid), heights, colors=GREY, linewidths=0.6)
        left.plot(0, 0, "*", color=ORANGE, markersize=16)
        left.set(xlim=(-5, 3), ylim=(-2.6, 1.8), xlabel="$w_0$", ylabel="$w_1$", aspect="equal")
        right.axhline(ARRIVED, color=GREY, linestyle=":", linewidth=1)
        right.set(xlim=(0, STEPS), yscale="log", ylim=(1e-8, ESCAPED), xlabel="step", ylabel="loss")
    return canvas


def optimizer_paths() -> Explorer:
    """Send an optimizer down a loss surface at a chosen learning rate."""
    map_of = cache(lambda name: _map_of(SURFACES[name]))

    def view(surface: str, optimizer: str, learning_rate: float) -> View:
        path = descend(SURFACES[surface], OPTIMIZERS[optimizer](learning_rate))
        losses, canvas = SURFACES[surface].loss(path), map_of(surface)
        with canvas.frame() as (left, right):
            left.plot(*path.T, "o-", color=BLUE, linewidth=1.2, markersize=4)
            right.plot(losses, color=BLUE)
        return View(_outcome(losses), picture=canvas.picture)

    rates = [0.003, 0.01, 0.03, 0.05, 0.07, 0.09, 0.1, 0.11, 0.2, 0.3, 0.5, 1, 2]
    return Explorer(
        "an optimizer's path over a loss surface",
        view,
        surface=Choice("surface", SURFACES, menu=True),
        optimizer=Choice("optimizer", OPTIMIZERS, menu=True),
        learning_rate=Slider("learning rate", rates, start=0.09),
    )
