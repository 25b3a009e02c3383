"""Edits that supply something missing. Each sends a value `_` through one more step."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from nnlab.exercises.edits.function import Edit, Function
from nnlab.exercises.source import loaded

NUMERIC = ("whole", "number", "array")
# The kind of edit, the sorts of value that it suits, and its steps.
STEPS = [
    ("missing_sign", NUMERIC, "-_"),
    ("off_by_one", ["whole"], "_ + 1; _ - 1"),
    ("missing_term", ["number", "array"], "_ + 1; _ - 1; 1 - _"),
    ("missing_term", NUMERIC, "2 * _; _ / 2"),
    ("missing_step", NUMERIC, "_ ** 0.5; _ ** 2; 1 / _"),
    ("missing_step", ["number"], "int(_); int(_np_.ceil(_))"),
    ("missing_step", ["number", "array"], "_np_.exp(_); _np_.log(_); abs(_)"),
    ("missing_step", ["number", "array"], "_np_.maximum(_, 0); _np_.maximum(_, 1e-7)"),
    ("wrong_transpose", ["array"], "_.T; _.mT; _.swapaxes(0, 1); _.swapaxes(1, 2)"),
    ("missing_axis", ["array"], "_[:, None]; _[..., None]; _[None]; _.ravel()"),
    ("missing_step", ["array"], "_.astype(float); ~_; _ > 0; _[-1]; _[:-1]; _[1:]; _[::-1]"),
    ("missing_step", ["array"], "_.sum(); _.mean(); _.sum(0); _.sum(-1); _.mean(0); _np_.argsort(_)"),
    ("missing_step", ["array"], "_ - _.max(-1, keepdims=True); _ / _.sum(-1, keepdims=True)"),
    ("missing_step", ["other"], "_np_.array(_); tuple(_); not _; _(); _[::-1]"),
]
DIVISORS = ["_ / {}", "_ / {} ** 0.5"]
TERMS = ["_ * {}", "_ + {}", "_ - {}", "_ @ {}", *DIVISORS]


def steps(f: Function) -> Iterator[Edit]:
    """Each step is tried on every line before the next, so that running out of budget favours no line."""
    places = list(_sites(f))
    for kind, sorts, texts in STEPS:
        for sites in (sites for sites, sort in places if sort in sorts):
            yield from _edits(f, kind, sites, texts.split("; "))


def terms(f: Function) -> Iterator[Edit]:
    """Bring in a variable or a size. A variable that is never used is the likeliest to be the missing one."""
    used = loaded(f.tree)
    for idle, (sites, sort) in product([True, False], _sites(f)):
        names = f.names(sites[0], *(["whole"] if sort == "whole" else NUMERIC))
        texts = [form.format(name) for name in names if (name not in used) == idle for form in TERMS]
        texts += [form.format(size) for size in f.sizes for form in DIVISORS] if idle else []
        yield from _edits(f, "missing_term", sites, texts if sort in NUMERIC else [])


def formula_lines(f: Function) -> Iterator[Any]:
    """The lines that run once and compute a value that is final, not an array to be filled in later."""
    for number, line in enumerate(f.tree.body):
        if isinstance(line, ast.Assign | ast.Return) and line.value in f.values and not _hands_on(line):
            touched = {name for other in f.tree.body[number + 1 :] for name in _changed_by(other, f)}
            empty = re.search(r"\b(zeros|ones|empty|full)|^(0|\[\])", f.of(line.value))
            if not empty and not touched & {f.of(target) for target in getattr(line, "targets", [])}:
                yield line


def _changed_by(line: Any, f: Function) -> list[str]:
    """The variables whose arrays the line may change in place."""
    if isinstance(line, ast.Assign):
        return re.findall(r"^\w+(?=.*\[)", f.of(line.targets[0]))
    return [] if f.of(line).startswith(("return", "print(")) else re.findall(r"\w+", f.of(line))


def pasted(
    f: Function, line: Any, values: list[str], inputs: list[ast.Name]
) -> tuple[list[Edit], list[Edit]]:
    """Put each of these values in place of each of the line's `inputs`, and in place of what it makes."""
    steps = [f"_copy_.deepcopy(_pasted_[{key!r}])" for key in values]
    reading: list[Edit] = []
    making: list[Edit] = []
    for name in dict.fromkeys(node.id for node in inputs):
        reading += _edits(f, "wrong_formula", [node for node in inputs if node.id == name], steps)
    for part in [line.value, *getattr(line.value, "elts", [])]:
        if not isinstance(part, ast.Name):
            making += [Edit("wrong_formula", part, f.replaced(part, "_step_(0)"), step) for step in steps]
    return reading, making


def _hands_on(statement: Any) -> bool:
    """Whether the statement only passes on several values that other lines have made."""
    parts = getattr(getattr(statement, "value", None), "elts", None)
    return parts is not None and all(isinstance(part, ast.Name) for part in parts)


def _sites(f: Function) -> Iterator[tuple[list[Any], str]]:
    """Each computed value alone, then each counter that a line uses twice, as in x[i : i + size]."""
    yield from (([node], sort) for node, sort in f.computed.items() if not _hands_on(f.statement(node)))

    uses = defaultdict(list)
    for node, sort in f.computed.items():
        if sort == "whole" and isinstance(node, ast.Name):
            uses[node.lineno, node.id].append(node)
    yield from ((nodes, "whole") for nodes in uses.values() if len(nodes) > 1)


def _edits(f: Function, kind: str, sites: list[Any], texts: Iterable[str]) -> Iterator[Edit]:
    text = f.spliced((*f.span(node), f"_step_({f.of(node)})") for node in sites)
    return (Edit(kind, sites[0], text, step, tuple(sites[1:])) for step in texts)
