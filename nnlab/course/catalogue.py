"""Find exercises in the topic modules."""

import difflib
import importlib
from pathlib import Path

from nnlab.exercises.exercise import Exercise

TOPICS = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"__init__", "catalogue"})


def exercises_in(topic: str) -> list[Exercise]:
    module = importlib.import_module(f"{__package__}.{topic}")
    return [value for value in vars(module).values() if isinstance(value, Exercise)]


def find(name: str) -> Exercise:
    """Return the exercise of this name, or refuse with the names that come close."""
    if not isinstance(name, str):
        raise TypeError(
            f'The name of the exercise comes first, such as "softmax"; got a {type(name).__name__}.'
        )
    names = []
    # Most exercises are named after their topic, so one import is usually enough.
    for topic in sorted(TOPICS, key=lambda topic: not name.startswith(topic)):
        for exercise in exercises_in(topic):
            if exercise.name == name:
                return exercise
            names.append(exercise.name)
    if near := difflib.get_close_matches(name.lower(), names, n=4):
        raise ValueError(f"There is no exercise {name!r}. Did you mean {' or '.join(map(repr, near))}?")
    raise ValueError(f"There is no exercise {name!r}. The exercises are: {', '.join(sorted(names))}.")
