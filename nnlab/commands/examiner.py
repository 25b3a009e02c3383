"""Runs inside a learner's kernel for `nnlab grade`: it notes what they check, and judges it afterwards."""

import inspect
import sys
from collections.abc import Callable
from contextlib import chdir, suppress
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from IPython import get_ipython
from IPython.display import display

from nnlab.course import find
from nnlab.exercises import Exercise, Feedback, checker

judge = checker.check  # taken before the notebook can replace it
teachers: dict[str, Exercise] = {}
checked: dict[str, tuple[Exercise, Callable[..., Any]]] = {}
chosen: dict[str, Exercise] = {}


def answer(question: str, *arguments: Any) -> None:
    """Call a function of this module, and send its result out of the kernel."""
    display({"application/json": {"answer": globals()[question](*arguments)}}, raw=True)


def prepare(path: str | None, cells: list[str]) -> dict[str, str]:
    """Run the teacher's file, apart from the learner's names. Returns the lesson of each exercise in it."""
    checker.check = _note  # type: ignore[assignment]
    if path is not None:
        file = Path(path)
        module = ModuleType(file.stem)
        module.__file__ = path
        sys.modules.setdefault(file.stem, module)  # a learner who imports it gets this one, not their copy
        with chdir(file.parent):
            for cell in cells:
                with suppress(NotImplementedError):  # from a stub that is there for the learner
                    exec(get_ipython().transform_cell(cell), vars(module))
        teachers.update(_exercises_in(vars(module)))
        checked.clear()
    return {name: exercise.lesson for name, exercise in teachers.items()}


def _note(exercise: Exercise, function: Callable[..., Any]) -> Feedback:
    """Stands in for `check`, so that an answer that never ends costs its own mark and not its cell."""
    checked[exercise.name] = exercise, function
    return Feedback("Noted.", "It is marked after the last cell.", status="solved")


def _exercises_in(names: dict[str, Any]) -> dict[str, Exercise]:
    declared = {value.name: value for value in names.values() if isinstance(value, Exercise)}
    return declared | {name: exercise for name, (exercise, _) in checked.items()}


def choose(of_lesson: list[str], of_class: list[str], defined: list[str]) -> dict[str, str]:
    """Decide which exercises this notebook answers. Where two share a name, the more trusted one counts.

    Returns the signature of each that is only the learner's copy, and "" for the others.
    """
    in_notebook = _exercises_in(get_ipython().user_ns)
    present = {*in_notebook, *get_ipython().user_ns, *defined}
    set_here = {name: exercise for name, exercise in teachers.items() if name in present}
    chosen.update(_course(of_lesson) | _course(of_class))  # in the order of the lesson
    chosen.update(in_notebook | set_here | _course(of_lesson))
    trusted = [*teachers.values(), *_course(list(chosen)).values()]
    return {name: "" if exercise in trusted else _signature(exercise) for name, exercise in chosen.items()}


def _course(names: list[str]) -> dict[str, Exercise]:
    found = {}
    for name in names:
        with suppress(ValueError):  # a misspelt name fails in its own cell
            found[name] = find(name)
    return found


def _signature(exercise: Exercise) -> str:
    """What a learner's copy of an exercise asks for, to hold against the copies of the rest of the class."""
    try:
        results = [outcome.results for outcome in exercise.expected]
    except Exception:  # marking it says why
        return "broken"
    cases = [[argument for argument in case if not callable(argument)] for case in exercise.all_cases]
    with np.printoptions(precision=6, threshold=10_000, linewidth=100, suppress=True):
        return sha256(repr([cases, results, exercise.tolerance, exercise.forbidden]).encode()).hexdigest()


def mark(name: str) -> dict[str, str] | None:
    """Judge the function of this name, and any other that was last checked for it. None if there is none."""
    names = get_ipython().user_ns
    functions = [names.get(name)]
    if name in checked:
        function = checked[name][1]
        functions.append(names.get(getattr(function, "__name__", ""), function))  # as it finally stands
    references = [exercise.reference for exercise in [*chosen.values(), *_exercises_in(names).values()]]
    own = {id(f): f for f in functions if _is_own(f, references)}
    verdicts = [judge(chosen[name], function) for function in own.values()]
    if not verdicts:
        return None
    best = min(verdicts, key=lambda feedback: ["solved", "wrong", "not attempted"].index(feedback.status))
    message = best.message if best.status == "wrong" else ""
    return {"status": best.status, "mistake": best.mistake or "", "line": best.line or "", "message": message}


def _is_own(function: Any, references: list[Callable[..., Any]]) -> bool:
    if not callable(function) or any(function is reference for reference in references):
        return False
    package = getattr(inspect.getmodule(function), "__name__", "").partition(".")[0]
    return package != "nnlab"
