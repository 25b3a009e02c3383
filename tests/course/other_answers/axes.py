import math

import numpy as np


def shares(x, axis):
    return np.apply_along_axis(lambda cells: cells / sum(cells), axis, x)


def forecast_error_bug(forecast, sold):
    return sum((guess - count) ** 2 for (guess,), count in zip(forecast, sold, strict=True)) / len(sold)


def distances(a, b):
    return [[math.dist(start, end) for end in b] for start in a]
