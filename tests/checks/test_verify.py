import pickle
import subprocess
import sys

import numpy as np
import pytest

import nnlab as nn
from nnlab.checks import Disagreement, finite_differences, verify


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def statuses(verdict, against):
    return {row.status for row in verdict.rows if row.against == against}


class Scale(nn.Layer):
    """A learner's layer, with a choice of mistakes."""

    def __init__(self, mistake=None):
        super().__init__()
        self.params["gamma"], self.mistake = np.ones(3), mistake

    def _forward(self, x, training):
        return np.sin(x) * self.gamma * (2 if training else 1)

    def _backward(self, dy):
        factor = self.output.sum() / (np.sin(self.input) * self.gamma).sum()
        dx, dgamma = factor * dy * np.cos(self.input) * self.gamma, (factor * dy * np.sin(self.input)).sum(0)
        if self.mistake != "no grads":
            self.grads["gamma"] = {"mean": dgamma / len(dy), "keepdims": dgamma[None]}.get(
                self.mistake, dgamma
            )
        wrong = {"no gamma": dx / self.gamma, "one mode": dx / factor, "slightly": dx * (1 + 1e-5)}
        return (wrong | {"nan": dx * np.nan, "none": None, "zero": 0 * dx}).get(self.mistake, dx)


class OwnReLU(nn.Layer):
    def forward(self, x, training=False):
        self.x = x
        return np.maximum(x, 0)

    def backward(self, dy):
        return dy * (self.x > 0)


class RowMax(nn.Layer):
    def __init__(self, share):
        super().__init__()
        self.share = share

    def _forward(self, x, training):
        return x.max(-1, keepdims=True)

    def _backward(self, dy):
        won = self.input == self.output
        return dy * won / (won.sum(-1, keepdims=True) if self.share else 1)


def test_own_layer_gets_finite_differences_only():
    verdict = verify(Scale(), normal(4, 3))
    assert statuses(verdict, "TensorFlow") == {"not checked"}
    assert statuses(verdict, "finite differences") == {"agree"}


@pytest.mark.parametrize(
    "mistake", ["mean", "keepdims", "no grads", "no gamma", "one mode", "slightly", "nan", "none", "zero"]
)
def test_catches_a_wrong_backward(mistake):
    with pytest.raises(Disagreement, match="gradient of"):
        verify(Scale(mistake), normal(4, 3))
    assert verify(nn.Sequential([Scale(mistake), nn.Dense(3, 2, rng=0)]), normal(4, 3), expect="differ")


def test_one_mode_can_be_picked():
    assert verify(Scale("one mode"), normal(4, 3), training=False)
    with pytest.raises(Disagreement, match="found none"):
        verify(Scale(), normal(4, 3), expect="differ")


def test_a_subclass_keeps_its_twin_until_it_changes_the_forward_pass():
    class Wrong(nn.Dense):
        def _backward(self, dy):
            return super()._backward(dy) * (1 + 1e-8)

    class Doubled(nn.Dense):
        def _forward(self, x, training):
            return 2 * super()._forward(x, training)

        def _backward(self, dy):
            return super()._backward(2 * dy)

    with pytest.raises(Disagreement, match=r"gradient of x against TensorFlow +differ"):
        verify(Wrong(3, 2), normal(4, 3))
    assert statuses(verify(Doubled(3, 2), normal(4, 3)), "TensorFlow") == {"not checked"}


@pytest.mark.parametrize("kind", [nn.Dense, nn.BatchNorm, nn.Softmax, nn.Dropout, nn.MultiHeadAttention])
def test_a_part_in_a_million_in_a_forward_pass_is_caught(kind, monkeypatch):
    forward = kind._forward
    monkeypatch.setattr(kind, "_forward", lambda *args: forward(*args) * (1 + 1e-6))
    arguments = {nn.Dense: (6, 2), nn.Dropout: (0.2,), nn.MultiHeadAttention: (6, 2)}.get(kind, ())
    with pytest.raises(Disagreement, match=r"output against TensorFlow +differ"):
        verify(kind(*arguments), normal(2, 3, 6))


def test_wrong_state_is_caught(monkeypatch):
    forward = nn.BatchNorm._forward

    def drifting(self, x, training):
        y = forward(self, x, training)
        self.moving_mean = self.moving_mean + 1e-6
        return y

    monkeypatch.setattr(nn.BatchNorm, "_forward", drifting)
    with pytest.raises(Disagreement, match=r"moving_mean against TensorFlow +differ"):
        verify(nn.BatchNorm(), normal(4, 3), training=True)


def test_kinks_are_reported_and_raise_no_alarm():
    verdict = verify(OwnReLU(), [[0.0, 1.0, -1.0], [1e-5, -3e-5, 0.0]])
    assert verdict
    assert "at 2 of 6 cells" in str(verdict)


