"""Networks broken in known ways get that cause first, and healthy ones get none."""

import contextlib
import pickle
from itertools import pairwise

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

import nnlab as nn
from nnlab.diagnosis.report import CAUSES


def scaled(x):
    return (x - x.mean(0)) / x.std(0)


SPIRAL, DIGITS, SINE = nn.datasets.spiral(), nn.datasets.digits()[:2], nn.datasets.sine()
IMAGES = nn.datasets.digits(images=True)[:2]
WINE, CANCER = load_wine(return_X_y=True), load_breast_cancer(return_X_y=True)
DIABETES = tuple(map(scaled, load_diabetes(return_X_y=True)))
TOKENS = np.random.default_rng(0).integers(8, size=(2000, 8))
WAVES = np.random.default_rng(0).normal(size=(300, 10, 1))
LOGITS, SQUARED = nn.CategoricalCrossEntropy(from_logits=True), nn.MeanSquaredError()
BINARY = nn.BinaryCrossEntropy(from_logits=True)


def net(*sizes, bend=nn.ReLU, norm=False, end=(), seed=0, fill=None, **how):
    rng, layers = np.random.default_rng(seed), []
    for inputs, outputs in pairwise(sizes):
        layers += [*[nn.BatchNorm()] * (norm and bool(layers)), *([bend()] if layers and bend else [])]
        layers.append(nn.Dense(inputs, outputs, rng=rng, **how))
    model = nn.Sequential([*layers, *end])
    for name, value in (fill or {}).items():
        model.params[name] = value
    return model


def convolutional():
    first = [nn.Conv2D(1, 16, 3, padding="same", rng=0), nn.BatchNorm(), nn.ReLU(), nn.MaxPool2D()]
    second = [nn.Conv2D(16, 32, 3, padding="same", rng=1), nn.BatchNorm(), nn.ReLU(), nn.Flatten()]
    return nn.Sequential([*first, *second, nn.Dense(512, 10, rng=2)])


def transformer():
    attend = nn.Residual(nn.Sequential([nn.LayerNorm(), nn.MultiHeadAttention(16, 1, rng=2)]))
    compute = nn.Residual(nn.Sequential([nn.LayerNorm(), net(16, 32, 16)]))
    start = [nn.Embedding(8, 16, rng=0), nn.PositionEmbedding(8, 16, rng=1)]
    return nn.Sequential([*start, attend, compute, nn.LayerNorm(), nn.Dense(16, 8, rng=3)])


def recurrent(kind, gain):
    layer = kind(1, 16, rng=0)
    layer.U = gain * layer.U
    return nn.Sequential([layer, nn.Dense(16, 1, rng=1)])


def trained(model, data, loss, optimizer):
    with contextlib.suppress(nn.Diverged):
        nn.fit(model, *data, loss=loss, optimizer=optimizer, epochs=30, rng=0, progress=False)
    return model, data, loss, optimizer


class Backwards(nn.Tanh):
    def _backward(self, dy):
        return -super()._backward(dy)


class Unmasked(nn.ReLU):
    def _backward(self, dy):
        return dy


class Swish(nn.Layer):
    def _forward(self, x, training):
        return x / (1 + np.exp(-x))

    def _backward(self, dy):
        gate = 1 / (1 + np.exp(-self.input))
        return dy * (gate + self.output * (1 - gate))


class Uphill(nn.MeanSquaredError):
    def _backward(self, y_pred, y_true):
        return y_true - y_pred


