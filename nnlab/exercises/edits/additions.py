"""Edits that supply something missing. Each sends a value `_` through one more step."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise, permutations, product
from typing import Any

from nnlab.exercises.edits.function import Edit, Function

NUMERIC = ("whole", "number", "array")
# The kind of edit, the sorts of value that it suits, and its steps.
STEPS = [
    ("missing_sign", NUMERIC, "-_"),
    ("off_by_one", ["whole"], "_ + 1; _ - 1"),
    ("missing_term", ["number", "array"], "_ + 1; _ - 1; 1 - _"),
    ("missing_term", NUMERIC, "2 * _; _ / 2"),
    ("missing_step", NUMERIC, "_ ** 0.5; _ ** 2; 1 / _"),
    ("missing_step", ["whole"], "range(_); float(_)"),
    ("missing_step", ["number"], "int(_); int(_np_.ceil(_))"),
    ("missing_step", ["number", "array"], "_np_.exp(_); _np_.log(_); abs(_)"),
    ("missing_step", ["number", "array"], "_np_.maximum(_, 0); _np_.maximum(_, 1e-7)"),
    ("wrong_transpose", ["array"], "_.T; _.mT; _.swapaxes(1, 2)"),
    ("missing_axis", ["array"], "_[:, None]; _[..., None]; _[None]; _.ravel()"),
    ("missing_step", ["array"], "_.copy(); _.astype(float); ~_; _ > 0; _[-1]; _[:-1]; _[1:]; _[::-1]"),
    (
        "missing_step",
        ["array"],
        "_.sum(); _.mean(); _.sum(0); _.sum(-1); _.mean(0); _.sum(-1, keepdims=True)",
    ),
    ("missing_step", ["array"], "_ - _.max(-1, keepdims=True); _ - _.mean(-1, keepdims=True)"),
    ("missing_step", ["array"], "_ / _.sum(-1, keepdims=True)"),
    ("missing_step", ["other"], "_np_.array(_); tuple(_); _.copy(); not _; _(); _[::-1]"),
]


def steps(f: Function) -> Iterator[Edit]:
    for sites, sort in _sites(f):
        for kind, sorts, texts in STEPS:
            yield from _edits(f, kind, sites, texts.split("; ") if sort in sorts else [])


def terms(f: Function) -> Iterator[Edit]:
    """Bring in a variable or a size. A variable that is never used is the likeliest to be the missing one."""
    used = {node.id for node in f.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    for unused, (sites, sort) in product([True, False], _sites(f)):
        if sort == "other":
            continue
        names = f.names(sites[0], *(["whole"] if sort == "whole" else NUMERIC))
        texts = [
            form.format(n)
            for n in names
            if (n not in used) == unused
            for form in _forms(sort, f.sorts.get(n))
        ]
        if unused:
            forms = ["_ + {}", "_ - {}"] if sort == "whole" else ["_ / {}", "_ / {} ** 0.5"]
            texts += [form.format(size) for size in f.sizes for form in [*forms, "_ * {}"]]
        yield from _edits(f, "missing_term", sites, texts)


def _forms(sort: str, other: str | None) -> list[str]:
    """The ways to bring a value of the `other` sort into one of this sort."""
    if sort == "whole":
        return ["_ * {}", "_ + {}", "_ - {}", "_ // {}", "_ % {}"]
    more = {"number": ["_ * (1 - {})", "_ / (1 - {})"], "whole": ["_ ** {}", "_ / {} ** 0.5"]}
    return ["_ * {}", "_ / {}", "_ + {}", "_ - {}", *more.get(other or "", ["_ @ {}", "_[{}]"])]


def rewrites(f: Function) -> Iterator[Edit]:
    """Replace a part of a line by something larger, or add a term of two parts to the whole of it."""
    parts = {f.of(node): sort for node, sort in f.computed.items() if sort in NUMERIC}
    for node, sort in f.computed.items():
        loops = [f.of(outer.target) for outer in f.around(node) if isinstance(outer, ast.For)]
        counters, arrays = re.findall(r"\w+", " ".join(loops)), f.names(node, "array")
        indices = [*counters, *map(", ".join, permutations(counters, 2))]
        texts = [*f.names(node, sort), *(part for part in parts if parts[part] == sort)]
        texts += [f"{array}[{index}]" for array in arrays for index in indices]
        if sort == "array":
            texts += [f"_.reshape({array}.shape)" for array in arrays]
        if getattr(f.values[node], "dtype", None) == "int":
            texts += [f"_np_.eye({size})[_]" for size in f.sizes]
        yield from _edits(f, "wrong_value", [node], texts)
    for node, sort in reversed(f.computed.items()):
        if sort in NUMERIC and isinstance(f.parent[node], ast.stmt | ast.Tuple):
            names = f.names(node, *NUMERIC)
            texts = [
                f"_ {sign} {term}" for term in [*parts, *(f"{n} ** 2" for n in names)] for sign in "+-*/"
            ]
            texts += [f"_ {sign} {a} * {b}" for a, b in combinations(names, 2) for sign in "+-"]
            yield from _edits(f, "missing_term", [node], texts)
            texts = [f"{a} {sign} {b}" for a, b in permutations(names, 2) for sign in "*/-"]
            yield from _edits(f, "wrong_value", [node], texts)


def _sites(f: Function) -> Iterator[tuple[list[Any], str]]:
    """Each computed value alone, then each pair of counts that are built alike, as rows and columns are."""
    yield from (([node], sort) for node, sort in f.computed.items())

    def build(node: Any) -> str:
        (start, end), (left, right) = f.span(f.parent[node]), f.span(node)
        return re.sub(r"\w+", "_", f"{f.text[start:left]}[{f.of(node)}]{f.text[right:end]}")

    counts = sorted((node for node, sort in f.computed.items() if sort == "whole"), key=build)
    for a, b in pairwise(counts):
        if build(a) == build(b):
            yield [a, b], "whole"


def _edits(f: Function, kind: str, sites: list[Any], texts: Iterable[str]) -> Iterator[Edit]:
    text = f.spliced((*f.span(node), f"_step_({f.of(node)})") for node in sites)
    return (Edit(kind, sites[0], text, step) for step in texts)
