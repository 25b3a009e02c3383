"""Lesson 13: the RMS of the signal in a deep network."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import BatchNorm, Dense, ReLU


def _dense(x: np.ndarray, W: np.ndarray) -> np.ndarray:
    layer = Dense(*W.shape, rng=0)
    layer.W = W
    return layer(x)


def _sizes(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sizes = []
    for W in weights:
        x = ReLU()(_dense(x, W))
        sizes.append(np.sqrt(np.mean(x**2)))
    return np.array(sizes)


def _stacks(rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (np.array([[1.0, 2.0]]), np.array([[[4.0, 1.0], [1.0, -3.0]]])),
        # Written out, since so few random weights can switch a whole layer off, which no factor mends.
        (
            np.array([[1.0, 2.0], [3.0, -1.0], [2.0, 5.0]]),
            np.array([[[2, -1], [0.5, 1]], [[-1, 0.5], [4, 2]]]),
        ),
        (numbers(rng, 5, 4), numbers(rng, 3, 4, 4)),
        (np.array([[3.0, -1.0], [-2.0, 4.0]]), np.array([[[2, -1], [0.5, 3]], [[1, -2], [3, 0.5]]])),
    ]


def _attempt_size(slip: Slips, y: np.ndarray) -> float:
    squares = y**2
    total = squares.sum()
    if slip("standard_deviation"):
        return y.std()
    if slip("variance"):
        return y.var()
    if slip("per_sample"):
        return np.sqrt(squares.mean(1)).mean()
    if slip("per_neuron"):
        return np.sqrt(squares.mean(0)).mean()
    if slip("axis_left"):
        return np.sqrt(squares.mean(0))
    if slip("axis_left__samples"):
        return np.sqrt(squares.mean(1))
    count = slip.pick(y.size, summed=1, active_only=max(np.count_nonzero(y), 1))
    mean = np.abs(y).sum() / y.size
    return slip.pick(
        np.sqrt(total / count), no_root=total / count, plain_mean=mean, not_squared=np.sqrt(mean)
    )


_SIZE_MISTAKES = {
    "no_root": "You use the mean square. The RMS is its root.",
    "active_only": "You leave the zeros out of the mean. A neuron that is off counts too.",
    "standard_deviation": "You use the standard deviation, which takes the mean away first. After a ReLU the "
    "mean is not zero, and it is part of the RMS.",
    "plain_mean": "You average the values themselves. Square them, average, and only then take the root.",
    "variance": "You use the variance. The RMS is the root of the mean square, with no mean taken away.",
    "not_squared": "You take the root of the plain mean. Square the values first.",
    "per_neuron": "You take a root for each neuron and average those. Take one mean over the whole array.",
    "axis_left": "You average along one axis only. One number describes the whole array.",
    "summed": "You add the squares up, so a larger batch would look like a larger signal. Average them.",
    "per_sample": "You take a root for each sample and average those. Take one mean over the whole array.",
}
_LAYER_MISTAKES = {
    "not_chained": "Every layer of yours is fed the original x. Each takes the output of the one before.",
    "relu_first": "Your ReLU comes before the product. It comes after.",
    "relu_not_passed_on": "You measure after the ReLU, but hand the next layer the product without it.",
    "negatives_kept": "Your ReLU keeps the negative values. It is np.maximum(product, 0).",
    "no_relu": "Your layers have no ReLU.",
    "before_relu": "You measure the product, before the ReLU. Measure what the layer hands on.",
}


def _attempt_layer(slip: Slips, x: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what is measured, and what is handed on."""
    product = slip.pick(x, relu_first=np.maximum(x, 0)) @ W
    y = slip.pick(
        np.maximum(product, 0), no_relu=product, relu_first=product, negatives_kept=np.minimum(product, 0)
    )
    return slip.pick(y, before_relu=product), slip.pick(y, relu_not_passed_on=product)


