import itertools

import numpy as np
import pytest

from nnlab.checks import Disagreement, verify_gradient
from nnlab.datasets import spiral

SPIRAL = spiral(10)
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def network(X, labels, hidden=(6,), at_zero=0.0, leak=0.0, seed=0, dtype=np.float64):
    """A ReLU network with zero biases, as plain functions: its loss, its weights and their gradients."""
    rng, X = np.random.default_rng(seed), X.astype(dtype)
    X[0] = 0  # so every neuron of every layer is at its kink for this sample
    weights, depth = {}, len(hidden) + 1
    for i, shape in enumerate(itertools.pairwise([2, *hidden, 3])):
        weights |= {f"W{i}": rng.normal(size=shape).astype(dtype), f"b{i}": np.zeros(shape[1], dtype)}

    def forward(weights):
        inputs, sums = [X], []
        for i in range(depth):
            sums.append(inputs[-1] @ weights[f"W{i}"] + weights[f"b{i}"])
            inputs.append(np.maximum(sums[-1], leak * sums[-1]))
        exponentials = np.exp(sums[-1] - sums[-1].max(1, keepdims=True))
        return inputs, sums, exponentials / exponentials.sum(1, keepdims=True)

    inputs, sums, p = forward(weights)
    dz, gradients = (p - np.eye(3, dtype=dtype)[labels]) / len(X), {}
    for i in reversed(range(depth)):
        gradients |= {f"W{i}": inputs[i].T @ dz, f"b{i}": dz.sum(0)}
        if i:
            dz = dz @ weights[f"W{i}"].T * (leak + (1 - leak) * np.heaviside(sums[i - 1], at_zero))
    return lambda **weights: -np.log(forward(weights)[2][range(len(X)), labels]).mean(), weights, gradients


@pytest.mark.parametrize("data", [SPIRAL, XOR, (0 * XOR[0], XOR[1])], ids=["spiral", "xor", "zeros"])
@pytest.mark.parametrize("hidden", [(6,), (4, 4, 4)], ids=str)
@pytest.mark.parametrize(("at_zero", "leak"), [(0, 0), (1, 0), (0.5, 0), (0, 0.1)])
def test_a_right_network_passes_at_its_kinks(data, hidden, at_zero, leak):
    assert verify_gradient(*network(*data, hidden, at_zero, leak))


@pytest.mark.parametrize("data", [SPIRAL, XOR], ids=["spiral", "xor"])
@pytest.mark.parametrize("name", ["W0", "b0", "W1", "b1", "b2"])
@pytest.mark.parametrize("factor", [0, -1, 2])
def test_the_wrong_array_is_named_and_no_other(data, name, factor):
    loss, weights, gradients = network(*data, (6, 5))
    verdict = verify_gradient(loss, weights, gradients | {name: gradients[name] * factor}, expect="differ")
    assert [row.name for row in verdict.rows if row.status == "differ"] == [f"gradient of {name}"]


def test_a_gradient_that_merely_lies_between_the_sides_is_not_passed():
    def function(b, c):
        return np.maximum(b, 0).sum() + c

    assert verify_gradient(function, {"b": [0.0, 0.0], "c": 1.0}, {"b": [0, 1], "c": 1})
    assert not verify_gradient(function, {"b": [0.0, 0.0], "c": 1.0}, {"b": [0.3, 0.9], "c": 1})


def test_float32_gradients_are_held_to_what_float32_can_do():
    loss, weights, gradients = network(*SPIRAL, dtype=np.float32)
    assert "0.001" in str(verify_gradient(loss, weights, gradients))
    with pytest.raises(Disagreement, match=r"W1 against finite differences +differ"):
        verify_gradient(loss, weights, gradients | {"W1": gradients["W1"] * 1.01})


def test_a_large_cell_hides_no_other():
    def function(w):
        return 1e7 * w[0] + w[1] ** 2

    assert verify_gradient(function, {"w": [1, 2]}, {"w": [1e7, 4]})
    assert verify_gradient(function, {"w": [1, 2]}, {"w": [1e7, 5]}, expect="differ")


def test_numbers_labels_and_a_function_that_writes_into_its_arguments():
    def function(w, scale, rows):
        w *= scale
        return w[rows].sum()

    arguments = {"w": np.array([1.0, 2.0]), "scale": 3.0, "rows": [1, 1]}
    assert verify_gradient(function, arguments, {"w": [0, 6], "scale": 4})
    assert arguments["w"].tolist() == [1, 2]


def test_a_random_function_is_not_passed():
    verdict = verify_gradient(lambda w: w * np.random.default_rng().random(), {"w": 1.0}, {"w": 0.5})
    assert not verdict
    assert "random" in str(verdict)


@pytest.mark.parametrize("gradient", [[[2.0, 4.0]], [2.0, np.nan]])
def test_a_wrong_shape_and_nan_differ(gradient):
    assert verify_gradient(lambda w: w @ w, {"w": [1.0, 2.0]}, {"w": gradient}, expect="differ")


@pytest.mark.parametrize(
    ("function", "arguments", "gradients", "message"),
    [
        (lambda w: w, {"w": 1.0}, {"dw": 1.0}, "name of its argument"),
        (lambda w: w, {"w": 1.0}, {}, "name of its argument"),
        (lambda w, b: w + b, {"w": 1.0, "b": 0.0}, {"w": 1.0}, r"No gradient was given for \['b'\]"),
        (lambda w: w, [1.0], [1.0], "two dicts"),
        (lambda w: w, {"w": [1.0, 2.0]}, {"w": [1.0, 1.0]}, "one number"),
        (lambda w: (w, {}), {"w": 1.0}, {"w": 1.0}, "one number"),
        (np.sum, {"a": []}, {"a": []}, "empty"),
    ],
)
def test_refusals(function, arguments, gradients, message):
    with pytest.raises(ValueError, match=message):
        verify_gradient(function, arguments, gradients)
