"""The checks in lab.py must be able to fail, so each meets a notebook that is wrong on purpose."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

SLIDE = {"metadata": {"slideshow": {"slide_type": "slide"}}}
SLIDER = """
import ipywidgets as widgets
slider, square = widgets.IntSlider(2), widgets.HTML()
widgets.dlink((slider, "value"), (square, "value"), lambda n: f"square: {n * n}")
widgets.VBox([slider, square])
"""


@pytest.fixture
def write(tmp_path):
    def write(*cells):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(new_notebook(cells=list(cells), metadata=kernel), tmp_path / "scratch.ipynb")
        return tmp_path / "scratch.ipynb"

    return write


def test_each_kind_of_problem_is_found(lab, write):
    faults = {
        "maths: unknown command": new_markdown_cell(r"$\nosuchcommand$"),
        "stderr: from C++": new_code_cell("import os, time; os.write(2, b'from C++'); time.sleep(1)"),
        "repr: <object": new_code_cell("object()"),
        "scrolls sideways": new_code_cell("%%html\n<div style='width: 3000px'>wide</div>"),
        "picture without alt text": new_code_cell("import matplotlib.pyplot as plt; plt.plot([1, 2]);"),
        "error: ZeroDivisionError": new_code_cell("1 / 0"),
    }
    with lab.open(write(*faults.values())) as notebook:
        notebook.run()
        problems = notebook.problems()
    assert len(problems) == len(faults), problems
    for problem, kind in zip(problems, faults, strict=True):
        assert problem.startswith(kind)


def test_a_long_slide_is_cut_off_and_widgets_stay_live(lab, write):
    path = write(new_markdown_cell("A line.\n\n" * 30), new_code_cell(SLIDER, **SLIDE))
    with lab.open(path) as notebook:
        notebook.run()
        assert [slide.cut_off for slide in notebook.slides()] == [True, False]
        output = notebook.output("IntSlider")
        output.get_by_role("slider").press("ArrowRight")
        expect(output).to_contain_text("square: 9", timeout=60_000)
