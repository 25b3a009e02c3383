"""Diagnoses that serve every exercise. Each is a name, or None for a mere symptom, and a message."""

import ast
from collections.abc import Callable
from itertools import permutations

import numpy as np

from nnlab.exercises.exercise import Exercise
from nnlab.exercises.outcome import Case, Outcome, run, same_outcome, same_results
from nnlab.exercises.python_errors import explain_error
from nnlab.exercises.source import Program

Diagnosis = tuple[str | None, str]
Column = list[np.ndarray]  # one result, on every case


def wrong_form(exercise: Exercise, outcome: Outcome, lacks_return: bool) -> Diagnosis | None:
    """Diagnose a call that returned, but not the numbers asked for."""
    wanted, count, returned = ", ".join(exercise.returns), len(exercise.returns), outcome.returned
    if outcome.error is not None or len(outcome.results or ()) == count:
        return None
    if returned is None:
        if outcome.printed:
            return "nothing_returned", f"Your function prints but returns nothing. It must return {wanted}."
        if lacks_return:
            return "nothing_returned", f"Your function returns nothing. End it with a return of {wanted}."
        return "nothing_returned", f"Your function returns None in place of {wanted}."
    got = len(returned) if isinstance(returned, tuple) else len(outcome.results or ())
    if got and got != count:
        return (
            "wrong_count",
            f"Your function returns {got} result{'s' * (got > 1)}; return {count}: {wanted}.",
        )
    if isinstance(returned, tuple | list | np.ndarray):
        return "not_numbers", f"Not all that your function returns is an array or a number. Return {wanted}."
    return "not_numbers", f"Your function returns a {type(returned).__name__}. It must return just {wanted}."


def nearly_right(
    exercise: Exercise, cases: list[Case], yours: list[Outcome], expected: list[Outcome]
) -> Diagnosis | None:
    """Diagnose results that one simple change would make right on every case."""
    names, tolerance = exercise.returns, exercise.tolerance
    if any(outcome.results is None or len(outcome.results) != len(names) for outcome in yours):
        return None
    got, wanted = _columns(yours), _columns(expected)
    for order in permutations(range(len(names))):
        if all(same_results(got[i], wanted[j], tolerance) for i, j in enumerate(order)):
            return "wrong_order", (
                f"Your results are right but in the wrong order: you return "
                f"{', '.join(names[j] for j in order)} instead of {', '.join(names)}."
            )
    for name, argument in zip(exercise.parameters, zip(*cases, strict=True), strict=True):
        if all(np.array_equal(a, b) for column in got for a, b in zip(column, argument, strict=True)):
            return (
                "input_returned",
                f"Your function returns {name} as it came. Return what you computed from it.",
            )
    batches = [next((len(a) for a in case if isinstance(a, np.ndarray) and a.ndim), 1) for case in cases]
    found = [
        _relation(name if len(names) > 1 else "result", a, b, batches, tolerance)
        for name, a, b in zip(names, got, wanted, strict=True)
        if not same_results(a, b, tolerance)
    ]
    if any(name is None for name, _ in found):
        return None
    return found[0][0], " ".join(message for _, message in found)


def unused_argument(exercise: Exercise, program: Program) -> Diagnosis | None:
    """Find an argument that the result depends on, and that the function never reads."""
    nodes = list(ast.walk(program.definitions[0].tree)) if program.definitions else []
    read = {node.id for node in nodes if isinstance(node, ast.Name)}
    given = next((node.args for node in nodes if isinstance(node, ast.arguments)), [])
    for place, argument in enumerate(given[: len(exercise.parameters)]):
        if argument.arg not in read and _matters(exercise, place):
            return (
                "unused_argument",
                f"Your function never uses {argument.arg}, and the result depends on it.",
            )
    return None


