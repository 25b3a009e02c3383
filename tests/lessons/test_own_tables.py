"""A learner's own file goes through lessons 19 and 20, with only the lines marked YOURS changed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nnlab import tables

ROOT = Path(__file__).parents[2]
TABLES = ROOT / "tests/data/tables"
CLASSES, NUMBER = "19_your_own_data", "20_regression"

CUSTOMERS = dict(target="plan", numbers=["age", "hours", "spend"], words=["region", "device", "newsletter"])
HOUSES = dict(target="price", numbers=["area", "rooms"], words=["town"])
KUNDEN = dict(target="Tarif", numbers=["Stunden", "Umsatz"], words=["Stadt", "Gerät"])
GERMAN = dict(sep=";", decimal=",", thousands=".", encoding="cp1252")
GERMAN["dtype"] = {"Tarif": "str", "Datum": "str"}


def cells_of(lesson):
    notebook = json.loads((ROOT / f"notebooks/{lesson}.ipynb").read_bytes())
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]


def changed(cell, **values):
    """`cell` with new values in its marked lines. A line is known by the name that it starts with."""
    for name, value in values.items():
        cell, count = re.subn(
            rf"^( *)({name} ?= ?|{name}\b).*?(,?)  # YOURS.*$",
            lambda line, value=value: f"{line[1]}{line[2] if '=' in line[2] else ''}{value!r}{line[3]}",
            cell,
            flags=re.MULTILINE,
        )
        assert count == 1, f"no marked line for {name}"
    return cell


def follow(lesson, file, choices, until="save("):
    """Run the lesson from its marked cell up to the one that holds `until`, and return its variables."""
    cells = cells_of(lesson)
    start = next(number for number, cell in enumerate(cells) if "# YOURS" in cell)
    end = next(number for number, cell in enumerate(cells) if number > start and until in cell)
    # Of the earlier cells, the route needs only the imports and lesson 20's three short functions.
    earlier = [cell for cell in cells[1:start] if re.search(r"^def (network|trained|rmse)\(", cell, re.M)]
    definitions = re.findall(r"^(?:from .*|def .*(?:\n    .*)+)", "\n".join(earlier), re.M)
    marked = changed(cells[start], StringIO=str(file), model_file="mine.safetensors", **choices)
    variables = {}
    for cell in [cells[0], *definitions, marked, *cells[start + 1 : end + 1]]:
        exec(cell, variables)
    return variables


def read(lesson, file, choices):
    return follow(
        lesson, file, choices, until="tables.classification(" if lesson == CLASSES else "tables.reg"
    )


def answer_in_a_new_process(lesson, row):
    (cell,) = [cell for cell in cells_of(lesson) if "nnlab.load(" in cell]
    cell = re.sub(r'load\(".*"\)  # YOURS', 'load("mine.safetensors")', changed(cell, row=row))
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", cell], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def rewritten(name, edit):
    file = Path("edited.csv")
    file.write_text(edit((TABLES / name).read_text("utf-8")), "utf-8")
    return file


def with_plans(*names):
    table = pd.read_csv(TABLES / "customers_sorted.csv")
    table["plan"] = table["plan"].map(dict(zip(["basic", "plus", "premium"], names, strict=True)))
    table.to_csv("edited.csv", index=False)
    return "edited.csv"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_customers_are_classified_without_their_id():
    lesson = follow(CLASSES, TABLES / "customers_sorted.csv", CUSTOMERS)
    (_, accuracy), (_, baseline) = lesson["scores"]
    assert accuracy > baseline + 0.05
    later = lesson["table"].assign(customer_id=lambda rows: rows["customer_id"] + 400)
    assert lesson["prepare"].transform(later).equals(lesson["prepare"].transform(lesson["table"]))

    row = dict(customer_id=999, region="North", device=None, age=None, hours=2, spend=10, newsletter="no")
    assert answer_in_a_new_process(CLASSES, row) == "basic"


def test_a_german_spreadsheet_is_classified():
    lesson = follow(CLASSES, TABLES / "kunden.csv", KUNDEN | GERMAN)
    assert lesson["table"].loc[2, ["Datum", "Stunden", "Umsatz"]].tolist() == ["25.11.2023", 9.2, 1406.4]
    assert list(lesson["classes"]) == ["Groß", "Günstig", "Mittel"]
    row = {"Gerät": "phone", "Stadt": "Düsseldorf", "Umsatz": 400.0, "Stunden": 2.0}
    assert answer_in_a_new_process(CLASSES, row) == "Günstig"


def test_house_prices_are_predicted():
    lesson = follow(NUMBER, TABLES / "houses.csv", HOUSES)
    assert lesson["test_errors"]["the network"] < 0.4 * lesson["test_errors"]["the mean"]
    alike = lesson["table"].query("town == 'Leipzig' and 100 < area < 140")["price"]
    name, price = answer_in_a_new_process(NUMBER, dict(town="Leipzig", area=120, rooms=4)).split(": ")
    assert name == "price"
    assert alike.min() < float(price) < alike.max()


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(lambda text: text.replace("age,", "age ,", 1).replace("plan", "plan ", 1), id="header"),
        pytest.param(lambda text: text.replace(",", ", "), id="space after each comma"),
        pytest.param(lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1), id="comma ends rows"),
        pytest.param(lambda text: text.replace("basic", "basic ", 1).replace("West", "West ", 1), id="words"),
        pytest.param(lambda text: "\ufeff" + text + ",,,,,,,,\n", id="mark and empty row"),
        pytest.param(
            lambda text: "".join(f"{n or ''},{s}" for n, s in enumerate(text.splitlines(True))), id="ID"
        ),
    ],
)
def test_the_same_table_written_otherwise_gives_the_same_inputs(edit):
    clean = read(CLASSES, TABLES / "customers_sorted.csv", CUSTOMERS)
    other = follow(CLASSES, rewritten("customers_sorted.csv", edit), CUSTOMERS, until="tables.preparation(")
    assert other["inputs"].equals(clean["inputs"]) and other["named"].equals(clean["named"])
    assert other["prepare"].transform(other["table"][:400]).equals(other["prepare"].transform(clean["table"]))


@pytest.mark.parametrize(
    "names", [("1.1", "1.10", "2"), ("None", "NA", "null"), ("2", "3", "4+"), ("0", "1", "")]
)
def test_labels_are_kept_as_written(names):
    lesson = read(CLASSES, with_plans(*names), CUSTOMERS)
    expected = {name: size for name, size in zip(names, [255, 117, 28], strict=True) if name}
    assert dict(zip(lesson["classes"], np.bincount(lesson["labels"]), strict=True)) == expected


def test_labels_that_pandas_took_for_numbers_are_refused():
    with pytest.raises(ValueError, match="Add 'plan': str to read_csv's dtype"):
        read(CLASSES, with_plans("1.1", "1.10", "2"), CUSTOMERS | {"dtype": {}})


@pytest.mark.parametrize("digits", [0, -5])
def test_prices_are_sent_to_lesson_20(digits):
    pd.read_csv(TABLES / "houses.csv").round({"price": digits}).to_csv("edited.csv")
    with pytest.raises(ValueError, match=r"looks like a measurement.*lesson 20"):
        read(CLASSES, "edited.csv", HOUSES)


@pytest.mark.parametrize("names", [("basic", "plus", "premium"), (0, 1, 1)])
def test_classes_are_sent_to_lesson_19(names):
    with pytest.raises(ValueError, match="lesson 19"):
        read(NUMBER, with_plans(*names), CUSTOMERS)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"encoding": "utf-8"}, "'utf-8' codec can't decode"),
        ({"sep": "\t"}, r"no columns called 'Tarif' among \['Kundennr;Datum.*another sep"),
        ({"thousands": None}, r"'Umsatz' should hold numbers, but has text such as '1\.406,40'.*thousands"),
        ({"numbers": ["Datum"]}, "'Datum' should hold numbers"),
        ({"words": ["Tarif"]}, "'Tarif' is named twice"),
        ({"words": "Stadt"}, "lists of column names"),
        ({"numbers": [], "words": []}, "lists of column names"),
    ],
)
def test_a_wrong_choice_is_named(choices, message):
    with pytest.raises(ValueError, match=message):
        read(CLASSES, TABLES / "kunden.csv", KUNDEN | GERMAN | choices)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("35.0", "?", r"'age' .* such as '\?'\."),
        ("35.0", "inf", "'age' holds infinity"),
        ("basic", "Basic", "'Basic'"),
    ],
)
def test_a_wrong_cell_is_named_and_the_cure_works(old, new, message):
    file = rewritten("customers_sorted.csv", lambda text: text.replace(old, new, 1))
    with pytest.raises(ValueError, match=f"{message}.*na_values"):
        read(CLASSES, file, CUSTOMERS)
    assert len(read(CLASSES, file, CUSTOMERS | {"na_values": ["", new]})["classes"]) == 3


def test_a_misspelt_word_among_the_inputs_is_named():
    with pytest.warns(UserWarning, match="'town' .* such as 'LEIPZIG'"):
        read(NUMBER, rewritten("houses.csv", lambda text: text.replace("Leipzig", "LEIPZIG", 1)), HOUSES)


def test_a_row_of_totals_is_not_taken_for_a_house():
    total = pd.read_csv(TABLES / "houses.csv")["price"].sum()
    with pytest.raises(ValueError, match="total of all the others"):
        read(NUMBER, rewritten("houses.csv", lambda text: f"{text}Total,,,,,{total}\n"), HOUSES)


@pytest.mark.parametrize("unused", ["numbers", "words"])
def test_either_list_may_be_empty(unused):
    lesson = follow(CLASSES, TABLES / "customers_sorted.csv", CUSTOMERS | {unused: []})
    assert lesson["model"].predict(lesson["X_test"]).shape == (100, 3)


def test_a_new_row_with_an_unknown_word_or_a_missing_column_is_not_answered_in_silence():
    prepare = read(NUMBER, TABLES / "houses.csv", HOUSES)["prepare"]
    with pytest.warns(UserWarning, match="unknown categories"):
        prepare.transform(pd.DataFrame([dict(town="Paris", area=50, rooms=2)]))
    with pytest.raises(ValueError, match="no columns called 'rooms'"):
        prepare.transform(pd.DataFrame([dict(town="Leipzig", area=50)]))


@pytest.mark.parametrize("lesson", [CLASSES, NUMBER])
def test_the_example_is_saved_where_git_the_wheel_and_init_do_not_look(lesson):
    (folder,) = set(re.findall(r'"([^"]*/)\w+\.safetensors"', "\n".join(cells_of(lesson))))
    assert folder in (ROOT / ".gitignore").read_text().split()  # which the wheel's build obeys too
    assert folder.startswith(".")  # init hands out nothing hidden


def test_true_and_false_are_words():
    table = pd.DataFrame({"member": [True, False, None], "paid": [True, False, True]})
    chosen = tables.choose(table, [], ["member", "paid"])
    assert chosen.to_numpy().tolist() == [["True", "True"], ["False", "False"], ["(gap)", "True"]]
