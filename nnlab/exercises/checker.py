"""Judge a learner's function by what it does."""

import inspect
import io
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from nnlab.exercises import general_mistakes
from nnlab.exercises.evidence import Evidence
from nnlab.exercises.exercise import Exercise
from nnlab.exercises.feedback import Feedback
from nnlab.exercises.known_mistakes import Behaviour
from nnlab.exercises.outcome import Case, Outcome, run, same_outcome
from nnlab.exercises.python_errors import explain_error


def check(exercise: Exercise, function: Callable[..., Any]) -> Feedback:
    """Run `function` on the cases of exercise `name`, and name the mistake if it fails any."""
    name = exercise.name
    if not callable(function):
        raise TypeError(
            f"check needs your function itself, but got a {type(function).__name__}. "
            f"Pass its name without calling it: check({name!r}, {name})."
        )
    # Wrong answers overflow and divide by zero. The feedback says so once, in place of NumPy's warnings.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return _judge(exercise, function)


def _judge(exercise: Exercise, function: Callable[..., Any]) -> Feedback:
    cases, count = exercise.all_cases, len(exercise.returns)
    yours = [_run_quietly(function, case, count) for case in cases]
    expected = exercise.expected
    behaviour = Behaviour(exercise, yours, expected)
    changes = (general_mistakes.changed_input(exercise, *pair) for pair in zip(cases, yours, strict=True))
    changed = next(filter(None, changes), None)

    if not behaviour.failed:
        if changed:
            return Feedback(
                "Not yet.", f"The numbers are right, but there is a side effect. {changed[1]}", changed[0]
            )
        return Feedback(
            "Correct.", f"Your {exercise.name} is right on all {len(cases)} inputs.", status="solved"
        )
    if _untouched(exercise, function, yours):
        return Feedback(
            f"{exercise.name}: not attempted yet.",
            f'For a nudge, run nnlab.hint("{exercise.name}").',
            status="not attempted",
        )
    if complaint := _wrong_signature(exercise, function):
        return Feedback("Not yet.", complaint, "wrong_signature")

    shown = _smallest(behaviour, behaviour.failed)
    mistake, message, headings = _diagnose(behaviour, shown)
    if mistake is None and (crashes := [i for i in behaviour.failed if explain_error(yours[i].error)]):
        # An error with a known cause says more than smaller numbers without one.
        shown = _smallest(behaviour, crashes)
        mistake, message = general_mistakes.symptom(exercise, yours, expected, shown)
    if mistake is None:
        unused = general_mistakes.unused_argument(exercise, lambda case: _run_quietly(function, case, count))
        mistake, message = unused or (mistake, message)
    evidence = Evidence(exercise, cases[shown], yours[shown], expected[shown], marked=not headings)
    if mistake is not None and mistake == exercise.planted:
        message = f'The bug is still there. For a nudge, run nnlab.hint("{exercise.name}").'
        return Feedback("Not yet.", message, None, evidence, status="not attempted")
    if changed:
        message += f" Also: {changed[1]}"
    where = " and ".join(f'"{heading}"' for heading in dict.fromkeys(headings))
    pointer = f"Lesson {exercise.lesson[:2]} explains this under {where}." if headings else ""
    return Feedback("Not yet.", message, mistake, evidence, pointer)


def _diagnose(behaviour: Behaviour, shown: int) -> tuple[str | None, str, list[str]]:
    """Try the simplest explanation first. Return its name, its message and the lesson's headings."""
    exercise, yours, expected = behaviour.exercise, behaviour.yours, behaviour.expected
    names = behaviour.mistakes(1)
    if not names:
        judged = slice(len(behaviour.required))
        general = general_mistakes.wrong_form(exercise, yours[shown]) or general_mistakes.nearly_right(
            exercise, exercise.all_cases[judged], yours[judged], expected[judged]
        )
        if general:
            return *general, []
        if order := general_mistakes.misplaced(exercise, yours[judged], expected[judged]):
            given, wanted = ", ".join(exercise.returns[i] for i in order), ", ".join(exercise.returns)
            message = f"Your results are in the wrong order: you return {given} instead of {wanted}."
            reordered = replace(behaviour, yours=[outcome.sorted_by(order) for outcome in yours])
            _, also, cited = _diagnose(reordered, _smallest(reordered, reordered.failed))
            return "wrong_order", f"{message} Also: {also}", cited
        names = behaviour.mistakes(2) or behaviour.mistakes_by_result()
    if not names:
        return *general_mistakes.symptom(exercise, yours, expected, shown), []
    # A slip that the learner added is explained; the planted one is still theirs to find.
    names = [name for name in names if name != exercise.planted] or names
    messages, headings = zip(*map(exercise.explain, names), strict=True)
    return names[0], " Also: ".join(messages), list(headings)


def _run_quietly(function: Callable[..., Any], case: Case, result_count: int) -> Outcome:
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        outcome = run(function, case, result_count)
    outcome.printed = printed.getvalue()
    return outcome


def _untouched(exercise: Exercise, function: Callable[..., Any], yours: list[Outcome]) -> bool:
    if all(isinstance(outcome.error, NotImplementedError) for outcome in yours):
        return True
    # A stub and a forgotten return both give None, but only a stub can run on meaningless arguments.
    probe = _run_quietly(function, tuple(object() for _ in exercise.parameters), len(exercise.returns))
    return all(
        outcome.error is None and not outcome.printed and _blank(outcome.returned)
        for outcome in [probe, *yours]
    )


def _blank(value: Any) -> bool:
    return all(map(_blank, value)) if isinstance(value, tuple) else value is None or value is ...


def _wrong_signature(exercise: Exercise, function: Callable[..., Any]) -> str | None:
    wanted = f"It is called with ({', '.join(exercise.parameters)}), in that order."
    try:
        given = inspect.signature(function).bind(*exercise.parameters).arguments
    except TypeError:
        return f"Your function does not take the arguments of this exercise. {wanted}"
    except ValueError:  # some built-in functions publish no signature
        return None
    if set(given) == set(exercise.parameters) and tuple(given) != exercise.parameters:
        return f"Your function takes its arguments in the wrong order. {wanted}"
    return None


def _smallest(behaviour: Behaviour, among: list[int]) -> int:
    """Choose the failure to show: ordinary before hard, plain to see before subtle, then the smallest."""
    exercise, yours, expected = behaviour.exercise, behaviour.yours, behaviour.expected

    def rank(i: int) -> tuple[bool, bool, int]:
        size = sum(a.size for a in exercise.all_cases[i] if isinstance(a, np.ndarray))
        return i >= len(exercise.ordinary), same_outcome(yours[i], expected[i], 0.01), size

    return min(among, key=rank)
