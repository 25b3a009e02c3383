"""Tell what a lesson handed out from what the learner wrote, and notice when its helper does the task."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from nnlab.exercises.exercise import Exercise
from nnlab.exercises.intermediates import is_part
from nnlab.exercises.outcome import Case, Outcome, as_numbers
from nnlab.exercises.source import Program, bare, definition_of, read
from nnlab.exercises.watch import Call

PACKAGE = Path(__file__).parents[1]
FOLDERS = [PACKAGE / "lessons", PACKAGE.parent / "notebooks"]  # in a wheel, and in a checkout


@cache
def _cells(lesson: str) -> list[str]:
    """The code of the lesson as it was handed out."""
    notebooks = [file for folder in FOLDERS if (file := folder / f"{lesson}.ipynb").is_file()]
    cells = json.loads(notebooks[0].read_bytes())["cells"] if notebooks else []
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


@cache
def _defined_in(lesson: str) -> set[str]:
    found = set()
    for cell in _cells(lesson):
        with suppress(SyntaxError):  # a cell with magics
            nodes = [] if "nnlab.check(" in cell else ast.parse(cell).body  # those are the learner's to write
            found |= {ast.dump(bare(node)) for node in nodes if isinstance(node, ast.FunctionDef)}
    return found


def among(exercise: Exercise, values: list[Any]) -> list[FunctionType]:
    """The very functions that the lesson defines. A name alone does not count."""
    functions = [f for f in values if isinstance(f, FunctionType) and f.__name__ != exercise.name]
    known = _defined_in(exercise.lesson)
    return [f for f in functions if (definition := definition_of(f)) and ast.dump(definition.tree) in known]


def added_lines(exercise: Exercise, program: Program) -> set[int]:
    """The numbers of the lines that the exercise's cell did not come with, if that cell is known."""
    given = [_code(cell) for cell in _cells(exercise.lesson) if f"def {exercise.name}(" in cell]
    lines = (program.definitions[0].line(statement) for statement in program.statements())
    return {line.number for line in lines if given and _code(line.text) not in given[0]}


def _code(text: str) -> str:
    return re.sub(r"#.*|\s", "", text)


def leaks(exercise: Exercise, helpers: list[FunctionType]) -> str:
    """Remark on each helper that reads the lesson's variable in place of an argument."""
    return "".join(
        f" The lesson's {helper.__name__} takes {', '.join(strays)} from the notebook, "
        "and not from your function's arguments."
        for helper in helpers
        if set(strays := read(helper).variables) & set(exercise.parameters)
    )


def doing_the_task(exercise: Exercise, helpers: list[FunctionType], yours: list[Outcome]) -> str | None:
    """Name a helper that is forbidden, or that gives the results whenever it is called."""
    for name in (helper.__name__ for helper in helpers):
        did = [
            any(_gives(call, case, expected.results or []) for call in calls)
            for case, outcome, expected in zip(exercise.ordinary, yours, exercise.expected, strict=False)
            if (calls := [call for call in outcome.calls if call.name == name])
        ]
        if did and (all(did) or name in exercise.forbidden):
            return f"{name}, which the lesson defines"
    return None


def _gives(call: Call, case: Case, results: list[np.ndarray]) -> bool:
    """Whether a call gave back all of the results, and was not merely handed them."""
    handed = _hold(call.arguments, results) and not _hold(case, results)
    return _hold(call.returned, results) and not handed


def _hold(value: Any, results: list[np.ndarray]) -> bool:
    return all(any(is_part(result, array) for array in _arrays(value)) for result in results)


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if (array := as_numbers(value)) is not None:
        yield array
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _arrays(part)
