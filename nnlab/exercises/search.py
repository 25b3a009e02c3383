"""Try edits of a learner's function until one makes it right. This runs in a process of its own."""

import ast
import copy
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from nnlab.exercises.edits import KINDS, ROUNDS, Edit, Function
from nnlab.exercises.milestones import Milestones, is_among
from nnlab.exercises.outcome import Case, changed_argument, run, same_results
from nnlab.exercises.source import Line, Program
from nnlab.exercises.watch import Endless, Watch

SECONDS = 1.0  # of CPU time, which a busy machine does not use up
MOST_LINES = 200_000


@dataclass(frozen=True)
class Trial:
    case: Case
    expected: list[np.ndarray]
    milestones: Milestones
    required: bool  # for an edit to count as a fix


@dataclass(frozen=True)
class Fix:
    """An edit to this line made the function right on the required trials, and on all if `complete`."""

    kind: str
    line: Line
    variable: str | None  # the name that the edit replaced
    complete: bool
    whole: bool  # it adds a step to all that the line computes, which is the natural place for one

    @property
    def rank(self) -> tuple[bool, int, bool, int]:
        """Of two lines that undo each other, the earlier sets the convention and the later breaks it."""
        return not self.complete, list(KINDS).index(self.kind), not self.whole, -self.line.number


@dataclass
class Search:
    program: Program
    variables: list[str]  # the names from outside that hold data
    trials: list[
        Trial
    ]  # the first is one that the function fails, and the required ones come before the rest
    tolerance: float
    numbers_right: bool  # its only fault is that it changes an argument

    def fixes(self, before_each: Callable[[], Any] = lambda: None) -> Iterator[Fix]:
        """Yield the fixes of the first round that has any."""
        self._deadline, self._before_each = time.process_time() + SECONDS, before_each
        self._most_lines, self._tried = 3000, set[str]()
        self._functions = [Function(ast.unparse(d.tree), self.variables) for d in self.program.definitions]
        if self._mended([f.text for f in self._functions]) is not None:
            return  # this is not the source of the function that failed
        self._observe()
        # This is the last resort, but it is quick, and must not be lost if time runs out.
        formula = next(self._try(0, self._formulas()), None)
        for edits in ROUNDS:
            for place, function in enumerate(self._functions):  # the function itself before its helpers
                fixes = self._try(place, edits(function))
                if first := next(fixes, None):
                    yield first
                    yield from fixes
                    return
        if formula:
            yield formula

    def _try(self, place: int, edits: Iterator[Edit]) -> Iterator[Fix]:
        function, definition = self._functions[place], self.program.definitions[place]
        written: dict[Any, Any] = dict(zip(function.nodes, ast.walk(definition.tree), strict=False))
        texts = [f.text for f in self._functions]
        for edit in edits:
            if time.process_time() > self._deadline:
                return
            if edit.text + edit.step in self._tried:
                continue
            self._tried.add(edit.text + edit.step)
            self._before_each()
            texts[place], self._step = edit.text, edit.step
            if (complete := self._mended(texts)) is not None:
                name = getattr(edit.node, "id", None)
                whole = (
                    bool(edit.step)
                    and not name
                    and isinstance(function.parent[edit.node], ast.Assign | ast.Return)
                )
                yield Fix(edit.kind, definition.line(written[edit.node]), name, complete, whole)

    def _mended(self, texts: list[str]) -> bool | None:
        """Say whether these functions pass all trials, or only the required ones. None: not even those."""
        try:
            function = self._define(texts)
        except Exception:  # the edit is not Python, or it broke a default value
            return None
        complete = True
        for trial in self.trials:
            self._trial = trial
            lines = self._most_lines if trial is self.trials[0] else MOST_LINES
            outcome = run(Watch(function, lines), trial.case, len(trial.expected))
            right = same_results(outcome.results, trial.expected, self.tolerance)
            clean = right and changed_argument(trial.case, outcome) is None
            if trial.required and not (clean if self.numbers_right else right):
                return None
            complete &= clean
        return complete

    def _define(self, sources: list[Any], **extras: Any) -> Callable[..., Any]:
        """Define the function afresh, with its own copy of the data that it reads."""
        space: dict[str, Any] = self.program.outside | {"_np_": np, "_step_": self._take_step} | extras
        space |= {name: copy.deepcopy(space[name]) for name in self.variables}
        for source in reversed(sources):
            exec(_compiled(source, "exec"), space)
        return space[self.program.definitions[0].name]

    def _take_step(self, value: Any) -> Any:
        names = {**sys._getframe(1).f_locals, "_": value}
        return eval(_compiled(self._step, "eval"), {"_np_": np, "_milestone_": self._milestone}, names)

    def _formulas(self) -> Iterator[Edit]:
        """Give each line in turn a value from the right answer, provided that all it reads is right.

        If the rest of the function then works, that line is at fault, however far from right it is.
        """
        f = self._functions[0]
        unchecked = {*self.variables, *(definition.name for definition in self.program.definitions)}
        for line in f.tree.body:
            if isinstance(line, ast.Assign | ast.Return) and line.value and not self.numbers_right:
                names = {node.id for node in ast.walk(line.value) if isinstance(node, ast.Name)}
                read = ", ".join(name for name in f.names(line) if name in names)
                for key in self.trials[0].milestones if not names & unchecked else ():
                    text = f.replaced(line.value, "_step_(0)")
                    yield Edit("wrong_formula", line.value, text, f"_milestone_({key!r}, {read})")

    def _milestone(self, key: str, *read: Any) -> Any:
        right = [*self._trial.case, *self._trial.milestones.values()]
        if not all(is_among(value, right, self.tolerance) for value in read):
            raise LookupError("The fault may lie in an earlier line.")
        return copy.deepcopy(self._trial.milestones[key])

    def _observe(self) -> None:
        """Run the failing trial, and tell each function which expressions were reached and what they gave."""
        owners = {node: f for f in self._functions for node in f.nodes if f.is_value(node)}
        nodes = list(owners)

        def see(number: int, value: Any = ...) -> Any:
            owners[nodes[number]].values[nodes[number]] = value
            return number if value is ... else value

        def observed(node: Any) -> Any:
            """Copy the tree, with `_see_(_see_(number), expression)` in place of each expression."""
            if not isinstance(node, ast.AST):
                return list(map(observed, node)) if isinstance(node, list) else node
            new: Any = type(node)(**{name: observed(part) for name, part in ast.iter_fields(node)})
            if node not in owners or getattr(node, "value", None) is ...:
                return new
            name = ast.Name("_see_", ast.Load())
            return ast.Call(name, [ast.Call(name, [ast.Constant(nodes.index(node))], []), new], [])

        trees = [ast.fix_missing_locations(ast.Module([observed(f.tree)], [])) for f in self._functions]
        case, main = self.trials[0].case, self._functions[0]
        watch = Watch(self._define(trees, _see_=see), 2 * self._most_lines)
        error = run(watch, case, 1).error
        if error is None or isinstance(error, Endless):  # many edits loop for ever, and must be cut short
            self._most_lines = 500 if error else 300 + 10 * watch.lines
        main.arguments = dict(zip((node.arg for node in main.tree.args.args), case, strict=False))


@cache
def _compiled(source: Any, mode: str) -> CodeType:
    return compile(source, "<edit>", mode)
