"""Lesson 01: the dense layer."""

from dataclasses import replace

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Dense


def _dense(x: np.ndarray, W: np.ndarray, b: np.ndarray) -> np.ndarray:
    layer = Dense(len(W), len(b), rng=0)
    layer.params.update(W=W, b=b)
    return layer(x)


def _product(slip: Slips, x: np.ndarray, W: np.ndarray) -> np.ndarray:
    left, right = slip.pick(
        (x, W),
        weights_transposed=(x, W.T),
        samples_in_columns=(W.T, x.T),
        last_term_only=(x[:, -1:], W[-1:]),
        one_sample=(x[0], W),
        one_sample__last=(x[-1], W),
        one_sample__as_row=(x[:1], W),
        one_sample__repeated=(x[[0] * len(x)], W),
        rows_shared=(x[[-1] * len(x)], W),
        weights_reshaped=(x, W.T.reshape(W.shape)),
    )
    if slip("summed_without_axis"):
        return (x @ W).sum()
    if slip("sums_multiplied"):
        return x.sum(1, keepdims=True) * W.sum(0)
    product = left @ right
    if slip("total_not_reset"):
        return product.cumsum(-1)
    if slip("total_not_reset__ever"):
        return product.cumsum().reshape(product.shape)
    if slip("total_not_reset__between_samples"):
        return product.cumsum(0)
    return product


def _attempt(slip: Slips, x: np.ndarray, W: np.ndarray, b: np.ndarray) -> np.ndarray:
    product = _product(slip, x, W)
    bias = slip.pick(b, no_bias=0, bias_per_term=len(W) * b, bias_per_sample=b[:, None])
    y = product + bias
    if slip("activation"):
        return np.maximum(y, 0)
    if slip("activation__sigmoid"):
        return 1 / (1 + np.exp(-y))
    if slip("activation__tanh"):
        return np.tanh(y)
    if slip("activation__softmax"):
        return np.exp(y) / np.exp(y).sum(-1, keepdims=True)
    if slip("output_reduced"):
        return y.sum(0)
    if slip("output_reduced__over_neurons"):
        return y.sum(-1)
    if slip("output_reduced__mean"):
        return y.mean(0)
    if slip("early_return"):
        y[1:] = 0
    return y


# (samples, inputs, outputs). Where two sizes agree, a slip gives wrong numbers instead of an error,
# and numbers identify it.
_SIZES = [(2, 1, 3), (2, 3, 2), (3, 2, 2), (2, 2, 3), (3, 3, 3), (4, 3, 2), (2, 4, 5)]

dense = Exercise(
    name="dense",
    lesson="01_dense",
    parameters=("x", "W", "b"),
    returns=("y",),
    forbidden=(Dense,),
    reference=_dense,
    cases=lambda rng: [
        (np.array([[1.0, 2.0]]), np.array([[3.0], [-4.0]]), np.array([0.5])),
        *((numbers(rng, n, i), numbers(rng, i, o), numbers(rng, o)) for n, i, o in _SIZES),
    ],
    attempt=_attempt,
    mistakes={
        "One neuron": {
            "last_term_only": "Only the last input counts. Your loop overwrites the total: use += and not =.",
            "total_not_reset": "Each output includes the ones before it. Start the total afresh for each.",
            "sums_multiplied": "You add first and multiply after. "
            "Multiply each input by its own weight, then add.",
            "activation": "You apply an activation function to the output. "
            "A dense layer stops after the bias.",
        },
        "One matrix product": {
            "one_sample": "You use only one sample. Every row of x needs its own row of output.",
            "rows_shared": "Every row holds the last sample's output. [[0] * m] * n is one row n times over: "
            "start from np.zeros.",
            "summed_without_axis": "You add all the products into one number. Sum over the inputs only.",
            "early_return": "Only the first row is filled in. Is your return inside the loop?",
            "output_reduced": "You sum or average the finished output. "
            "The matrix product has done all the adding.",
        },
        "The layout of the weights": {
            "weights_transposed": "You transpose W. It is stored as (inputs, outputs), which already fits x.",
            "weights_reshaped": "You read W in the wrong order. W[i, j] joins input i to neuron j.",
            "samples_in_columns": "Your product is transposed: it has a column for each sample, not a row.",
        },
        "The bias": {
            "no_bias": "In effect you never add the bias b.",
            "bias_per_term": "You add the bias once for every input. Move it out of the innermost loop.",
            "bias_per_sample": "Your bias runs down the rows, one for each sample. "
            "It belongs along the columns, one for each neuron.",
        },
    },
    hints=(
        "Write down the shapes: x is (samples, inputs), W is (inputs, outputs). What shape must come out?",
        "Output [n, j] is built from row n of x and column j of W: multiply them in pairs, and add up.",
        "One operator does that for all rows and columns at once. Broadcasting can then place the bias.",
    ),
)

