"""The training loop: forward, loss, backward, step."""

import copy
import math
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from nnlab.inputs import frames
from nnlab.inputs.arrays import Array, as_finite, as_samples
from nnlab.inputs.settings import Seed, as_random, whole
from nnlab.layers.activations import InfiniteScores, Sigmoid, Softmax
from nnlab.layers.base import Layer
from nnlab.layers.containers import Sequential
from nnlab.layers.convolution import Conv2D
from nnlab.layers.dense import Dense
from nnlab.losses import BinaryCrossEntropy, CategoricalCrossEntropy, Loss
from nnlab.metrics import accuracy
from nnlab.optimizers import Optimizer
from nnlab.progress import progress_bar


@dataclass
class History:
    """One figure for each epoch. `loss` averages the epoch's batches, each as it stood before its step.

    The validation lists are empty without validation data, and the accuracy is only for classification.
    """

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        # No figures: they differ between processors, and a notebook records a cell that ends in `fit`.
        kept = [name for name, figures in vars(self).items() if figures]
        return f"History of {len(self.loss)} epoch{'s' * (len(self.loss) != 1)}: {', '.join(kept)}"


class Diverged(ValueError):
    """Training stopped because the loss or the weights stopped being finite."""

    def __init__(self, what: str, step: int, epoch: int) -> None:
        super().__init__(
            f"Training diverged: {what} became NaN or infinite at step {step} (epoch {epoch}). The likely "
            "cause is a learning rate that is too high, or inputs that were not scaled. Mend that, then "
            "start again with a new model."
        )


def fit(
    model: Layer,
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: Loss,
    optimizer: Optimizer,
    epochs: int = 10,
    batch_size: int = 32,
    shuffle: bool = True,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    rng: Seed = None,
    progress: bool = True,
) -> History:
    """Train `model` in place on mini-batches. A second call carries on from where the first stopped.

    `validation` is a pair (X, y) that is scored after each epoch and never trained on. A model that ends in
    `Softmax` or `Sigmoid` is trained from its logits, so that a confidently wrong sample keeps its gradient.
    """
    _require_kinds(model=(model, Layer), loss=(loss, Loss), optimizer=(optimizer, Optimizer))
    epochs, batch_size, random = whole(epochs, "epochs"), whole(batch_size, "batch_size"), as_random(rng)
    columns, y_columns = model.columns or frames.column_names(X), frames.column_names(y)
    X, y = _data_set(X, y, "", columns, y_columns)
    output_shape = model.predict(X[:1]).shape[1:]
    layers, loss = _from_logits(_unpack(model), loss, 1 + len(output_shape))
    y = loss.as_targets(y, (len(X), *output_shape))
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise ValueError(f"validation must be a pair (X, y) of held-out data, but is {validation!r:.60}.")
        X_held, y_held = _data_set(*validation, "validation ", columns, y_columns)
        model.predict(X_held[:1])
        y_held = loss.as_targets(y_held, (len(X_held), *output_shape))
    # A DataFrame's values come column by column, and `take` would reorder all of them for every batch.
    X, y = np.ascontiguousarray(X), np.ascontiguousarray(y)
    model.columns = columns
    for layer in model.walk():
        layer.output = None  # the weights are about to move, so an earlier forward pass has no gradient

    history, starts, step = History(), range(0, len(X), batch_size), 0
    bar_or_none = progress_bar(epochs, epochs * len(starts)) if progress else nullcontext()
    with bar_or_none as bar, np.errstate(over="ignore", invalid="ignore"):  # Diverged says it better
        for epoch in range(1, epochs + 1):
            order = random.permutation(len(X)) if shuffle and len(starts) > 1 else np.arange(len(X))
            total = 0.0
            for start in starts:
                step += 1
                rows = order[start : start + batch_size]
                batch_loss = _forward(layers, loss, X.take(rows, axis=0), y.take(rows, axis=0))
                if not math.isfinite(batch_loss):
                    raise Diverged("the loss", step, epoch)
                _backward(layers, loss.backward())
                optimizer.step(model)
                total += batch_loss * len(rows)
                if bar is not None:
                    bar.update()
            history.loss.append(total / len(X))
            if validation is not None:
                y_pred = Sequential(layers).predict(X_held)
                if not np.isfinite(y_pred).all():
                    raise Diverged("the validation loss", step, epoch)
                _score(history, loss, y_pred, y_held)
            if bar is not None:
                bar.set_postfix_str(f"epoch {epoch}, loss {history.loss[-1]:.4g}", refresh=False)
        if not all(np.isfinite(param).all() for param in model.params.values()):
            raise Diverged("the weights", step, epochs)
    return history


