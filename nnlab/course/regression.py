"""Lesson 20: losses from likelihood, penalties on the weights, and errors in the target's own units."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers


def _gaussian_loss(slip: Slips, y_pred: np.ndarray, y_true: np.ndarray, sigma: np.ndarray) -> float:
    misses = (y_true - y_pred) ** 2 / (2 * slip.pick(sigma**2, sigma_not_squared=sigma))
    width = slip.pick(np.log(sigma), width_is_free=0)
    constant = slip.pick(np.log(2 * np.pi) / 2, constant_dropped=0, width_is_free=0)
    return slip.pick(np.mean, summed=np.sum)(misses + width + constant)


def _log_density(y_pred: np.ndarray, y_true: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    return -(((y_true - y_pred) / sigma) ** 2 + np.log(2 * np.pi * sigma**2)) / 2


gaussian_loss = Exercise(
    name="gaussian_loss",
    lesson="20_regression",
    parameters=("y_pred", "y_true", "sigma"),
    returns=("loss",),
    reference=lambda y_pred, y_true, sigma: -_log_density(y_pred, y_true, sigma).mean(),
    forbidden=("nnlab",),
    cases=lambda rng: [
        (np.array([4.0]), np.array([7.0]), np.array([2.0])),
        (np.array([4.0, -1.5]), np.array([7.0, 2.5]), np.array([3.0, 5.0])),
        (numbers(rng, 5), numbers(rng, 5), 2 + abs(numbers(rng, 5))),
    ],
    attempt=_gaussian_loss,
    mistakes={
        "Where a loss comes from": {
            "width_is_free": "You leave out log σ. A model could then lower its loss by making σ huge.",
            "constant_dropped": "You leave out log √(2π). Training would not notice, but the likelihood "
            "includes it.",
            "sigma_not_squared": "You divide the squared error by σ. It is divided by σ², the variance.",
            "summed": "You add up the samples' losses. Return their mean.",
        }
    },
    hints=(
        "Write down the normal density of one sample, and take minus its logarithm on paper.",
        "The logarithm undoes the exponential, and turns the division into a second term.",
    ),
)


def _penalty_gradient(slip: Slips, W: np.ndarray, l1: float, l2: float) -> np.ndarray:
    absolute = slip.pick(
        np.sign(W),
        sign_lost=np.ones_like(W),
        slope_at_zero=np.where(W < 0, -1, 1),
        zero_over_zero=np.where(W == 0, np.nan, np.sign(W)),
    )
    return l1 * absolute + l2 * slip.pick(2 * W, two_missing=W)


penalty_gradient = Exercise(
    name="penalty_gradient",
    lesson="20_regression",
    parameters=("W", "l1", "l2"),
    returns=("dW",),
    reference=lambda W, l1, l2: l1 * np.sign(W) + 2 * l2 * W,
    forbidden=("nnlab",),
    cases=lambda rng: [
        (np.array([[3.0, -5.0]]), 0.5, 0.2),
        (np.array([[0.0], [-0.25], [4.0]]), 0.3, 1.5),
        (numbers(rng, 4, 3), 0.07, 0.4),
    ],
    attempt=_penalty_gradient,
    mistakes={
        "L1 and L2 penalties": {
            "sign_lost": "Your L1 term pushes every weight down. It pushes a negative weight up, towards 0.",
            "slope_at_zero": "Your L1 term pushes a weight that is already 0. Count the slope there as 0.",
            "zero_over_zero": "At a weight of 0, w / |w| is 0 / 0, which is NaN. Count the slope there as 0.",
            "two_missing": "The slope of w² is 2w, and this penalty has no ½ to cancel the 2.",
        }
    },
    hints=(
        "Each weight appears in one term of each sum, so work with a single weight w.",
        "What is the slope of |w| on each side of 0? NumPy has a function for that.",
    ),
)


def _rmse(slip: Slips, outputs: np.ndarray, y: np.ndarray, mean: float, deviation: float) -> float:
    scaled = slip.pick(outputs[:, 0], every_pair=outputs)
    predicted = slip.pick(
        scaled * deviation + mean, still_scaled=scaled, mean_first=(scaled + mean) * deviation
    )
    return np.sqrt(np.mean((predicted - y) ** 2))


rmse_bug = Exercise(
    name="rmse_bug",
    lesson="20_regression",
    parameters=("outputs", "y", "mean", "deviation"),
    returns=("rmse",),
    reference=lambda outputs, y, mean, deviation: (
        np.linalg.norm(outputs.ravel() * deviation + mean - y) / np.sqrt(len(y))
    ),
    forbidden=("nnlab",),
    cases=lambda rng: [
        (np.array([[-0.5], [2.0]]), np.array([7.0, 19.0]), 10.0, 4.0),
        (numbers(rng, 3, 1), 150 + 70 * numbers(rng, 3), 150.0, 70.0),
        (numbers(rng, 5, 1), numbers(rng, 5), -2.5, 0.3),
    ],
    attempt=_rmse,
    mistakes={
        "A real table, and a baseline": {
            "every_pair": "You compare every prediction with every target: (N, 1) minus (N,) is (N, N).",
        },
        "Scale the target": {
            "still_scaled": "You compare scaled outputs with targets in their own units. Undo the scaling.",
            "mean_first": "You add the mean before you multiply. Scaling divided last, so undo that first.",
        },
    },
    planted="every_pair",
    hints=(
        "Give it two perfect predictions. Is the error 0?",
        "Print the shape of predicted - y. How many errors should there be?",
    ),
)
