"""Test an exercise before a class meets it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nnlab.exercises.checker import judge
from nnlab.exercises.exercise import Exercise, mistake_of
from nnlab.exercises.source import Program
from nnlab.exercises.survivors import surviving_edits


def audit(exercise: Exercise, answer: Callable[..., Any] | None = None) -> str:
    """Check that each known mistake is rejected under its own name, or raise a ValueError that says why.

    The report then lists the edits of `answer`, by default the reference, that are wrong and yet pass.
    """
    exercise = replace(exercise, forbidden=())  # the teacher's own variants may use anything
    declared = {name for known in exercise.mistakes.values() for name in known}
    styles = [slip for slip in exercise.slips if mistake_of(slip) == "style"]
    wrong = [slip for slip in exercise.slips if slip not in styles]
    made = set(map(mistake_of, wrong))
    problems = [f"{name} has no message in mistakes." for name in sorted(made - declared)]
    problems += [f"{name} is not a slip in attempt." for name in sorted(declared - made)]
    if exercise.planted not in (None, *wrong):
        problems.append(f"The planted {exercise.planted} is not a slip in attempt.")
    for slips in [(), *zip(styles)]:
        if not (feedback := judge(exercise, exercise.variant(*slips), Program())):
            problems.append(f"The answer with {slips[0] if slips else 'no slip'} fails: {feedback.message}")
    for slip in (slip for slip in wrong if mistake_of(slip) in declared):
        feedback = judge(exercise, exercise.variant(slip), Program())
        named = exercise.planted if feedback.status == "not attempted" else feedback.mistake
        if feedback:
            problems.append(f"{slip} passes. Add a case that shows it.")
        elif named != mistake_of(slip):
            problems.append(f"{slip} is reported as {named or 'unknown'}. Add a case that sets it apart.")
    if problems:
        raise ValueError("\n  ".join([f"{exercise.name} fails its audit:", *problems]))
    summary = f"{exercise.name}: {len(exercise.all_cases)} cases; known mistakes told apart: {len(declared)}."
    try:
        return "\n  ".join([summary, *map(str, surviving_edits(exercise, answer))])
    except LookupError as reason:
        return f"{summary}\n  No edits of the answer were tried, since {reason}."
