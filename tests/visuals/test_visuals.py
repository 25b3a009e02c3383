import io
import itertools
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from PIL import Image

import nnlab
from nnlab import visuals
from nnlab.visuals import show
from nnlab.visuals.numbers import format_numbers

X = np.arange(24).reshape(2, 2, 3, 2)


def cells(table):
    """(colour, number, group letter) of each cell."""
    return re.findall(r"background-color:(#\w+)[^>]*>([^<]*)(?:<sub[^>]*>&nbsp;(\w+))?", table.html)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([1.0, -2.0], ["1", "-2"]),
        ([0.5, 2], ["0.5", "2.0"]),
        ([1 / 3, -1e-9], ["0.333", "0.000"]),
        ([-0.0, -3e-17], ["0", "0"]),
        ([1.5e-7, 1e-20], ["1.50e-07", "0"]),
        ([np.nan, -np.inf, 1e30], ["nan", "-inf", "1.00e+30"]),
        (np.float32([0.1, 0.25]), ["0.10", "0.25"]),
        (np.float32([5e-7, 9e-7]), ["5.00e-07", "9.00e-07"]),
        (np.float32([2e-4, -3e-9, 0]), ["2.00e-04", "-3.00e-09", "0"]),
        (np.float16([6e-8, 0]), ["5.96e-08", "0"]),
        ([True, False], ["True", "False"]),
    ],
)
def test_numbers(values, words):
    assert format_numbers(values) == words


def test_a_tie_rounds_one_way_whatever_its_last_bit():
    assert len(set(format_numbers([np.nextafter(0.125, 0), 0.125, np.nextafter(0.125, 1)], 2))) == 1


@pytest.mark.parametrize(
    "shape", [(), (5,), (2, 3), (2, 3, 4), (3, 2, 4, 2), (2, 2, 3, 2, 4), (2,) * 6, (0, 3)]
)
def test_every_cell_is_drawn_once(shape):
    x = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    assert sorted(int(number) for _, number, _ in cells(show(x, limit=(16, 18)))) == list(range(x.size))


def test_images_are_drawn_as_height_by_width_planes():
    assert show(X, names="NHWC").text.splitlines()[3].split() == ["N=0", "H=0", "0", "2", "4", "1", "3", "5"]


@pytest.mark.parametrize("over", [axes for n in range(1, 5) for axes in itertools.combinations(range(4), n)])
@pytest.mark.parametrize("keepdims", [True, False])
def test_a_colour_and_a_letter_hold_exactly_the_cells_of_one_mean(over, keepdims):
    drawn = cells(show(x=X, mean=X.mean(over, keepdims=keepdims), names="NHWC", over=over))
    inputs, means = drawn[:24], drawn[24:]
    assert len({color for color, _, _ in means}) == len({letter for _, _, letter in means}) == len(means)
    for color, mean, letter in means:
        assert np.mean([int(n) for c, n, a in inputs if (c, a) == (color, letter)]) == float(mean)


def test_an_array_too_large_to_read_is_abbreviated():
    table = show(np.broadcast_to(np.arange(1000.0), (1000,) * 5), over=0)
    assert len(cells(table)) <= 12 * 18
    assert {"0", "999"} <= {number for _, number, _ in cells(table)}
    assert "…" in table.html


def test_colour_follows_sign_and_marks_override_it():
    (negative, *_), (zero, *_), (positive, *_), (nan, *_) = cells(show([-2, 0, 2, np.nan]))
    assert len({negative, zero, positive, nan}) == 4
    marked = show(a=[-2, 0, 2], b=[7], mark={"a": [True, False, False]})
    assert [color for color, _, _ in cells(marked)] == [positive, zero, zero, zero]
    assert "-2*" in marked.text


