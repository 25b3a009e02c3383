"""Lesson 10: the gradient of batch normalization."""

from dataclasses import replace
from typing import Any

import numpy as np

from nnlab.course.batch_norm import AXIS_MISTAKES, SETTINGS, Axes, batch_norm_layer, parameter, pick_axes
from nnlab.exercises import Exercise, Slips, numbers
from nnlab.exercises.exercise import Case
from nnlab.layers import BatchNorm


def _backward(
    dy: np.ndarray, x: np.ndarray, gamma: np.ndarray, axes: Axes, epsilon: float
) -> tuple[Any, ...]:
    layer = batch_norm_layer(gamma, np.zeros_like(gamma), axes, epsilon)
    layer(x, training=True)
    dx = layer.backward(dy)
    return dx, layer.grads["gamma"].reshape(gamma.shape), layer.grads["beta"].reshape(gamma.shape)


def _dx(
    slip: Slips, dy: np.ndarray, normalized: np.ndarray, gamma: np.ndarray, deviation: np.ndarray, axes: Any
) -> np.ndarray:
    """The three paths from x to y: direct, through the mean, and through the variance."""
    count = dy.size // deviation.size
    sizes = [dy.shape[axis] for axis in axes] if isinstance(axes, tuple) and axes else [count]
    n = slip.pick(
        count,
        wrong_n=len(dy),
        wrong_n__all=dy.size,
        wrong_n__first_reduced=sizes[0],
        wrong_n__sizes_added=sum(sizes),
        wrong_n__axes_counted=len(sizes),
        wrong_n__features=gamma.size,
        paths_summed=1,
    )
    # gamma can stand inside the sums or outside. That matters only once they run over the wrong axes.
    outside = slip.pick(1, style__gamma_outside=gamma)
    dy = dy * slip.pick(gamma, dx_without_gamma=1) / outside
    if slip("stops_at_normalized"):
        return dy * outside
    through_mean = dy.sum(axes, keepdims=True) / n
    through_variance = (dy * normalized).sum(axes, keepdims=True) / n
    if slip("path_not_summed"):
        through_variance = dy * normalized / n
    if slip("path_not_summed__mean"):
        through_mean = dy / n
    if not slip("variance_path_unweighted"):
        through_variance = through_variance * normalized
    if slip("product_of_means"):
        through_variance = normalized * normalized * through_mean
    direct, mean_weight, variance_weight = slip.pick(
        (1, 1, 1),
        direct_path_only=(1, 0, 0),
        no_mean_path=(1, 0, 1),
        no_variance_path=(1, 1, 0),
        paths_summed__mean=(1, n, 1),
        paths_summed__variance=(1, 1, n),
        gamma_on_one_path=(1, 1 / gamma, 1 / gamma),
        mean_path_not_scaled=(1, deviation, 1),
    )
    factor = outside * deviation ** slip.pick(-1, dx_without_deviation=0)
    return factor * (direct * dy - mean_weight * through_mean - variance_weight * through_variance)


def _parameter_gradients(
    slip: Slips,
    dy: np.ndarray,
    x: np.ndarray,
    centered: np.ndarray,
    normalized: np.ndarray,
    gamma: np.ndarray,
    axes: Any,
) -> tuple[Any, Any]:
    for_gamma = dy * slip.pick(
        normalized,
        dgamma_from_x=x,
        dgamma_from_centered=centered,
        dgamma_without_normalized=1,
        dgamma_with_gamma=normalized * gamma,
    )
    if slip("dgamma_sums_multiplied"):
        for_gamma = 0 * dy  # the normalized x sums to 0
    for_beta = dy * gamma if slip("dbeta_with_gamma") else dy
    if slip("parameters_not_summed"):
        return for_gamma, for_beta
    axes = slip.pick(axes, parameters_wrong_axes=0, parameters_wrong_axes__all=None)
    keepdims = not slip("parameters_lose_axes")
    dgamma, dbeta = for_gamma.sum(axes, keepdims=keepdims), for_beta.sum(axes, keepdims=keepdims)
    n = dy.size // dbeta.size
    return slip.pick(
        (dgamma, dbeta),
        parameters_averaged=(dgamma / n, dbeta / n),
        parameters_averaged__dgamma=(dgamma / n, dbeta),
        parameters_averaged__dbeta=(dgamma, dbeta / n),
        parameters_not_summed__dgamma=(for_gamma, dbeta),
        parameters_not_summed__dbeta=(dgamma, for_beta),
    )


