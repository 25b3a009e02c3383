"""What is odd about a model's weights, next to new ones of the usual size."""

import numpy as np

from nnlab.diagnosis.report import Finding
from nnlab.diagnosis.signals import Signal, short, signals, spread
from nnlab.diagnosis.trials import Setup
from nnlab.layers import ReLU

FAINT, LOUD = 1 / 20, 10  # times the usual spread


def symptom(setup: Setup, usual: Setup) -> Finding | None:
    """The first that applies, since each can bring about those after it."""
    model = setup.probe()
    if model.output is None or not np.isfinite(model.output).all():
        return Finding("exploding_signal", "The output has overflowed to NaN or infinity.")
    pairs = dict(zip(signals(model), signals(usual.probe()), strict=False))
    weighted = [signal for signal in pairs if signal.layer.params] or list(pairs)
    hidden = list(pairs)[: list(pairs).index(weighted[-1])]
    setup.loss.forward(model.output, setup.y[: len(model.output)])
    model.backward(setup.loss.backward())
    if same := next(filter(_has_identical_neurons, hidden), None):
        return Finding("identical_neurons", f"In {same}, the neurons have the same weights and gradients.")
    stuck = [each for each in hidden if (each.stuck or 0) > max(0.5, (pairs[each].stuck or 0) + 0.25)]
    if flat := next((each for each in stuck if not isinstance(each.layer, ReLU)), None):
        return Finding("saturated", f"In {flat}, {flat.stuck:.0%} of the values lie where the curve is flat.")
    if loud := [each for each in pairs if each.spread > LOUD * pairs[each].spread > 0]:
        return Finding("exploding_signal", _compared(loud[-1], pairs[loud[-1]]))
    for each in stuck:  # behind a faint signal the biases alone decide which ReLUs are on
        if spread(each.layer.input) > FAINT * spread(pairs[each].layer.input):
            evidence = f"In {each}, {each.stuck:.0%} of the neurons give 0 for every sample."
            return Finding("dead_relus", evidence)
    if hidden and hidden[-1].spread < FAINT * pairs[hidden[-1]].spread:
        return Finding("vanishing_signal", _compared(hidden[-1], pairs[hidden[-1]]))
    return None


def started_small(trained: Setup, usual: Setup) -> bool:
    """Steps that are too large leave some weights as they began, so the smallest show how all began."""
    pairs = zip(trained.model.params.values(), usual.model.params.values(), strict=True)
    ratios = [np.quantile(abs(own), 0.2) / np.quantile(abs(new), 0.2) for own, new in pairs if new.ndim > 1]
    return bool(np.median([ratio for ratio in ratios if ratio != np.inf] or np.inf) < 2)


def _has_identical_neurons(signal: Signal) -> bool:
    """Neurons with the same weights and the same gradient take the same step, for ever."""
    layer = signal.layer
    if "W" not in layer.grads or (width := layer.W.shape[-1]) == 1:
        return False
    columns = [array.reshape(-1, width) for array in (layer.W, layer.grads["W"])]
    rounded = np.vstack([np.round(column / (abs(column).max() or 1), 9) + 0.0 for column in columns])
    return np.unique(rounded, axis=1).shape[1] <= max(width // 8, 1)


def _compared(own: Signal, usual: Signal) -> str:
    found = short(own.spread if own.spread > 1e-14 * own.rms else 0)  # anything less is rounding
    return f"After {own}, the spread of the samples is {found}, where {short(usual.spread)} is usual."
