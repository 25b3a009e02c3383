"""Record what each expression and each line of a function gives as it runs."""

import ast
import copy
from collections import defaultdict
from typing import Any

import numpy as np

from nnlab.exercises.edits import Function
from nnlab.exercises.outcome import Outcome

MOST_TURNS = 12  # of a loop, that are recorded

Place = tuple[int, int]  # which of the functions, and which line of it


class Trace:
    """Run `trees()`, with this object as `_trace_`, to fill it."""

    outcome: Outcome

    def __init__(self, functions: list[Function]) -> None:
        self.functions = functions
        self.latest: dict[Any, Any] = {}  # the very objects. An expression that raised has `...`
        self.values: dict[Any, list[Any]] = defaultdict(list)  # copies, one for each turn
        self.made: dict[Place, list[tuple[str, Any]]] = defaultdict(list)  # in the order of the lines' ends
        self._nodes: list[Any] = []

    def trees(self) -> list[ast.Module]:
        bodies = ([self._traced(f.tree, number)] for number, f in enumerate(self.functions))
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
        if len(self.made[place]) < MOST_TURNS:
            parts = value if isinstance(value, tuple) and not name else [value]
            self.made[place] += [(name, _snapshot(part)) for part in parts]
        return value

    def _traced(self, node: Any, function: int) -> Any:
        """Copy the tree, with calls of `begin` and `end` round each expression and of `make` on each line."""
        if isinstance(node, list):
            return [new for part in node for new in [self._traced(part, function), *_after(part, function)]]
        if not isinstance(node, ast.AST):
            return node
        new: Any = type(node)(**{name: self._traced(part, function) for name, part in ast.iter_fields(node)})
        if isinstance(node, ast.Return) and node.value:
            new.value = _call("make", ast.Constant((function, node.lineno)), ast.Constant(""), new.value)  # type: ignore[arg-type]
        if not self.functions[function].is_value(node) or getattr(node, "value", None) is ...:
            return new
        self._nodes.append(node)
        return _call("end", _call("begin", ast.Constant(len(self._nodes) - 1)), new)


def _after(node: Any, function: int) -> list[ast.stmt]:
    """The statements that record what an assignment has stored."""
    if not isinstance(node, ast.Assign | ast.AugAssign):
        return []
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    parts = target.elts if isinstance(target, ast.Tuple) else [target]
    texts = [ast.unparse(part).lstrip("*") for part in parts]
    return [ast.parse(f"_trace_.make({function, node.lineno}, {text!r}, {text})").body[0] for text in texts]


def _call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("_trace_", ast.Load()), method, ast.Load()), list(arguments), [])


def _snapshot(value: Any) -> Any:
    return copy.copy(value) if isinstance(value, np.ndarray | list) else value
