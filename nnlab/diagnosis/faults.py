"""Faults in how a model is built. No learning rate and no scaling cures these."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nnlab.checks import finite_differences, spot_check
from nnlab.diagnosis.report import Finding
from nnlab.diagnosis.signals import rms, signals, spread
from nnlab.diagnosis.trials import Setup, standardized
from nnlab.inputs.arrays import Array
from nnlab.layers import GELU, Dense, Dropout, Layer, LeakyReLU, ReLU, Sequential, Sigmoid, Softmax, Tanh
from nnlab.layers.weights import named_layers
from nnlab.losses import BinaryCrossEntropy, CategoricalCrossEntropy, Loss
from nnlab.optimizers import Adam
from nnlab.training import fit

# What each bend can put out.
RANGES = {
    ReLU: (0, np.inf),
    GELU: (-0.17, np.inf),
    Tanh: (-1, 1),
    Sigmoid: (0, 1),
    Softmax: (0, 1),
    LeakyReLU: (-np.inf, np.inf),
}


def activation_on_logits(layers: list[Layer], loss: Loss, y: Array) -> Iterator[Finding]:
    layers = [layer for layer in layers if not isinstance(layer, Dropout)]
    classifies = isinstance(loss, CategoricalCrossEntropy | BinaryCrossEntropy)
    makes_probabilities = (Softmax,) if isinstance(loss, CategoricalCrossEntropy) else (Softmax, Sigmoid)
    if classifies and not vars(loss)["from_logits"] and isinstance(layers[-1], makes_probabilities):
        layers = layers[:-1]
    last = layers[-1] if layers else None
    low, high = next((ends for kind, ends in RANGES.items() if isinstance(last, kind)), RANGES[LeakyReLU])
    span = f"from {low:g} to {high:g}" if high < np.inf else f"of {low:g} or more"
    if classifies and low > -np.inf:
        yield Finding(
            "activation_on_logits", f"The logits pass through {last!r}, which only gives values {span}."
        )
    elif not classifies:
        missed = np.mean((y < low - 0.02) | (y > high + 0.02)) if y.std() > 0 else 0
        if missed > 0.05 or (isinstance(last, Softmax) and y.size == len(y)):
            evidence = f"The model ends in {last!r}, which only gives values {span}"
            yield Finding("activation_on_logits", f"{evidence}. {missed:.0%} of the targets lie outside.")


def wrong_gradient(setup: Setup) -> Iterator[Finding]:
    """nnlab's own backward passes are tested, so only a learner's are nudged: each on what it receives."""
    model = setup.probe()[0]
    for prefix, layer in named_layers(model):  # inner layers first
        if type(layer).__module__.startswith("nnlab."):
            continue
        if layer.output is None or not np.isfinite(layer.output).all():
            continue
        rows = spot_check(layer, layer.input[:6]).rows
        # Nothing needs the gradient of the data.
        needed = [row for row in rows if row.name != "gradient of x" or not _comes_first(layer, model)]
        if wrong := [row for row in needed if row.status == "differ" and row.name.startswith("gradient")]:
            where = f"layer {prefix.rstrip('.')}, {type(layer).__name__}"
            yield Finding("wrong_gradient", f"In {where}, the {wrong[0].name} is wrong: {wrong[0].detail}.")
            return
    loss = copy.deepcopy(setup.loss)
    y_pred, y = np.asarray(model.output)[:3], setup.y[:3]
    if not type(loss).__module__.startswith("nnlab.") and np.isfinite(y_pred).all() and y_pred.size <= 1000:
        nudged = finite_differences(lambda y_pred: loss.average_loss(y_pred, y), y_pred, step=1e-7)
        loss.forward(y_pred, y)
        if rms(loss.backward() - nudged) > 1e-3 * rms(nudged) + 1e-6:
            yield Finding("wrong_gradient", f"{type(loss).__name__}'s gradient is not what nudging gives.")


def _comes_first(layer: Layer, model: Layer) -> bool:
    layers = model.leaves()
    return not any(earlier.params for earlier in layers[: layers.index(layer.leaves()[0])])


def identical_neurons(setup: Setup) -> Iterator[Finding]:
    """Neurons with the same weights and the same gradient take the same step, for ever."""
    model = setup.probe()[0]
    setup.loss.forward(model.output, setup.y)
    model.backward(setup.loss.backward())
    weighted = [signal for signal in signals(model) if "W" in signal.layer.params]
    for signal in weighted[:-1]:  # the last layer's neurons have different targets
        layer = signal.layer
        width = layer.W.shape[-1]
        columns = [array.reshape(-1, width) for array in (layer.W, layer.grads["W"])]
        same = np.vstack([np.round(column / (abs(column).max() or 1), 9) + 0.0 for column in columns])
        different = np.unique(same, axis=1).shape[1]
        if width > 1 and different <= max(width // 8, 1):
            verb = (
                "is only 1 different neuron" if different == 1 else f"are only {different} different neurons"
            )
            yield Finding("identical_neurons", f"Among the {width} of {signal}, there {verb}.")
            return


def no_bend(setup: Setup) -> Iterator[Finding]:
    """A model is straight if a mix of two inputs always gives that mix of their outputs."""
    if setup.model._takes_tokens() or len(setup.X) < 20:
        return
    # Fresh weights and wide inputs, since a faint or one-sided signal sees only a straight piece of a bend.
    model = setup.mended(inputs=False, targets=False).model
    a, b = np.random.default_rng(0).normal(0, 3, (2, 8, *setup.X.shape[1:]))
    at_a, at_b, between = (model.predict(x) for x in (a, b, 0.3 * a + 0.7 * b))
    if not rms(between - 0.3 * at_a - 0.7 * at_b) < 1e-10 * spread(at_a):
        return
    straight, bent = (_held_out_loss(setup, at_a.shape[1:], hidden) for hidden in (0, 2))
    stacked = sum("W" in layer.params for layer in setup.model.leaves()) > 1
    if bent < 0.7 * straight - 0.05 or (stacked and straight > 0.7):
        evidence = (
            "A mix of two inputs gives exactly that mix of their outputs: the model is one straight map"
        )
        yield Finding("no_bend", f"{evidence}, and a straight map fits these data poorly.")


def _held_out_loss(setup: Setup, output_shape: tuple[int, ...], hidden: int) -> float:
    """What a small network of our own reaches on unseen rows, as a share of guessing."""
    if len(output_shape) > 1:
        return 1.0
    X, y = standardized(setup.X.reshape(len(setup.X), -1)), setup.y
    y, loss = y if setup.classifies else standardized(y), copy.copy(setup.loss)
    if isinstance(loss, CategoricalCrossEntropy | BinaryCrossEntropy):
        loss.from_logits = True
    layers: list[Layer] = []
    width = X.shape[1]
    for seed in range(hidden):
        layers, width = [*layers, Dense(width, 32, init="he", rng=seed), ReLU()], 32
    model, cut = Sequential([*layers, Dense(width, output_shape[0], rng=0)]), len(X) // 4
    epochs = min(20_000 // len(X), 150)
    settings: Any = dict(loss=loss, optimizer=Adam(0.02), epochs=epochs, rng=0, progress=False)
    history = fit(model, X[cut:], y[cut:], validation=(X[:cut], y[:cut]), **settings)
    return min(history.validation_loss) / replace(setup, y=y, loss=loss).guessing_loss(output_shape[0])
