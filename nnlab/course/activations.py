"""Lesson 02: activations."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Dense, LeakyReLU, ReLU, Sequential


def _attempt_leaky(slip: Slips, x: np.ndarray, slope: float) -> np.ndarray:
    slope = slip.pick(slope, plain_relu=0)
    if slip("max_reduces"):
        return np.max(x, 0)
    if slip("max_reduces__both"):
        return np.max([x, slope * x])
    if slip("one_decision"):
        return x if x > 0 else slope * x
    if slip("one_decision__builtin"):
        return max(x, slope * x)
    if slip("one_decision__all"):
        return x if (x > 0).all() else slope * x
    if slip("one_decision__any"):
        return x if (x > 0).any() else slope * x
    leak = slope * x
    return slip.pick(
        np.where(x > 0, x, leak),
        wrong_side=np.where(x > 0, leak, x),
        slopes_returned=np.where(x > 0, 1, slope),
    )


leaky_relu = Exercise(
    name="leaky_relu",
    lesson="02_activations",
    parameters=("x", "slope"),
    returns=("y",),
    forbidden=(LeakyReLU,),
    reference=lambda x, slope: LeakyReLU(slope)(x),
    cases=lambda rng: [
        (np.array([-2.0, 3.0]), 0.25),
        (np.array([-4.0, 0.0, 0.25]), 0.5),
        (np.array([1.0, 4.0, 0.5]), 0.25),
        (np.array([-1.0, -4.0, -0.5]), 0.25),
        (numbers(rng, 2, 3), 0.1),
        (numbers(rng, 3, 2, 4), 0.75),
    ],
    attempt=_attempt_leaky,
    mistakes={
        "ReLU and its relatives": {
            "wrong_side": "You apply the slope to the positive inputs. It belongs to the negative ones.",
            "plain_relu": "Your negative inputs become 0. A leaky ReLU multiplies them by the slope.",
            "slopes_returned": "You return each cell's factor, 1 or the slope. Multiply x by it.",
        },
        "The wrong maximum": {
            "max_reduces": "np.max reduces an array to its largest values. np.maximum works cell by cell.",
            "one_decision": "Python's if and max decide once for the whole array. "
            "Each cell needs its own decision, as np.where makes.",
        },
    },
    hints=(
        "What should come out for 3? And for -2, with slope 0.25?",
        "Each cell chooses between two values by its own sign, so a single if will not do.",
        "np.where(condition, first, second) takes from first where the condition holds, else from second.",
    ),
)


def _two_layers(x: np.ndarray, W1: np.ndarray, b1: np.ndarray, W2: np.ndarray, b2: np.ndarray) -> np.ndarray:
    first, second = Dense(len(W1), len(b1), rng=0), Dense(len(W2), len(b2), rng=0)
    first.params.update(W=W1, b=b1)
    second.params.update(W=W2, b=b2)
    return Sequential([first, ReLU(), second])(x)


def _attempt_two_layers(
    slip: Slips, x: np.ndarray, W1: np.ndarray, b1: np.ndarray, W2: np.ndarray, b2: np.ndarray
) -> np.ndarray:
    relu, product = ReLU(), x @ W1
    hidden = slip.pick(
        relu(product + b1),
        bias_after_relu=relu(product) + b1,
        no_activation=product + b1,
        max_reduces=np.max(product + b1, 0),
    )
    if slip("relu_too_late"):
        return relu((product + b1) @ W2 + b2)
    y = hidden @ W2 + b2
    return relu(y) if slip("relu_on_output") else y


two_layers_bug = Exercise(
    name="two_layers_bug",
    lesson="02_activations",
    parameters=("x", "W1", "b1", "W2", "b2"),
    returns=("y",),
    forbidden=(Dense,),
    reference=_two_layers,
    cases=lambda rng: [
        (np.array([[1.0]]), np.array([[2.0]]), np.array([-3.0]), np.array([[4.0]]), np.array([0.5])),
        *(
            (numbers(rng, n, i), numbers(rng, i, h), numbers(rng, h), numbers(rng, h, o), numbers(rng, o))
            for n, i, h, o in [(3, 1, 2, 1), (2, 3, 4, 2), (5, 2, 3, 4)]
        ),
    ],
    attempt=_attempt_two_layers,
    planted="bias_after_relu",
    mistakes={
        "Two layers collapse into one": {
            "no_activation": "There is no ReLU left, so your two layers are one dense layer in disguise."
        },
        "A bend between the layers": {
            "bias_after_relu": "You add the first bias after the ReLU, where it cannot move the bend.",
            "relu_too_late": "Your ReLU comes after both layers, which collapse. Put it between them.",
            "relu_on_output": "You apply ReLU to the output too, so it can never be negative.",
        },
        "The wrong maximum": {
            "max_reduces": "np.max(..., 0) reduces axis 0. np.maximum compares each cell with 0."
        },
    },
    hints=(
        "The function is right whenever b1 is all zeros.",
        "Work out hidden for the smallest failing input. Can a ReLU give that number?",
        "A dense layer is a product and a bias. How much of the first layer does the ReLU get to see?",
    ),
)


def _bend_weights(knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    # Found by asking the network to pass through every point, with no appeal to slopes.
    return np.linalg.solve(ReLU()(knots[1:, None] - knots[:-1]), heights[1:] - heights[0])


def _attempt_bends(slip: Slips, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    rises = slip.pick(
        np.diff(heights),
        heights_for_rises=heights[1:],
        heights_for_rises__left=heights[:-1],
        rise_from_start=heights[1:] - heights[0],
    )
    runs = slip.pick(
        np.diff(knots), no_run=1, even_spacing=knots[1] - knots[0], even_spacing__mean=np.diff(knots).mean()
    )
    slopes = rises / runs
    if slip("start_height_ignored"):
        slopes[0] = heights[1] / (knots[1] - knots[0])
    if slip("changes_before_slopes"):
        return np.diff(rises, prepend=0) / runs
    return slip.pick(
        np.diff(slopes, prepend=0),
        slopes_for_changes=slopes,
        first_weight_missing=np.diff(slopes),
        first_weight_missing__zero=np.diff(slopes, prepend=slopes[0]),
        first_weight_missing__wrapped=slopes - np.roll(slopes, 1),
        first_weight_missing__height=np.diff(slopes, prepend=heights[0]),
        changes_shifted=np.diff(slopes, append=0),
        slopes_accumulated=np.cumsum(slopes),
        last_knot_bent=np.diff(slopes, prepend=0, append=0),
    )


bend_weights = Exercise(
    name="bend_weights",
    lesson="02_activations",
    parameters=("knots", "heights"),
    returns=("weights",),
    reference=_bend_weights,
    cases=lambda rng: [
        (np.array([0.0, 2.0, 3.0]), np.array([1.0, 5.0, 2.0])),
        *((np.sort(numbers(rng, count)), numbers(rng, count)) for count in (4, 6)),
    ],
    attempt=_attempt_bends,
    mistakes={
        "A curve from ReLUs": {
            "slopes_for_changes": "You return each segment's slope. Earlier ReLUs stay switched on, "
            "so a weight is the change in slope.",
            "slopes_accumulated": "You add the slopes up. The network does that; you need their differences.",
            "no_run": "You take the rise of a segment for its slope. Divide by the segment's width.",
            "even_spacing": "You give every segment the same width. The knots are not evenly spaced.",
            "heights_for_rises": "You use the heights themselves. A rise is the difference of two heights.",
            "first_weight_missing": "The first weight is missing or wrong. "
            "Left of the first knot the slope is 0, so it is the whole first slope.",
            "changes_shifted": "Your weights come one knot early. Subtract the slope to the left.",
            "last_knot_bent": "You have one weight too many. No segment starts at the last knot.",
            "rise_from_start": "You measure every rise from the first height. Measure it from the one "
            "before.",
            "start_height_ignored": "Your curve starts from 0. The formula already adds heights[0].",
            "changes_before_slopes": "You subtract neighbouring rises and then divide. Find the slopes "
            "first.",
        }
    },
    hints=(
        "Begin with the slope of each segment. np.diff gives the differences of neighbours.",
        "On the third segment, three ReLUs are switched on. What do their weights add up to?",
        "Each weight makes up the difference between its segment's slope and the slope to its left.",
    ),
)
