"""Going on with a trained model loses nothing of it, and targets and columns mean what they meant."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nnlab as nn

X, y, X_held, y_held = nn.datasets.digits()
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["age", "größe", 7])
SQUARED = dict(loss=nn.MeanSquaredError())


def fit(model, X=X, y=y, **settings):
    defaults = dict(loss=nn.CategoricalCrossEntropy(), optimizer=nn.Adam(0.01), rng=0, progress=False)
    return nn.fit(model, X, y, **defaults | settings)


def network():
    return nn.Sequential(
        [nn.Dense(64, 32, rng=0), nn.BatchNorm(), nn.ReLU(), nn.Dense(32, 10, rng=1), nn.Softmax()]
    )


def accuracy(model, X=X_held):
    return nn.accuracy(model.predict(X), y_held)


TRAINED = network()
fit(TRAINED)
ROWS = {
    "20 of one class": np.flatnonzero(y == 3)[:20],
    "all of one class": np.flatnonzero(y == 3),
    "three classes": np.flatnonzero(y < 3),
    **{f"20 at random, {seed}": np.random.default_rng(seed).permutation(len(y))[:20] for seed in range(10)},
}


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
@pytest.mark.parametrize("epochs", [1, 100])
def test_rows_that_cannot_stand_for_the_data_do_not_replace_the_statistics(rows, epochs):
    model = network()
    model.set_weights(TRAINED.get_weights())
    fit(model, X[rows], y[rows], optimizer=nn.SGD(0), epochs=epochs)
    assert accuracy(model) == accuracy(TRAINED) > 0.96


@pytest.mark.parametrize("rows", [60, len(X)])
def test_new_data_does_replace_them(rows):
    model = copy.deepcopy(TRAINED)
    fit(model, 3 * X[:rows] + 2, y[:rows], optimizer=nn.SGD(0), epochs=1)
    assert accuracy(model, 3 * X_held + 2) > 0.9 > accuracy(TRAINED, 3 * X_held + 2)


@pytest.mark.parametrize("rows", [40, 400])
def test_a_look_at_a_new_model_in_training_mode_changes_no_fit(rows):
    looked_at, fresh = network(), network()
    looked_at(X[:5], training=True)
    for model in (looked_at, fresh):
        fit(model, X[:rows], y[:rows], epochs=3)
    assert_array_equal(looked_at.predict(X_held), fresh.predict(X_held))


def test_with_patience_the_starting_weights_count_as_the_best_so_far():
    model = copy.deepcopy(TRAINED)
    with pytest.warns(UserWarning, match="starting weights"):
        fit(model, optimizer=nn.Adam(3), validation=(X_held, y_held), patience=2)
    assert_array_equal(model.predict(X_held), TRAINED.predict(X_held))


def test_a_first_fit_that_starts_slowly_does_not_run_out_of_patience():
    model = network()
    fit(model, X[:100], y[:100], optimizer=nn.Adam(), epochs=150, validation=(X_held, y_held), patience=3)
    assert accuracy(model) > 0.85


def test_with_patience_they_outlast_a_divergence():
    model = nn.Dense(64, 1, rng=0)
    before = model.W.copy()
    with pytest.raises(nn.Diverged, match="best weights are kept"):
        fit(model, **SQUARED, optimizer=nn.SGD(10), validation=(X_held, y_held), patience=2)
    assert_array_equal(model.W, before)


def on_the_table():
    model = nn.Sequential([nn.Dense(3, 2, rng=0), nn.Dense(2, 2, rng=0)])
    fit(model, TABLE, TABLE[["age", 7]], **SQUARED, epochs=300, optimizer=nn.Adam(0.03))
    return model


@pytest.mark.parametrize("dtype", [None, np.float32])
def test_column_names_travel_with_the_weights(dtype, tmp_path):
    model, again = on_the_table(), nn.Sequential([nn.Dense(3, 2), nn.Dense(2, 2)])
    np.savez(tmp_path / "w.npz", **{name: np.asarray(a, dtype) for name, a in model.get_weights().items()})
    again.set_weights(np.load(tmp_path / "w.npz"))
    assert_allclose(again.predict(TABLE.iloc[:, ::-1]), model.predict(TABLE), atol=1e-6)
    with pytest.raises(ValueError, match="names of the model's columns"):
        again.set_weights({name: array / 2 for name, array in model.get_weights().items()})


def test_and_with_the_layers_into_another_model():
    model = nn.Sequential([nn.Dense(3, 2), nn.Dense(2, 2)])
    model.set_weights(on_the_table().get_weights())
    for other in (nn.Sequential([nn.Dropout(0.1), model, nn.ReLU()]), nn.Sequential(model.layers[:1])):
        assert_array_equal(other.predict(TABLE.iloc[:, ::-1]), other.predict(TABLE.to_numpy()))


def test_a_second_fit_refuses_a_new_column_and_matches_the_targets_by_name():
    model = nn.Sequential([nn.Dense(3, 2), nn.Dense(2, 2)])
    model.set_weights(on_the_table().get_weights())
    fit(model, TABLE, TABLE[["age", 7]].to_numpy(), **SQUARED, optimizer=nn.SGD(0))
    with pytest.raises(ValueError, match=r"\['income'\], which the model was not fitted on"):
        fit(model, TABLE.assign(income=1), TABLE[["age", 7]], **SQUARED)
    assert fit(model, TABLE.iloc[:, ::-1], TABLE[[7, "age"]], **SQUARED).loss[0] < 0.01


@pytest.mark.parametrize(
    ("last", "loss", "targets", "cause"),
    [
        (nn.Softmax, nn.MeanSquaredError, TABLE, "outside that range"),
        (nn.Softmax, nn.MeanAbsoluteError, abs(TABLE) / 9, "sum to 1"),
        (nn.Softmax, nn.BinaryCrossEntropy, TABLE > 0, "end it in Sigmoid"),
        (nn.Sigmoid, nn.MeanSquaredError, TABLE, "from 0 to 1"),
        (nn.Tanh, nn.MeanSquaredError, TABLE, "from -1 to 1"),
    ],
)
def test_targets_that_the_last_activation_cannot_reach_are_refused(last, loss, targets, cause):
    model = nn.Sequential([nn.Dense(3, 3, rng=0), last()])
    with pytest.raises(ValueError, match=cause):
        fit(model, TABLE, targets, loss=loss())
    history = fit(model, TABLE, np.eye(3)[TABLE.to_numpy().argmax(1)], loss=loss())
    assert history.loss[-1] < history.loss[0]


def peak(model, X, **settings):
    tracemalloc.start()
    fit(model, X, X, **SQUARED, epochs=1, batch_size=4, **settings)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


def test_batch_size_bounds_the_memory_of_validation_and_of_measuring_statistics():
    sequences = np.random.default_rng(0).normal(size=(128, 100, 8))
    plain = peak(nn.MultiHeadAttention(8, 4), sequences)
    assert peak(nn.MultiHeadAttention(8, 4), sequences, validation=(sequences, sequences)) < 2 * plain
    assert peak(nn.Sequential([nn.MultiHeadAttention(8, 4), nn.BatchNorm()]), sequences) < 6 * plain
