"""Batch norm's statistics, measured on the trained network (Ioffe and Szegedy, 2015, Algorithm 2)."""

import math

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.layers.base import Layer, in_batches
from nnlab.layers.batch import rows_at_once
from nnlab.layers.normalization import BatchNorm


def measure_statistics(model: Layer, X: Array, batch_size: int) -> None:
    """Replace each batch norm's moving statistics with the mean and variance of what it receives from `X`.

    The moving ones lag behind the weights, and remember their start. Dropout is off here, as it will be at
    inference. A batch norm that training kept in inference mode is left alone.
    """
    norms = [layer for layer in model.walk() if isinstance(layer, BatchNorm) and layer.used_the_batch]
    if not norms:
        return
    size = max(batch_size, rows_at_once(X, 2048))
    pieces = np.array_split(np.random.default_rng(0).permutation(len(X)), math.ceil(len(X) / size))
    found: dict[BatchNorm, list[tuple[Array, Array]]] = {norm: [] for norm in norms}
    with in_batches(model):  # which also undoes the next line
        for norm in norms:
            norm.measuring, norm.momentum = True, 1.0
        for rows in pieces:
            model.forward(X[rows])
            for norm in norms:
                if norm.steps:  # a container of your own may use a layer in training only
                    found[norm].append((norm.steps["mean"], norm.steps["variance"]))
    for norm, pairs in found.items():
        if pairs:
            means, variances = np.stack(pairs, axis=1)
            shape = norm.moving_mean.shape
            norm.moving_mean[...] = means.mean(axis=0).reshape(shape)
            # The variance of the whole: the mean of the pieces' variances, plus the variance of their means.
            norm.moving_variance[...] = (variances.mean(axis=0) + means.var(axis=0)).reshape(shape)
