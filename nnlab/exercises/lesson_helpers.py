"""Tell the functions that a lesson defines from the learner's own, and notice when one does the task."""

import ast
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from nnlab.exercises.exercise import Exercise
from nnlab.exercises.intermediates import is_part
from nnlab.exercises.outcome import Case, as_numbers
from nnlab.exercises.source import bare, definition_of

PACKAGE = Path(__file__).parents[1]
FOLDERS = [PACKAGE / "lessons", PACKAGE.parent / "notebooks"]  # in a wheel, and in a checkout


def is_from_lesson(exercise: Exercise, function: Any) -> bool:
    """Whether the lesson, as it was handed out, defines this very function. Its name alone does not count."""
    definition = definition_of(function) if function.__name__ != exercise.name else None
    return definition is not None and ast.dump(definition.tree) in _defined_in(exercise.lesson)


@cache
def _defined_in(lesson: str) -> set[str]:
    notebooks = [file for folder in FOLDERS if (file := folder / f"{lesson}.ipynb").is_file()]
    found = set()
    for cell in json.loads(notebooks[0].read_bytes())["cells"] if notebooks else []:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and "nnlab.check(" not in source:  # those are the learner's to write
            with suppress(SyntaxError):  # a cell with magics
                nodes = ast.parse(source).body
                found |= {ast.dump(bare(node)) for node in nodes if isinstance(node, ast.FunctionDef)}
    return found


def doing_the_task(exercise: Exercise, helpers: list[Any], call: Callable[[Case], Any]) -> str | None:
    """Name a helper that, on every case on which it is called, works out all of the results by itself."""
    codes = {helper.__code__ for helper in helpers}
    did: dict[str, dict[int, bool]] = {}
    given: dict[FrameType, list[np.ndarray]] = {}

    def note(frame: FrameType, event: str, value: Any) -> None:
        if frame.f_code in codes and event == "call":
            given[frame] = list(_arrays(dict(frame.f_locals)))
        elif frame.f_code in codes and event == "return":
            results = exercise.expected[number].results or []
            handed_on = _hold(given.pop(frame), results) and not _hold(list(_arrays(case)), results)
            cases = did.setdefault(frame.f_code.co_name, {})
            cases[number] = cases.get(number) or (_hold(list(_arrays(value)), results) and not handed_on)

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        for number, case in enumerate(exercise.ordinary if codes else []):  # noqa: B007 (note reads both)
            call(case)
    finally:
        sys.setprofile(before)
    return next((name for name, cases in reversed(did.items()) if all(cases.values())), None)


def _hold(arrays: list[np.ndarray], results: list[np.ndarray]) -> bool:
    return all(any(is_part(result, array) for array in arrays) for result in results)


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if (array := as_numbers(value)) is not None:
        yield array
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _arrays(part)
