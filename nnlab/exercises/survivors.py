"""Turn the search's edits on a right answer, to find wrong answers that an exercise's cases let through."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nnlab.exercises.editor import Editor
from nnlab.exercises.edits import additions, moves, replacements
from nnlab.exercises.evidence import describe_case
from nnlab.exercises.exercise import Exercise, as_tuples
from nnlab.exercises.outcome import Case, Example, run, same_results
from nnlab.exercises.sandbox import run_confined
from nnlab.exercises.source import Program, read

ROUNDS = [replacements.single, replacements.repeated, moves.within_lines, additions.steps]
BUDGET = 50_000_000  # lines run
MOST_SECONDS = 60.0
SEEDS = range(2, 10)
FACTORS = [0.5, 2, 0.01, 10]
CLEARLY = 10  # times the tolerance, so that the input which is reported would fail the edit for certain


@dataclass(frozen=True)
class Survivor:
    """With `edited` in place of `line`, the answer passes every case, and yet is wrong on `case`."""

    line: str
    edited: str
    case: Case
    parameters: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"`{self.edited}` passes in place of `{self.line}`. "
            f"Add a case such as {describe_case(self.parameters, self.case)}."
        )


def surviving_edits(exercise: Exercise, answer: Callable[..., Any] | None = None) -> list[Survivor]:
    """List the edits of `answer`, by default the reference, that pass but are not equivalent to it."""
    answer = answer or exercise.reference
    program = read(answer)
    if not program.definitions:
        raise LookupError("its source cannot be read")
    cases = [(c, o.results or []) for c, o in zip(exercise.all_cases, exercise.expected, strict=True)]
    with np.errstate(all="ignore"):
        others = list(_other_examples(exercise, answer))
    found = run_confined(partial(_survivors, program, cases, others, exercise.tolerance), MOST_SECONDS)
    if found is None:
        raise LookupError("its edits could not all be run in a confined process")
    return [Survivor(line, edited, others[i][0], exercise.parameters) for line, edited, i in found]


def _survivors(
    program: Program, cases: list[Example], others: list[Example], tolerance: float, before_each: Any
) -> Iterator[tuple[str, str, int]]:
    editor = Editor(program, BUDGET, before_each)
    for case, _ in reversed(cases):  # every branch that any case takes is edited
        editor.observe(case)
    if not all(editor.passes(editor.define(), example, tolerance, tidy=True) for example in cases):
        raise ValueError("The answer does not work here even unedited.")
    edits = (edit for edits_of in ROUNDS for f in editor.functions for edit in edits_of(f))
    for edit, function in editor.copies(edits):
        if all(editor.passes(function, example, tolerance, tidy=True) for example in cases):
            before_each()
            for number, other in enumerate(others):
                if not editor.passes(function, other, CLEARLY * tolerance, tidy=True):
                    yield *editor.owner(edit.node).difference(edit), number
                    break
    if editor.budget <= 0:
        raise ValueError("Some edits were not tried.")


def _other_examples(exercise: Exercise, answer: Callable[..., Any]) -> Iterator[Example]:
    """Inputs beyond the cases, on which the reference and the answer give the same finite numbers."""
    seeds = SEEDS if callable(exercise.cases) else ()
    drawn = [case for seed in seeds for case in as_tuples(exercise.cases, seed)]
    for case in [*drawn, *_rescaled(exercise.ordinary)]:
        expected, given = (run(f, case, len(exercise.returns)).results for f in (exercise.reference, answer))
        finite = expected and all(np.isfinite(result).all() for result in expected)
        if expected and finite and same_results(given, expected, exercise.tolerance):
            yield case, expected


def _rescaled(cases: list[Case]) -> Iterator[Case]:
    """Scale one argument at a time. What it keeps to in every case is taken to be a rule of the task."""
    for place, values in enumerate(zip(*cases, strict=True)):
        if all(isinstance(value, float) or getattr(value, "dtype", None) == "float64" for value in values):
            rules = set.intersection(*map(_rules_kept, values))
            for factor in FACTORS:
                scaled = ((*case[:place], case[place] * factor, *case[place + 1 :]) for case in cases)
                yield from (case for case in scaled if rules <= _rules_kept(case[place]))


def _rules_kept(value: Any) -> set[str]:
    rules = {
        "below one": np.all(abs(value) < 1),
        "at most one": np.all(abs(value) <= 1),
        "probabilities": np.ndim(value) and np.allclose(value.sum(-1), 1),
        "counts": np.all(value % 1 == 0) and np.all(value >= 0),
    }
    return {rule for rule, kept in rules.items() if kept}
