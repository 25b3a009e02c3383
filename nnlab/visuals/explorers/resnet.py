"""Lesson 24: one image on its way through a convolutional network."""

import copy
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_finite
from nnlab.layers import Layer, Residual
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Index, Slider, Toggle
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.explorers.labels import rounded
from nnlab.visuals.palette import BLUE, ORANGE


def walk_through_layers(model: Layer, image: ArrayLike) -> Explorer:
    """The feature maps that each layer of `model` makes of one `image` (H, W, C). The model is left alone."""
    x = as_finite(image, "image")
    if x.ndim != 3:
        raise ValueError(f"image has shape {x.shape}, but must be (H, W, C). From a batch, pass images[0].")
    model, passes = copy.deepcopy(model), []
    for training in (False, True):  # in this order, since training changes the moving statistics
        model(x[None], training)
        passes.append(list(_feature_maps(model)))
    if not passes[0]:
        raise ValueError("No layer of this model gives images, so there are no feature maps to walk through.")
    names = [name for name, _ in passes[0]]
    widths = [maps.shape[-1] for _, maps in passes[0]]

    alt = "An image, one feature map that a layer makes of it, and the mean of each of that layer's channels"
    canvas = Canvas(alt, columns=3, size=(960, 290), width_ratios=(1, 1, 1.7))
    with canvas.background() as (given, one, every):
        colours = x if x.shape[-1] == 3 else x.mean(axis=-1)
        given.imshow((colours - colours.min()) / (np.ptp(colours) or 1), cmap="gray")
        given.set(title="the image", xticks=[], yticks=[])
        one.set(title="the feature map", xticks=[], yticks=[], aspect="equal")
        one.set(xlim=(0, x.shape[1]), ylim=(x.shape[0], 0))
        one.spines[:].set(visible=True)
        every.set(xlabel="channel", ylabel="mean of its map")

    def view(layer: int, channel: int, training: bool) -> View:
        height, width, channels = (maps := passes[training][layer][1]).shape
        channel = min(channel, channels - 1)
        both = np.array([outputs[layer][1].mean(axis=(0, 1)) for outputs in passes])
        means, chosen = both[int(training)], maps[..., channel]
        # Each map has its own colour scale, down to a floor that lets a silent channel look silent.
        reach = max(np.quantile(np.abs(chosen), 0.995), 0.02 * np.abs(maps).max()) or 1
        low, high = min(both.min(), 0), max(both.max(), 0)  # one axis for both modes
        margin = 0.06 * (high - low or 1)
        with canvas.frame() as (_, one, every):
            one.imshow(chosen, cmap="RdBu_r", vmin=-reach, vmax=reach, extent=(0, *x.shape[1::-1], 0))
            every.set(xlim=(-0.03 * channels - 0.5, 1.03 * channels), ylim=(low - margin, high + margin))
            every.vlines(range(channels), 0, means, color=BLUE, linewidth=min(200 / channels, 6))
            every.plot(channel, means[channel], "o", color=ORANGE, markersize=9)
        return View(
            f"Layer {layer}, {names[layer]}, gives {channels} maps of {height}×{width}. "
            f"Channel {means.argmax()} has the largest mean, {rounded(means.max())}.\n"
            f"Channel {channel} runs from {chosen.min():z.2f} to {chosen.max():z.2f}. "
            "Red is above zero, and blue below.",
            picture=canvas.picture,
        )

    return Explorer(
        "the feature maps of one image, layer by layer",
        view,
        layer=Slider("layer", range(len(names)), start=0),
        channel=Index("channel", lambda layer, **_: widths[layer], max(widths)),
        training=Toggle("training=True"),
    )


def _feature_maps(layer: Layer) -> Iterator[tuple[str, Array]]:
    """The name and the latest output of each layer that gave images, a block's sum after its parts."""
    for part in layer.parts().values():
        yield from _feature_maps(part)
    if np.ndim(layer.output) == 4 and isinstance(layer, Residual):
        yield "the sum of a block", layer.output[0]
    elif np.ndim(layer.output) == 4 and not layer.parts():
        yield type(layer).__name__, layer.output[0]