def test_nothing_checked_is_not_a_pass():
    class ForwardOnly(nn.Layer):
        def _forward(self, x, training):
            return 2 * x

    class Noisy(OwnReLU):
        def forward(self, x, training=False):
            return super().forward(x) + np.random.default_rng().random()

    for layer, x in [(OwnReLU(), np.zeros((2, 3))), (ForwardOnly(), normal(2, 3)), (Noisy(), normal(2, 3))]:
        verdict = verify(layer, x)
        assert not verdict
        assert {row.status for row in verdict.rows} == {"not checked"}


def test_ties_may_share_the_gradient_but_not_multiply_it():
    x = [[2.0, 2.0, 1.0], [0.0, 3.0, 1.0]]
    assert verify(RowMax(share=True), x)
    assert verify(RowMax(share=False), x, expect="differ")


def test_a_large_input_is_sampled_yet_one_wrong_cell_is_found():
    class Counted(OwnReLU):
        calls, error = 0, 0.0

        def forward(self, x, training=False):
            Counted.calls += 1
            return super().forward(x)

        def backward(self, dy):
            dx = super().backward(dy)
            dx[123, 45] += self.error
            return dx

    x = np.maximum(normal(500, 400), 0)
    assert "of 200000 cells" in str(verify(Counted(), x))
    assert Counted.calls < 300
    Counted.error = 0.1
    assert verify(Counted(), x, expect="differ")


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e-3, 0), (1e4, 0), (1, 1e3)])
def test_the_step_suits_the_input(scale, offset):
    verdict = verify(nn.BatchNorm(epsilon=0), normal(6, 3) * scale + offset, training=True)
    assert statuses(verdict, "finite differences") == {"agree"}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_layer_is_left_as_found(dtype):
    model = nn.Sequential([nn.Dense(3, 4, rng=0), nn.BatchNorm(), nn.Dropout(0.3, rng=0), nn.ReLU()])
    x = normal(6, 3).astype(dtype)
    for _ in ("unbuilt", "with a backward pending"):
        before = pickle.dumps((model, x))
        verdict = verify(model, x)
        assert pickle.dumps((model, x)) == before
        model(x, training=True)
    assert [row.name for row in verdict.rows if row.status != "agree"] == ["training: dropout mask"]


def test_a_bias_before_batch_norm_is_a_true_zero():
    verdict = verify(nn.Sequential([nn.Dense(3, 4, rng=0), nn.BatchNorm()]), normal(64, 3), training=True)
    assert ["zero" in row.detail for row in verdict.rows if row.name == "gradient of 0.b"] == [True, True]


def test_a_transformer_from_tokens():
    attention = nn.Sequential([nn.LayerNorm(), nn.MultiHeadAttention(6, 2, causal=True, rng=0)])
    model = nn.Sequential(
        [nn.Embedding(5, 6, rng=0), nn.PositionEmbedding(7, 6, rng=1), nn.Residual(attention), nn.GELU()]
    )
    verdict = verify(model, [[1, 4, 4, 0], [2, 0, 1, 1]])
    assert [row.name for row in verdict.rows if row.status != "agree"] == ["gradient of x"]
    assert "rounds GELU's constants" in str(verdict)


@pytest.mark.parametrize(
    ("layer", "x", "options", "message"),
    [
        (nn.ReLU, [1.0], {}, "instance"),
        (nn.ReLU(), [], {}, "empty"),
        (nn.ReLU(), [np.nan], {}, "NaN"),
        (nn.ReLU(), [1.0], {"training": "yes"}, "training"),
        (nn.Sequential([]), [1.0], {"mask": [True]}, "no mask"),
    ],
)
def test_refusals(layer, x, options, message):
    with pytest.raises(ValueError, match=message):
        verify(layer, x, **options)


def test_without_tensorflow_the_twin_is_not_checked():
    code = "import sys; sys.modules['keras'] = None; import nnlab; print(nnlab.verify(nnlab.Tanh(), [1.0]))"
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "not checked: TensorFlow did not load" in shown
    assert "agree" in shown


def test_finite_differences():
    x = normal(2, 3)
    assert nn.compare(finite_differences(lambda x: np.sin(x).sum(), x), np.cos(x), tolerance=1e-9)
    assert finite_differences(lambda x: x**3, 2, step=0.5) == 12.25
    assert finite_differences(lambda x: np.maximum(x, 0), 0.0) == 0.5
    for arguments, message in [((x,), "one number"), ((x, 0), "step"), ((np.ones(10**5),), "limit")]:
        with pytest.raises(ValueError, match=message):
            finite_differences(np.sin, *arguments)


def test_finite_differences_far_from_zero():
    assert finite_differences(lambda x: x - 1e10, 1e10) == 1
    with pytest.raises(ValueError, match="larger step"):
        finite_differences(lambda x: x - 1e13, 1e13)
