"""Run edited copies of a function, within a budget that is counted and so the same on every machine."""

import ast
import copy
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from nnlab.exercises.edits import Edit, Function
from nnlab.exercises.outcome import Case, Example, changed_argument, run, same_results
from nnlab.exercises.source import Line, Program
from nnlab.exercises.tracing import Trace
from nnlab.exercises.watch import Endless, Watch

MOST_LINES = 100_000  # in one call
LINES_A_CALL = 40  # what copying a case and comparing the results costs, in lines run
LETTERS_A_LINE = 2  # compiling this many costs as much as running a line
BYTES_A_LINE = 5000  # and so does copying this many


class Editor:
    """`budget` is in lines run. `before_each` is called before each edit, to restart its time limit."""

    def __init__(self, program: Program, budget: int = 0, before_each: Callable[[], Any] = dict) -> None:
        self.program, self.budget, self.before_each = program, budget, before_each
        self.functions = [Function(ast.unparse(d.tree), program.variables) for d in program.definitions]
        self.pasted: dict[str, Any] = {}  # what an edit's step may read as `_pasted_`
        self._most_lines: dict[int, int] = {}
        self._compiled: set[str] = set()
        self._tried: set[tuple[str, str]] = set()

    def owner(self, node: Any) -> Function:
        return next(f for f in self.functions if node in f.parent)

    def line(self, node: Any) -> Line:
        """Quote the node's line as the learner wrote it."""
        f = self.owner(node)
        definition = self.program.definitions[self.functions.index(f)]
        written: list[Any] = list(ast.walk(definition.tree))
        return definition.line(written[f.nodes.index(node)])

    def observe(self, case: Case) -> Trace:
        """Tell each function which of its expressions this case reaches, and what they give."""
        trace = self.trace(case)
        if trace.outcome.error is None:  # many edits loop for ever, and must be cut short
            self._most_lines[id(case)] = 300 + 10 * trace.lines
        else:
            self._most_lines[id(case)] = 500 if isinstance(trace.outcome.error, Endless) else 3000
        for f in self.functions:
            f.values |= {node: trace.latest[node] for node in f.nodes if node in trace.latest}
        main = self.functions[0]
        main.arguments = dict(zip((node.arg for node in main.tree.args.args), case, strict=False))
        return trace

    def trace(self, case: Case, edit: Edit | None = None) -> Trace:
        self.before_each()
        functions = [Function(edit.text) if edit and edit.node in f.parent else f for f in self.functions]
        trace = Trace(functions)
        watch = Watch(self._define(trace.trees(), edit, _trace_=trace), MOST_LINES // 10)
        trace.outcome = run(watch, case, 1)
        trace.lines = watch.lines
        return trace

    def copies(self, edits: Iterable[Edit]) -> Iterator[tuple[Edit, Callable[..., Any]]]:
        """Define the function with each new edit in turn, for as long as the budget lasts."""
        copied = sum(getattr(self.program.outside[name], "nbytes", 0) for name in self.program.variables)
        for edit in edits:
            if self.budget <= 0:
                return
            if (edit.text, edit.step) in self._tried:
                continue
            self._tried.add((edit.text, edit.step))
            self.budget -= 0 if edit.text in self._compiled else len(edit.text) // LETTERS_A_LINE
            self.budget -= copied // BYTES_A_LINE
            self._compiled.add(edit.text)
            self.before_each()
            try:
                function = self.define(edit)
            except (Exception, Endless):  # the edit is not Python, or it broke a default value
                continue
            yield edit, function

    def define(self, edit: Edit | None = None) -> Callable[..., Any]:
        texts = [edit.text if edit and edit.node in f.parent else f.text for f in self.functions]
        return self._define(texts, edit)

    def passes(self, function: Callable[..., Any], example: Example, tolerance: float, tidy: bool) -> bool:
        """Whether the function gives these results and, if it must be `tidy`, leaves its arguments alone."""
        case, expected = example
        watch = Watch(function, self._most_lines.get(id(case), MOST_LINES))
        outcome = run(watch, case, len(expected))
        self.budget -= LINES_A_CALL + watch.lines + 2 * watch.library_calls
        right = same_results(outcome.results, expected, tolerance)
        return right and not (tidy and changed_argument(case, outcome) is not None)

    def _define(self, sources: list[Any], edit: Edit | None, **extras: Any) -> Callable[..., Any]:
        """Define the function afresh, with its own copy of the data that it reads."""

        def take_step(value: Any) -> Any:
            names = {**sys._getframe(1).f_locals, "_": value, "_pasted_": self.pasted}
            return eval(_compiled(edit.step if edit else "_", "eval"), {"_np_": np, "_copy_": copy}, names)

        space: dict[str, Any] = self.program.outside | {"_np_": np, "_step_": take_step} | extras
        space |= {name: copy.deepcopy(space[name]) for name in self.program.variables}
        for source in reversed(sources):
            exec(_compiled(source, "exec"), space)
        return space[self.program.definitions[0].name]


@cache
def _compiled(source: Any, mode: str) -> CodeType:
    return compile(source, "<edit>", mode)
