"""Under default settings `fit` hands back a model that works, or says why it cannot."""

import copy
import math
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes

import nnlab as nn

X, y = nn.datasets.spiral()
DIGITS = nn.datasets.digits()
DATA = {"vertical": nn.datasets.vertical(), "spiral": (X, y), "digits": DIGITS[:2]}


def with_norm(*sizes, seed=0):
    rng, layers = np.random.default_rng(seed), []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Dense(inputs, outputs, rng=rng), nn.BatchNorm(), nn.ReLU()]
    return nn.Sequential([*layers[:-2], nn.Softmax()])


def fit(model, X=X, y=y, **settings):
    defaults = dict(loss=nn.CategoricalCrossEntropy(), optimizer=nn.Adam(0.01), rng=0, progress=False)
    return nn.fit(model, X, y, **defaults | settings)


class Spy(nn.Layer):
    def __init__(self):
        super().__init__()
        self.batches = []

    def _forward(self, x, training):
        self.batches += [x[:, 0]] * training
        return x

    def _backward(self, dy):
        return dy


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", DATA)
def test_predict_is_within_two_points_of_batch_statistics(name, seed):
    X, y = DATA[name]
    order = np.random.default_rng(seed).permutation(len(X))
    for count in (len(X) - seed, 257 + seed, 33 + seed):
        rows, model = order[:count], with_norm(X.shape[1], 32, 16, y.max() + 1, seed=seed)
        history = fit(model, X[rows], y[rows], rng=seed, validation=(X[rows], y[rows]))
        predicted = nn.accuracy(model.predict(X[rows]), y[rows])
        assert history.validation_accuracy[-1] == predicted
        assert abs(predicted - nn.accuracy(model(X[rows], training=True), y[rows])) <= 0.02


def test_statistics_of_many_sorted_rows_are_those_of_the_whole():
    X, y = nn.datasets.vertical(3000)
    model = with_norm(2, 8, 8, 3)
    fit(model, X, y, epochs=1, batch_size=64)
    model(X)
    for norm, tolerance in [(model.layers[1], 1e-3), (model.layers[4], 1e-2)]:
        assert_allclose(norm.moving_mean, norm.input.mean(0), atol=tolerance)
        assert_allclose(norm.moving_variance, norm.input.var(0), rtol=tolerance)
        assert (norm.momentum, norm.measuring) == (0.99, False)


def test_statistics_are_measured_with_dropout_off():
    norm = nn.BatchNorm()
    fit(nn.Sequential([nn.Dropout(0.8, rng=0), norm, nn.Dense(2, 3), nn.Softmax()]), epochs=1)
    assert_allclose(norm.moving_variance, X.var(0))


def test_a_batch_norm_that_training_keeps_in_inference_mode_keeps_its_statistics():
    class Frozen(nn.Container):
        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm()

        def _forward(self, x, training):
            return self.norm(x)

        def _backward(self, dy):
            return self.norm.backward(dy)

    frozen = Frozen()
    frozen.norm.moving_mean = [3, 4]
    fit(nn.Sequential([frozen, nn.Dense(2, 3), nn.Softmax()]), epochs=1)
    assert_array_equal(frozen.norm.moving_mean, [3, 4])


@pytest.mark.parametrize("rows", [1344, 1346])
def test_two_spare_rows_do_no_harm(rows):
    model = with_norm(64, 64, 64, 64, 64, 10)
    fit(model, DIGITS[0][:rows], DIGITS[1][:rows], optimizer=nn.SGD(0.1))
    assert nn.accuracy(model.predict(DIGITS[2]), DIGITS[3]) > 0.93


@pytest.mark.parametrize(("rows", "batch_size"), [(1, 32), (33, 32), (64, 32), (97, 32), (10, 3), (7, 1)])
def test_an_epoch_takes_every_row_once_in_evenly_filled_batches(rows, batch_size):
    spy = Spy()
    model = nn.Sequential([spy, nn.Dense(1, 2), nn.Softmax()])
    fit(model, np.arange(rows)[:, None], np.zeros(rows), epochs=1, batch_size=batch_size)
    sizes = [len(batch) for batch in spy.batches]
    assert len(sizes) == math.ceil(rows / batch_size)
    assert max(sizes) - min(sizes) <= 1
    assert sorted(np.concatenate(spy.batches)) == list(range(rows))


def test_batch_norm_is_never_left_with_one_row():
    spy = Spy()
    fit(nn.Sequential([spy, with_norm(2, 4, 3)]), X[:7], y[:7], epochs=1, batch_size=2)
    assert [len(batch) for batch in spy.batches] == [3, 2, 2]


@pytest.mark.parametrize(
    ("layers", "settings", "cause"),
    [
        ([with_norm(2, 4, 3)], dict(batch_size=1), "batch of one row"),
        ([with_norm(2, 4, 3)], dict(X=X[:1], y=y[:1]), "batch of one row"),
        ([nn.Dense(2, 1), nn.Softmax()], dict(y=y > 0, loss=nn.BinaryCrossEntropy()), "always 1"),
        ([nn.Dense(2, 1), nn.LayerNorm()], dict(loss=nn.MeanSquaredError()), "by itself"),
        ([nn.Dense(2, 3), nn.GroupNorm(3), nn.Softmax()], {}, "by itself"),
        ([with_norm(2, 4, 3)], dict(patience=2), "validation"),
    ],
)
def test_a_run_in_which_nothing_could_move_is_refused(layers, settings, cause):
    with pytest.raises(ValueError, match=cause):
        fit(nn.Sequential(layers), **settings)


