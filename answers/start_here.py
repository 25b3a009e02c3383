"""The model answer for "Start here"."""


def straight_line(x: float, slope: float, intercept: float) -> float:
    return slope * x + intercept
