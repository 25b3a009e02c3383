"""Each engine's way to run `network.steps` Adam steps in float32. Peers get their batches ready cut."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from benchmarks.networks import Network

Run = Callable[[], object]


def nnlab_fit(network: Network) -> Run:
    import nnlab

    make = {
        "dense": partial(nnlab.Dense, rng=0),
        "conv": partial(nnlab.Conv2D, kernel_size=3, rng=0),
        "norm": lambda _: nnlab.BatchNorm(),
        "relu": nnlab.ReLU,
        "pool": nnlab.MaxPool2D,
        "flatten": nnlab.Flatten,
    }
    model = nnlab.Sequential([*(make[kind](*sizes) for kind, *sizes in network.layers), nnlab.Softmax()])
    X, y = network.data()
    settings = dict(loss=nnlab.CategoricalCrossEntropy(), optimizer=nnlab.Adam(), batch_size=network.batch)
    return lambda: nnlab.fit(model, X, y, epochs=network.steps * network.batch // len(X), **settings)


def pytorch(network: Network) -> Run:
    import torch
    from torch import nn

    make = {
        "dense": nn.Linear,
        "conv": partial(nn.Conv2d, kernel_size=3),
        "norm": nn.BatchNorm1d,
        "relu": partial(nn.ReLU, inplace=True),
        "pool": partial(nn.MaxPool2d, 2),
        "flatten": nn.Flatten,
    }
    model = nn.Sequential(*(make[kind](*sizes) for kind, *sizes in network.layers))
    X, y = map(torch.from_numpy, network.data())
    if X.ndim == 4:  # channels last in memory is PyTorch's faster layout on a CPU
        X, model = X.permute(0, 3, 1, 2), model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), eps=1e-7, fused=True)
    batches = list(zip(X.split(network.batch), y.split(network.batch), strict=True))

    def run() -> None:
        for x, labels in islice(cycle(batches), network.steps):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), labels).backward()
            optimizer.step()

    return run


def _keras_model(network: Network) -> Any:
    from nnlab.checks.reference import keras

    make = {
        "dense": lambda _, outputs: keras.layers.Dense(outputs),
        "conv": lambda _, outputs: keras.layers.Conv2D(outputs, 3),
        "norm": lambda _: keras.layers.BatchNormalization(),
        "relu": keras.layers.ReLU,
        "pool": keras.layers.MaxPooling2D,
        "flatten": keras.layers.Flatten,
    }
    model = keras.Sequential([keras.Input(network.sample), *(make[kind](*s) for kind, *s in network.layers)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def tf_function(network: Network, jit_compile: bool = False) -> Run:
    from nnlab.checks.reference import tf

    model = _keras_model(network)
    model.optimizer.build(model.trainable_variables)
    X, y = network.data()
    count = len(X) // network.batch
    batches = list(zip(tf.split(X, count), tf.split(y, count), strict=True))

    @tf.function(jit_compile=jit_compile)
    def step(x: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(
                tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(x, training=True))
            )
        model.optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    def run() -> float:
        for batch in islice(cycle(batches), network.steps):
            loss = step(*batch)
        return float(loss)  # waits for the last step

    return run


def keras_fit(network: Network) -> Run:
    model, (X, y) = _keras_model(network), network.data()
    # One long epoch, since Keras spends milliseconds on starting each.
    repeats = network.steps * network.batch // len(X)
    X, y = np.concatenate([X] * repeats), np.tile(y, repeats)
    return lambda: model.fit(X, y, batch_size=network.batch, verbose=0)


def products(network: Network) -> Run:
    """The step's matrix products and nothing else: the limit for anything built on NumPy."""
    side, triples = network.sample[0], []
    for kind, *sizes in network.layers:
        side = {"conv": side - 2, "pool": side // 2}.get(kind, side)
        if kind in ("dense", "conv"):
            rows, inputs = (
                (network.batch, sizes[0]) if kind == "dense" else (network.batch * side**2, 9 * sizes[0])
            )
            x, W, y = (np.ones(s, np.float32) for s in ((rows, inputs), (inputs, sizes[1]), (rows, sizes[1])))
            input_gradient = [(y, W.T, x.copy())] if triples else []
            triples += [(x, W, y.copy()), (x.T, y, W.copy()), *input_gradient]

    def run() -> None:
        for _ in range(network.steps):
            for left, right, out in triples:
                np.matmul(left, right, out=out)

    return run


ENGINES: dict[str, Callable[[Network], Run]] = {
    "nnlab": nnlab_fit,
    "PyTorch": pytorch,
    "tf.function": tf_function,
    "XLA": partial(tf_function, jit_compile=True),
    "Keras fit": keras_fit,
    "products": products,
}