Adam, SGD = nn.Adam, nn.SGD
BROKEN = {
    "identical_neurons": [
        lambda: (net(2, 64, 3, factor=0), SPIRAL, LOGITS, Adam(0.01)),
        lambda: (net(64, 32, 10, bend=nn.Tanh, fill={"0.W": 0.1, "2.W": 0.1}), DIGITS, LOGITS, SGD(0.1)),
        lambda: trained(net(64, 32, 10, fill={"0.W": 0.05, "2.W": 0.05}), DIGITS, LOGITS, Adam()),
    ],
    "vanishing_signal": [
        lambda: trained(net(10, *[32] * 5, 1, factor=0.01), DIABETES, SQUARED, SGD(0.01)),
        lambda: (net(2, *[32] * 8, 3, factor=0.01), SPIRAL, LOGITS, SGD(0.1)),
        lambda: (net(64, *[32] * 8, 10, bend=nn.Sigmoid), DIGITS, LOGITS, SGD(0.1)),
        lambda: (net(64, *[32] * 5, 10, bend=nn.Tanh, factor=0.001), DIGITS, LOGITS, SGD(0.05)),
    ],
    "exploding_signal": [
        lambda: (net(64, *[64] * 8, 10, factor=1), DIGITS, LOGITS, SGD(0.01)),
        lambda: (net(2, *[64] * 4, 3, factor=1), SPIRAL, LOGITS, Adam()),
        lambda: (net(10, *[64] * 4, 1, factor=0.7), DIABETES, SQUARED, SGD(0.01)),
    ],
    "dead_relus": [
        lambda: (net(2, 64, 3, fill={"0.b": -5}), SPIRAL, LOGITS, Adam(0.01)),
        lambda: (net(64, 64, 64, 10, fill={"2.b": -3}), DIGITS, LOGITS, SGD(0.1)),
    ],
    "saturated": [
        lambda: (recurrent(nn.SimpleRNN, 20), (WAVES, WAVES.cumsum(1) / 3), SQUARED, Adam()),
        lambda: (recurrent(nn.LSTM, 60), (WAVES, WAVES.cumsum(1) / 3), SQUARED, Adam()),
        lambda: (net(64, 64, 64, 10, bend=nn.Tanh, factor=5), DIGITS, LOGITS, SGD(0.01)),
        lambda: (net(2, 32, 32, 3, bend=nn.Sigmoid, fill={"0.b": 15, "2.b": 15}), SPIRAL, LOGITS, SGD(0.5)),
    ],
    "unscaled_inputs": [
        lambda: (net(13, 32, 3), WINE, LOGITS, SGD(0.01)),
        lambda: (net(30, 16, 1, bend=nn.Tanh), CANCER, BINARY, Adam(0.01)),
        lambda: (net(2, 64, 3), (SPIRAL[0] + 1000, SPIRAL[1]), LOGITS, Adam(0.01)),
        lambda: (net(2, 64, 3), (SPIRAL[0] / 1e5, SPIRAL[1]), LOGITS, SGD(0.1)),
        lambda: trained(net(64, 64, 10), (DIGITS[0] * 255, DIGITS[1]), LOGITS, SGD(0.1)),
    ],
    "unscaled_targets": [
        lambda: (net(10, 32, 1), (DIABETES[0], 3e5 + 8e4 * DIABETES[1]), SQUARED, Adam()),
        lambda: trained(net(10, 32, 1), (DIABETES[0], 5e4 * DIABETES[1]), SQUARED, SGD()),
    ],
    "rate_too_high": [
        lambda: (net(2, 64, 64, 3), SPIRAL, LOGITS, Adam(1)),
        lambda: (net(2, 64, 3), SPIRAL, LOGITS, SGD(50)),
        lambda: (net(10, 32, 1), DIABETES, SQUARED, SGD(1)),
        lambda: (convolutional(), IMAGES, LOGITS, Adam(5)),
        lambda: trained(net(64, 64, 64, 10), DIGITS, LOGITS, Adam(1)),
        lambda: trained(net(10, 32, 1), DIABETES, SQUARED, SGD(2)),
    ],
    "rate_too_low": [
        lambda: (net(2, 64, 3), SPIRAL, LOGITS, SGD(1e-4)),
        lambda: (net(64, 64, 10), DIGITS, LOGITS, Adam(1e-6)),
        lambda: (net(1, 64, 64, 1), SINE, SQUARED, Adam(1e-7)),
        lambda: (net(64, 64, 10), DIGITS, LOGITS, SGD(0)),
        lambda: (transformer(), (TOKENS, np.take_along_axis(TOKENS, TOKENS, 1)), LOGITS, Adam(1e-6)),
    ],
    "activation_on_logits": [
        lambda: (net(2, 64, 3, end=[nn.Softmax()]), SPIRAL, LOGITS, Adam()),
        lambda: (net(2, 64, 3, end=[nn.ReLU(), nn.Softmax()]), SPIRAL, nn.CategoricalCrossEntropy(), Adam()),
        lambda: (net(1, 64, 1, end=[nn.ReLU()]), SINE, SQUARED, Adam()),
    ],
    "no_bend": [
        lambda: (net(2, 64, 64, 3, bend=None), SPIRAL, LOGITS, Adam(0.01)),
        lambda: (net(2, 3), SPIRAL, LOGITS, Adam(0.01)),
        lambda: (net(1, 32, 1, bend=None, norm=True), SINE, SQUARED, Adam(0.01)),
    ],
    "wrong_gradient": [
        lambda: (net(2, 32, 3, bend=Backwards), SPIRAL, LOGITS, Adam(0.01)),
        lambda: (net(2, 32, 32, 3, bend=Unmasked), SPIRAL, LOGITS, Adam(0.01)),
        lambda: (net(10, 32, 1), DIABETES, Uphill(), Adam(0.01)),
    ],
}
HEALTHY = [
    lambda: (recurrent(nn.LSTM, 1), (WAVES, WAVES.cumsum(1) / 3), SQUARED, Adam(0.01)),
    lambda: (net(2, 64, 3), SPIRAL, LOGITS, Adam(0.02)),
    lambda: (net(2, 64, 3), SPIRAL, LOGITS, SGD(1.0)),
    lambda: (net(2, 64, 3, factor=0.01), SPIRAL, LOGITS, Adam(0.05)),
    lambda: (net(2, 64, 64, 3, end=[nn.Softmax()]), SPIRAL, nn.CategoricalCrossEntropy(), Adam()),
    lambda: (net(2, 32, 32, 3, bend=Swish), SPIRAL, LOGITS, Adam(0.01)),
    lambda: (net(64, 128, 10), DIGITS, LOGITS, SGD()),
    lambda: (net(64, 128, 10), DIGITS, LOGITS, Adam(1e-4)),
    lambda: (net(64, 64, 10, fill={"2.W": 0}), DIGITS, LOGITS, Adam(lambda step: 0.01 * min(step / 2000, 1))),
    lambda: (net(64, 10, factor=0), DIGITS, LOGITS, SGD(0.5)),
    lambda: (net(64, 32, 10, bend=nn.Sigmoid), DIGITS, LOGITS, Adam(0.01)),
    lambda: (net(64, *[32] * 6, 10, norm=True), DIGITS, LOGITS, SGD(0.3)),
    lambda: (net(10, 1), DIABETES, SQUARED, SGD(0.01)),
    lambda: (net(10, 32, 1), DIABETES, nn.MeanAbsoluteError(), Adam()),
    lambda: (net(1, 64, 64, 1), SINE, SQUARED, Adam(0.005)),
    lambda: (
        net(30, 16, 1, end=[nn.Sigmoid()]),
        (scaled(CANCER[0]), CANCER[1]),
        nn.BinaryCrossEntropy(),
        SGD(),
    ),
    lambda: (nn.Sequential([nn.BatchNorm(), net(13, 32, 3)]), WINE, LOGITS, Adam(0.01)),
    lambda: (convolutional(), IMAGES, LOGITS, Adam(0.003)),
    lambda: (transformer(), (TOKENS, np.take_along_axis(TOKENS, TOKENS, 1)), LOGITS, Adam(0.005)),
    lambda: trained(net(64, 64, 10, bend=nn.Tanh), DIGITS, LOGITS, Adam(0.03)),
    lambda: trained(net(10, 32, 1), DIABETES, SQUARED, SGD(0.01)),
]


