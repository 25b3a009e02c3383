import io

import numpy as np
import pytest
from PIL import Image

import nnlab
from nnlab import BatchNorm, Conv2D, Dense, LayerNorm, ReLU, Residual, Sequential, visuals
from nnlab.visuals.sketch import Sketch


@pytest.fixture
def drawn(monkeypatch, displayed):
    """The marks of the latest picture, as lists of (points, options) by kind."""
    marks, picture = {}, Sketch.picture

    def record(sketch, *alts):
        for kind in ("text", "box", "line", "head"):
            marks[kind] = [(points, options) for each, points, options in sketch._marks if each == kind]
        return picture(sketch, *alts)

    monkeypatch.setattr(Sketch, "picture", record)
    return marks


def words(drawn):
    return [options["s"] for _, options in drawn["text"]]


def assert_legible(drawn):
    """No words lie on other words, and no line runs through any."""
    corners = np.array([points for points, _ in drawn["text"]])
    low, high = corners[:, 0] + 1, corners[:, 1] - 1
    assert ((low[:, None] < high) & (low < high[:, None])).all(axis=-1).sum() == len(corners)
    for points, _ in drawn["line"]:
        along = np.linspace(points[:-1], points[1:], 50).reshape(-1, 1, 2)
        assert not ((low < along) & (along < high)).all(axis=-1).any()


def transformer():
    layers = [nnlab.Embedding(8, 16), nnlab.PositionEmbedding(8, 16)]
    for _ in range(6):
        layers.append(Residual(Sequential([LayerNorm(), nnlab.MultiHeadAttention(16, 4)])))
        layers.append(Residual(Sequential([LayerNorm(), Dense(16, 64), nnlab.GELU(), Dense(64, 16)])))
    return Sequential([*layers, LayerNorm(), Dense(16, 8)])


def resnet():
    def conv(before, after, size, stride=1):
        return [Conv2D(before, after, size, stride, padding="same"), BatchNorm()]

    layers, before = [*conv(3, 4, 7, 2), ReLU(), nnlab.MaxPool2D(2)], 4
    for after in (4, 4, 8, 8, 16, 16, 32, 32):
        stride = after // before
        branch = Sequential([*conv(before, after, 3, stride), ReLU(), *conv(after, after, 3)])
        layers += [Residual(branch, Sequential(conv(before, after, 1, 2)) if stride > 1 else None), ReLU()]
        before = after
    return Sequential([*layers, nnlab.GlobalAvgPool2D(), Dense(32, 10)])


def test_a_model_is_drawn_in_order_with_each_new_shape(drawn, displayed):
    visuals.diagram(Sequential([Conv2D(1, 4, 3), Sequential([ReLU(), nnlab.Flatten()])]), (8, 7, 1))
    across = [options["s"] for _, options in sorted(drawn["text"], key=lambda mark: mark[0][:, 0].mean())]
    expected = ["input", "8×7×1", "Conv2D", "6×5×4", "ReLU", "Flatten", "120", "output"]
    assert [word for word in across if "→" not in word] == expected
    assert displayed[0].alt.endswith("8×7×1: Conv2D 3×3, 1 → 4, giving 6×5×4; ReLU; Flatten, giving 120")


@pytest.mark.parametrize(
    ("build", "shape", "titles", "sums"),
    [
        (transformer, 8, {"6 times"}, 2),
        (resnet, (64, 64, 3), {"2 times", "3 times, sizes vary", "2×2×32"}, 3),
    ],
)
def test_a_large_model_folds_to_fit_a_slide(drawn, displayed, build, shape, titles, sums):
    visuals.diagram(build(), shape)
    width, height = np.array(Image.open(io.BytesIO(displayed[0].png)).size) / 1.5
    assert width <= 1100 and height <= 420
    assert titles <= set(words(drawn)) and words(drawn).count("+") == sums
    assert_legible(drawn)


@pytest.mark.parametrize("seed", range(6))
def test_any_nesting_stays_legible(drawn, seed):
    rng = np.random.default_rng(seed)

    def layer(depth):
        kind = rng.integers(5 if depth else 3)
        if kind < 3:
            return (Dense(3, 3), ReLU(), LayerNorm())[kind]
        inside = Sequential([layer(depth - 1) for _ in range(rng.integers(9))])
        return Residual(inside, layer(0) if kind == 4 else None)

    visuals.diagram(Sequential([layer(2) for _ in range(4)]), 3)
    assert_legible(drawn)


def test_drawing_leaves_the_model_alone(displayed):
    model = Sequential([Dense(2, 3), BatchNorm()])
    visuals.diagram(model, 2)
    assert not model.layers[1].built
    y = model(np.ones((4, 2)), training=True)
    visuals.diagram(model, 2)
    assert model.backward(y).shape == (4, 2)


def test_no_arrows_are_invented_inside_a_container_with_its_own_wiring(drawn):
    class Gate(Sequential):
        def _forward(self, x, training):
            return self.layers[0](x) * self.layers[1](x)

    visuals.diagram(Gate([Dense(2, 3), Dense(2, 3)]), 2)
    assert "Gate" in words(drawn) and len(drawn["head"]) == 2  # only into it and out of it


@pytest.mark.parametrize("back", [False, True])
@pytest.mark.parametrize("end", "bcdeg")
def test_an_arrow_points_at_its_box_and_crosses_no_words(drawn, end, back):
    there, home = f"a -> {end}: there", f"{end} -> a: home"
    visuals.flow("Letters", [["a", "b", "c"], ["d", "e", "f"], ["g"]], [there], backward=[home] * back)
    centres = {options["s"]: points.mean(axis=0) for points, options in drawn["text"]}
    tips = [points[0] for points, _ in drawn["head"]]
    nearest = [min("abcdefg", key=lambda name: np.linalg.norm(centres[name] - tip)) for tip in tips]
    assert nearest == [end, "a"][: 1 + back]
    assert_legible(drawn)


def test_tags_are_hidden_and_plain_names_have_no_box(drawn):
    visuals.flow("Sums", [["x", "+#1", "+#2\n$_$"]], ["x -> +#1 -> +#2", "+#2 -> +#2: again"], plain=["x"])
    assert words(drawn) == ["x", "+", "+", "$_$", "again"] and len(drawn["box"]) == 2


@pytest.mark.parametrize(
    ("rows", "arrows", "message"),
    [
        ([["a", "b"]], ["a -> c"], "No box is named 'c'"),
        ([["a", "b"]], ["a->b"], "with the spaces"),
        ([["a", "a"]], [], "Add a tag"),
        (["a", "b"], [], "list of rows"),
        ([[""]], [], "at least one box"),
    ],
)
def test_flow_refusals(rows, arrows, message):
    with pytest.raises(ValueError, match=message):
        visuals.flow("Letters", rows, arrows)


def test_neurons_are_all_connected_and_a_large_layer_is_abbreviated(drawn):
    visuals.neurons([2, 1000, 3])
    assert (len(drawn["box"]), len(drawn["line"])) == (2 + 6 + 3, 2 * 6 + 6 * 3)
    assert {"1,000", "⋮"} <= set(words(drawn))
