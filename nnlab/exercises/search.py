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

from nnlab.exercises.edits import KINDS, Editor
from nnlab.exercises.outcome import Case, changed_argument, run, same_results
from nnlab.exercises.source import Line, Program
from nnlab.exercises.watch import Watch

SECONDS = 1.0  # of CPU time, which a busy machine does not use up
MOST_LINES = 200_000


@dataclass(frozen=True)
class Fix:
    """An edit to this line made the function right: on every case if `complete`, or else on the ordinary ones."""

    kind: str
    line: Line
    variable: str | None  # the name that the edit replaced
    complete: bool
    natural: bool

    @property
    def rank(self) -> tuple[bool, int, bool, int]:
        """Of two lines that undo each other, the earlier sets the convention and the later breaks it."""
        return not self.complete, list(KINDS).index(self.kind), not self.natural, -self.line.number


@dataclass
class Search:
    program: Program
    variables: frozenset[str]  # the names from outside that hold data
    required: list[
        tuple[Case, list[np.ndarray]]
    ]  # cases with their results, first one that the function fails
    further: list[tuple[Case, list[np.ndarray]]]
    tolerance: float
    numbers_right: bool  # its only fault is that it changes an argument
    step: str = ""
    most_lines: int = 3000

    def fixes(self, before_each: Callable[[], Any] = lambda: None) -> Iterator[Fix]:
        """Yield the fixes of the first round that has any."""
        deadline = time.process_time() + SECONDS
        definitions = self.program.definitions
        editors = [Editor(ast.unparse(definition.tree), self.variables) for definition in definitions]
        texts = [editor.text for editor in editors]
        if self._mended(texts) is not None:  # then this is not the source of the function that failed
            return
        self._observe(editors)
        tried = set(texts)
        for edits in zip(*(editor.rounds() for editor in editors), strict=True):
            found = False
            for i, (definition, editor) in enumerate(zip(definitions, editors, strict=True)):
                written: dict[ast.AST, Any] = dict(zip(editor.nodes, ast.walk(definition.tree), strict=False))
                for edit in edits[i]:
                    if time.process_time() > deadline:
                        return
                    if (key := edit.text + edit.step) in tried:
                        continue
                    tried.add(key)
                    before_each()
                    self.step = edit.step
                    complete = self._mended([*texts[:i], edit.text, *texts[i + 1 :]])
                    if complete is not None:
                        found = True
                        yield Fix(
                            edit.kind,
                            definition.line(written[edit.node]),
                            getattr(edit.node, "id", None),
                            complete,
                            natural=bool(edit.step) and editor.is_whole_value(edit.node),
                        )
                if found:  # a slip in the function itself is likelier than one in its helpers
                    return

    def _function(self, sources: list[Any], **extras: Any) -> Callable[..., Any]:
        """Define the function afresh, with its own copy of the data that it reads."""
        space = self.program.outside | {"_np_": np, "_step_": self._take_step} | extras
        space |= {name: copy.deepcopy(space[name]) for name in self.variables}
        for source in reversed(sources):
            exec(_compiled(source, "exec"), space)
        return space[self.program.definitions[0].name]

    def _take_step(self, value: Any) -> Any:
        frame = sys._getframe(1)
        return eval(_compiled(self.step, "eval"), {"_np_": np}, {**frame.f_locals, "_": value})

    def _mended(self, texts: list[str]) -> bool | None:
        """Say whether these functions are right on all cases, or only on the required ones; None if not even that."""
        try:
            function = self._function(texts)
        except Exception:  # the edit is not Python, or it broke a default value
            return None
        complete = True
        for i, (case, expected) in enumerate(self.required + self.further):
            outcome = run(Watch(function, MOST_LINES if i else self.most_lines), case, len(expected))
            right, clean = same_results(outcome.results, expected, self.tolerance), True
            if right:
                clean = changed_argument(case, outcome) is None
            if i < len(self.required) and not (right and (clean or not self.numbers_right)):
                return None
            complete &= right and clean
        return complete

    def _observe(self, editors: list[Editor]) -> None:
        """Run the failing case once, and tell each editor which expressions were reached and what they gave."""
        nodes = [(editor, node) for editor in editors for node in editor.nodes if editor.is_value(node)]
        numbers = {node: number for number, (_, node) in enumerate(nodes)}

        def see(number: int, value: Any = ...) -> Any:
            editor, node = nodes[number]
            editor.values[node] = value
            return number if value is ... else value

        def observed(node: Any) -> Any:
            if not isinstance(node, ast.AST):
                return [observed(part) for part in node] if isinstance(node, list) else node
            new = type(node)(**{name: observed(part) for name, part in ast.iter_fields(node)})
            if node not in numbers or isinstance(node, ast.Constant) and node.value is ...:
                return new
            name = ast.Name("_see_", ast.Load())
            return ast.Call(name, [ast.Call(name, [ast.Constant(numbers[node])], []), new], [])

        trees = [ast.fix_missing_locations(ast.Module([observed(editor.tree)], [])) for editor in editors]
        case, expected = self.required[0]
        watch = Watch(self._function([editor.text for editor in editors]), self.most_lines)
        if run(watch, case, len(expected)).error is None:
            self.most_lines = 300 + 10 * watch.lines
        run(Watch(self._function(trees, _see_=see), self.most_lines), case, len(expected))
        names = [node.arg for node in editors[0].tree.args.args]
        editors[0].arguments = dict(zip(names, case, strict=False))


@cache
def _compiled(source: Any, mode: str) -> CodeType:
    return compile(source, "<edit>", mode)