def _forward(layers: list[Layer], loss: Loss, x: Array, y: Array) -> float:
    try:
        for layer in layers:
            x = layer.forward(x, True)
    except InfiniteScores:
        return math.inf
    losses = loss.forward_unchecked(x, y) if type(loss).forward is Loss.forward else loss.forward(x, y)
    return float(losses.sum()) / losses.size


def _backward(layers: list[Layer], dy: Array) -> None:
    for layer in layers[:0:-1]:
        dy = layer.backward(dy)
    first = layers[0]
    if type(first) in (Dense, Conv2D):
        first.fill_grads(dy)  # nothing needs the gradient of the data
    else:
        first.backward(dy)


def _score(history: History, loss: Loss, y_pred: Array, y_true: Array) -> None:
    history.validation_loss.append(loss.average_loss(y_pred, y_true))
    if isinstance(loss, CategoricalCrossEntropy):
        history.validation_accuracy.append(accuracy(y_pred, y_true))
    elif isinstance(loss, BinaryCrossEntropy):
        history.validation_accuracy.append(accuracy(y_pred.ravel(), y_true.ravel(), loss.from_logits))


def _unpack(model: Layer) -> list[Layer]:
    """The layers in the order that they run, with plain `Sequential`s opened up."""
    passes = ("forward", "_forward", "backward", "_backward")
    if all(getattr(type(model), name) is getattr(Sequential, name) for name in passes):
        return [layer for part in model.layers for layer in _unpack(part)]
    return [model]


def _from_logits(layers: list[Layer], loss: Loss, rank: int) -> tuple[list[Layer], Loss]:
    """Hand a final softmax or sigmoid over to the cross-entropy, which then needs no clipping."""
    if not any(layer.params for layer in layers):
        raise ValueError("model has no parameters to train. Give it a layer with weights, such as Dense.")
    last = layers[-1]
    if not isinstance(loss, CategoricalCrossEntropy | BinaryCrossEntropy) or type(last) not in (
        Softmax,
        Sigmoid,
    ):
        return layers, loss
    if loss.from_logits:
        raise ValueError(
            f"The loss has from_logits=True, but the model ends in {last!r}, which would then be applied "
            "twice. Remove that layer or from_logits=True."
        )
    if isinstance(last, Softmax):
        belongs_to_loss = isinstance(loss, CategoricalCrossEntropy) and last.axis in (-1, rank - 1)
    else:
        belongs_to_loss = isinstance(loss, BinaryCrossEntropy)
    if not belongs_to_loss:
        return layers, loss
    loss = copy.copy(loss)
    loss.from_logits = True
    return layers[:-1], loss


def _data_set(
    X: ArrayLike, y: ArrayLike, prefix: str, columns: list | None, y_columns: list | None
) -> tuple[Array, Array]:
    samples = as_samples(X, f"{prefix}X", columns)
    true_values = as_finite(
        y if y_columns is None else frames.arrange(y, f"{prefix}y", y_columns), f"{prefix}y"
    )
    if true_values.shape[:1] != samples.shape[:1]:
        raise ValueError(
            f"{prefix}X and {prefix}y differ in length: shapes {samples.shape} and {true_values.shape}. "
            "Give one row of y for each row of X."
        )
    frames.require_same_order(X, y)
    # A squared gradient vanishes in float16, so that is trained in float32.
    return samples.astype(np.promote_types(samples.dtype, np.float32), copy=False), true_values


def _require_kinds(**arguments: tuple[object, type]) -> None:
    for name, (value, kind) in arguments.items():
        if not isinstance(value, kind):
            raise ValueError(
                f"{name} must be an nnlab {kind.__name__} object, built with (), but is {value!r}."
            )