def _continuous(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def _matters(exercise: Exercise, place: int) -> bool:
    """Say whether the right answer depends on the size of this argument."""
    count = len(exercise.returns)
    return any(
        not same_outcome(
            run(exercise.reference, (*case[:place], case[place] / 2, *case[place + 1 :]), count),
            run(exercise.reference, case, count),
            exercise.tolerance,
        )
        for case in exercise.ordinary
        if _continuous(case[place])
    )


def misplaced(exercise: Exercise, yours: list[Outcome], expected: list[Outcome]) -> tuple[int, ...] | None:
    """Say which result stands in each place, if two or more are right but in one another's places."""
    count = len(exercise.returns)
    if any(len(outcome.results or ()) != count for outcome in yours):
        return None
    got, wanted = _columns(yours), _columns(expected)
    places = range(count)
    fits = [[same_results(got[i], wanted[j], exercise.tolerance) for j in places] for i in places]
    for order in permutations(places):
        moved = [i for i in places if order[i] != i]
        if sum(fits[i][order[i]] for i in moved) >= 2 and not any(fits[i][i] for i in moved):
            return order
    return None


def _columns(outcomes: list[Outcome]) -> list[Column]:
    return [list(column) for column in zip(*(outcome.results or [] for outcome in outcomes), strict=True)]


def _relation(name: str, got: Column, wanted: Column, batches: list[int], tolerance: float) -> Diagnosis:
    def mended_by(change: Callable[[np.ndarray, int], np.ndarray]) -> bool:
        return same_results([change(a, n) for a, n in zip(got, batches, strict=True)], wanted, tolerance)

    if same_results([a.ravel() for a in got], [b.ravel() for b in wanted], tolerance):
        return (
            "wrong_shape",
            f"Your {name} has the right numbers in the wrong shape.",
        )
    if mended_by(lambda a, n: a.T) or mended_by(lambda a, n: a.mT if a.ndim > 1 else a):
        return "transposed", f"Your {name} is transposed: its rows should be its columns."
    if mended_by(lambda a, n: -a):
        return (
            "wrong_sign",
            f"Your {name} has the wrong sign.",
        )
    if mended_by(lambda a, n: a / n):
        return (
            "times_batch_size",
            f"Your {name} is n times too large, where n is the length of the first array.",
        )
    if mended_by(lambda a, n: a * n):
        return (
            "over_batch_size",
            f"Your {name} is n times too small, where n is the length of the first array.",
        )
    if not any(a.any() for a in got):
        return "all_zeros", f"Your {name} is always 0."
    if same_results(got, [np.trunc(b) for b in wanted], tolerance):
        return "integer_array", f"Your {name} has lost its decimals, as numbers do in an array of integers."
    if any(same_results(got, [b.round(decimals) for b in wanted], tolerance) for decimals in range(5)):
        return "rounded", f"Your {name} is rounded. Return every digit, and round only for printing."
    if all(a.shape == b.shape for a, b in zip(got, wanted, strict=True)):
        factor = np.float64(sum(map(np.vdot, got, wanted))) / sum(map(np.vdot, wanted, wanted))
        if mended_by(lambda a, n: a / factor):
            return "constant_factor", f"Your {name} is always {factor:.4g} times the right one."
    return None, ""


def _tables_only(exercise: Exercise, yours: list[Outcome], expected: list[Outcome]) -> Diagnosis | None:
    """Recognise an answer that is right on every table, and on nothing else."""
    tables = [isinstance(case[0], np.ndarray) and case[0].ndim == 2 for case in exercise.all_cases]
    right = [same_outcome(a, b, exercise.tolerance) for a, b in zip(yours, expected, strict=True)]
    if right != tables or sum(tables) < 3:  # fewer could be chance
        return None
    return "tables_only", f"Your function is right only when {exercise.parameters[0]} has two axes."


def symptom(exercise: Exercise, yours: list[Outcome], expected: list[Outcome], shown: int) -> Diagnosis:
    """Say what can be seen on the case that is shown, when the cause is not known."""
    error = yours[shown].error
    if cause := explain_error(error) or _tables_only(exercise, yours, expected):
        return cause
    if error is not None:
        return None, "Your function raises an error."
    names = exercise.returns if len(exercise.returns) > 1 else ("result",)
    for name, a, b in zip(names, yours[shown].results or [], expected[shown].results or [], strict=True):
        if a.shape != b.shape:
            return None, f"Your {name} has shape {a.shape}; it should have shape {b.shape}."
        if (np.isfinite(b) & ~np.isfinite(a)).any():
            return "not_finite", f"Your {name} holds NaN or infinity."
    usable = [i for i, outcome in enumerate(yours) if len(outcome.results or ()) == len(names)]
    got, wanted = _columns([yours[i] for i in usable]), _columns([expected[i] for i in usable])
    right = [n for n, a, b in zip(names, got, wanted, strict=True) if same_results(a, b, exercise.tolerance)]
    if right:
        wrong = [name for name in names if name not in right]
        return (
            None,
            f"Right: {', '.join(right)}. Wrong, in a way the checker does not know: {', '.join(wrong)}.",
        )
    return None, "Your numbers differ from the expected ones, in a way the checker does not know."
