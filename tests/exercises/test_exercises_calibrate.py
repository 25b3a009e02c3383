"""Lesson 13's last exercise can be solved on every input that the checker tries."""

import numpy as np

from nnlab.course.what_batch_norm_buys import calibrate, signal_sizes


def test_the_expected_factors_give_every_layer_size_one():
    for x, weights in calibrate.ordinary:
        scaled = weights * calibrate.reference(x, weights)[:, None, None]
        np.testing.assert_allclose(signal_sizes.reference(x, scaled), 1)
