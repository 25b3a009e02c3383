import numpy as np


def straight_line(x, slope, intercept):
    return np.polyval([slope, intercept], x)
