"""How an exercise and its known mistakes are declared."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakSet

import numpy as np

from nnlab.exercises.outcome import Case, Outcome, run

Cases = Sequence[Any] | Callable[[np.random.Generator], Sequence[Any]]

_declared: "WeakSet[Exercise]" = WeakSet()


def numbers(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Draw numbers that read well: one decimal, either sign, never 0, and no two alike in up to 60."""
    tenths = np.concatenate([np.arange(-25, 0), np.arange(1, 36)])
    return rng.choice(tenths, shape, replace=bool(np.prod(shape) > tenths.size)) / 10


class Slips:
    """The slips that an exercise's `attempt` is to make on this run.

    A slip is named after its mistake. `wrong_axis__in_both` is another form of `wrong_axis`, and
    `style__anything` is no mistake: it is harmless alone, but changes what another slip produces.
    """

    def __init__(self, made: Iterable[str] = ()) -> None:
        self.made = frozenset(made)
        self.offered: list[str] = []

    def __call__(self, name: str) -> bool:
        """Say whether to make this slip."""
        self.offered.append(name)
        return name in self.made

    def pick(self, right: Any, /, **wrong: Any) -> Any:
        """Return `right`, or the value given for a slip that is being made."""
        for name, value in wrong.items():
            if self(name):
                return value
        return right


def mistake_of(slip: str) -> str:
    """Name the mistake that a slip is a form of."""
    return slip.partition("__")[0]


@dataclass(eq=False, repr=False)
class Exercise:
    """A function for the learner to write: a right answer, inputs to try, and what is known about errors.

    A case is a tuple of arguments. `cases` is a list of them, or a function from a random generator to
    such a list. Everything else is optional.
    """

    reference: Callable[..., Any]
    cases: Cases
    _: KW_ONLY
    name: str = ""  # by default the reference's own
    parameters: tuple[str, ...] = ()  # by default the reference's own
    returns: tuple[str, ...] = ()  # a name for each result
    hard_cases: Cases = ()  # extremes that test only stability: overflow, log 0, 0/0
    hints: Sequence[str] = ()
    tolerance: float = 1e-4  # relative; wide enough for an answer computed in float32
    forbidden: Sequence[type | str] = ()  # classes, and by name packages and the lesson's functions
    seconds: float = 0.4  # of CPU time for one call, after which a loop counts as endless
    lesson: str = ""  # the notebook's stem, such as "03_softmax"
    attempt: Callable[..., Any] | None = None  # attempt(slip, *case): an answer, right unless told to slip
    mistakes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # heading -> name -> message
    planted: str | None = None  # in a find-the-bug exercise, the mistake that feedback must not give away
    listed: bool = field(default=False, init=False)  # whether a catalogue finds it by its name

    def __post_init__(self) -> None:
        if not callable(self.reference):
            raise TypeError(
                f"An Exercise starts with its reference function; got a {type(self.reference).__name__}."
            )
        self.name = self.name or getattr(self.reference, "__name__", "exercise")
        self.hints = [self.hints] if isinstance(self.hints, str) else self.hints
        _declared.add(self)
        if not self.parameters:
            names = tuple(inspect.signature(self.reference).parameters)
            self.parameters = names[: max(map(len, self.ordinary))]
        if not self.returns:
            returned = run(self.reference, self.ordinary[0], 1).returned
            count = len(returned) if isinstance(returned, tuple) else 1
            self.returns = tuple(f"result {i + 1}" for i in range(count)) if count > 1 else ("the result",)

    def __repr__(self) -> str:
        return f"Exercise {self.name}({', '.join(self.parameters)})"

    @cached_property
    def ordinary(self) -> list[Case]:
        if not (cases := as_tuples(self.cases, seed=0)):
            raise ValueError(f"{self.name} has no cases. Give it a list of tuples of arguments.")
        return cases

    @cached_property
    def all_cases(self) -> list[Case]:
        """The ordinary cases, then the hard ones."""
        return [*self.ordinary, *as_tuples(self.hard_cases, seed=1)]

    @cached_property
    def expected(self) -> list[Outcome]:
        """What the reference gives on each case."""
        outcomes = [run(self.reference, case, len(self.returns)) for case in self.all_cases]
        for number, (case, outcome) in enumerate(zip(self.all_cases, outcomes, strict=True), 1):
            if len(case) != len(self.parameters):
                problem = f"is not a tuple of ({', '.join(self.parameters)})"
            elif outcome.error is not None:
                problem = f"makes the reference raise {outcome.error!r}"
            elif len(outcome.results or ()) != len(self.returns):
                problem = f"does not make the reference return {', '.join(self.returns)} as numbers or arrays"
            else:
                continue
            raise ValueError(f"Case {number} of {self.name} {problem}.") from outcome.error
        return outcomes

    @cached_property
    def slips(self) -> list[str]:
        """Every slip that `attempt` offers, in the order of its lines."""
        if self.attempt is None:
            return []
        slip = Slips()
        with np.errstate(all="ignore"):  # pick computes the wrong values too
            for case in self.all_cases:
                self.attempt(slip, *copy.deepcopy(case))
        return list(dict.fromkeys(slip.offered))

    def siblings(self, name: str) -> list["Exercise"]:
        """The exercises of this name in the same lesson."""
        return [other for other in _declared if (other.name, other.lesson) == (name, self.lesson)]

    def variant(self, *slips: str) -> Callable[..., Any]:
        """Return the answer of a learner who makes these slips."""
        attempt = self.attempt
        return self.reference if attempt is None else lambda *case: attempt(Slips(slips), *case)

    def explain(self, mistake: str) -> tuple[str, str]:
        """Return a known mistake's message, and the lesson heading that explains it."""
        return next((known[mistake], heading) for heading, known in self.mistakes.items() if mistake in known)

    def cite(self, heading: str) -> str:
        """Say where the lesson explains a mistake."""
        if not heading or not self.lesson:
            return heading and f'See "{heading}".'
        number = self.lesson.partition("_")[0]
        return f'Lesson {number if number.isdigit() else self.lesson} explains this under "{heading}".'

    def hint_call(self, *more: object) -> str:
        """Write the call that shows a hint. Only the course's own exercises can be asked for by name."""
        arguments = [f'"{self.name}"' if self.listed else "exercise", *map(str, more)]
        return f"nnlab.hint({', '.join(arguments)})"


def as_tuples(cases: Cases, seed: int) -> list[Case]:
    given = cases(np.random.default_rng(seed)) if callable(cases) else cases
    return [case if isinstance(case, tuple) else (case,) for case in given]
