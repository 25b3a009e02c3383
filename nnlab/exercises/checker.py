"""Judge a learner's function by what it does, and say why it is wrong as far as that can be shown."""

import ast
import inspect
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nnlab.exercises import general_mistakes, leaks, lesson_helpers
from nnlab.exercises.blame import Suspect, culprit, remaining
from nnlab.exercises.edits import KINDS, RECOGNIZED
from nnlab.exercises.evidence import Evidence, own_frames
from nnlab.exercises.exercise import Exercise
from nnlab.exercises.feedback import Feedback
from nnlab.exercises.intermediates import intermediates
from nnlab.exercises.known_mistakes import Behaviour
from nnlab.exercises.outcome import Case, Outcome, changed_argument, run, same_outcome
from nnlab.exercises.python_errors import OWN_FAULT, explain_error
from nnlab.exercises.sandbox import run_confined
from nnlab.exercises.search import Search, Trial
from nnlab.exercises.source import Line, Program, read
from nnlab.exercises.watch import Endless, Watch

FEW_LINES = 5000  # a call that has run no more is slow, not endless
MOST_SECONDS = 10.0  # of CPU time for a search: a backstop, far above what its budget of edits takes


@dataclass(frozen=True)
class Finding:
    mistake: str | None
    message: str
    headings: list[str] = field(default_factory=list)
    line: Line | None = None


def check(exercise: Exercise, function: Callable[..., Any]) -> Feedback:
    """Run `function` on the exercise's cases, and name the mistake or the line if it fails any."""
    if not callable(function):
        raise TypeError(
            f"check needs your function itself, but got a {type(function).__name__}. "
            f"Pass its name without calling it: {exercise.name}, not {exercise.name}(...)."
        )

    def trusted(helper: Any) -> bool:
        """A lesson's function, or the learner's answer to another of its exercises, if that is solved."""
        return lesson_helpers.is_from_lesson(exercise, helper) or any(
            not _Answer(other, helper, Program()).behaviour.failed
            for other in exercise.siblings(helper.__name__)
        )

    with _quietly():
        return _Answer(exercise, function, read(function, trusted)).feedback()


def judge(exercise: Exercise, function: Callable[..., Any], program: Program) -> Feedback:
    with _quietly():
        return _Answer(exercise, function, program).feedback()


@contextmanager
def _quietly() -> Iterator[None]:
    # Wrong answers overflow and divide by zero. The feedback says so once, in place of NumPy's warnings.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


