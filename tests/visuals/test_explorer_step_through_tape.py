"""The explorer of lesson 22, on tapes recorded by the lesson's own cells."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import nnlab
from nnlab.visuals import explorers


@pytest.fixture(scope="module")
def lesson():
    notebook = json.loads((Path(__file__).parents[2] / "notebooks/22_autograd.ipynb").read_bytes())
    names = {}
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if "step_through_tape(" in source:
            return SimpleNamespace(**names)
        if cell["cell_type"] == "code" and "visuals.flow" not in source:
            exec(source, names)


def readouts(explorer):
    return [explorer.view(step=step).readout for step in explorer.controls["step"].values]


def test_the_default_example_is_what_the_lesson_records(lesson):
    said = readouts(explorers.step_through_tape(lesson.tape, lesson.gradients))
    assert said == readouts(explorers.step_through_tape())
    assert said[3] == "Record add, from multiply and w: 15."
    assert "w was 30, and is now 150" in said[-1]


def test_a_faulty_playback_is_shown_as_it_is(lesson):
    assert (
        "w was 30, and is now 120" in readouts(explorers.step_through_tape(lesson.tape, lesson.first_try))[-1]
    )


def test_arrays_and_an_entry_that_leads_nowhere(lesson):
    tape, table, bias = lesson.watch(table=np.ones((4, 3)), bias=[1, 2, 3])
    table.relu()
    (table + bias).mean()
    *_, added, unused = readouts(explorers.step_through_tape(tape, lesson.gradients))
    assert "shape (4, 3)" in added and "bias is now [0.3333, 0.3333, 0.3333]" in added
    assert unused.startswith("Skip relu")


def test_tapes_that_cannot_be_shown_are_refused(lesson):
    long_tape, *_ = lesson.watch(**{f"w{index}": 1 for index in range(17)})
    with pytest.raises(ValueError, match="has 17"):
        explorers.step_through_tape(long_tape, lesson.gradients)
    with pytest.raises(ValueError, match="not on this tape"):
        explorers.step_through_tape(lesson.tape[1:], lesson.gradients)
    with pytest.raises(ValueError, match="plays it back"):
        explorers.step_through_tape(lesson.tape)


@pytest.mark.parametrize("shape", [(), (1,), (4,), (3, 1), (2, 1, 4), (1, 1, 1), (5, 1, 3, 1)])
def test_the_lessons_tape_undoes_every_kind_of_broadcast(lesson, shape):
    rng = np.random.default_rng(0)
    arrays = {"a": rng.normal(size=(2, 3, 4)), "b": rng.normal(size=shape)}

    def result(a, b):
        return (((a - b) * b + a * a) ** 2).mean()

    tape, a, b = lesson.watch(**arrays)
    result(a, b)
    grads = lesson.gradients(tape)
    assert nnlab.verify_gradient(result, arrays, {"a": grads[a], "b": grads[b]})
