"""Lesson 17: how the direction and length of a query decide its weights."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from nnlab.layers.attention import MultiHeadAttention
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Choice, Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.explorers.labels import Labels
from nnlab.visuals.palette import BLUE, GREY, ORANGE

MOST_WORDS = 12


def attention_weights(words: str | Iterable[Any] = "we sat by the river") -> Explorer:
    """The words' keys lie on a circle. Each word's query is its own key, turned and stretched.

    `words` is a sentence, which is split at its spaces, or a list of 2 to 12 words.
    """
    given = words.split() if isinstance(words, str) else list(map(str, words))
    count = len(given)
    if not 2 <= count <= MOST_WORDS:
        raise ValueError(
            f"The explorer takes 2 to {MOST_WORDS} words, but got {count}. "
            "Pass a short sentence with spaces in it, or a list of words."
        )
    labels, places = Labels(given, 10), np.arange(count)
    # A word that comes twice has two queries, so the menu tells them apart.
    rows = {
        f"{word} (word {place + 1})" if given.count(word) > 1 else word: place
        for place, word in enumerate(given)
    }
    masks = {
        "none": np.ones((count, count), bool),
        "causal": np.tri(count, dtype=bool),
        "earlier only": np.tri(count, k=-1, dtype=bool),
    }
    angles = 2 * np.pi * places / count
    x = np.stack([np.sin(angles), np.cos(angles)], axis=-1)  # clockwise from the top

    canvas = Canvas("The keys on a circle with one query, and the map of weights", 2, size=(900, 360))
    with canvas.background() as (plane, grid):
        plane.plot(*x.T, "o", color=BLUE, markersize=10)
        for word, key in zip(labels.drawn, x, strict=True):
            side = ("right", "center", "left")[int(np.sign(key[0].round(6))) + 1]
            plane.text(*key * [1.15, 1.3 if side == "center" else 1.15], word, ha=side, va="center")
        plane.set(xlim=(-2.4, 2.4), ylim=(-1.55, 1.55), aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        plane.set(title="keys, and one query's direction", xlabel="component 0", ylabel="component 1")
        grid.set(xlim=(-0.5, count - 0.5), ylim=(count - 0.5, -0.5), title="weights: darker is more")
        crowded = count * max(map(len, labels.short)) > 30
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        grid.set_xticks(places, labels.drawn, **slant)
        grid.set(yticks=places, yticklabels=labels.drawn, xlabel="key", ylabel="query")

    def view(turn: float, length: float, word: str, mask: str) -> View:
        cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
        rotation = np.array([[cos, -sin], [sin, cos]])
        layer = MultiHeadAttention(2, heads=1, rng=0)
        layer.W_query, layer.W_key = length * rotation[:, None], np.eye(2)[:, None]
        layer(x[None], mask=masks[mask][None])
        weights, row = layer.steps["weights"][0, 0], rows[word]
        tip = layer.steps["queries"][0, 0, row] / max(length, 1)

        with canvas.frame() as (plane, grid):
            plane.plot([0, tip[0]], [0, tip[1]], color=ORANGE, linewidth=4, marker="D", markevery=[1])
            edges = np.arange(count + 1) - 0.5
            grid.pcolormesh(edges, edges, weights, cmap="Blues", vmin=0, vmax=1)
            grid.plot(*np.nonzero(~masks[mask])[::-1], "x", color=GREY)
            grid.hlines([row - 0.5, row + 0.5], edges[0], edges[-1], color=ORANGE, linewidth=3)

        shares = ", ".join(f"{key} {w:.2f}" for key, w in zip(labels.short, weights[row], strict=True))
        readout = f"The weights of “{labels.short[row]}”: {shares}."
        if not weights[row].any():
            readout = f"“{labels.short[row]}” may see no key, so all its weights are 0."
        return View(readout, labels.key, canvas.picture)

    return Explorer(
        "attention weights as the queries turn and grow",
        view,
        turn=Slider("turn (degrees)", np.linspace(-180, 180, 6 * count + 1), start=0),  # stops at every key
        length=Slider("query length", [0, 0.5, 1, 2, 4, 8, 16, 32], start=4),
        word=Choice("word", rows, start=list(rows)[count // 2], menu=True),
        mask=Choice("mask", masks),
    )
