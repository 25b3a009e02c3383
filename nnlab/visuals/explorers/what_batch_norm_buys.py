"""Lesson 13: the size of the signal and of the gradient through an untrained network."""

import numpy as np
from numpy.typing import ArrayLike

from nnlab.datasets import digits
from nnlab.inputs.arrays import Array, as_finite
from nnlab.layers.activations import ReLU
from nnlab.layers.base import Layer
from nnlab.layers.dense import Dense
from nnlab.layers.normalization import BatchNorm
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.explorers.labels import rounded
from nnlab.visuals.explorers.limits import powers_for
from nnlab.visuals.palette import BLUE, ORANGE

WIDTH, DEEPEST, BATCH = 32, 24, 64
LINES = {False: ("plain", ORANGE, "s--"), True: ("batch norm", BLUE, "o-")}


def _rms(x: Array) -> float:
    return float(np.sqrt(np.mean(x**2)))


def sizes(x: Array, depth: int, gain: float, batch_norm: bool, seed: int) -> tuple[Array, Array]:
    """Root mean squares of the signal and of a random gradient sent back: at the input and each layer."""
    rng = np.random.default_rng(seed)
    blocks: list[list[Layer]] = []
    signal = [_rms(x)]
    for _ in range(depth):
        dense = Dense(x.shape[1], WIDTH, gain * np.sqrt(2 / x.shape[1]), rng=rng)
        blocks.append([dense, BatchNorm(), ReLU()] if batch_norm else [dense, ReLU()])
        for layer in blocks[-1]:
            x = layer(x, training=True)
        signal.append(_rms(x))

    dy = rng.choice([-1.0, 1.0], x.shape)
    gradient = [_rms(dy)]
    for block in reversed(blocks):
        for layer in reversed(block):
            dy = layer.backward(dy)
        gradient.append(_rms(dy))
    return np.array(signal), np.array(gradient[::-1])


def depth_and_scale(X: ArrayLike | None = None) -> Explorer:
    """Send a batch through a fresh ReLU network of a chosen depth and gain, with and without batch norm.

    The batch is the first 64 samples of `X`, or of the digits.
    """
    samples = as_finite(digits()[0] if X is None else X, "X")
    if samples.ndim < 2 or len(samples) < 2:
        raise ValueError(f"X has shape {samples.shape}, but batch norm needs two samples or more, one a row.")
    x = samples[:BATCH].reshape(-1, samples[0].size).astype(np.float64)
    alt = "The RMS of the signal and of the gradient at each layer, with and without batch norm"
    canvas = Canvas(alt, columns=2, sharey=True)
    with canvas.background() as (left, right):
        for ax, title in ((left, "signal, going right"), (right, "gradient, going left")):
            ax.set(title=title, xlabel="layer", xlim=(-0.5, DEEPEST + 0.5))
            ax.grid(axis="y")
        for label, color, style in LINES.values():
            right.plot([], [], style, color=color, label=label)
        left.set(ylabel="RMS")
        right.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    def view(depth: int, gain: float, seed: int) -> View:
        readout, drawn = [], []
        with canvas.frame() as (left, right):
            for batch_norm, (label, color, style) in LINES.items():
                signal, gradient = sizes(x, depth, gain, batch_norm, seed)
                left.plot(signal, style, color=color, markersize=5)
                right.plot(gradient, style, color=color, markersize=5)
                drawn += [signal, gradient]
                readout.append(
                    f"{label.capitalize()}: the signal leaves with RMS {rounded(signal[-1], 2)}, "
                    f"and a gradient of RMS 1 comes back as {rounded(gradient[0], 2)}."
                )
            powers_for(left, drawn, -6, 6)
        return View("\n".join(readout), picture=canvas.picture)

    return Explorer(
        "signal and gradient through a deep network",
        view,
        depth=Slider("layers", range(1, DEEPEST + 1), start=12),
        gain=Slider("gain", [0.25, 0.35, 0.5, 0.7, 0.85, 1, 1.2, 1.4, 2, 2.8, 4], start=0.5),
        seed=Slider("seed", range(5), start=0),
    )
