"""The training loop: forward, loss, backward, step."""

import numpy as np
from numpy.typing import ArrayLike

from nnlab.fitting.history import History
from nnlab.fitting.preparation import Job
from nnlab.fitting.statistics import measure_statistics
from nnlab.fitting.watch import Watch
from nnlab.inputs.calls import an_instance
from nnlab.inputs.settings import Random, Seed, as_random
from nnlab.layers.base import Layer
from nnlab.losses import Loss
from nnlab.optimizers import Optimizer


def train(job: Job, optimizer: Optimizer, watch: Watch, shuffle: bool, random: Random) -> None:
    """The loop inside `fit`. `job` holds the checked model and data, and `watch` keeps the history."""
    network, X, y = job.network, job.X, job.y
    for epoch in range(1, watch.epochs + 1):
        order = random.permutation(len(X)) if shuffle else np.arange(len(X))
        for rows in np.array_split(order, job.steps):  # evenly filled, so that no batch is tiny
            y_pred = network.forward(X.take(rows, axis=0), training=True)
            losses = job.losses(y_pred, y[rows])
            watch.batch(rows, losses)
            network.backward(job.loss.backward())
            optimizer.step(job.model)
        if epoch == watch.epochs or job.validation is not None:  # the model is about to be used
            measure_statistics(network.model, X, job.batch_size)
        out_of_patience = watch.end_epoch()
        if out_of_patience:
            break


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
    patience: int | None = None,
    rng: Seed = None,
    progress: bool = True,
) -> History:
    """Train `model` in place on mini-batches. A second call carries on from where the first stopped.

    `validation` is a pair (X, y) that is scored after each epoch and never trained on. With `patience`,
    training stops once that many epochs in a row have not lowered its loss, and the best weights are kept.

    An epoch's rows are spread evenly over its batches. Batch norm's statistics are measured on `X` at the
    end, and before each validation. A model that ends in `Softmax` or `Sigmoid` is trained from its logits,
    so that a confidently wrong sample keeps its gradient. The weights take on the float type of `X`.
    """
    optimizer, random = an_instance(optimizer, Optimizer, "optimizer"), as_random(rng)
    job = Job(model, X, y, loss, batch_size, validation)
    watch = Watch(job, epochs, patience)
    with watch.running(progress):
        train(job, optimizer, watch, shuffle and job.steps > 1, random)
    return watch.history
