"""What `diagnose` found: each cause with its evidence, its cure and its lesson, and a picture."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np

from nnlab.diagnosis.signals import Signal
from nnlab.diagnosis.trials import Trial
from nnlab.visuals import BLUE, GREY, ORANGE, figure

# For each cause: its name in words, the cure, and the lesson to read.
CAUSES = {
    "wrong_gradient": ("A backward pass is wrong", "Mend it, and check it with nnlab.verify.", 8),
    "activation_on_logits": (
        "An activation limits the output",
        "End the model in its last Dense layer, and give a cross-entropy from_logits=True.",
        4,
    ),
    "identical_neurons": ("The neurons are identical", "Start the weights at random, as Dense does.", 21),
    "no_bend": ("The model has no bend", "Put an activation, such as ReLU, between two layers.", 2),
    "unscaled_inputs": (
        "The inputs are not scaled",
        "Subtract each column's mean, and divide by its standard deviation.",
        19,
    ),
    "unscaled_targets": (
        "The targets are not scaled",
        "Train on (y - mean) / standard deviation, and undo that on the predictions.",
        20,
    ),
    "saturated": ("The activations are saturated", "Start with smaller weights, or add batch norm.", 13),
    "exploding_signal": (
        "The signal explodes",
        'Start with smaller weights (init="he"), or add batch norm.',
        13,
    ),
    "dead_relus": ("The ReLUs are dead", "Start again with biases of 0, or use LeakyReLU.", 2),
    "vanishing_signal": (
        "The signal vanishes",
        'Use ReLU with init="he", or add batch norm or residual connections.',
        13,
    ),
    "rate_too_high": ("The learning rate is too high", "Start again with a new model and a lower rate.", 11),
    "rate_too_low": ("The learning rate is too low", "Raise it.", 11),
}
HEALTHY = "No cause found. Give it more epochs or more neurons, and check that X can predict y at all."


@dataclass(frozen=True)
class Finding:
    """One cause, with what was measured. `rate` is the best of the learning rates that were tried."""

    cause: str
    evidence: str
    rate: float | None = None

    @property
    def title(self) -> str:
        return CAUSES[self.cause][0]

    @property
    def cure(self) -> str:
        return CAUSES[self.cause][1] + ("" if self.rate is None else f" Try {self.rate:.1g}.")

    @property
    def lesson(self) -> int:
        return CAUSES[self.cause][2]

    def __str__(self) -> str:
        return f"{self.title}. {self.evidence} {self.cure} See lesson {self.lesson}."


@dataclass(frozen=True, repr=False)
class Report:
    """`findings`, with the root cause first. In a notebook it also draws the `signals` and the `trials`."""

    findings: list[Finding]
    signals: list[Signal] = field(default_factory=list)
    trials: dict[str, Trial] = field(default_factory=dict)

    @property
    def causes(self) -> list[str]:
        return [finding.cause for finding in self.findings]

    def __repr__(self) -> str:
        return "\nAlso: ".join(map(str, self.findings)) or HEALTHY

    def _ipython_display_(self) -> None:
        from IPython.display import display

        paragraphs = [
            f"<p>{'Also: ' * bool(index)}<b>{each.title}.</b> {escape(each.evidence)}<br>"
            f"{escape(each.cure)} See lesson {each.lesson}.</p>"
            for index, each in enumerate(self.findings)
        ]
        display({"text/html": "".join(paragraphs) or f"<p>{HEALTHY}</p>", "text/plain": repr(self)}, raw=True)
        if self.signals:
            alt = "The signal after each layer, the share that is dead or saturated, and any short runs"
            with figure(alt, 2 + bool(self.trials), size=(1060, 290)) as panels:
                self._draw_layers(*panels[:2])
                if self.trials:
                    self._draw_trials(panels[2])

    def _draw_layers(self, left: Any, right: Any) -> None:
        for name, label, color in [
            ("rms", "root mean square", BLUE),
            ("spread", "spread of samples", ORANGE),
        ]:
            values = np.nan_to_num([getattr(signal, name) for signal in self.signals], nan=1e30)
            left.semilogy(values.clip(1e-16, 1e30), "o-", color=color, label=label, markersize=4)
        low, high = left.get_ylim()
        left.set(ylabel="signal", ylim=(min(low, 0.01), max(high, 100)))
        left.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, labelspacing=0.1, borderpad=0)
        bends = {index: each.stuck for index, each in enumerate(self.signals) if each.stuck is not None}
        right.bar(list(bends), [100 * share for share in bends.values()], color=ORANGE)
        right.set(title="Dead or saturated", ylabel="%", ylim=(0, 100))
        places = range(0, len(self.signals), len(self.signals) // 8 + 1)
        for ax in (left, right):
            ax.set_xticks(places, [self.signals[index].place.partition(".")[0] for index in places])
            ax.set(xlabel="after layer", xlim=(-0.6, len(self.signals) - 0.4))

    def _draw_trials(self, ax: Any) -> None:
        for name, trial in self.trials.items():
            losses = [trial.start, *trial.curve, *[np.inf] * (trial.end == np.inf)]
            ax.plot(np.clip(losses, 0, 2), label=name, linewidth=3 if name == "as it is" else 1.5)
        ax.axhline(1, color=GREY, linestyle=":", linewidth=1)
        ax.set(title="Short runs", xlabel="epoch", ylabel="loss ÷ guessing", ylim=(0, 2.05))
        ax.set_yticks([0, 1, 2], ["0", "1", "2+"])
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
