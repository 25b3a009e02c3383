"""Measure every operation against TensorFlow: `python -m nnlab.checks.parity docs/parity.md`."""

import argparse
import platform
from pathlib import Path
from typing import Any

import numpy as np

import nnlab as nn
from nnlab.checks.comparison import compare
from nnlab.checks.differences import finite_differences
from nnlab.checks.nudging import AGAINST, TOLERANCE
from nnlab.checks.reference import keras, tf
from nnlab.checks.verdict import TENSORFLOW, Verdict
from nnlab.checks.verification import verify

# The layers, as they are printed and run, each with its input's shape and a remark.
TABLE, IMAGES, SEQUENCES = (5, 3), (2, 7, 5, 4), (2, 5, 6)
LAYERS = [
    ("Dense(3, 4, rng=0)", TABLE, ""),
    ("ReLU()", TABLE, ""),
    ("LeakyReLU(0.25)", TABLE, ""),
    ("LeakyReLU(0.3)", TABLE, "TensorFlow rounds the slope to float32"),
    ("Sigmoid()", TABLE, ""),
    ("Tanh()", TABLE, ""),
    ("GELU()", TABLE, "TensorFlow rounds √2 to float32"),
    ("GELU(approximate=True)", TABLE, "TensorFlow rounds 0.044715 to float32"),
    ("Softmax()", TABLE, ""),
    ("BatchNorm()", TABLE, ""),
    ("BatchNorm(axes=(0, 1, 2))", IMAGES, ""),
    ("BatchNorm(axes=(0, 2))", IMAGES, ""),
    ("LayerNorm()", SEQUENCES, ""),
    ("InstanceNorm()", IMAGES, ""),
    ("GroupNorm(2)", IMAGES, ""),
    ("RMSNorm()", SEQUENCES, ""),
    ("Dropout(0.3, rng=0)", TABLE, "the twin is given our mask"),
    ("Flatten()", IMAGES, ""),
    ("Conv2D(4, 3, (3, 2), 2, 'same', rng=0)", IMAGES, ""),
    ("MaxPool2D(3, 2, 'same')", IMAGES, ""),
    ("AvgPool2D(3, 2, 'same')", IMAGES, ""),
    ("Embedding(4, 3, rng=0)", TABLE, "indices have no gradient"),
    ("PositionEmbedding(8, 6, rng=0)", SEQUENCES, ""),
    ("MultiHeadAttention(6, 2, causal=True, rng=0)", SEQUENCES, "Keras's float32 scale is undone"),
    ("Residual(Dense(3, 3, rng=0))", TABLE, ""),
    ("Sequential([Dense(3, 4, rng=0), BatchNorm(), Tanh()])", TABLE, ""),
]
LOSSES = [
    ("CategoricalCrossEntropy", {}, "gradient taken through softmax"),
    ("CategoricalCrossEntropy", {"from_logits": True}, ""),
    ("BinaryCrossEntropy", {}, ""),
    ("BinaryCrossEntropy", {"from_logits": True}, ""),
    ("MeanSquaredError", {}, ""),
]
# Keras passes these settings through float32, so they are all numbers that float32 holds exactly.
EXACT_BETAS = {"beta_1": 0.875, "beta_2": 0.984375}
OPTIMIZERS: list[tuple[str, dict[str, Any]]] = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.875}),
    ("SGD", {"momentum": 0.875, "nesterov": True}),
    ("Adagrad", {"initial_accumulator_value": 0.125}),
    ("RMSprop", {"rho": 0.875}),
    ("RMSprop", {"rho": 0.875, "momentum": 0.5}),
    ("Adam", EXACT_BETAS),
    ("AdamW", EXACT_BETAS | {"weight_decay": 0.125}),
]

PAGE = """\
# Parity with TensorFlow

Every layer, loss and optimizer, run in float64 on seeded random data. A figure is the largest error divided
by the largest value of the array. The limit is 1e-10 against TensorFlow, 1e-6 where a remark says that
TensorFlow rounds a constant, and 1e-6 against finite differences. A dash means there is nothing to measure.

`python -m nnlab.checks.parity docs/parity.md` writes this page, and stops at the first figure over its limit.
This run: TensorFlow {tf}, Keras {keras}, NumPy {numpy}, {machine} CPU. Last digits vary with the CPU.

## Layers

Each row is one call of `verify(layer, x)`: both modes, with a random upstream gradient.

| Layer | Input | Output | Gradients | State | Finite differences | Remark |
|---|---|---|---|---|---|---|
{layers}

## Losses

The predictions have shape (3, 5, 4). The gradient is that of the average loss.

| Loss | Per sample | Gradient | Finite differences | Remark |
|---|---|---|---|---|
{losses}

## Optimizers

The largest error in the weights at any of 50 steps, at a learning rate of 1/64. Keras passes an optimizer's
settings through float32, so the first figure uses settings that float32 holds exactly. The second leaves
every number at its default, and so measures Keras's rounding. Its limit is 1e-5, because rounding Adam's
0.999 to float32 moves 1 − 0.999 by 1.3 parts in 100,000, and a step by half of that.

| Optimizer | Exact settings | Default settings |
|---|---|---|
{optimizers}

## Where nnlab differs on purpose

| Case | Keras | nnlab |
|---|---|---|
| float64 input | cast to float32 unless the layer has `dtype="float64"` | stays float64 |
| A loss's arguments | labels first | predictions first |
| Batch norm's axes | `axis` names the one axis that is kept | `axes` names any set that is reduced |
| Probabilities that do not sum to 1 | rescaled | refused |
| Gradient of cross-entropy with respect to p | 1 − y/p, from that rescaling; softmax cancels the 1 | −y/p |
| Gradient at a clipped probability | 0 | −y over the clipped p |
| One-hot label, a logit of −∞ on another class | NaN | the true loss |
| RMS norm over an axis that is not last | scale along the last axis | scale along the reduced axes |
| An attention row with every key masked | uniform weights, or zeros if the scores are returned | zeros |

## What `verify` does

- A twin is TensorFlow's or Keras's own operation under `GradientTape`. A subclass keeps its parent's twin
  while it overrides nothing but the backward pass. Any other layer of your own gets finite differences alone.
- It works on a float64 copy. A parameter whose cells are all equal, such as a new `gamma`, is first moved by
  small random amounts, because ones and zeros hide mistakes.
- A gradient that is small all over still carries the rounding of the larger terms it came from. Against the
  twin it may be off by about 1e-12, and its row states the relative tolerance that this comes to.
- It nudges up to 200 cells of each array one by one, fewer in a large model, and then all cells at once in
  random directions. Those include directions in which tied values move together, which tests pooling ties.
- A cell counts only if the slopes to its left and right, and at two step sizes, agree with each other. Cells
  at a kink are listed as "not checked". Finite differences cannot tell a gradient below 1e-8 from zero.
"""