def _attempt(
    slip: Slips, dy: np.ndarray, x: np.ndarray, gamma: np.ndarray, axes: Axes, epsilon: float
) -> Any:
    over, keepdims = pick_axes(slip, axes, x.ndim), not slip("missing_keepdims")
    centered = x - x.mean(over, keepdims=keepdims)
    variance = x.var(over, keepdims=keepdims, ddof=slip.pick(0, n_minus_one=1))
    epsilon = slip.pick(epsilon, no_epsilon=0, fixed_epsilon=1e-5, fixed_epsilon__keras=1e-3)
    deviation = slip.pick(
        np.sqrt(variance + epsilon),
        epsilon_outside_root=np.sqrt(variance) + epsilon,
        no_root=variance + epsilon,
    )
    normalized = slip.pick(centered, not_centered=x) / deviation
    dx = _dx(slip, dy, normalized, gamma, deviation, over)
    if slip("no_epsilon__in_variance_path"):
        path = gamma * normalized * (dy * normalized).mean(over, keepdims=True) / deviation
        dx = dx + path * (1 - deviation**3 / variance**1.5)
    if slip("no_epsilon__in_dx"):
        dx = dx * deviation / np.sqrt(variance)
    return dx, *_parameter_gradients(slip, dy, x, centered, normalized, gamma, over)


def _cases(rng: np.random.Generator) -> list[Case]:
    return [
        (np.array([[1.0], [-2.0], [4.0]]), np.array([[0.0], [1.0], [5.0]]), np.array([[2.0]]), (0,), 1.0),
        *(
            (numbers(rng, *shape), 2 * numbers(rng, *shape), parameter(rng, shape, axes), axes, epsilon)
            for shape, axes, epsilon in SETTINGS
        ),
    ]


