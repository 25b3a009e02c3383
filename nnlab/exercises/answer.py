"""Run a learner's function on every case of an exercise, and keep what it did."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import cached_property
from typing import Any

import numpy as np

from nnlab.exercises import lesson_helpers
from nnlab.exercises.exercise import Exercise
from nnlab.exercises.outcome import Case, Outcome, changed_argument, run, same_outcome
from nnlab.exercises.python_errors import explain_error
from nnlab.exercises.source import Program
from nnlab.exercises.watch import Endless, Watch

FEW_LINES = 5000  # a call that has run no more is slow, not endless


class Answer:
    def __init__(self, exercise: Exercise, function: Callable[..., Any], program: Program) -> None:
        self.exercise, self.function, self.program = exercise, function, program
        self.cases, self.expected = exercise.all_cases, exercise.expected
        self.helpers = lesson_helpers.among(exercise, [function, *program.outside.values()])
        self.borrowed: str | None = None
        self.endless: Outcome | None = None
        self.yours = [self.call(case) for case in self.cases]
        self.failed: list[int] = []
        self.changes: dict[int, str] = {}  # the argument that each of these cases had overwritten
        for i, (case, yours) in enumerate(zip(self.cases, self.yours, strict=True)):
            if not same_outcome(yours, self.expected[i], exercise.tolerance):
                self.failed.append(i)
            if yours is not self.endless and (place := changed_argument(case, yours)) is not None:
                self.changes[i] = exercise.parameters[place]

    def call(self, case: Case) -> Outcome:
        if self.endless:  # waiting once is enough
            return self.endless
        helpers = [helper.__code__ for helper in self.helpers]
        watch = Watch(self.function, FEW_LINES, self.exercise.seconds, self.exercise.forbidden, helpers)
        printed = io.StringIO()
        with redirect_stdout(printed), redirect_stderr(printed):
            outcome = run(watch, case, len(self.exercise.returns))
        outcome.printed, outcome.calls = printed.getvalue(), watch.calls
        self.borrowed = self.borrowed or watch.borrowed
        if isinstance(outcome.error, Endless):
            self.endless, outcome.printed = outcome, ""  # how far it got differs from run to run
        return outcome

    @cached_property
    def judged(self) -> range:
        """The cases that an explanation must account for.

        Whoever fails an ordinary case may or may not also guard against extremes, in any of many ways.
        """
        ordinary = len(self.exercise.ordinary)
        return range(ordinary if min(self.failed or self.changes) < ordinary else len(self.cases))

    @cached_property
    def shown(self) -> int:
        """The failure to show: ordinary before hard, plain to see before subtle, then the smallest."""

        def rank(i: int) -> tuple[bool, bool, bool, int]:
            subtle = same_outcome(self.yours[i], self.expected[i], 0.01)
            return i not in self.judged, not explain_error(self.yours[i].error), subtle, self.size(i)

        # After a call that did not end, the later cases were not run.
        return self.yours.index(self.endless) if self.endless in self.yours else min(self.failed, key=rank)

    def size(self, case: int) -> int:
        return sum(argument.size for argument in self.cases[case] if isinstance(argument, np.ndarray))