def test_batch_norm_over_an_image_needs_no_second_image():
    layers = [nn.Conv2D(1, 4, 3, rng=0), nn.BatchNorm(), nn.Flatten(), nn.Dense(144, 10, rng=0), nn.Softmax()]
    images = DIGITS[0][:20].reshape(-1, 8, 8, 1)
    history = fit(nn.Sequential(layers), images, DIGITS[1][:20], batch_size=1, optimizer=nn.Adam())
    assert history.loss[-1] < history.loss[0] / 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("settings", [{}, dict(epochs=1), dict(epochs=1, batch_size=442)], ids=str)
def test_a_loss_that_runs_away_without_overflowing_is_divergence(seed, settings):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = nn.Sequential([nn.Dense(10, 16, rng=seed), nn.ReLU(), nn.Dense(16, 1, rng=seed)])
    with pytest.raises(nn.Diverged, match="scaled") as caught:
        fit(model, X, y, loss=nn.MeanSquaredError(), optimizer=nn.SGD(), **settings)
    assert caught.value.history is model.fit_history


def test_an_outlier_or_a_restart_from_a_perfect_fit_is_no_divergence():
    line, model, settings = 1e-4 * X[:, :1], nn.Dense(2, 1), dict(loss=nn.MeanSquaredError())
    model.W = [[1e-4], [0]]
    assert fit(model, X, line, **settings).loss[-1] < 1e-3
    wild = np.where(np.arange(300)[:, None] == 299, 1e6, X)
    assert np.isfinite(fit(nn.Dense(2, 1, rng=0), wild, line, shuffle=False, **settings).loss).all()


def test_a_stopped_fit_says_one_line_and_leaves_a_working_model_and_its_history():
    class Stopping(nn.Adam):
        calls = 0

        def step(self, model):
            self.calls += 1
            if self.calls == 25:
                raise KeyboardInterrupt
            super().step(model)

    model = with_norm(2, 8, 3)
    with pytest.raises(KeyboardInterrupt, match="epoch 3") as caught:
        fit(model, optimizer=Stopping(0.01))
    assert len(caught.value._render_traceback_()) == 1
    assert len(model.fit_history.loss) == len(caught.value.history.accuracy) == 2
    assert_allclose(model.predict(X), model(X, training=True), atol=1e-12)


@pytest.mark.parametrize("epochs", [300, 12])
def test_patience_stops_early_and_keeps_the_best_weights(epochs):
    noisy = np.where(np.arange(100) % 3, DIGITS[1][:100], 0)
    model = with_norm(64, 64, 10)
    history = fit(model, DIGITS[0][:100], noisy, validation=DIGITS[2:], patience=15, epochs=epochs)
    best = int(np.argmin(history.validation_loss))
    assert best + 1 < len(history.loss) == min(best + 16, epochs)
    loss = nn.CategoricalCrossEntropy().average_loss(model.predict(DIGITS[2]), DIGITS[3])
    assert loss == pytest.approx(history.validation_loss[best])


def test_the_history_scores_each_batch_before_its_step_and_leaves_out_an_ignored_class():
    model, labels = nn.Dense(2, 3, rng=0), np.where(np.arange(300) % 7 < 3, -1, y)
    loss, kept = nn.CategoricalCrossEntropy(from_logits=True, ignore_class=-1), labels >= 0
    history = fit(model, X, labels, loss=loss, optimizer=nn.SGD(0), epochs=1, validation=(X, labels))
    accuracy = np.mean(model(X).argmax(1)[kept] == y[kept])
    assert history.accuracy == history.validation_accuracy == [pytest.approx(accuracy)]
    assert nn.accuracy(model(X), labels, ignore_class=-1) == pytest.approx(accuracy)
    plain = nn.CategoricalCrossEntropy(from_logits=True).average_loss(model(X[kept]), y[kept])
    assert [*history.loss, *history.validation_loss] == pytest.approx([plain, plain])
    assert fit(model, X, np.eye(3)[y], loss=nn.MeanAbsoluteError(), epochs=1).accuracy == []


def test_a_loss_of_ones_own_gets_the_probabilities_that_it_was_written_for():
    class Brier(nn.CategoricalCrossEntropy):
        def _forward(self, y_pred, y_true):
            return ((y_pred - np.eye(3)[y_true]) ** 2).sum(-1)

        def _backward(self, y_pred, y_true):
            return 2 * (y_pred - np.eye(3)[y_true])

    model = nn.Sequential([nn.Dense(2, 3, rng=0), nn.Softmax()])
    expected = Brier().average_loss(model(X), y)
    assert fit(model, loss=Brier(), epochs=1, batch_size=300).loss == pytest.approx([expected])


def test_fit_trains_in_the_float_type_of_the_data_unless_that_is_tokens():
    table = with_norm(2, 4, 3)
    fit(table, X.astype(np.float32), epochs=1)
    text = nn.Sequential([nn.Embedding(3, 4), nn.LayerNorm(), nn.Dense(4, 3), nn.Softmax()])
    text(y[:, None])
    text.set_weights({name: array.astype(np.float32) for name, array in text.get_weights().items()})
    assert text(y[:, None]).dtype == text.predict(y[:, None]).dtype == np.float32
    wide = copy.deepcopy(text)
    wide.set_weights({name: array.astype(np.float64) for name, array in text.get_weights().items()})
    for model in (text, wide):
        fit(model, y[:, None].astype(np.float32), y[:, None], epochs=1)
    kinds = [{array.dtype.name for array in model.get_weights().values()} for model in (table, text, wide)]
    assert kinds == [{"float32"}, {"float32"}, {"float64"}]