batch_norm_backward = Exercise(
    name="batch_norm_backward",
    lesson="10_batch_norm_gradient",
    parameters=("dy", "x", "gamma", "axes", "epsilon"),
    returns=("dx", "dgamma", "dbeta"),
    forbidden=(BatchNorm, "nnlab.checks.differences"),
    reference=_backward,
    cases=_cases,
    hard_cases=lambda rng: [
        (np.array([[1.0], [-2.0]]), np.array([[5.0], [5.0]]), np.array([[2.0]]), (0,), 0.01)
    ],
    attempt=_attempt,
    mistakes={
        "Gamma and beta": {
            "dgamma_from_x": "Your dgamma multiplies dy by x. "
            "gamma multiplied the normalized x, so use that.",
            "dgamma_from_centered": "Your dgamma uses x − mean. "
            "Divide it by the deviation, as the forward pass did.",
            "dgamma_without_normalized": "Your dgamma is the sum of dy alone. "
            "Multiply by the normalized x first.",
            "dgamma_with_gamma": "Your dgamma has a factor gamma. The slope with respect to gamma is the "
            "normalized x alone.",
            "dgamma_sums_multiplied": "Your dgamma is always 0, as the sum of the normalized x is. "
            "Multiply by dy before you sum.",
            "dbeta_with_gamma": "Your dbeta has a factor gamma. "
            "beta is added last, so it receives dy as it is.",
            "parameters_averaged": "You average dgamma or dbeta. "
            "A shared parameter collects the sum of its gradients.",
            "parameters_not_summed": "You do not sum dgamma or dbeta over axes. "
            "Each must have gamma's shape.",
            "parameters_wrong_axes": "You sum dgamma and dbeta over other axes than those in axes.",
            "parameters_lose_axes": "Your dgamma and dbeta have lost their axes of size 1. "
            "Use keepdims=True.",
        },
        "Node by node": {
            "stops_at_normalized": "Your dx is dy times gamma, the gradient of the normalized x. "
            "Carry on back to x.",
            "direct_path_only": "Your dx treats the mean and the variance as constants. Both depend on x, "
            "and each adds a path.",
            "no_mean_path": "Your dx lacks the path through the mean.",
            "no_variance_path": "Your dx lacks the path through the variance.",
            "path_not_summed": "The gradient of your mean or variance is not summed over axes. "
            "Every cell uses them, so each collects a sum.",
            "mean_path_not_scaled": "The path through the mean is not divided by the deviation.",
            "dx_without_gamma": "Your dx leaves gamma out. dy passes through it first.",
            "gamma_on_one_path": "Only the direct path of your dx has the factor gamma. All three need it.",
            "not_centered": "You normalize x without subtracting its mean.",
            "no_root": "Your deviation is variance + ε, without the square root.",
            "n_minus_one": "Your variance divides by n − 1; batch norm divides by n.",
            "epsilon_outside_root": "You add ε after the square root. "
            "It goes inside, as in the forward pass.",
            "no_epsilon": "You leave ε out of a deviation. "
            "The backward pass needs the same one as the forward pass.",
            "fixed_epsilon": "You use a fixed small number in place of the epsilon argument.",
        },
        "In one line": {
            "paths_summed": "In your dx, a sum over the batch is not divided by n. "
            "The paths through the mean and the variance each carry 1/n.",
            "variance_path_unweighted": "The path through the variance lacks its outer factor, "
            "the normalized x.",
            "product_of_means": "In the path through the variance, multiply dy by the normalized x "
            "before averaging.",
            "dx_without_deviation": "Your dx is never divided by the deviation.",
        },
        "All 15 sets": {
            **AXIS_MISTAKES,
            "wrong_n": "Your n is not the number of values behind each mean. That is the product of the "
            "sizes of the reduced axes.",
            "missing_keepdims": "A mean or variance has lost its reduced axes, and lines up with the wrong "
            "axes of x. Use keepdims=True.",
        },
    },
    hints=(
        "Redo the forward pass as far as the normalized x. dgamma and dbeta are then one sum each.",
        "x reaches the output by three paths: directly, through the mean, and through the variance.",
        "Start from dy times gamma. Take out its mean, and the part of it that lies along the normalized x. "
        "One division is left.",
    ),
)

batch_norm_backward_bug = replace(
    batch_norm_backward,
    name="batch_norm_backward_bug",
    planted="wrong_n",
    hints=(
        "It is right for axes = (0,). What is special about that set?",
        "dx should sum to 0 over axes. Does it, on the failing input?",
        "How many values went into each mean?",
    ),
)


def _cases_from_output(rng: np.random.Generator) -> list[Case]:
    cases = []
    for dy, x, gamma, axes, epsilon in _cases(rng):
        beta = parameter(rng, x.shape, axes)
        layer = batch_norm_layer(gamma, beta, axes, epsilon)
        cases.append((dy, np.array(layer(x, training=True)), gamma, beta, layer.steps["deviation"], axes))
    return cases


def _backward_from_output(
    dy: np.ndarray, y: np.ndarray, gamma: np.ndarray, beta: np.ndarray, deviation: np.ndarray, axes: Axes
) -> np.ndarray:
    # The centered x has the same gradient as x. All cases use one ε for every feature, so any will do.
    centered = (y - beta) / gamma * deviation
    epsilon = (deviation**2 - centered.var(axes, keepdims=True)).flat[0]
    return _backward(dy, centered, gamma, axes, float(epsilon))[0]


