"""Start here: a first exercise, to learn how exercises work."""

import numpy as np

from nnlab.course._lesson import Lesson
from nnlab.exercises import Slips

lesson = Lesson("start_here")


@lesson.exercise(
    cases=[(5.0, 3.0, 4.0), (7.0, -2.0, 0.5), (np.array([1.0, 2.0, 8.0]), 2.5, -3.0), (-1.5, 2.0, 1.0)],
    hints=(
        "With slope 3 and intercept 4, the line gives 4 at x = 0, 7 at x = 1 and 10 at x = 2.",
        "Start at the intercept, and add the slope once for each unit of x. In Python, * multiplies.",
    ),
)
def straight_line(slip: Slips, x: float, slope: float, intercept: float) -> float:
    return slope * x + intercept
