"""An exercise that a teacher declares outside the package."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import nnlab
from nnlab.exercises import Exercise, audit, surviving_edits


def huber(error, delta):
    return np.where(abs(error) <= delta, error**2 / 2, delta * (abs(error) - delta / 2))


def attempt(slip, error, delta):
    return slip.pick(huber(error, delta), only_squares=error**2 / 2)


CASES = [(np.array([0.5, -3.0]), 1.5), (np.array([[4.0, -0.2]]), 2.5)]
SMALLEST = Exercise(huber, CASES)
FULL = Exercise(
    huber,
    CASES,
    lesson="hw6_huber",
    attempt=attempt,
    mistakes={"Tails": {"only_squares": "No tails."}},
    hints=["One.", "Two."],
)


def test_reference_and_cases_are_enough():
    def wrong(error, delta):
        tails = delta * (abs(error) + delta / 2)
        return np.where(abs(error) <= delta, error**2 / 2, tails)

    def stub(error, delta):
        raise NotImplementedError

    assert (SMALLEST.name, SMALLEST.parameters) == ("huber", ("error", "delta"))
    assert nnlab.check(SMALLEST, huber).status == "solved"
    assert str(nnlab.check(SMALLEST, stub)) == "huber: not attempted yet."
    assert nnlab.check(SMALLEST, wrong).line == "tails = delta * (abs(error) + delta / 2)"
    assert nnlab.check(SMALLEST, lambda error, delta: -huber(error, delta)).mistake == "wrong_sign"
    assert str(nnlab.hint(SMALLEST)) == "huber has no hints."


def test_several_results_and_a_single_argument_need_no_declaring():
    moments = Exercise(lambda x: (x.mean(), x.var()), [np.array([1.0, 6.0]), np.array([2.0, 3.0, 9.0])])
    assert nnlab.check(moments, lambda x: [np.mean(x), np.var(x)])
    assert nnlab.check(moments, lambda x: (x.var(), x.mean())).mistake == "wrong_order"


@pytest.mark.parametrize(
    ("lesson", "pointer"),
    [("hw6_huber", 'Lesson hw6_huber explains this under "Tails".'), ("", 'See "Tails".')],
)
def test_known_mistake_cites_the_lesson_by_its_name(lesson, pointer):
    feedback = nnlab.check(replace(FULL, lesson=lesson), lambda error, delta: error**2 / 2)
    assert (feedback.mistake, feedback.pointer) == ("only_squares", pointer)


def test_hints_do_not_advise_a_name_that_cannot_be_found():
    assert str(nnlab.hint(FULL, 1)) == "Hint 1 of 2: One.\nFor the next one, run nnlab.hint(exercise, 2)."


@pytest.mark.parametrize(
    ("cases", "problem"),
    [
        ([], "has no cases"),
        ([(np.ones(2), "1")], "Case 1 of huber makes the reference raise"),
        ([*CASES, np.ones(2)], "Case 3 of huber is not a tuple"),
    ],
)
def test_faulty_cases_are_refused(cases, problem):
    with pytest.raises(ValueError, match=problem):
        nnlab.check(Exercise(huber, cases), huber)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"cases": [(np.array([0.5]), 1.5)]}, "only_squares passes"),
        ({"mistakes": {}}, "only_squares has no message"),
        ({"attempt": None}, "only_squares is not a slip"),
        ({"planted": "other"}, "planted other is not a slip"),
        ({"reference": lambda error, delta: abs(error)}, "with no slip fails"),
    ],
)
def test_audit_lists_what_is_wrong(change, problem):
    with pytest.raises(ValueError, match=problem):
        audit(replace(FULL, **change))


def test_audit_reports_an_edit_that_passes_with_an_input_that_fails_it():
    def ramp(x):
        return np.maximum(x, 0)

    exercise = Exercise(ramp, lambda rng: [np.array([0.0, 1.5]) + rng.integers(-1, 1)])
    assert exercise.ordinary[0][0].min() >= 0
    report = audit(exercise)
    assert report.startswith("ramp: 1 cases; known mistakes told apart: 0.\n")
    assert (
        "`return x` passes in place of `return np.maximum(x, 0)`. Add a case such as x = [-1., 0.5]."
        in report
    )
    assert report == audit(exercise)

    cases = list(exercise.ordinary)
    while survivors := surviving_edits(Exercise(ramp, cases)):
        cases.append(survivors[0].case)
        assert len(cases) < 10


def test_audit_is_silent_on_equivalent_edits_and_takes_another_answer():
    def answer(x):
        return 2 * x  # x * 2 and x + x are among its edits

    exercise = Exercise(
        np.vectorize(answer), [np.array([[-1.3, 0.0, 2.4], [0.7, 5.1, -3.2]])], parameters=("x",)
    )
    assert surviving_edits(exercise, answer) == []
    assert audit(exercise, answer) == "answer: 1 cases; known mistakes told apart: 0."
    assert "No edits of the answer were tried, since its source cannot be read." in audit(exercise)


def test_audit_of_known_mistakes():
    assert audit(FULL).splitlines()[0] == "huber: 2 cases; known mistakes told apart: 1."


def test_checker_knows_no_lesson():
    script = "import sys, nnlab.exercises; assert 'nnlab.course' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
