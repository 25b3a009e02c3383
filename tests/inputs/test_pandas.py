"""Tables as they come from one `pandas.read_csv` call."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import nnlab as nn

CSV = "height,weight,member,label\n1.5,60,True,0\n1.8,85,False,1\n1.6,55,True,0\n"


def read(text=CSV, **options):
    return pd.read_csv(io.StringIO(text), **options)


def fitted(table, y=None, **settings):
    X = table.iloc[:, :3]
    model = nn.Sequential([nn.Dense(X.shape[1], 2, 0.01, rng=0), nn.Softmax()])
    y = table.iloc[:, -1] if y is None else y
    nn.fit(model, X, y, loss=nn.CategoricalCrossEntropy(), optimizer=nn.Adam(), progress=False, **settings)
    return model


@pytest.mark.parametrize("options", [{}, {"dtype_backend": "numpy_nullable"}])
def test_a_table_trains_like_its_numbers(options):
    table = read(**options)
    numbers = pd.DataFrame(table.to_numpy(float))
    assert_array_equal(fitted(table).predict(table), fitted(numbers).predict(numbers.to_numpy()[:, :3]))


def test_columns_are_matched_by_name():
    table = read()
    reordered = table[["member", "label", "weight", "height"]]
    model = fitted(table, validation=(reordered, table["label"]))
    expected = model.predict(table.iloc[:, :3].to_numpy(float))
    assert_array_equal(model.predict(reordered), expected)
    assert_array_equal(model(reordered), expected)
    with pytest.raises(ValueError, match=r"lacks the columns \['weight'\]"):
        model.predict(table.rename(columns={"weight": "Weight"}))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (read(CSV.replace("True", "yes").replace("False", "no")), "'member' holds text.*get_dummies"),
        (
            read(CSV.replace("85", "")),
            "'weight' has missing values in 1 of 3 rows, the first in row 1.*dropna",
        ),
        (read(CSV.replace("False", "")), "'member' has missing values"),
        (read(CSV.replace("85", "?")), r"'weight' holds text, such as '\?' in row 1.*na_values"),
        (read(CSV.replace("85", "inf")), "'weight' holds infinity"),
        (read(CSV.replace(",", ";")), "sep="),
        (read(CSV.replace(",", ";").replace(".", ","), sep=";"), "'height' holds text.*decimal="),
        (read(CSV.replace(",0\n", ",cat\n").replace(",1\n", ",dog\n")), "'label' holds text.*factorize"),
        (read(dtype={"weight": str}), "'weight' holds numbers stored as text"),
        (read().assign(weight=pd.Timestamp(2020, 1, 1)), "'weight' holds dates"),
    ],
)
def test_a_column_that_is_not_numbers_is_refused_by_name(table, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(table)


def test_labels_that_were_shuffled_apart_from_their_rows_are_refused():
    with pytest.raises(ValueError, match="different orders"):
        fitted(read(), y=read()["label"].sort_values())


def test_rows_that_were_dropped_apart_are_refused():
    table = read()
    with pytest.raises(ValueError, match="different row labels"):
        fitted(table.drop(0), y=table["label"].drop(2))
    with pytest.raises(ValueError, match="different row labels"):
        fitted(table, validation=(table.drop(0), table["label"].drop(2)))
    for score in (nn.MeanSquaredError(), nn.accuracy):
        with pytest.raises(ValueError, match="different orders"):
            score(table["label"], table["label"].sort_values())


@pytest.mark.parametrize("dtype", [bool, int, float])
@pytest.mark.parametrize("y_pred", [[[0, 0, 1.0]] * 2, [[1.0, 0]] * 2])
def test_dummies_of_a_single_class_are_not_taken_for_class_one(y_pred, dtype):
    with pytest.raises(ValueError, match="lack the other classes"):
        nn.accuracy(y_pred, pd.get_dummies(pd.Series(["c", "c"]), dtype=dtype))


def test_a_single_column_is_one_feature():
    layer = nn.Dense(1, 2)
    assert_array_equal(layer.predict(read()["height"]), layer(np.array([[1.5], [1.8], [1.6]])))


def test_a_step_copies_its_batch_and_not_the_table():
    table = pd.DataFrame({column: np.linspace(0, 1, 5_000) for column in "abcdefgh"})
    extra = []

    class Watched(nn.SGD):
        def step(self, model):
            now, peak = tracemalloc.get_traced_memory()
            extra.append(peak - now)
            tracemalloc.reset_peak()

    tracemalloc.start()
    nn.fit(
        nn.Dense(8, 8),
        table,
        table,
        loss=nn.MeanSquaredError(),
        optimizer=Watched(),
        epochs=1,
        progress=False,
    )
    tracemalloc.stop()
    assert max(extra[1:]) < table.to_numpy().nbytes / 10