def diagnose(model, data, loss, optimizer):
    return nn.diagnose(model, *data, loss=loss, optimizer=optimizer)


@pytest.mark.parametrize(("cause", "index"), [(name, i) for name in CAUSES for i in range(len(BROKEN[name]))])
def test_a_broken_network_gets_its_root_cause_first(cause, index):
    report = diagnose(*BROKEN[cause][index]())
    assert report.causes[:1] == [cause], report
    report._ipython_display_()  # it can be drawn, whatever overflowed


@pytest.mark.parametrize("index", range(len(HEALTHY)))
def test_a_healthy_network_gets_none(index):
    assert diagnose(*HEALTHY[index]()).causes == []


def test_the_model_the_optimizer_and_the_data_stay_as_they_were():
    model = nn.Sequential([nn.Dropout(0.1, rng=0), net(2, 8, 3, norm=True)])
    case = trained(model, SPIRAL, nn.CategoricalCrossEntropy(from_logits=True), Adam(lambda step: 1.0))
    case[3].learning_rate = 1.0
    before = pickle.dumps(case)
    assert repr(diagnose(*case)) == repr(diagnose(*case))
    assert pickle.dumps(case) == before


def test_the_suggested_rate_cures_the_model():
    (finding,) = diagnose(net(64, 64, 10), DIGITS, LOGITS, Adam(1e-6)).findings
    model, *_ = trained(net(64, 64, 10), DIGITS, LOGITS, Adam(finding.rate))
    assert nn.accuracy(model.predict(DIGITS[0]), DIGITS[1]) > 0.95


def test_data_that_fit_would_refuse_get_the_same_refusal():
    with pytest.raises(ValueError, match="0 to 2"):
        diagnose(net(2, 8, 3), (SPIRAL[0], SPIRAL[1] + 1), LOGITS, Adam())
