"""Start here: a first exercise, to learn how exercises work."""

import numpy as np

from nnlab.exercises import Exercise

straight_line = Exercise(
    name="straight_line",
    lesson="start_here",
    parameters=("x", "slope", "intercept"),
    returns=("y",),
    reference=lambda x, slope, intercept: slope * x + intercept,
    cases=[(5.0, 3.0, 4.0), (7.0, -2.0, 0.5), (np.array([1.0, 2.0, 8.0]), 2.5, -3.0)],
    hints=(
        "With slope 3 and intercept 4, the line gives 4 at x = 0, 7 at x = 1 and 10 at x = 2.",
        "Start at the intercept, and add the slope once for each unit of x. In Python, * multiplies.",
    ),
)
