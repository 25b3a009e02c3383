"""What every exercise must satisfy. Select one topic with `-k "topic_softmax-"`."""

import inspect
import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import nnlab
from nnlab import check, hint
from nnlab.course.catalogue import TOPICS, exercises_in, find
from nnlab.exercises import audit

ROOT = Path(__file__).parents[2]
EXERCISES = [(topic, exercise) for topic in TOPICS for exercise in exercises_in(topic)]
every_exercise = pytest.mark.parametrize(
    ("topic", "exercise"), EXERCISES, ids=[f"topic_{topic}-{exercise.name}" for topic, exercise in EXERCISES]
)


def cells(exercise, kind):
    notebook = json.loads((ROOT / "notebooks" / f"{exercise.lesson}.ipynb").read_text(encoding="utf-8"))
    return [cell for cell in notebook["cells"] if cell["cell_type"] == kind]


@every_exercise
@pytest.mark.parametrize("folder", ["answers", "tests/course/other_answers"])
def test_right_answers_pass(topic, exercise, folder):
    answer = runpy.run_path(str(ROOT / folder / f"{topic}.py"))[exercise.name]
    assert tuple(inspect.signature(answer).parameters) == exercise.parameters
    assert check(exercise.name, answer)


@every_exercise
def test_each_known_mistake_is_rejected_under_its_own_name(topic, exercise):
    assert audit(exercise).startswith(f"{exercise.name}: ")


@every_exercise
def test_name_is_unique_and_hints_come_in_steps(topic, exercise):
    assert [other for _, other in EXERCISES if other.name == exercise.name] == [find(exercise.name)]
    assert exercise.hints[0] in str(hint(exercise.name, 1))
    assert exercise.hints[1] not in str(hint(exercise.name, 1))
    assert exercise.hints[1] in str(hint(exercise.name, 2))


@every_exercise
def test_lesson_sets_the_exercise_unsolved(topic, exercise):
    call = f'check("{exercise.name}",'
    (cell,) = [cell for cell in cells(exercise, "code") if call in "".join(cell["source"])]
    recorded = "".join(cell["outputs"][-1]["data"]["text/plain"])
    assert ("The bug is still there" if exercise.planted else "not attempted yet") in recorded

    given = {"np": np, "nnlab": nnlab}
    exec("".join(cell["source"]), given)
    feedback = check(exercise.name, given[exercise.name])
    assert (feedback.status, feedback.mistake, feedback.line) == ("not attempted", None, None)
    assert str(feedback) == recorded


@every_exercise
def test_lesson_has_the_headings_that_feedback_cites(topic, exercise):
    text = "\n".join("".join(cell["source"]) for cell in cells(exercise, "markdown"))
    assert set(exercise.mistakes) <= set(re.findall(r"^#+ (.+?) *$", text, flags=re.MULTILINE))


def test_course_has_thirty_exercises_and_two_or_more_in_each_early_lesson():
    lessons = [exercise.lesson[:2] for _, exercise in EXERCISES]
    assert len(lessons) >= 30
    assert [lesson for lesson in range(15) if lessons.count(f"{lesson:02}") < 2] == []
