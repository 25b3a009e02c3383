"""GELU's area under the bell curve, against SciPy's."""

import numpy as np
import pytest
from scipy.special import ndtr

import nnlab as nn
from nnlab.bell import ENTRIES, area_below


def true_area(x):
    return ndtr(x.astype(np.float64))


def points(low, high, dtype):
    """Random ones, and as many that lie halfway between two entries, where the sliver is widest."""
    x = np.random.default_rng(0).uniform(low, high, 20_000)
    return np.concatenate([x, (np.floor(x * ENTRIES) + 0.5) / ENTRIES]).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_it_is_within_two_roundings_everywhere(dtype):
    x = np.concatenate([points(-4, 4, dtype), points(-45, 45, dtype)])
    area = area_below(x)
    assert area.dtype == dtype
    assert np.abs(area - true_area(x)).max() <= 2 * np.finfo(dtype).eps
    assert area.min() == 0
    assert area.max() == 1


@pytest.mark.parametrize(("dtype", "low", "tolerance"), [(np.float32, -12, 1e-6), (np.float64, -37, 1e-12)])
def test_the_far_left_tail_keeps_its_digits(dtype, low, tolerance):
    x = points(low, 0, dtype)
    assert np.abs(area_below(x) / true_area(x) - 1).max() <= tolerance


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_ends_and_nan(dtype):
    largest = np.finfo(dtype).max
    x = np.array([-np.inf, -largest, 0, largest, np.inf, np.nan], dtype)
    np.testing.assert_array_equal(area_below(x), [0, 0, 0.5, 1, 1, np.nan])


def test_gelu_takes_a_single_number():
    assert nn.GELU()(1.3) == pytest.approx(1.3 * ndtr(1.3), rel=1e-15)