def test_each_name_heads_its_own_words():
    ticks = {"head": ["first"], "query": ["cat", "sat"], "key": ["the", "a", "mat"]}
    drawn = show(np.ones((1, 2, 3)), names="head query key", ticks=ticks)
    headers = [re.findall("<th[^>]*>([^<]*)", row) for row in drawn.html.split("<tr")[1:]]
    assert headers == [["", "head=first"], ["", "key"], ["query", "the", "a", "mat"], ["cat"], ["sat"]]
    assert {"query=cat", "key=mat"} <= set(drawn.text.split())


def test_type_follows_the_size_of_the_prose():
    html = show(X, names="NHWC", over=0).html + visuals.table([[1]], ["a"]).html
    assert set(re.findall(r"font-size:[\d.]+(\w+)", html)) == {"em"}


def test_text_stays_text():
    attack = "<img src=x>"
    drawn = show({attack: [[attack]]}, names=[attack, "b"], ticks={"b": [attack]})
    listed = visuals.table([[attack]], [attack])
    assert "<img" not in drawn.html + listed.html
    assert (drawn.html + listed.html).count("&lt;img") == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": "NHW"}, "one name to each axis"),
        ({"over": 4}, "over"),
        ({"limit": (0, 5)}, "at least one row"),
        ({"y": np.broadcast_to(1.0, (2,) * 30)}, "has 30. Take a slice"),
        ({"mark": [True] * 5}, "does not fit"),
        ({"mark": {"y": True}}, "No array has the title 'y'"),
        ({"names": "NHWC", "ticks": {"W": ["left", "right"]}}, "2 ticks"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        show(x=X, **options)


def test_result_table():
    table = visuals.table(
        [("Adam", 0.98765, (0, 1)), ("SGD", -1e-9, None)], ["name", "score", "axes"], decimals=2
    )
    assert table.text.split() == ["name", "score", "axes", "Adam", "0.99", "(0,", "1)", "SGD", "0.00", "None"]
    with pytest.raises(ValueError, match="2 headers"):
        visuals.table([[1]], ["a", "b"])


def test_a_figure_is_a_described_png_that_fits_a_slide_and_leaves_matplotlib_alone(displayed):
    before = dict(matplotlib.rcParams)
    with visuals.figure("A <line>") as ax:
        (line,) = ax.plot([0, 1])
    picture, description = displayed
    image = Image.open(io.BytesIO(picture.png))
    assert image.height * picture.width / image.width <= 380
    assert image.getpixel((0, 0)) == (255, 255, 255, 255)
    assert repr(picture) == "Picture: A <line>" and "A &lt;line&gt;" in description["text/html"]
    assert line.get_color() == visuals.BLUE
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("model", [lambda X: X * [0, 1], lambda X: X[:, 1:] > 0])
def test_regions_take_the_colour_of_their_class(displayed, model):
    with visuals.figure("Class 1 above, class 0 below") as ax:
        visuals.points(ax, [[-1, -1], [1, 1]], [0, 1])
        visuals.regions(ax, model)
    image = Image.open(io.BytesIO(displayed[0].png))
    above, below = (image.getpixel((image.width // 2, int(image.height * share))) for share in (0.2, 0.7))
    assert above[0] > above[2] and below[2] > below[0]  # orange above, blue below


def test_history_and_images(displayed):
    history = nnlab.History()
    history.loss.extend([1.0, 0.5])
    visuals.plot_history(history)
    history.validation_accuracy.extend([0.5, 0.9])
    visuals.plot_history(history)
    history.accuracy.extend([0.6, 1.0])
    visuals.plot_history(history)
    visuals.images("Two squares", np.ones((2, 4, 4, 1)), ["a", "b"])
    alts = [picture.alt for picture in displayed[::2]]
    assert alts == ["Loss against epoch", *["Loss and accuracy against epoch"] * 2, "Two squares"]
    assert displayed[2].png != displayed[4].png


def test_tables_load_nothing_heavy():
    code = "import sys, nnlab.visuals as v; v.show([1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"matplotlib", "ipywidgets", "tensorflow", "pandas", "sklearn"} & set(loaded.split())