class _Answer:
    """A learner's function, and what it did on each case."""

    def __init__(self, exercise: Exercise, function: Callable[..., Any], program: Program) -> None:
        self.exercise, self.function, self.program = exercise, function, program
        self.cases, self.expected = exercise.all_cases, exercise.expected
        used = {exercise.name: function} | program.outside
        self.from_lesson = {
            name: value
            for name, value in used.items()
            if inspect.isfunction(value)
            and program.definitions
            and lesson_helpers.is_from_lesson(exercise, value)
        }
        self.borrowed: str | None = None
        self.endless: Outcome | None = None
        self.yours = [self.call(case) for case in self.cases]
        self.behaviour = Behaviour(exercise, self.yours, self.expected)
        self.changes = {
            i: exercise.parameters[place]
            for i, (case, outcome) in enumerate(zip(self.cases, self.yours, strict=True))
            if outcome is not self.endless and (place := changed_argument(case, outcome)) is not None
        }

    def call(self, case: Case) -> Outcome:
        if self.endless:  # waiting once is enough
            return self.endless
        helpers = [helper.__code__ for helper in self.from_lesson.values()]
        watch = Watch(self.function, FEW_LINES, self.exercise.seconds, self.exercise.forbidden, helpers)
        printed = io.StringIO()
        with redirect_stdout(printed), redirect_stderr(printed):
            outcome = run(watch, case, len(self.exercise.returns))
        outcome.printed, outcome.calls = printed.getvalue(), watch.calls
        self.borrowed = self.borrowed or watch.borrowed
        if isinstance(outcome.error, Endless):
            self.endless, outcome.printed = outcome, ""  # how far it got differs from run to run
        return outcome

    def feedback(self) -> Feedback:
        exercise, failed = self.exercise, self.behaviour.failed
        if borrowed := self.borrowed or self.helper_that_does_the_task():
            message = f"Your function leaves the work to {borrowed}. The task is to write it yourself."
            if failed and (inherited := self.leak_in_lesson_helper()):
                message += f" {inherited.message}"
            return Feedback("Not yet.", message, "borrowed")
        if not failed and not self.changes:
            message = f"Your {exercise.name} is right on all {len(self.cases)} inputs."
            return Feedback("Correct.", message, status="solved")
        if not failed:
            blamed = culprit(self.suspects(list(self.changes)))
            message = f"The numbers are right, but there is a side effect. {self.side_effect()}"
            return Feedback("Not yet.", message, "changes_input", place=blamed.line if blamed else None)
        if self.is_stub():
            return Feedback(f"{exercise.name}: not attempted yet.", self.nudge(), status="not attempted")
        if complaint := self.wrong_signature():
            return Feedback("Not yet.", complaint, "wrong_signature")

        shown = self.smallest(self.behaviour)
        evidence = Evidence(exercise, self.cases[shown], self.yours[shown], self.expected[shown])
        still_there = f"The bug is still there. {self.nudge()}".strip()
        if self.is_planted():
            return Feedback("Not yet.", still_there, None, evidence, status="not attempted")
        found = self.diagnose(shown)
        if found.mistake is not None and found.mistake == exercise.planted:
            # This learner has tried a cure, and may see where. What the bug is stays theirs to find.
            return Feedback("Not yet.", still_there, found.mistake, evidence, place=found.line)
        message = f"{found.message} Also: {self.side_effect()}" if self.changes else found.message
        evidence = replace(evidence, marked=not found.headings)
        return Feedback(
            "Not yet.", message, found.mistake, evidence, exercise.cite(found.headings), place=found.line
        )

    def helper_that_does_the_task(self) -> str | None:
        """Name a lesson's function that is forbidden, or that gives the results whenever it is called."""
        ordinary = list(zip(self.exercise.ordinary, self.yours, self.expected, strict=False))
        for name in (helper.__name__ for helper in self.from_lesson.values()):
            did = [
                any(lesson_helpers.does_the_task(call, case, expected.results or []) for call in calls)
                for case, yours, expected in ordinary
                if (calls := [call for call in yours.calls if call.name == name])
            ]
            if did and (all(did) or name in self.exercise.forbidden):
                return f"{name}, which the lesson defines"
        return None

    def diagnose(self, shown: int) -> Finding:
        """Try the best founded explanation first."""
        program, error = self.program, self.yours[shown].error
        if isinstance(error, NotImplementedError) and (helper := self.unwritten_helper(error)):
            return Finding("unwritten_helper", f"Your function calls {helper}, which is not written yet.")
        known = _known(self.exercise, self.behaviour.mistakes(1))
        suspects = self.suspects(self.behaviour.failed)
        if leak := leaks.shown_leak(program, suspects, explained=known is not None):
            return Finding("leaked_variable", leaks.describe([leak.variable]), line=leak.line)
        blamed = culprit(suspects)
        inherited = self.leak_in_lesson_helper()
        if inherited and blamed and blamed.line == inherited.line and error is None:
            return inherited
        if blamed:
            return replace(self.explain_line(blamed, known, shown), line=blamed.line)
        if (strays := leaks.stray_arrays(program)) and not suspects and (not known or error is not None):
            line = program.reads[strays[0]]
            return Finding("leaked_variable", leaks.describe(strays), line=line if line.text else None)
        if error and (cause := explain_error(error)) and cause[0] in OWN_FAULT:
            return Finding(*cause, line=next(reversed(own_frames(error)), None))
        found = known or self.general(self.behaviour, shown) or self.several(self.behaviour)
        found = found or self.explain_without_line(remaining(suspects), shown)
        remarks = [found.message, inherited.message if inherited else ""]
        if not known and (unused := program.unused()):
            remarks.append(f"You work out {' and '.join(unused)}, and then never use what you found.")
        return replace(found, message=" ".join(filter(None, remarks)))

    def explain_line(self, blamed: Suspect, known: Finding | None, shown: int) -> Finding:
        outcome = self.yours[shown]
        if outcome.error is None and outcome.returned is None:
            return self.general(self.behaviour, shown) or self.symptom(shown)
        if blamed.kind in RECOGNIZED:  # a known mistake says only what the code does in effect
            return Finding(blamed.kind, RECOGNIZED[blamed.kind].format(blamed.variable))
        if known:
            return known
        vague = blamed.kind == "wrong_formula"  # that finds the line, and says nothing of the mistake
        seen = (
            self.general(self.behaviour, shown)
            or (vague and self.several(self.behaviour))
            or self.symptom(shown)
        )
        if seen.mistake in OWN_FAULT:
            return seen
        if blamed.kind == "missing_keepdims" or not seen.mistake:
            seen = Finding(None if vague else blamed.kind, "")
        return replace(
            seen, message=f"{seen.message} The line below is wrong. Look at {KINDS[blamed.kind]}.".strip()
        )

    def leak_in_lesson_helper(self) -> Finding | None:
        """Find a function of the lesson that reads the lesson's variable in place of an argument."""
        for name, helper in self.from_lesson.items():
            if set(strays := read(helper).variables) & set(self.exercise.parameters):
                message = (
                    f"The lesson's {helper.__name__} takes {', '.join(strays)} from the notebook, "
                    "and not from your function's arguments."
                )
                return Finding("leaked_variable", message, line=self.program.reads.get(name))
        return None

    def explain_without_line(self, suspects: list[Suspect], shown: int) -> Finding:
        found = self.symptom(shown)
        remarks = [found.message]
        if found.mistake == "not_finite":
            with np.errstate(all="raise", under="ignore"):
                error = self.call(self.cases[shown]).error
            if isinstance(error, FloatingPointError) and (frames := own_frames(error)):
                remarks.append(f'NumPy first warns on line {frames[-1].number}: "{error}".')
        if suspects and all(suspect.kind == "misplaced_line" for suspect in suspects):
            return Finding("misplaced_line", "Your lines are right, but they run in the wrong order.")
        places = " or ".join(map(str, sorted({suspect.line.number for suspect in suspects})))
        if (
            " or " in places
            and suspects[0].reads_right
            and all(suspect.adds for suspect in suspects)
            and not found.mistake
        ):
            return Finding("missing_step", f"A step is missing. It could go on line {places}.")
        if strays := leaks.strays(self.program):
            remarks.append(f"{leaks.describe(strays)} Is that what you mean?")
        if not self.program.definitions and found.mistake is None:
            remarks.append("The checker cannot read this function's source, so it cannot look for the line.")
        return replace(found, message=" ".join(remarks))

    def suspects(self, failed: list[int]) -> list[Suspect]:
        """Look for the lines where one small change makes the function right."""
        if not self.program.definitions:
            return []
        if self.endless in self.yours:  # the later cases were not run
            failed = [self.yours.index(self.endless)]
        # Whoever fails an ordinary case may not guard against extremes either, which is another matter.
        ordinary = len(self.exercise.ordinary)
        judged = range(ordinary if min(failed) < ordinary else len(self.cases))
        order = sorted(judged, key=lambda i: (i not in failed, _size(self.cases[i])))
        trials = [
            Trial(self.cases[i], self.expected[i].results or [], known, i in failed)
            for i, known in zip(order, intermediates(self.exercise, order), strict=True)
        ]
        search = Search(self.program, trials, self.exercise.tolerance, not self.behaviour.failed)
        return run_confined(search.suspects, MOST_SECONDS) or []

    def general(self, behaviour: Behaviour, shown: int) -> Finding | None:
        """Find what is wrong with the form of the results, or one simple change that would mend them."""
        judged = slice(len(behaviour.required))
        returns = any(isinstance(node, ast.Return) for node in self.program.statements())
        found = general_mistakes.wrong_form(
            self.exercise, behaviour.yours[shown], lacks_return=bool(self.program.definitions) and not returns
        ) or general_mistakes.nearly_right(
            self.exercise, self.cases[judged], behaviour.yours[judged], self.expected[judged]
        )
        return Finding(*found) if found else None

    def several(self, behaviour: Behaviour) -> Finding | None:
        """Find two mistakes at once."""
        exercise, judged = self.exercise, slice(len(behaviour.required))
        order = general_mistakes.misplaced(exercise, behaviour.yours[judged], self.expected[judged])
        if not order:
            return _known(exercise, [name for name in behaviour.mistakes(2) if name != exercise.planted])
        given, wanted = ", ".join(exercise.returns[i] for i in order), ", ".join(exercise.returns)
        message = f"Your results are in the wrong order: you return {given} instead of {wanted}."
        rest = replace(behaviour, yours=[outcome.sorted_by(order) for outcome in behaviour.yours])
        also = _known(exercise, rest.mistakes(1)) or self.general(rest, self.smallest(rest))
        also = also or Finding(None, "One of them is wrong too.")
        return Finding("wrong_order", f"{message} Also: {also.message}", also.headings)

    def symptom(self, shown: int) -> Finding:
        """Say what can be seen, when the cause is not known."""
        if isinstance(self.yours[shown].error, Endless):
            return Finding("endless", "Your function did not finish, and was stopped.")
        name, message = general_mistakes.symptom(self.exercise, self.yours, self.expected, shown)
        if name is None and (unused := general_mistakes.unused_argument(self.exercise, self.program)):
            return Finding(*unused)
        return Finding(name, message)

    def is_stub(self) -> bool:
        errors = [outcome.error for outcome in self.yours]
        if all(
            isinstance(error, NotImplementedError) and not self.unwritten_helper(error) for error in errors
        ):
            # An answer may stand below the raise that it was meant to replace.
            suspects = self.suspects(self.behaviour.failed) if len(self.program.statements()) > 1 else []
            return not any(suspect.kind == "extra_step" for suspect in suspects)
        if not all(
            outcome.error is None and not outcome.printed and _blank(outcome.returned)
            for outcome in self.yours
        ):
            return False
        # A stub and a forgotten return both give None, but only a stub can run on meaningless arguments.
        return self.call(tuple(object() for _ in self.exercise.parameters)).error is None

    def unwritten_helper(self, error: BaseException) -> str | None:
        names = [line.function for line in own_frames(error)]
        itself = getattr(inspect.unwrap(self.function), "__name__", None)
        return names[-1] if len(names) > 1 and names[-1] not in (itself, self.exercise.name) else None

    def is_planted(self) -> bool:
        """Whether the function does just what the one in a find-the-bug exercise does."""
        exercise = self.exercise
        return exercise.planted is not None and all(
            same_outcome(yours, run(exercise.variant(exercise.planted), case, len(exercise.returns)), 1e-9)
            for yours, case in zip(self.yours, self.cases, strict=True)
        )

    def wrong_signature(self) -> str | None:
        parameters = tuple(self.exercise.parameters)
        wanted = f"It is called with ({', '.join(parameters)}), in that order."
        try:
            given = inspect.signature(self.function).bind(*parameters).arguments
        except TypeError:
            return f"Your function does not take the arguments of this exercise. {wanted}"
        except ValueError:  # some built-in functions publish no signature
            return None
        if set(given) == set(parameters) and tuple(given) != parameters:
            return f"Your function takes its arguments in the wrong order. {wanted}"
        return None

    def smallest(self, behaviour: Behaviour) -> int:
        """Choose the failure to show: ordinary before hard, plain to see before subtle, then the smallest."""

        def rank(i: int) -> tuple[bool, bool, bool, int]:
            yours = behaviour.yours[i]
            subtle = same_outcome(yours, self.expected[i], 0.01)
            return (
                i >= len(self.exercise.ordinary),
                not explain_error(yours.error),
                subtle,
                _size(self.cases[i]),
            )

        if self.endless in self.yours:  # the later cases were not run
            return self.yours.index(self.endless)
        return min(behaviour.failed, key=rank)

    def side_effect(self) -> str:
        name = next(iter(self.changes.values()))
        return (
            f"Your function changes {name} in place, so the caller's array is overwritten. "
            f"-=, *= and {name}[...] = all write into it: make a new array instead."
        )

    def nudge(self) -> str:
        return f"For a nudge, run {self.exercise.hint_call()}." if self.exercise.hints else ""


def _known(exercise: Exercise, names: list[str]) -> Finding | None:
    # A slip that the learner added is explained; the planted one is still theirs to find.
    names = [name for name in names if name != exercise.planted] or names
    if not names:
        return None
    messages, headings = zip(*map(exercise.explain, names), strict=True)
    return Finding(names[0], " Also: ".join(messages), list(headings))


def _blank(value: Any) -> bool:
    return all(map(_blank, value)) if isinstance(value, tuple) else value is None or value is ...


def _size(case: Case) -> int:
    return sum(argument.size for argument in case if isinstance(argument, np.ndarray))