dense_bug = replace(
    dense,
    name="dense_bug",
    planted="bias_per_term",
    hints=(
        "Subtract the expected output from yours. Where have you seen that number?",
        "Try a layer with one input, then with two, then with three.",
        "Count how many times each line runs for a single cell of the output.",
    ),
)


def _absorbed(x: np.ndarray, W: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.pad(x, [(0, 0), (0, 1)], constant_values=1), np.vstack([W, b])


def _attempt_absorbing(
    slip: Slips, x: np.ndarray, W: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    constant = slip.pick(1, zeros_for_ones=0)
    row = slip.pick(b, bias_not_stored=np.ones_like(b), bias_not_stored__zeros=np.zeros_like(b))
    if slip("flattened"):
        return np.append(x, np.ones(len(x))), np.append(W, b)
    if slip("x_not_widened"):
        return x, np.vstack([W, b])
    if slip("column_length"):
        return np.hstack([x, np.ones((1, 1))]), np.vstack([W, b])
    if slip("column_length__inputs"):
        return np.hstack([x, np.ones((len(W), 1))]), np.vstack([W, b])
    if slip("extra_sample"):
        return np.vstack([x, np.ones(x.shape[1])]), np.vstack([W, b])
    if slip("flat_column"):
        return np.hstack([x, np.ones(len(x))]), np.vstack([W, b])
    wider = np.insert(x, slip.pick(x.shape[1], put_first=0), constant, axis=1)
    if slip("bias_added_to_weights"):
        return wider, W + b
    if slip("W_not_extended"):
        return wider, W
    if slip("extra_neuron"):
        return wider, np.column_stack([W, b])
    return wider, np.insert(W, slip.pick(len(W), put_first=0), row, axis=0)


absorb_bias = Exercise(
    name="absorb_bias",
    lesson="01_dense",
    parameters=("x", "W", "b"),
    returns=("wider_x", "taller_W"),
    reference=_absorbed,
    cases=dense.cases,
    attempt=_attempt_absorbing,
    mistakes={
        "The bias": {
            "zeros_for_ones": "Your new input is 0, which wipes the bias out. What leaves it unchanged?",
            "put_first": "Your product is right, but this exercise wants the new column and "
            "the new row last.",
            "bias_not_stored": "The new row of W holds a constant. It should hold the biases.",
            "bias_added_to_weights": "You add b to every row of W. It goes underneath, as a row of its own.",
            "x_not_widened": "You return x as it came. It needs a column to meet the new row of W.",
            "W_not_extended": "You return W as it came. It needs a row to meet the new column of x.",
        },
        "The layout of the weights": {
            "flat_column": "Your new column is a flat array, which cannot stand beside x. "
            "Give it the shape (samples, 1).",
            "extra_sample": "You add a row to x, which is another sample. Another input is a column.",
            "extra_neuron": "You add a column to W, which is another neuron. "
            "Another input's weights are a row.",
            "flattened": "Your arrays come out flat, as np.append makes them when it is given no axis.",
            "column_length": "Your new column has the wrong length. It needs one cell for each sample, "
            "len(x).",
        },
    },
    hints=(
        "A bias is a weight whose input never changes. Which input value leaves a weight as it is?",
        "One more input means one more column in x. What does it mean for W?",
        "np.hstack and np.vstack join arrays side by side and one under another.",
    ),
)
