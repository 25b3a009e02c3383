"""Lesson 17: how the direction and length of a query decide its weights."""

import numpy as np

from nnlab.layers.attention import MultiHeadAttention
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Choice, Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.palette import BLUE, GREY, ORANGE

WORDS = ["we", "sat", "by", "the", "river"]
PLACES = np.arange(len(WORDS))
MASKS = {
    "none": np.ones((len(WORDS), len(WORDS)), bool),
    "causal": np.tri(len(WORDS), dtype=bool),
    "earlier only": np.tri(len(WORDS), k=-1, dtype=bool),
}


def attention_weights() -> Explorer:
    """Five keys on a circle. Each word's query is its own key, turned and stretched."""
    angles = 2 * np.pi * PLACES / len(WORDS)
    x = np.stack([np.sin(angles), np.cos(angles)], axis=-1)  # clockwise from the top

    canvas = Canvas("Five keys on a circle with one query, and the map of weights", 2, size=(820, 320))
    with canvas.background() as (plane, grid):
        plane.plot(*x.T, "o", color=BLUE, markersize=10)
        for word, key in zip(WORDS, x, strict=True):
            plane.text(*1.42 * key, word, ha="center", va="center")
        plane.set(xlim=(-1.9, 1.9), ylim=(-1.5, 1.6), aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        plane.set(title="keys, and one query's direction", xlabel="component 0", ylabel="component 1")
        grid.set(xlim=(-0.5, 4.5), ylim=(4.5, -0.5), title="weights: darker is more")
        grid.set(xticks=PLACES, xticklabels=WORDS, xlabel="key")
        grid.set(yticks=PLACES, yticklabels=WORDS, ylabel="query")

    def view(turn: float, length: float, word: str, mask: str) -> View:
        cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
        rotation = np.array([[cos, -sin], [sin, cos]])
        layer = MultiHeadAttention(2, heads=1, rng=0)
        layer.W_query, layer.W_key = length * rotation[:, None], np.eye(2)[:, None]
        layer(x[None], mask=MASKS[mask][None])
        weights, row = layer.steps["weights"][0, 0], WORDS.index(word)
        tip = layer.steps["queries"][0, 0, row] / max(length, 1)

        with canvas.frame() as (plane, grid):
            plane.plot([0, tip[0]], [0, tip[1]], color=ORANGE, linewidth=4, marker="D", markevery=[1])
            edges = np.arange(len(WORDS) + 1) - 0.5
            grid.pcolormesh(edges, edges, weights, cmap="Blues", vmin=0, vmax=1)
            grid.plot(*np.nonzero(~MASKS[mask])[::-1], "x", color=GREY)
            grid.hlines([row - 0.5, row + 0.5], -0.5, 4.5, color=ORANGE, linewidth=3)

        if not weights[row].any():
            return View(f"“{word}” may see no key, so all its weights are 0.", picture=canvas.picture)
        shares = ", ".join(f"{key} {weight:.2f}" for key, weight in zip(WORDS, weights[row], strict=True))
        return View(f"The weights of “{word}”: {shares}.", picture=canvas.picture)

    return Explorer(
        "attention weights as the queries turn and grow",
        view,
        turn=Slider("turn (degrees)", range(-180, 181, 12), start=0),
        length=Slider("query length", [0, 0.5, 1, 2, 4, 8, 16, 32], start=4),
        word=Choice("word", WORDS, start="by", menu=True),
        mask=Choice("mask", MASKS),
    )
