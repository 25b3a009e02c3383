"""Read a learner's function: its source, that of its helpers, and the names that it takes from outside."""

import ast
import dis
import inspect
import linecache
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any


@dataclass(frozen=True)
class Line:
    """One of the learner's lines, as they wrote it."""

    function: str
    number: int
    text: str

    def __str__(self) -> str:
        return f"Line {self.number}, in {self.function}: {self.text}".removesuffix(": ")


@dataclass(frozen=True)
class Definition:
    """One function's source. `tree` has no docstring, decorators or annotations, and defines `name`."""

    name: str
    tree: ast.stmt
    lines: list[str]  # the whole cell or file
    cell: ast.Module  # and its tree

    def line(self, node: ast.stmt | ast.expr) -> Line:
        """Quote the line on which `node` stands, or all of them if it runs on. A block is its first line."""
        last = node.lineno if isinstance(getattr(node, "body", None), list) else node.end_lineno
        text = " ".join(line.strip() for line in self.lines[node.lineno - 1 : last])
        return Line(self.name if self.name != NAMELESS else "<lambda>", node.lineno, text)


NAMELESS = "_answer_"


@dataclass
class Program:
    """A function with its helpers. `definitions` starts with the function, or is empty for lack of source."""

    definitions: list[Definition] = field(default_factory=list)
    outside: dict[str, Any] = field(default_factory=dict)  # everything else that they use, by name
    variables: list[str] = field(default_factory=list)  # the global names among those that hold data

    def statements(self) -> list[ast.stmt]:
        """The statements in the body of the function itself, at any depth."""
        nodes = ast.walk(self.definitions[0].tree) if self.definitions else ()
        return [node for node in nodes if isinstance(node, ast.stmt)][1:]


def loaded(tree: ast.AST) -> set[str]:
    return {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def unused(tree: ast.AST) -> set[str]:
    """The variables that a line assigns, one at a time, and that no line reads."""
    targets = (node.targets[0] for node in ast.walk(tree) if isinstance(node, ast.Assign))
    return {target.id for target in targets if isinstance(target, ast.Name)} - loaded(tree)


def read(function: Callable[..., Any], trusted: Callable[[Any], bool] = lambda _: False) -> Program:
    """A `trusted` helper is used as it is, like a library's function, and so is never blamed."""
    program, function = Program(), inspect.unwrap(function)
    if not isinstance(function, FunctionType):
        return program
    found = {function.__name__ if function.__name__.isidentifier() else NAMELESS: function}
    queue = list(found.items())
    for name, current in queue:
        if current is not function and trusted(current):
            program.outside[name] = current
            continue
        used = dict(inspect.getclosurevars(current).nonlocals)
        for variable in (name for name in _global_reads(current.__code__) if name in current.__globals__):
            value = used[variable] = current.__globals__[variable]
            if not (callable(value) or inspect.ismodule(value) or variable in program.variables):
                program.variables.append(variable)
        definition = definition_of(current, name)
        if definition and (program.definitions or current is function):
            program.definitions.append(definition)
            defaults = loaded(getattr(definition.tree, "args", ast.Pass()))
            used |= {name: current.__globals__[name] for name in defaults & current.__globals__.keys()}
        else:
            program.outside[name] = current
        for variable, value in used.items():
            if not (isinstance(value, FunctionType) and _home(value) == _home(function)):
                program.outside[variable] = value
            elif variable not in found:
                found[variable] = value
                queue.append((variable, value))
    return program


def _home(function: FunctionType) -> object:
    """Equal for the functions of one notebook, file or package."""
    return function.__globals__.get("__package__") or id(function.__globals__)


def bare(node: ast.FunctionDef) -> ast.FunctionDef:
    """Strip a definition of its docstring, decorators and annotations."""
    node.decorator_list, node.returns = [], None
    node.body = node.body[ast.get_docstring(node) is not None :] or node.body
    for argument in ast.walk(node):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return node


def _global_reads(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_reads(instruction.argval)


def definition_of(function: FunctionType, name: str = "") -> Definition | None:
    code, name = function.__code__, name or function.__name__.replace("<lambda>", NAMELESS)
    lines = linecache.getlines(code.co_filename, function.__globals__)  # IPython keeps its cells there too
    try:
        module = ast.parse("".join(lines))
    except SyntaxError:  # the file has changed since it was run
        return None
    # Several lambdas may share a line, so compare the places of the instructions too.
    starts = {(row, column) for row, _, column, end in code.co_positions() if row and end and column}
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if min([node.lineno, *(part.lineno for part in node.decorator_list)]) != code.co_firstlineno:
                continue
            node.name = name
            tree: ast.stmt = bare(node)
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            start = node.body.lineno, node.body.col_offset
            if node.lineno != code.co_firstlineno or start != min(starts, default=None):
                continue
            body = ast.copy_location(ast.Return(node.body), node.body)
            tree = ast.copy_location(ast.parse(f"def {name}(): pass").body[0], node)
            tree.args, tree.body = node.args, [body]  # type: ignore[attr-defined]
        else:
            continue
        return Definition(name, tree, lines, module)
    return None