def _attempt_sizes(slip: Slips, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    y, sizes = x, []
    for W in weights:
        before = slip.pick(y, not_chained=x)
        measured, y = _attempt_layer(slip, before, W)
        sizes.append(_attempt_size(slip, slip.pick(measured, measures_input=before)))
    return np.array(
        slip.pick(
            sizes,
            includes_input=[_attempt_size(slip, x), *sizes],
            one_layer=sizes[:1],
            last_only=sizes[-1:],
            last_only__number=sizes[-1],
        )
    )


signal_sizes = Exercise(
    name="signal_sizes",
    lesson="13_what_batch_norm_buys",
    parameters=("x", "weights"),
    returns=("sizes",),
    reference=_sizes,
    cases=_stacks,
    attempt=_attempt_sizes,
    mistakes={
        "Measuring the signal": _SIZE_MISTAKES,
        "Layer by layer": {
            **_LAYER_MISTAKES,
            "measures_input": "You measure what goes into each layer. Measure what comes out.",
            "includes_input": "Your list starts with the RMS of x. Give one RMS for each layer's output.",
            "last_only": "You give only the last layer's RMS. Is the append outside the loop?",
            "one_layer": "You stop after the first layer. Is the return inside the loop?",
        },
    },
    hints=(
        "Loop over the weights, and let each layer's output become the next layer's x.",
        "One number describes a whole array here: all samples and all neurons together.",
        "Read 'root mean square' from right to left, and apply it after the ReLU.",
    ),
)


def _attempt_block(slip: Slips, x: np.ndarray, W: np.ndarray, epsilon: float) -> np.ndarray:
    axis = slip.pick(0, wrong_axis=1, wrong_axis__all=None)
    product = slip.pick(x @ W, relu_first=np.maximum(x @ W, 0), relu_first__twice=np.maximum(x @ W, 0))
    centered = product - slip.pick(
        product.mean(slip.pick(axis, mean_axis=1, mean_axis__var=1), keepdims=True),
        not_centered=0,
        not_centered__anywhere=0,
    )
    over = slip.pick(axis, variance_axis=1)
    squares = (
        slip.pick(
            centered, not_centered=product - product.mean(axis, keepdims=True), uncentered_variance=product
        )
        ** 2
    )
    variance = slip.pick(
        squares.mean(over, keepdims=True),
        mean_axis__var=product.var(0),
        variance_axis__var=product.var(1, keepdims=True),
        n_minus_one=product.var(0, ddof=1),
        summed=squares.sum(0),
    )
    deviation = slip.pick(
        np.sqrt(variance + epsilon),
        divides_by_variance=variance + epsilon,
        epsilon_misplaced=np.sqrt(variance) + epsilon,
        epsilon_misplaced__missing=np.sqrt(variance),
        fixed_epsilon=np.sqrt(variance + 1e-3),
    )
    normalized = centered / deviation
    return slip.pick(np.maximum(normalized, 0), no_relu=normalized, relu_first=normalized)


hidden_layer_bug = Exercise(
    name="hidden_layer_bug",
    lesson="13_what_batch_norm_buys",
    parameters=("x", "W", "epsilon"),
    returns=("y",),
    forbidden=(BatchNorm,),
    reference=lambda x, W, epsilon: ReLU()(BatchNorm(epsilon=epsilon)(_dense(x, W), training=True)),
    cases=lambda rng: [
        (np.array([[1.0], [2.0], [6.0]]), np.array([[1.0, -3.0]]), 0.5),
        (numbers(rng, 4, 2), numbers(rng, 2, 3), 0.2),
    ],
    attempt=_attempt_block,
    planted="wrong_axis",
    mistakes={
        "Normalizing between the layers": {
            "wrong_axis": "Your statistics mix different neurons. Each neuron gets its own, over the batch.",
            "mean_axis": "Your variance runs over the batch, but your mean still mixes the neurons.",
            "variance_axis": "Your mean runs over the batch, but your variance still mixes the neurons.",
            "uncentered_variance": "Your variance squares the product itself. Square the centered values.",
            "summed": "Your variance adds up the squares. Average them.",
            "fixed_epsilon": "You use a fixed number in place of the epsilon argument.",
            "relu_first": "You normalize after the ReLU. The order here is product, batch norm, ReLU.",
            "no_relu": "The ReLU after the batch norm is missing.",
            "not_centered": "You do not subtract each neuron's mean.",
            "divides_by_variance": "You divide by the variance. Divide by its root.",
            "n_minus_one": "Your variance divides by n − 1; batch norm divides by n.",
            "epsilon_misplaced": "epsilon is added to the variance, under the root.",
        }
    },
    hints=(
        "A centered neuron is above zero for some samples and below it for others. Look down a column.",
        "Change one sample. Under batch norm the other samples' outputs must move. Do they?",
        "Print the shape of the mean. There should be one for each neuron.",
    ),
)


def _factors(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # A positive factor passes through every later layer, so each only has to undo its own layer's growth.
    sizes = _sizes(x, weights)
    return np.append(1, sizes[:-1]) / sizes


def _attempt_calibration(slip: Slips, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    y, factors = x, []
    for W in weights:
        before = slip.pick(y, not_chained=x)
        measured, y = _attempt_layer(slip, before, W)
        size = _attempt_size(slip, measured)
        if slip("keeps_input_size"):
            size = size / _attempt_size(slip, before)
        factors.append(1 / size)
        y = slip.pick(y / size, not_applied=y, applied_twice=y / size**2)
    return np.array(slip.pick(factors, one_layer=factors[:1]))


calibrate = Exercise(
    name="calibrate",
    lesson="13_what_batch_norm_buys",
    parameters=("x", "weights"),
    returns=("factors",),
    reference=_factors,
    cases=_stacks,
    attempt=_attempt_calibration,
    mistakes={
        "Measuring the signal": _SIZE_MISTAKES,
        "Layer by layer": {
            **_LAYER_MISTAKES,
            "not_applied": "Each factor also corrects for the earlier layers, as if unscaled. Their factors "
            "carry through to it, so apply each before going on.",
            "applied_twice": "You apply each factor twice. Scale W or the output, but not both.",
            "one_layer": "You stop after the first layer. Is the return inside the loop?",
            "keeps_input_size": "Your factors keep the signal at the RMS of x. The task asks for 1.",
        },
    },
    hints=(
        "Start with one layer. If its output has an RMS of 4, what must W be multiplied by?",
        "Multiplying W by a positive number multiplies the ReLU's output by the same number.",
        "Work from the first layer to the last, and hand on the corrected output each time.",
    ),
)