def _attempt_from_output(
    slip: Slips,
    dy: np.ndarray,
    y: np.ndarray,
    gamma: np.ndarray,
    beta: np.ndarray,
    deviation: np.ndarray,
    axes: Axes,
) -> np.ndarray:
    normalized = slip.pick(
        (y - beta) / gamma,
        output_as_normalized=y,
        beta_not_undone=y / gamma,
        gamma_not_undone=y - beta,
        undone_in_wrong_order=y / gamma - beta,
        centered_for_normalized=(y - beta) / gamma * deviation,
        normalized_twice=(y - beta) / gamma / deviation,
    )
    over = slip.pick(axes, ignores_axes=0, ignores_axes__all=None, one_axis_only=axes[0])
    keepdims = not slip("missing_keepdims")
    n = dy.size // gamma.size
    factor = slip.pick(1, sum_for_mean=n, wrong_n=n / len(dy))
    level = factor * dy.mean(slip.pick(over, ignores_axes__in_level=0), keepdims=keepdims)
    tilt = factor * (dy * normalized).mean(slip.pick(over, ignores_axes__in_tilt=0), keepdims=keepdims)
    through_mean = slip.pick(level, no_mean_path=0, direct_only=0, sum_for_mean__level=n * level)
    through_variance = slip.pick(
        normalized * tilt,
        no_variance_path=0,
        direct_only=0,
        sum_for_mean__tilt=n * normalized * tilt,
        tilt_without_normalized=normalized * level,
        output_as_normalized__outside=y * tilt,
    )
    scale = slip.pick(gamma, dx_without_gamma=1) / deviation
    if slip("only_dy_scaled"):
        return scale * dy - through_mean - through_variance
    return scale * (dy - through_mean - through_variance)


backward_from_output = Exercise(
    name="backward_from_output",
    lesson="10_batch_norm_gradient",
    parameters=("dy", "y", "gamma", "beta", "deviation", "axes"),
    returns=("dx",),
    forbidden=(BatchNorm, "nnlab.checks.differences"),
    reference=_backward_from_output,
    cases=_cases_from_output,
    attempt=_attempt_from_output,
    mistakes={
        "Gamma and beta": {
            "output_as_normalized": "You use y as the normalized x. Undo gamma and beta first.",
            "beta_not_undone": "You divide y by gamma, but beta is still in it.",
            "gamma_not_undone": "You subtract beta from y, but gamma is still in it.",
            "normalized_twice": "(y − beta) / gamma is already the normalized x. "
            "Do not divide it by the deviation again.",
            "undone_in_wrong_order": "beta was added last, so it has to come off first.",
            "centered_for_normalized": "You go back as far as the centered x. The formula needs the "
            "normalized x.",
        },
        "Node by node": {
            "no_mean_path": "Your dx lacks the path through the mean.",
            "no_variance_path": "Your dx lacks the path through the variance.",
            "dx_without_gamma": "Your dx leaves gamma out. dy passes through it first.",
            "direct_only": "Your dx has only the direct path. x also acts through the mean and the variance.",
        },
        "In one line": {
            "sum_for_mean": "You take a sum over the axes where the formula has a mean.",
            "tilt_without_normalized": "Your variance path uses the mean of dy. It needs the mean of dy * "
            "normalized.",
            "only_dy_scaled": "Only dy is multiplied by gamma / deviation. Put brackets round all three "
            "terms.",
        },
        "All 15 sets": {
            "ignores_axes": "A mean of yours always reduces the same axes, whatever axes says.",
            "one_axis_only": "You reduce only the first of the axes. Pass the whole tuple.",
            "wrong_n": "You divide by len(dy), which counts the values in a mean only when axes is (0,).",
            "missing_keepdims": "Your means have lost their axes and line up with the wrong cells. Use "
            "keepdims=True.",
        },
    },
    hints=(
        "Look at the one-line formula. "
        "Does x appear in it anywhere but inside the normalized x and the deviation?",
        "You are given the deviation. The normalized x is two steps back from y.",
        "Undo the last steps of the forward pass, in reverse order.",
    ),
)
