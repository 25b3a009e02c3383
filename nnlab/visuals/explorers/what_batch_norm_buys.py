"""Lesson 13: the size of the signal and of the gradient through an untrained network."""

import numpy as np

from nnlab.datasets import digits
from nnlab.inputs.arrays import Array
from nnlab.layers.activations import ReLU
from nnlab.layers.base import Layer
from nnlab.layers.dense import Dense
from nnlab.layers.normalization import BatchNorm
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.palette import BLUE, ORANGE

WIDTH, DEEPEST = 32, 24
LINES = {False: ("plain", ORANGE, "s--"), True: ("batch norm", BLUE, "o-")}


def _size(x: Array) -> float:
    return float(np.sqrt(np.mean(x**2)))


def sizes(x: Array, depth: int, gain: float, batch_norm: bool, seed: int) -> tuple[Array, Array]:
    """Root mean squares of the signal and of a random gradient sent back: at the input and each layer."""
    rng = np.random.default_rng(seed)
    blocks: list[list[Layer]] = []
    signal = [_size(x)]
    for _ in range(depth):
        dense = Dense(x.shape[1], WIDTH, gain * np.sqrt(2 / x.shape[1]), rng=rng)
        blocks.append([dense, BatchNorm(), ReLU()] if batch_norm else [dense, ReLU()])
        for layer in blocks[-1]:
            x = layer(x, training=True)
        signal.append(_size(x))

    dy = rng.choice([-1.0, 1.0], x.shape)
    gradient = [_size(dy)]
    for block in reversed(blocks):
        for layer in reversed(block):
            dy = layer.backward(dy)
        gradient.append(_size(dy))
    return np.array(signal), np.array(gradient[::-1])


def depth_and_scale() -> Explorer:
    """Send digits through a fresh ReLU network of a chosen depth and gain, with and without batch norm."""
    x = digits()[0][:64]
    alt = "The size of the signal and of the gradient at each layer, with and without batch norm"
    canvas = Canvas(alt, columns=2, sharey=True)
    with canvas.background() as (left, right):
        for ax, title in ((left, "signal, going right"), (right, "gradient, going left")):
            ax.set(title=title, xlabel="layer", xlim=(-0.5, DEEPEST + 0.5), yscale="log", ylim=(1e-6, 1e6))
            ax.grid(axis="y")
        for label, color, style in LINES.values():
            left.plot([], [], style, color=color, label=label)
        left.set(ylabel="size")
        left.legend(loc="upper left")

    def view(depth: int, gain: float, seed: int) -> View:
        readout = []
        with canvas.frame() as (left, right):
            for batch_norm, (label, color, style) in LINES.items():
                signal, gradient = sizes(x, depth, gain, batch_norm, seed)
                left.plot(signal, style, color=color, markersize=5)
                right.plot(gradient, style, color=color, markersize=5)
                readout.append(
                    f"{label.capitalize()}: the signal leaves with size {signal[-1]:.2g}, "
                    f"and a gradient of size 1 comes back as {gradient[0]:.2g}."
                )
        return View("\n".join(readout), picture=canvas.picture)

    return Explorer(
        "signal and gradient through a deep network",
        view,
        depth=Slider("depth", range(1, DEEPEST + 1), start=12),
        gain=Slider("gain", [0.25, 0.35, 0.5, 0.7, 0.85, 1, 1.2, 1.4, 2, 2.8, 4], start=0.5),
        seed=Slider("seed", range(5), start=0),
    )
