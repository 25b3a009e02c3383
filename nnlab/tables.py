"""From a table that pandas has read to a network's inputs and targets, as in lessons 19 and 20."""

import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

Names = Sequence[str]

NUMERAL = r"[-+]?[0-9.,]+"
FEWEST_ROWS = 4  # of a class, so that a quarter can be held out
FOR_CLASSES = "To predict a class, use lesson 19."
FOR_NUMBERS = "To predict a number, use lesson 20."


def preparation(numbers: Names, words: Names) -> Pipeline:
    """Turns raw rows into a network's inputs. Fit it on the training rows."""
    pick = FunctionTransformer(choose, kw_args={"numbers": numbers, "words": words})
    fill_and_scale = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(sparse_output=False, handle_unknown="warn", max_categories=50)
    encode = make_column_transformer(
        (fill_and_scale, numbers), (one_hot, words), verbose_feature_names_out=False
    )
    return make_pipeline(pick, encode.set_output(transform="pandas"))


def overview(table: pd.DataFrame) -> pd.DataFrame:
    """A line for each column: its type, how many different values and gaps it has, and its first values."""
    lines = [
        ("text" if _is_text(column) else "number", column.nunique(), column.isna().sum(), _first(column))
        for _, column in table.items()
    ]
    return pd.DataFrame(lines, table.columns, ["type", "different values", "gaps", "first values"])


def choose(table: pd.DataFrame, numbers: Names, words: Names) -> pd.DataFrame:
    """The named columns and no others: `numbers` as floats, and `words` as text, where a gap is a word."""
    chosen = {name: _numbers(_column(table, name), "Or list it under words.") for name in numbers}
    return pd.DataFrame(chosen | {name: _words(_column(table, name)).fillna("(gap)") for name in words})


def classification(
    table: pd.DataFrame, target: str, numbers: Names, words: Names, *, numbered_classes: int = 10
) -> tuple[pd.DataFrame, pd.Series]:
    """The chosen inputs and the labels, as written, of the rows that have a label.

    Labels that are more than `numbered_classes` different numbers are refused, as a measurement.
    """
    labels = _words(_column(table, target))
    sizes = labels.value_counts()
    if sum(sizes.index.str.fullmatch(NUMERAL)) > numbered_classes:
        raise ValueError(
            f"{target!r} holds {len(sizes)} different numbers, so it looks like a measurement. {FOR_NUMBERS} "
            f"If they do name classes, pass numbered_classes={len(sizes)}."
        )
    if rare := _rare(labels):
        raise ValueError(
            f"{target!r} has classes with fewer than {FEWEST_ROWS} rows, such as {rare}. Correct "
            f"their spelling, or add them to read_csv's na_values to leave those rows out. {FOR_NUMBERS}"
        )
    if len(sizes) < 2:
        raise ValueError(f"{target!r} needs two or more classes, but has {len(sizes)} in {len(table)} rows.")
    return _inputs(table[labels.notna()], target, numbers, words), labels.dropna()


def regression(
    table: pd.DataFrame, target: str, numbers: Names, words: Names
) -> tuple[pd.DataFrame, pd.Series]:
    """The chosen inputs and the number to predict, of the rows that have that number."""
    column = _numbers(_column(table, target), FOR_CLASSES)
    y = column.dropna()
    if y.nunique() <= 2:
        raise ValueError(
            f"{target!r} has only {y.nunique()} different values in {len(y)} rows. {FOR_CLASSES}"
        )
    if y.iloc[-1] > y.iloc[:-1].max() and np.isclose(y.iloc[-1], y.iloc[:-1].sum()):
        raise ValueError(f"The last {target!r} is the total of all the others. Delete that row of the file.")
    return _inputs(table[column.notna()], target, numbers, words), y


def _inputs(table: pd.DataFrame, target: str, numbers: Names, words: Names) -> pd.DataFrame:
    if isinstance(numbers, str) or isinstance(words, str) or not [*numbers, *words]:
        raise ValueError("numbers and words are lists of column names, such as ['age']. One may be empty.")
    names = pd.Index([target, *numbers, *words]).map(_trimmed)
    if names.has_duplicates:
        raise ValueError(f"{names[names.duplicated()][0]!r} is named twice among target, numbers and words.")
    for name in words:
        if rare := _rare(_words(_column(table, name))):
            message = (
                f"{name!r} has words in fewer than {FEWEST_ROWS} rows, such as {rare}. Are they misspelt?"
            )
            warnings.warn(message, stacklevel=3)
    return choose(table, numbers, words)


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    found = [column for header, column in table.items() if _trimmed(header) == _trimmed(name)]
    if len(found) != 1:
        raise ValueError(
            f"There are {len(found) or 'no'} columns called {name!r} among {list(table.columns)!r:.600}. "
            "Check the spelling, and that none is left out. If a file's column names look wrong, give "
            "read_csv another sep, skiprows or encoding."
        )
    return found[0]


def _numbers(column: pd.Series, otherwise: str) -> pd.Series:
    if _is_text(column):
        # One odd cell makes text of the whole column, so show the cells least like a plain number.
        cells = column.dropna().astype(str)
        words = cells[~cells.str.fullmatch(NUMERAL)]
        odd = words if len(words) else cells.sort_values(key=lambda text: -text.str.len(), kind="stable")
        raise ValueError(
            f"{column.name!r} should hold numbers, but has text such as {_first(odd)}. Correct the file, or "
            f"give read_csv another decimal, thousands, na_values or skiprows. {otherwise}"
        )
    if np.isinf(values := column.astype(float)).any():
        raise ValueError(f"{column.name!r} holds infinity. Correct it, or add it to read_csv's na_values.")
    return values


def _words(column: pd.Series) -> pd.Series:
    if pd.api.types.infer_dtype(column) == "boolean":
        column = column.astype(object).map(str, na_action="ignore")
    if column.notna().any() and not _is_text(column):
        raise ValueError(
            f"{column.name!r} should hold text, but was read as numbers, which makes 1.10 the same as 1.1. "
            f"Add {column.name!r}: str to read_csv's dtype, or put the value in quotes."
        )
    return column.astype(object).map(lambda cell: _trimmed(cell) or None, na_action="ignore").astype(object)


def _is_text(column: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in column.unique())


def _trimmed(text: Any) -> str:
    """Without differences that nobody can see: spaces at the ends, and accents stored apart from letters."""
    return unicodedata.normalize("NFC", str(text).strip())


def _rare(words: pd.Series) -> str:
    return _first(words[words.map(words.value_counts()) < FEWEST_ROWS])


def _first(column: pd.Series) -> str:
    return ", ".join(f"{cell!r:.40}" for cell in column.dropna().drop_duplicates().head(3).tolist())
