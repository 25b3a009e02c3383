"""Numbers of the wrong size, in the data or on their way through the layers. Root causes come first."""

from collections.abc import Iterator

import numpy as np

from nnlab.diagnosis.report import Finding
from nnlab.diagnosis.signals import Signal, rms, spread
from nnlab.diagnosis.trials import Setup
from nnlab.inputs.arrays import Array
from nnlab.layers import ReLU


def unscaled_data(setup: Setup) -> Iterator[Finding]:
    if not setup.model._takes_tokens() and (evidence := _unscaled(setup.X, "X", largest=10)):
        yield Finding("unscaled_inputs", evidence)
    if not setup.classifies and (evidence := _unscaled(setup.y, "y", largest=30)):
        yield Finding("unscaled_targets", evidence)


def _unscaled(values: Array, name: str, largest: float) -> str:
    columns = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
    means, deviations = columns.mean(axis=0), columns.std(axis=0)
    sizes = np.hypot(means, deviations)
    if sizes.max() > largest:
        worst = int(sizes.argmax())
    elif 0 < deviations.max() < 0.02 and (name == "X" or deviations.max() < 0.005):
        worst = int(deviations.argmax())
    else:
        return ""
    which = f"Column {worst} of {name}" if len(sizes) > 1 else name
    mean, deviation = _short(means[worst]), _short(deviations[worst])
    return f"{which} has a mean of {mean} and a standard deviation of {deviation}."


def bad_signals(setup: Setup, signals: list[Signal]) -> Iterator[Finding]:
    weighted = [index for index, signal in enumerate(signals) if signal.layer.params]
    hidden = signals[: weighted[-1]]  # everything before the last layer with weights
    start = signals[0].layer.output if setup.model._takes_tokens() else setup.X

    flat = {each: each.stuck for each in hidden if each.stuck and not isinstance(each.layer, ReLU)}
    if flat and flat[worst := max(flat, key=flat.__getitem__)] > 0.55:
        yield Finding(
            "saturated", f"In {worst}, {worst.stuck:.0%} of the values lie where the curve is flat."
        )

    loudest = max(signals, key=lambda signal: np.nan_to_num(signal.rms, nan=np.inf))
    if not loudest.rms < 10 * max(rms(start), 1, 0 if setup.classifies else rms(setup.y)):
        evidence = (
            f"The root mean square grows from {_short(rms(start))} to {_short(loudest.rms)} after {loudest}."
        )
        yield Finding("exploding_signal", evidence)

    too_faint = 0.005 * min(spread(start), 1)
    # Behind a faint signal the biases alone decide which ReLUs are on, so there death is only a symptom.
    relus = [each for each in hidden if isinstance(each.layer, ReLU) and spread(each.layer.input) > too_faint]
    if dead := next((signal for signal in relus if (signal.stuck or 0) > 0.78), None):
        yield Finding("dead_relus", f"In {dead}, {dead.stuck:.0%} of the neurons give 0 for every sample.")
    elif hidden and hidden[-1].spread < too_faint:
        faint = hidden[-1].spread if hidden[-1].spread > 1e-14 * hidden[-1].rms else 0
        evidence = f"The spread between the samples falls from {_short(spread(start))} to {_short(faint)}"
        yield Finding("vanishing_signal", f"{evidence} after {hidden[-1]}.")


def _short(value: float) -> str:
    """Two digits, with 750 written as that and not as 7.5e+02."""
    return f"{float(f'{value:.2g}'):,g}"
