"""Recognise a line that is wrong by what it does to the variables, whatever the task."""

import ast
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np

from nnlab.exercises.edits.function import Function, sort_of
from nnlab.exercises.tracing import Trace

Fault = tuple[str, Any, str]  # its kind, the node at fault, and the variable that it is about


def faults(trace: Trace, numbers_right: bool) -> Iterator[Fault]:
    """`numbers_right` says that the only thing to explain is a change to an argument."""
    given = [argument for argument in trace.outcome.arguments if isinstance(argument, np.ndarray)]
    for f in trace.functions:
        for place, array, name in _stores(f, trace):
            whole = trace.latest.get(name)
            if numbers_right:
                if any(np.shares_memory(array, argument) for argument in given):
                    yield "changes_input", place, name.id
            elif isinstance(whole, np.ndarray) and array.size and not np.shares_memory(array, whole):
                yield "stored_in_copy", place, name.id
        if not numbers_right:
            yield from _discarded(f, trace)
            yield from _overwritten(f, trace)
            tests = (node for node in f.reached if isinstance(node, ast.Compare))
            yield from (("compared_with_nan", n, "") for n in tests if f.of(n.comparators[0]) == "np.nan")


def _stores(f: Function, trace: Trace) -> Iterator[tuple[Any, np.ndarray, ast.Name]]:
    """Each `array[...] =` or `array +=`, with the array and the variable that it came from."""
    for node in sorted(f.nodes, key=lambda node: getattr(node, "lineno", 0)):
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            array = trace.stored.get((f.tree.name, node.lineno))
            if isinstance(array, np.ndarray):
                yield node, array, node.target
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            root: Any = node.value
            while isinstance(root, ast.Subscript | ast.Attribute | ast.Call):
                root = f.operand(root) if isinstance(root, ast.Call) else root.value
            if isinstance(array := trace.latest.get(node.value), np.ndarray) and isinstance(root, ast.Name):
                yield node, array, root


def _discarded(f: Function, trace: Trace) -> Iterator[Fault]:
    for line in f.nodes:
        if isinstance(line, ast.Expr) and isinstance(line.value, ast.BinOp | ast.Compare | ast.Call):
            value = trace.latest.get(line.value)
            # A call that gives back what it was given, as with `out=`, or an item of it, has worked in place.
            in_place = any(trace.latest.get(node) is value for node in list(ast.walk(line.value))[1:])
            first = value[0] if isinstance(value, tuple) and value else value
            if sort_of(first) in ("array", "number") and not in_place and ".pop(" not in f.of(line):
                yield "result_discarded", line, ""
        elif isinstance(line, ast.Assign) and line.value in trace.latest:
            name = f.of(line.targets[0])
            for loop in (outer for outer in f.around(line) if isinstance(outer, ast.For)):
                later = (node for node in ast.walk(loop) if getattr(node, "lineno", 0) > line.lineno)
                if f.of(loop.target) == name and all(getattr(node, "id", "") != name for node in later):
                    yield "loop_variable_assigned", line, name


def _overwritten(f: Function, trace: Trace) -> Iterator[Fault]:
    """An argument's name is taken for a count, as by `N, H, W, C = x.shape`, while its array is needed."""
    error = trace.outcome.error
    frames = traceback.walk_tb(error.__traceback__ if error else None)
    raised = [(frame.f_code.co_name, number) for frame, number in frames]
    for name in (name for name, value in f.arguments.items() if sort_of(value) == "array"):
        nodes = [node for node in f.nodes if getattr(node, "id", "") == name]
        reads = {node: sort_of(trace.latest[node]) for node in nodes if node in trace.latest}
        stores = [node for node in nodes if isinstance(node.ctx, ast.Store)]
        counts = [node for node, sort in reads.items() if sort == "whole"]
        lost = "array" not in reads.values() or any((f.tree.name, node.lineno) in raised for node in counts)
        if counts and lost and len(stores) == 1:
            yield "argument_overwritten", stores[0], name
