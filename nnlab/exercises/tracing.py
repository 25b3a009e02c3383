"""Record what each expression and each line of a function gives as it runs."""

import ast
import copy
from collections import defaultdict
from typing import Any

import numpy as np

from nnlab.exercises.edits import Function
from nnlab.exercises.outcome import Outcome

MOST_TURNS = 12  # of a loop, that are recorded

Place = tuple[str, int]  # a function, and a line of it


class Trace:
    """Run `trees()`, with this object as `_trace_`, to fill it."""

    outcome: Outcome
    lines: int  # that were run

    def __init__(self, functions: list[Function]) -> None:
        self.functions = functions
        self.latest: dict[Any, Any] = {}  # the very objects. An expression that raised has `...`
        self.values: dict[Any, list[Any]] = defaultdict(list)  # copies, in the order in which they came
        self.made: dict[Place, list[tuple[str, Any]]] = defaultdict(list)  # copies, with their names
        self.stored: dict[Place, Any] = {}  # the very object that each line last stored
        self._nodes: list[Any] = []

    def trees(self) -> list[ast.Module]:
        bodies = ([self._traced(f.tree, f)] for f in self.functions)
        return [ast.fix_missing_locations(ast.Module(body, [])) for body in bodies]

    def begin(self, number: int) -> int:
        self.latest[self._nodes[number]] = ...
        return number

    def end(self, number: int, value: Any) -> Any:
        node = self._nodes[number]
        self.latest[node] = value
        if len(self.values[node]) < MOST_TURNS:
            self.values[node].append(_snapshot(value))
        return value

    def make(self, place: Place, name: str, value: Any) -> Any:
        self.stored[place] = value
        if len(self.made[place]) < MOST_TURNS:
            parts = value if isinstance(value, tuple) and not name else [value]
            self.made[place] += [(name, _snapshot(part)) for part in parts]
        return value

    def _traced(self, node: Any, f: Function) -> Any:
        """Copy the tree, with calls of `begin` and `end` round each expression and of `make` on each line."""
        if isinstance(node, list):
            traced = []
            for part in node:
                traced.append(self._traced(part, f))
                if isinstance(part, ast.Assign | ast.AugAssign):
                    traced += _recording(part, f)
            return traced
        if not isinstance(node, ast.AST):
            return node
        new: Any = type(node)(**{name: self._traced(part, f) for name, part in ast.iter_fields(node)})
        ast.copy_location(new, node)
        if isinstance(node, ast.For):
            new.body[:0] = _recording(node, f)
        if isinstance(node, ast.Return) and node.value:
            new.value = _call("make", _parsed(f"{f.tree.name, node.lineno}"), ast.Constant(""), new.value)
        if not f.is_value(node) or getattr(node, "value", None) is ...:
            return new
        self._nodes.append(node)
        return _call("end", _call("begin", ast.Constant(len(self._nodes) - 1)), new)


def _recording(node: ast.Assign | ast.AugAssign | ast.For, f: Function) -> list[ast.stmt]:
    """The statements that record what this one has stored."""
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    parts = target.elts if isinstance(target, ast.Tuple) else [target]
    texts = [ast.unparse(part).lstrip("*") for part in parts]
    return [
        ast.Expr(_parsed(f"_trace_.make({f.tree.name, node.lineno}, {text!r}, {text})")) for text in texts
    ]


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("_trace_", ast.Load()), method, ast.Load()), list(arguments), [])


def _snapshot(value: Any) -> Any:
    return copy.copy(value) if isinstance(value, np.ndarray | list) else value
