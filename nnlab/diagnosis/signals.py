"""One forward pass, measured layer by layer."""

from dataclasses import dataclass

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.layers import LSTM, Layer, ReLU, Sigmoid, SimpleRNN, Tanh
from nnlab.layers.weights import named_layers


@dataclass(frozen=True)
class Signal:
    """What came out of one layer."""

    place: str  # such as "2", or "2.layer.0"
    layer: Layer
    rms: float  # the root mean square
    spread: float  # how much the samples differ from each other
    stuck: float | None  # of a nonlinearity: the share that lets no gradient through

    def __str__(self) -> str:
        return f"layer {self.place}, {self.layer!r}"


def rms(x: Array) -> float:
    return float(np.sqrt(np.mean(np.square(x))))


def spread(x: Array) -> float:
    return rms(x - x.mean(axis=0))


def signals(model: Layer) -> list[Signal]:
    """From the latest forward pass, in order."""
    return [
        Signal(prefix.rstrip("."), layer, rms(layer.output), spread(layer.output), _stuck(layer))
        for prefix, layer in named_layers(model)
        if not layer.parts() and layer.output is not None
    ]


def short(value: float) -> str:
    """Two digits, with 750 written as that and not as 7.5e+02."""
    return f"{float(f'{value:.2g}'):,g}"


def _stuck(layer: Layer) -> float | None:
    if isinstance(layer, ReLU):  # neurons that no sample switches on
        return float(np.mean(~layer.output.reshape(-1, layer.output.shape[-1]).any(axis=0)))
    if isinstance(layer, Tanh | SimpleRNN):
        as_tanh = layer.output
    elif isinstance(layer, Sigmoid):
        as_tanh = 2 * layer.output - 1
    elif isinstance(layer, LSTM):
        as_tanh = layer.steps["g"]
    else:
        return None
    return float(np.mean(1 - as_tanh**2 < 0.1))  # where the slope is under a tenth of its peak
