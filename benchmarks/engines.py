"""Each engine's way to run `network.steps` Adam steps in float32. Peers get their batches ready cut."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from benchmarks.networks import Network

Run = Callable[[], object]


def nnlab_model(network: Network) -> Any:
    import nnlab

    def block(size: int, hidden: int) -> nnlab.Layer:
        attend = [nnlab.LayerNorm(), nnlab.MultiHeadAttention(size, 1)]
        compute = [nnlab.LayerNorm(), nnlab.Dense(size, hidden), nnlab.ReLU(), nnlab.Dense(hidden, size)]
        return nnlab.Sequential(nnlab.Residual(nnlab.Sequential(half)) for half in (attend, compute))

    def embed(tokens: int, length: int, size: int) -> nnlab.Layer:
        return nnlab.Sequential([nnlab.Embedding(tokens, size), nnlab.PositionEmbedding(length, size)])

    make = {
        "embed": embed,
        "block": block,
        "layer norm": lambda _: nnlab.LayerNorm(),
        "same": partial(nnlab.Conv2D, kernel_size=3, padding="same", rng=0),
        "image norm": lambda _: nnlab.BatchNorm(),
        "dense": partial(nnlab.Dense, rng=0),
        "conv": partial(nnlab.Conv2D, kernel_size=3, rng=0),
        "norm": lambda _: nnlab.BatchNorm(),
        "relu": nnlab.ReLU,
        "pool": nnlab.MaxPool2D,
        "flatten": nnlab.Flatten,
    }
    model = nnlab.Sequential([*(make[kind](*sizes) for kind, *sizes in network.layers), nnlab.Softmax()])
    model.set_weights({name: array.astype(np.float32) for name, array in model.get_weights().items()})
    return model


def nnlab_fit(network: Network) -> Run:
    import nnlab

    model, (X, y) = nnlab_model(network), network.data()
    settings = dict(loss=nnlab.CategoricalCrossEntropy(), optimizer=nnlab.Adam(), batch_size=network.batch)
    return lambda: nnlab.fit(model, X, y, epochs=network.steps * network.batch // len(X), **settings)


def pytorch(network: Network) -> Run:
    import torch
    from torch import nn

    class Embed(nn.Module):
        def __init__(self, tokens: int, length: int, size: int) -> None:
            super().__init__()
            self.tokens, self.positions = nn.Embedding(tokens, size), nn.Parameter(torch.randn(length, size))

        def forward(self, x: Any) -> Any:
            return self.tokens(x) + self.positions

    make = {
        "embed": Embed,
        "block": lambda size, hidden: nn.TransformerEncoderLayer(
            size, 1, hidden, dropout=0, batch_first=True, norm_first=True
        ),
        "layer norm": nn.LayerNorm,
        "same": partial(nn.Conv2d, kernel_size=3, padding=1),
        "image norm": nn.BatchNorm2d,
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
            nn.functional.cross_entropy(model(x).flatten(0, -2), labels.flatten()).backward()
            optimizer.step()

    return run


def _keras_model(network: Network) -> Any:
    import keras

    L = keras.layers

    class Embed(L.Layer):
        def __init__(self, tokens: int, length: int, size: int) -> None:
            super().__init__()
            self.tokens, self.positions = L.Embedding(tokens, size), self.add_weight((length, size))

        def call(self, x: Any) -> Any:
            return self.tokens(x) + self.positions

    def block(size: int, hidden: int) -> Any:
        x = keras.Input((*network.sample, size))
        normalized = L.LayerNormalization()(x)
        h = x + L.MultiHeadAttention(1, size)(normalized, normalized)
        return keras.Model(x, h + L.Dense(size)(L.Dense(hidden, "relu")(L.LayerNormalization()(h))))

    make = {
        "embed": Embed,
        "block": block,
        "layer norm": lambda _: L.LayerNormalization(),
        "same": lambda _, outputs: L.Conv2D(outputs, 3, padding="same"),
        "image norm": lambda _: L.BatchNormalization(),
        "dense": lambda _, outputs: L.Dense(outputs),
        "conv": lambda _, outputs: L.Conv2D(outputs, 3),
        "norm": lambda _: L.BatchNormalization(),
        "relu": L.ReLU,
        "pool": L.MaxPooling2D,
        "flatten": L.Flatten,
    }
    model = keras.Sequential([keras.Input(network.sample), *(make[kind](*s) for kind, *s in network.layers)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def tf_function(network: Network, jit_compile: bool = False) -> Run:
    import tensorflow as tf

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
    X, y = np.concatenate([X] * repeats), np.concatenate([y] * repeats)
    return lambda: model.fit(X, y, batch_size=network.batch, verbose=0)


ENGINES: dict[str, Callable[[Network], Run]] = {
    "nnlab": nnlab_fit,
    "PyTorch": pytorch,
    "tf.function": tf_function,
    "XLA": partial(tf_function, jit_compile=True),
    "Keras fit": keras_fit,
}
