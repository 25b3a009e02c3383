"""Lesson 03: three logits, a temperature, and the probabilities that they give."""

import numpy as np

from nnlab.layers.activations import Softmax
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Slider
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.palette import COLORS, GREY

CLASSES = ("cat", "dog", "owl")
LINE_STYLES = ("solid", "dashed", "dotted")  # tied classes share a curve, and must both stay visible
TEMPERATURES = (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50)


def logits_and_temperature() -> Explorer:
    """Move three logits and the temperature, and watch the softmax."""
    sweep = np.geomspace(TEMPERATURES[0], TEMPERATURES[-1], 80)
    alt = "Three probabilities as bars, beside the same three at every temperature"
    canvas = Canvas(alt, columns=2, size=(900, 280), width_ratios=(2, 3))
    with canvas.background() as (bars, curves):
        bars.set(xlim=(-0.6, 2.6), ylim=(0, 1.12), xlabel="class", ylabel="probability")
        bars.set_xticks(range(3), CLASSES)
        curves.set(xscale="log", xlim=(0.09, 55), ylim=(-0.04, 1.12), xlabel="temperature")
        curves.set(ylabel="probability")
        curves.set_xticks([0.1, 1, 10, 50], ["0.1", "1", "10", "50"])
        for name, style in zip(CLASSES, LINE_STYLES, strict=True):
            curves.plot([], [], linestyle=style, label=name)
        curves.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    def view(cat: float, dog: float, owl: float, temperature: float) -> View:
        logits = np.array([cat, dog, owl])
        probabilities = Softmax()(logits / temperature)
        swept = Softmax()(logits / sweep[:, None])
        with canvas.frame() as (bars, curves):
            bars.bar(range(3), probabilities, color=COLORS[:3])
            curves.plot([temperature] * 2, [-0.04, 1.12], color=GREY, linewidth=1)
            for curve, now, color, style in zip(swept.T, probabilities, COLORS, LINE_STYLES, strict=False):
                curves.plot(sweep, curve, color=color, linestyle=style)
                curves.plot(temperature, now, "o", color=color)
        shares = ", ".join(f"{name} {p:.3f}" for name, p in zip(CLASSES, probabilities, strict=True))
        gap, ratio = (cat - dog) / temperature, probabilities[0] / probabilities[1]
        odds = f"(cat − dog) / temperature = {gap:z.3g}, so cat is {ratio:.3g} times as likely as dog."
        return View(f"Probabilities: {shares}.\n{odds}", picture=canvas.picture)

    scores = np.linspace(-5, 5, 21)
    return Explorer(
        "the softmax of three logits at a chosen temperature",
        view,
        cat=Slider("cat logit", scores, start=2),
        dog=Slider("dog logit", scores, start=1),
        owl=Slider("owl logit", scores, start=-1),
        temperature=Slider("temperature", TEMPERATURES, start=1),
    )
