"""The lessons as a learner meets them in JupyterLab, and as a class sees them on a projector."""

import nbformat
import pytest
from lab import LESSONS, ROOT

AXES_LESSON = ROOT / "notebooks" / "06_batch_norm_axes.ipynb"


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_lesson_reads_cleanly_and_fits_its_slides(lab, path):
    with lab.open(path, trusted=True) as notebook:
        problems = notebook.problems()
        slides = list(notebook.slides())
    assert problems == []
    assert [slide for slide in slides if slide.cut_off] == []
    assert [index for slide in slides for index in slide.cells] == list(range(len(notebook.cells)))


@pytest.mark.parametrize("trusted", [False, True], ids=["untrusted", "trusted"])
def test_unrun_lesson_shows_its_pictures_and_still_explorers(lab, trusted):
    cells = nbformat.read(AXES_LESSON, 4).cells
    with lab.open(AXES_LESSON, trusted=trusted) as notebook:
        assert notebook.trusted == trusted
        assert notebook.problems() == []
        assert notebook.output("explorers.batch_norm_axes(").locator("table, img").first.is_visible()
        for index, cell in enumerate(cells):
            recorded = [output.get("data", {}) for output in cell.get("outputs", [])]
            if any("image/png" in data or "<img" in data.get("text/html", "") for data in recorded):
                assert notebook.cell(index).locator("img").count() > 0, cell.source


def test_lesson_runs_without_errors_or_log_lines(lab):
    # Only a real kernel forwards what TensorFlow's C++ code writes to stderr; under nbval it is lost.
    with lab.open(AXES_LESSON) as notebook:
        notebook.run()
        assert notebook.problems() == []
        assert notebook.output("explorers.batch_norm_axes(").get_by_role("checkbox").count() > 0
        assert [slide for slide in notebook.slides() if slide.cut_off] == []