def measure_layer(source: str, shape: tuple[int, ...]) -> list[float | None]:
    rng = np.random.default_rng(1)
    layer = eval(source, dict(vars(nn)))
    x = rng.integers(len(layer.W), size=shape) if type(layer) is nn.Embedding else rng.normal(size=shape)
    columns: dict[str, list[float]] = {"output": [], "gradient": [], "moving": [], AGAINST: []}
    for row in verify(layer, x).rows:
        if row.error is not None:
            column = next(key for key in columns if key in row.name) if row.against == TENSORFLOW else AGAINST
            columns[column].append(row.error)
    return [max(errors, default=None) for errors in columns.values()]


def measure_loss(name: str, options: dict[str, Any], shape: tuple[int, ...] = (3, 5, 4)) -> list[float]:
    rng = np.random.default_rng(2)
    x, labels = rng.normal(size=shape), rng.dirichlet(np.ones(shape[-1]), shape[:-1])
    loss = getattr(nn, name)(**options)
    twin = getattr(keras.losses, name.replace("Entropy", "entropy"))(
        **options, reduction=None, dtype="float64"
    )
    head: nn.Layer = nn.Sequential([])
    twin_head = tf.identity
    if "Entropy" in name and not options.get("from_logits"):
        head, twin_head = (nn.Softmax(), tf.nn.softmax) if "Cat" in name else (nn.Sigmoid(), tf.nn.sigmoid)

    variable = tf.Variable(x)
    with tf.GradientTape() as tape:
        # The product stops Keras from going back to the logits.
        theirs = twin(labels, twin_head(variable) * 1)
        average = tf.reduce_mean(theirs)
    ours = loss.forward(head(x), labels)
    dx = head.backward(loss.backward())
    nudged = finite_differences(lambda x: loss.average_loss(head(x), labels), x)
    verdicts = compare(ours, theirs), compare(dx, tape.gradient(average, variable))
    return [_error(verdict) for verdict in (*verdicts, compare(dx, nudged, tolerance=TOLERANCE))]


def measure_optimizer(name: str, options: dict[str, Any], tolerance: float | None = None) -> float:
    rng = np.random.default_rng(3)
    layer = nn.Dense(3, 4, rng=rng)
    variables = {key: keras.Variable(value.copy(), dtype="float64") for key, value in layer.params.items()}
    ours, theirs = getattr(nn, name)(**options), getattr(keras.optimizers, name)(**options)
    errors = []
    for _ in range(50):
        # Gradients from 1 down to 1e-6, where it matters on which side of the square root epsilon sits.
        layer.backward(rng.normal(size=layer(rng.normal(size=(5, 3))).shape) * [1, 1e-2, 1e-4, 1e-6])
        theirs.apply([tf.constant(layer.grads[key].copy()) for key in variables], list(variables.values()))
        ours.step(layer)
        errors.append(_error(compare(layer.params, variables, tolerance=tolerance)))
    return max(errors)


def _error(verdict: Verdict) -> float:
    return max(row.error or 0.0 for row in verdict.rows)


def _line(source: str, *cells: Any) -> str:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return f"{cell:.0e}".replace("e-0", "e-") if cell else "0"
        return "–" if cell is None else str(cell)

    return f"| `{source}` | {' | '.join(map(text, cells))} |"


def _call(name: str, options: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value}' for key, value in options.items())})"


def page() -> str:
    optimizers = []
    for name, options in OPTIMIZERS:
        exact = measure_optimizer(name, {"learning_rate": 1 / 64} | options)
        default = None if "momentum" in options else measure_optimizer(name, {}, 1e-5)
        optimizers.append(_line(_call(name, options), exact, default))
    return PAGE.format(
        tf=tf.__version__,
        keras=keras.__version__,
        numpy=np.__version__,
        machine=platform.machine(),
        layers="\n".join(
            _line(source, shape, *measure_layer(source, shape), note) for source, shape, note in LAYERS
        ),
        losses="\n".join(_line(_call(name, kw), *measure_loss(name, kw), note) for name, kw, note in LOSSES),
        optimizers="\n".join(optimizers),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the parity table from real runs.")
    parser.add_argument("path", type=Path, help="the Markdown file to write")
    parser.parse_args().path.write_text(page(), encoding="utf-8")
