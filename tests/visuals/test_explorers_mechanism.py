import numpy as np
import pytest

from nnlab.visuals import explorers, show
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Choice, Slider, Text, Ticks, Toggle
from nnlab.visuals.explorer import Explorer, View

WIDGET = "application/vnd.jupyter.widget-view+json"


def output_of(explorer, monkeypatch):
    outputs = []
    monkeypatch.setattr("IPython.display.display", lambda data, **_: outputs.append(data))
    explorer._ipython_display_()
    (output,) = outputs
    return output


def echo():
    return Explorer(
        "an echo",
        lambda **values: View(f"<{values}>", show([1 / values["a"]])),
        a=Slider("a", np.linspace(0, 1, 11), 0.3),
        b=Choice("b", ["x", "y"]),
        c=Toggle("c"),
        d=Ticks("d", "NC", [1]),
    )


def line_canvas():
    canvas = Canvas("A line")
    with canvas.background() as ax:
        ax.set(xlim=(0, 1), ylim=(0, 1))
    return canvas


def paint(canvas, height, **settings):
    with canvas.frame() as ax:
        ax.plot([0, 1], [0, height])
        ax.bar([0.5], [height], width=0.1)
        ax.set(**settings)
    return canvas.picture


def test_one_output_holds_the_widget_a_still_and_fixed_text(monkeypatch):
    output = output_of(echo(), monkeypatch)
    assert set(output) == {WIDGET, "text/html", "text/plain"}
    assert output["text/plain"] == "Explorer: an echo"
    assert "A still picture. When this cell runs in JupyterLab, it has controls: a, b" in output["text/html"]
    assert "3.333" in output["text/html"] and "&lt;{'a': 0.3," in output["text/html"]


def test_a_plot_keeps_its_pixels_out_of_what_nbval_compares(monkeypatch):
    canvas = line_canvas()
    explorer = Explorer("a line", lambda h: View("up", picture=paint(canvas, h)), h=Slider("h", [0.5, 1], 1))
    assert set(output_of(explorer, monkeypatch)) == {WIDGET, "image/png", "text/plain"}
    bar, picture, _ = explorer.widget.children
    bar.children[0].value = 0.5
    assert bytes(picture.value) == paint(canvas, 0.5).png != paint(canvas, 1).png


def test_each_control_reaches_the_page():
    bar, _, text = echo().widget.children
    slider, choice, toggle, ticks = bar.children
    slider.value, choice.children[1].value, toggle.value, ticks.children[1].value = 1, "y", True, True
    assert "{'a': 1.0, 'b': 'y', 'c': True, 'd': (0, 1)}" in text.value


def test_typed_text_reaches_the_page_as_text():
    bar, _, text = Explorer("a prompt", lambda line: View(line), line=Text("prompt", "Once")).widget.children
    bar.children[0].value = "<b>twice"
    assert "&lt;b&gt;twice" in text.value


def test_a_slider_writes_enough_digits_to_tell_its_values_apart():
    def words(values):
        return [word for word, _ in Slider("a", values, 0).widget(print).options]

    assert words([1 / 3, 20000]) == ["0.3333", "20000"]
    assert words([1000.21, 1000.22]) == ["1000.21", "1000.22"]


def test_an_error_is_shown_and_the_explorer_recovers():
    bar, _, text = echo().widget.children
    bar.children[0].value = 0
    assert "ZeroDivisionError" in text.value
    bar.children[0].value = 0.5
    assert "ZeroDivisionError" not in text.value and "0.5" in text.value


def test_extremes_combine_the_ends_of_every_control():
    extremes = list(echo().extremes())
    assert len(extremes) == 16
    assert extremes[0] == {"a": 0, "b": "x", "c": False, "d": ()}
    assert extremes[-1] == {"a": 1, "b": "y", "c": True, "d": (0, 1)}


def test_a_frame_leaves_no_trace_even_if_it_fails():
    canvas = line_canvas()
    first = paint(canvas, 0.5)
    paint(canvas, 30)
    with pytest.raises(ZeroDivisionError), canvas.frame() as ax:
        ax.plot([0, 1], [1, 0])
        ax.plot(1 / 0)
    assert paint(canvas, 0.5) == first


def test_the_background_is_redrawn_only_when_it_changes():
    canvas, draws = line_canvas(), []
    first = paint(canvas, 0.5)
    with canvas.frame() as ax:
        ax.figure.canvas.mpl_connect("draw_event", draws.append)
    paint(canvas, 0.7)
    assert not draws
    assert paint(canvas, 0.5, ylim=(0, 2)) != first
    assert paint(canvas, 0.5, ylim=(0, 1)) == first
    assert len(draws) == 2


@pytest.mark.parametrize("name", explorers.__all__)
def test_an_explorer_is_still_a_function_after_its_module_has_loaded(name):
    assert getattr(explorers, name) is getattr(explorers, name)
    assert callable(getattr(explorers, name))


def test_an_unknown_explorer_lists_the_known_ones():
    with pytest.raises(AttributeError, match="batch_norm_axes"):
        explorers.batchnorm()
