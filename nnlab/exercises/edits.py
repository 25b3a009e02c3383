"""The small edits that undo a one-line slip, in rounds from the likeliest to the most numerous."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, pairwise, permutations, product
from numbers import Integral
from typing import Any

import numpy as np

# What the learner is told to look at. Where edits of several kinds work, the first kind here is believed.
KINDS = {
    "leaked_variable": "its names",
    "missing_keepdims": "the shape that its reduction leaves, and how that broadcasts",
    "wrong_axis": "the axes that it works along",
    "wrong_indent": "how far it is indented, and so how often it runs",
    "wrong_transpose": "which way round its arrays lie",
    "extra_step": "whether all that it does belongs there",
    "wrong_function": "the functions that it calls",
    "wrong_comparison": "its condition",
    "wrong_operand_order": "the order of its operands and arguments",
    "wrong_operator": "its operators and signs",
    "wrong_name": "which variables it uses",
    "wrong_size": "what it counts",
    "wrong_constant": "its numbers and fixed values",
    "wrong_index": "its indices",
    "wrong_argument": "the arguments of its calls",
    "wrong_assignment": "what it assigns, and to what",
    "misplaced_line": "where it stands among the other lines",
    "misplaced_step": "its brackets, and what each step applies to",
    "off_by_one": "where its counting starts and stops",
    "missing_sign": "its signs",
    "missing_axis": "the shapes of its arrays",
    "missing_step": "whether a step is missing",
    "missing_term": "whether a factor or a term is missing",
    "wrong_value": "the values that it puts together",
}

OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.FloorDiv: "//", ast.Pow: "**", ast.Mod: "%"}  # fmt: skip
REDUCTIONS = "sum mean max min var std prod median nanmedian nanmean nanstd nanvar nansum argmax argmin average norm amax amin cumsum any all"
FAMILIES = [
    family.split()
    for family in (
        "sum mean max min var std prod median argmax cumsum",
        "argmax argmin max argsort",
        "nanmedian nanmean median mean nanstd std nansum sum",
        "exp log sqrt square abs log2 log10 log1p exp2 tanh sign",
        "maximum minimum max min amax",
        "dot matmul multiply outer inner add subtract divide",
        "zeros ones empty eye arange",
        "zeros_like ones_like empty_like copy",
        "hstack vstack stack concatenate column_stack append",
        "reshape transpose swapaxes moveaxis",
        "floor ceil round int float",
        "tril triu",
        "repeat tile",
        "sort argsort",
        "cumsum diff cumprod gradient",
        "append extend",
        "any all",
        "isnan isfinite isinf",
        "size ndim shape",
    )
]
AXES = ["0", "1", "-1", "2", "-2", "3", "None", "(0, 1)", "(1, 2)", "(0, 1, 2)", "(1, 2, 3)", "(1, 2, 4)"]
CONSTANTS = ["0", "1", "2", "-1", "0.5", "1e-7", "-_np_.inf"]

# Steps that may be missing from a value `_`, by the sort of value that it is.
STEPS = {
    "whole": {"off_by_one": ["_ + 1", "_ - 1"], "missing_sign": ["-_"], "missing_step": ["_ ** 0.5", "_ ** 2", "2 * _", "range(_)", "float(_)"]},
    "number": {
        "missing_sign": ["-_"],
        "missing_step": ["_ ** 0.5", "_ ** 2", "1 - _", "1 / _", "_np_.exp(_)", "_np_.log(_)", "abs(_)", "_np_.maximum(_, 0)", "_np_.maximum(_, 1e-7)", "_np_.where(_ == 0, 1, _)"],
        "missing_term": ["2 * _", "_ / 2", "_ + 1", "_ - 1"],
    },
    "array": {
        "wrong_transpose": ["_.T", "_.mT", "_.swapaxes(1, 2)"],
        "missing_axis": ["_[:, None]", "_[..., None]", "_[None]", "_.ravel()"],
        "missing_step": ["_.copy()", "_.astype(float)", "~_", "_ > 0", "_.sum()", "_.mean()", "_.sum(0)", "_.sum(-1)", "_.mean(0)", "_.sum(-1, keepdims=True)", "_ - _.max(-1, keepdims=True)", "_ - _.mean(-1, keepdims=True)", "_ / _.sum(-1, keepdims=True)", "_[-1]", "_[:-1]", "_[1:]", "_[::-1]"],
    },
    "other": {"missing_step": ["_np_.array(_)", "tuple(_)", "_.copy()", "not _", "_()", "_[::-1]"]},
}  # fmt: skip

Change = tuple[str, ast.AST, int, int, str]  # the kind, the node at fault, and new text for a span
Suggestions = Iterator[tuple[str, str]]  # the kind, and new text for a node


@dataclass(frozen=True)
class Edit:
    kind: str
    node: ast.AST
    text: str  # the whole function, edited
    step: str = ""  # what `_step_(value)` does to `_`. One compiled text then serves many edits.


@dataclass
class Editor:
    """Edit one function, whose `text` has each simple statement on one line, as `ast.unparse` writes it."""

    text: str
    variables: frozenset[str] = frozenset()  # the global variables that may have leaked in
    values: dict[ast.AST, Any] = field(default_factory=dict)  # for each expression reached, its value or ...
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.tree: Any = ast.parse(self.text).body[0]
        self.nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.lines = self.text.split("\n")

    def rounds(self) -> list[Iterator[Edit]]:
        return [
            self._replacements(),
            self._missing_steps(),
            self._moves(),
            self._missing_terms(),
            self._rewrites(),
        ]

    # Reading the function

    def span(self, node: Any) -> tuple[int, int]:
        def offset(row: int, column: int) -> int:  # columns count bytes
            return (
                sum(map(len, self.lines[: row - 1]))
                + row
                - 1
                + len(self.lines[row - 1].encode()[:column].decode())
            )

        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    def of(self, node: ast.AST) -> str:
        """The node's text, in brackets where it may need them."""
        text = self.text[slice(*self.span(node))]
        return (
            f"({text})"
            if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.BoolOp | ast.IfExp | ast.Lambda)
            else text
        )

    def replaced(self, node: ast.AST, new: str) -> str:
        start, end = self.span(node)
        return f"{self.text[:start]}({new}){self.text[end:]}"

    def is_value(self, node: ast.AST) -> bool:
        """Whether the node is an expression that could stand alone as an argument."""
        parent = self.parent.get(node)
        return (
            isinstance(node, ast.expr)
            and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            and not isinstance(node, ast.Slice | ast.Starred | ast.FormattedValue)
            and not isinstance(parent, ast.JoinedStr | ast.FormattedValue)
            and not (isinstance(node, ast.Tuple) and isinstance(parent, ast.Subscript))
            and not (isinstance(parent, ast.Call) and node is parent.func)
        )

    def _statement(self, node: ast.AST) -> ast.stmt:
        return node if isinstance(node, ast.stmt) else self._statement(self.parent[node])

    @cached_property
    def _reached(self) -> list[Any]:
        """The nodes of the statements that ran on the failing input. Printing is left alone."""
        ran = {self._statement(node) for node in self.values} | {self.tree}
        ran = {s for s in ran if not self.of(s).startswith(("print(", "assert "))}
        nodes = [n for n in self.nodes if isinstance(n, ast.expr) and self._statement(n) in ran]
        return sorted(nodes, key=lambda node: node.lineno)

    @cached_property
    def _known(self) -> dict[str, Any]:
        seen = {node.id: value for node, value in self.values.items() if isinstance(node, ast.Name)}
        return {**seen, **self.arguments}

    def _names(self, node: Any, *sorts: str) -> list[str]:
        """The local variables that may have a value at `node`, of these sorts or of one that is not known."""
        last, outer = node.lineno - 1, node
        while outer := self.parent.get(outer):
            if isinstance(outer, ast.For | ast.While | ast.ListComp | ast.GeneratorExp):
                last = outer.end_lineno
        names = [n.arg for n in self.nodes if isinstance(n, ast.arg)]
        names += [
            n.id
            for n in self.nodes
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.lineno <= last
        ]
        return [
            name
            for name in dict.fromkeys(names)
            if not sorts or _sort(self._known.get(name, ...)) in (*sorts, "unknown")
        ]

    @cached_property
    def _sizes(self) -> list[str]:
        """The ways to count along an argument."""
        ranks = {name: value.ndim for name, value in self.arguments.items() if _sort(value) == "array"}
        sizes = [
            f"{name}.shape[{axis}]"
            for name, rank in ranks.items()
            for axis in dict.fromkeys([*range(rank), -1][: 1 if rank == 1 else None])
        ]
        return sizes + [f"{name}.size" for name, rank in ranks.items() if rank > 1]

    @cached_property
    def _counts(self) -> list[str]:
        whole = [size for size in self._sizes if size.endswith(".size")]
        return self._sizes + [f"{a} // {b}" for a, b in permutations(whole, 2)]

    # Round 1: one thing stands in place of another

    def _replacements(self) -> Iterator[Edit]:
        alike = defaultdict(list)
        for change in self._changes():
            kind, node, start, end, new = change
            alike[kind, self.text[start:end], new].append(change)
            yield self._applied([change])
        yield from self._line_edits()
        # A slip is often made twice, as in both the mean and the variance.
        for changes in alike.values():
            changes.sort(key=lambda change: change[2])
            if len(changes) > 1 and changes[0][0] != "wrong_name":
                yield from map(self._applied, {tuple(changes): 0, **dict.fromkeys(pairwise(changes))})
            elif len(changes) > 1:
                yield self._applied(changes)

    def _applied(self, changes: Iterable[Change]) -> Edit:
        text = self.text
        for kind, node, start, end, new in reversed(list(changes)):  # noqa: B007
            text = text[:start] + new + text[end:]
        return Edit(kind, node, text)

    def _changes(self) -> Iterator[Change]:
        for node in sorted(self._reached, key=lambda node: getattr(node, "id", "") not in self.variables):
            start, end = self.span(node)
            if suggest := getattr(self, f"_for_{type(node).__name__.lower()}", None):
                for kind, new in dict.fromkeys(suggest(node)):
                    if new != self.text[start:end]:
                        yield kind, node, start, end, f"({new})"
            if re.fullmatch(r"len\(\w+\)|\w+\.size|\w+\.shape\[-?\d\]", self.text[start:end]):
                for new in self._counts + self._names(node, "whole"):
                    yield "wrong_size", node, start, end, f"({new})"
            if isinstance(node, ast.Attribute):
                for new in _relatives(node.attr):
                    yield "wrong_function", node, end - len(node.attr), end, new
                if self.of(node.value) == "math":
                    yield "wrong_function", node, start, start + len("math"), "_np_"
            if isinstance(node, ast.Call):
                yield from self._axis_changes(node)
        for _, row in _by_line(
            n for n in self._reached if isinstance(n, ast.Name) and n.id in self._names(n)
        ):
            for a, b in combinations(sorted(row, key=self.span), 2):
                (start, left), (right, end) = self.span(a), self.span(b)
                if a.id != b.id:
                    yield "wrong_operand_order", a, start, end, b.id + self.text[left:right] + a.id

    def _for_name(self, node: ast.Name) -> Suggestions:
        names = self._names(node)
        if isinstance(node.ctx, ast.Store):
            yield from (("wrong_assignment", name) for name in names)
        elif not self.is_value(node):
            yield from (
                ("wrong_function", new)
                for name in [node.id, *_relatives(node.id)]
                for new in (name, f"_np_.{name}")
            )
            yield from (("wrong_function", name) for name in self._names(node, "other"))
        elif node.id in self.variables:
            counted = [form.format(size) for size in self._sizes for form in ("_np_.arange({})", "{} ** 0.5")]
            yield from (("leaked_variable", new) for new in names + self._counts + counted)
            yield from (("wrong_constant", new) for new in CONSTANTS)
        elif type(self.values.get(node)).__name__ != "module":
            yield from (("wrong_name", name) for name in names)

    def _for_constant(self, node: ast.Constant) -> Suggestions:
        value = node.value
        if isinstance(value, bool):
            keyword = getattr(self.parent[node], "arg", None)
            yield (
                "missing_keepdims" if keyword == "keepdims" and not value else "wrong_constant",
                str(not value),
            )
        elif isinstance(value, int | float):
            yield from (
                ("wrong_constant", str(new))
                for new in [value + 1, value - 1, -value, float(value), *CONSTANTS]
            )
            counts = self._sizes if isinstance(value, int) and value > 1 else []
            yield from (("wrong_constant", new) for new in self._names(node, "whole", "number") + counts)
        elif isinstance(value, str) and "->" in value:  # einsum's subscripts
            for i, letter in enumerate(value):
                for new in ["", *sorted(set(filter(str.isalpha, value)))] if letter.isalpha() else []:
                    yield "wrong_index", repr(value[:i] + new + value[i + 1 :])
            for i, j in combinations(range(len(value)), 2):
                if value[i : j + 1].isalpha():
                    yield (
                        "wrong_index",
                        repr(value[:i] + value[j] + value[i + 1 : j] + value[i] + value[j + 1 :]),
                    )

    def _for_binop(self, node: ast.BinOp) -> Suggestions:
        left, right = self.of(node.left), self.of(node.right)
        yield from (("extra_step", side) for side in (left, right))
        yield from (
            ("wrong_operator", f"{left} {new} {right}")
            for new in OPERATORS.values()
            if new != OPERATORS.get(type(node.op))
        )
        if isinstance(node.op, ast.Sub | ast.Div | ast.MatMult | ast.Pow | ast.FloorDiv | ast.Add):
            yield "wrong_operand_order", f"{right} {OPERATORS[type(node.op)]} {left}"
        if isinstance(node.op, ast.MatMult | ast.Mult):
            for (a, b), s, t in product([(left, right), (right, left)], ["", ".T"], ["", ".T"]):
                if (
                    isinstance(node.op, ast.MatMult)
                    or _sort(self.values.get(node.left)) == _sort(self.values.get(node.right)) == "array"
                ):
                    yield (
                        "wrong_transpose" if isinstance(node.op, ast.MatMult) else "wrong_operator",
                        f"{a}{s} @ {b}{t}",
                    )

    def _for_unaryop(self, node: ast.UnaryOp) -> Suggestions:
        yield "wrong_operator", self.of(node.operand)
        if isinstance(node.operand, ast.Constant):
            yield from (("wrong_constant", new) for new in CONSTANTS + self._names(node, "whole", "other"))

    def _for_compare(self, node: ast.Compare) -> Suggestions:
        for new in ["<", "<=", ">", ">=", "==", "!=", "in", "not in"]:
            yield "wrong_comparison", f"{self.of(node.left)} {new} {self.of(node.comparators[0])}"

    def _for_boolop(self, node: ast.BoolOp) -> Suggestions:
        parts = [self.of(part) for part in node.values]
        yield from (("wrong_comparison", new) for new in [" and ".join(parts), " or ".join(parts), *parts])

    def _for_ifexp(self, node: ast.IfExp) -> Suggestions:
        yield "wrong_comparison", f"{self.of(node.orelse)} if {self.of(node.test)} else {self.of(node.body)}"
        yield from (("extra_step", self.of(part)) for part in (node.body, node.orelse))

    def _for_attribute(self, node: ast.Attribute) -> Suggestions:
        if node.attr in ("T", "mT"):
            yield from (("wrong_transpose", self.of(node.value) + new) for new in ("", ".T", ".mT"))
        elif node.attr == "inf":
            yield from (("wrong_constant", new) for new in CONSTANTS)

    def _for_tuple(self, node: ast.Tuple | ast.List) -> Suggestions:
        if not isinstance(self.parent[node], ast.Subscript):
            parts, form = (
                [self.of(part) for part in node.elts],
                "[{}]" if isinstance(node, ast.List) else "{},",
            )
            yield from (("wrong_operand_order", form.format(", ".join(new))) for new in _reordered(parts))
            yield from (("extra_step", form.format(", ".join(new))) for new in _shortened(parts))
            yield "wrong_argument", f"{', '.join(parts)},"

    _for_list = _for_tuple

    def _for_subscript(self, node: ast.Subscript) -> Suggestions:
        whole = self.of(node.value)
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        parts = [self.of(index) for index in indices]
        yield "extra_step", whole
        options = [*_reordered(parts), *_shortened(parts)]
        for i in range(len(parts) + 1) if not whole.endswith(".shape") else ():
            options += [
                [*parts[:i], new, *parts[i:]] for new in (":", "...", "None", f"_np_.arange(len({whole}))")
            ]
        for i, index in enumerate(indices) if not whole.endswith(".shape") else ():
            news = [":", "...", f":{parts[i]}", f"{parts[i]}:"]
            if isinstance(index, ast.Slice):
                a, b, c = (self.of(part) if part else "" for part in (index.lower, index.upper, index.step))
                news = [
                    f"{b}:{a}:{c}",
                    f":{b}:{c}",
                    f"{a}::{c}",
                    f"{a}:{b}",
                    f"1:{b}",
                    f"{a}:-1",
                    f"{a}:{a}+{b}",
                    a or b or "0",
                    "-1",
                    f"_np_.arange(len({whole}))",
                ]
                news += [new for name in self._names(node, "whole") for new in (name, f"{a}:{b}:{name}")]
            options += [[*parts[:i], new, *parts[i + 1 :]] for new in news]
        yield from (("wrong_index", f"{whole}[{', '.join(new)}]") for new in options)

    def _for_call(self, node: ast.Call) -> Suggestions:
        function, plain = self.of(node.func), [self.of(part) for part in node.args]
        named = [self.of(part) for part in node.keywords]
        name = function.rpartition(".")[2]

        def call(*parts: str) -> str:
            return f"{function}({', '.join(parts)})"

        if inner := self._operand(node):
            yield "extra_step", self.of(inner)
        if name == "where":
            yield from (("extra_step", part) for part in plain[1:])
        yield from (("wrong_operand_order", call(*new, *named)) for new in _reordered(plain))
        yield from (("wrong_argument", call(*new)) for new in _shortened(plain + named))
        extras = {
            "range": self._names(node, "whole"),
            "enumerate": ["1"],
            "average": [f"weights={name}" for name in self._names(node, "array")],
            "diff": ["prepend=0"],
            "zeros_like": ["dtype=float"],
        }
        yield from (("wrong_argument", call(*plain, *named, new)) for new in extras.get(name, []))
        if name == "range":
            yield "off_by_one", call("1", *plain)
            yield "off_by_one", call("1", f"{plain[-1]} + 1")
            yield from (("wrong_argument", call("0", *plain, step)) for step in self._names(node, "whole"))
        if name in ("zeros", "ones", "empty") and len(plain) > 1:
            yield "wrong_argument", call(f"({', '.join(plain)})")
        if name in ("dot", "matmul", "outer") and len(plain) == 2:
            for (a, b), s, t in product(permutations(plain), ["", ".T"], ["", ".T"]):
                yield "wrong_transpose", call(a + s, b + t)

    def _operand(self, call: ast.Call) -> ast.expr | None:
        """What a call works on: the `x` of both `np.sum(x)` and `x.sum()`."""
        if isinstance(call.func, ast.Attribute) and not re.match(
            r"(np|numpy|math|scipy|special)\b(\.\w+)*$", self.of(call.func.value)
        ):
            return call.func.value
        return call.args[0] if call.args else None

    def _axis_changes(self, call: ast.Call) -> Iterator[Change]:
        keywords = {keyword.arg: keyword for keyword in call.keywords}
        for wrong, right in {
            "dim": "axis",
            "axes": "axis",
            "keepdim": "keepdims",
            "keep_dims": "keepdims",
        }.items():
            if wrong in keywords:
                start, _ = self.span(keywords[wrong])
                yield "wrong_argument", call, start, start + len(wrong), right
        reduces = getattr(call.func, "attr", "") in REDUCTIONS.split()
        later = [part for part in call.args if part is not self._operand(call)]
        axis = keywords["axis"].value if "axis" in keywords else later[0] if reduces and later else None
        axes = AXES + self._names(call, "whole", "other")
        if operand := self._operand(call):
            axes.append(f"tuple(range(_np_.ndim({self.of(operand)}) - 1))")
        end, comma = self.span(call)[1], ", " if call.args or call.keywords else ""
        keeps = [", keepdims=True", ""] if reduces and "keepdims" not in keywords else [""]
        if keeps[0]:
            yield "missing_keepdims", call, end - 1, end, f"{comma}keepdims=True)"
        for new, keep in product(axes, keeps):
            if axis is not None and not keep:
                yield "wrong_axis", axis, *self.span(axis), new
            elif axis is None and (
                reduces
                or getattr(call.func, "attr", "") in ("concatenate", "stack", "append", "repeat", "diff")
            ):
                yield "wrong_axis", call, end - 1, end, f"{comma}axis={new}{keep})"

    def _line_edits(self) -> Iterator[Edit]:
        lines = self.lines
        statements = [node for node in self.nodes[1:] if isinstance(node, ast.stmt)]
        for node in sorted(statements, key=lambda node: node.lineno):
            first, last, indent = node.lineno - 1, node.end_lineno or 0, " " * node.col_offset
            block, rest = (
                [line[node.col_offset :] for line in lines[first:last]],
                lines[:first] + lines[last:],
            )
            for kind, new in self._for_statement(node):
                yield Edit(kind, node, "\n".join([*lines[:first], indent + new, *lines[last:]]))
            # It may belong before or after any statement nearby, at that statement's depth.
            places = {
                (row, other.col_offset)
                for other in statements
                for row in (other.lineno - 1, other.end_lineno or 0)
            }
            for row, depth in sorted(places):
                at = row if row <= first else max(first, row - len(block))
                if (
                    abs(at - first) <= 6
                    and (at, depth) != (first, node.col_offset)
                    and not first < row < last
                ):
                    moved = [*rest[:at], *(" " * depth + line for line in block), *rest[at:]]
                    yield Edit("wrong_indent" if at == first else "misplaced_line", node, "\n".join(moved))

    def _for_statement(self, node: ast.stmt) -> Suggestions:
        yield "extra_step", "pass"
        if isinstance(node, ast.Assign | ast.AugAssign):
            target = self.of(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            value = self.of(node.value)
            for operator in ["", "+", "-", "*", "/"]:
                yield "wrong_operator", f"{target} {operator}= {value}"
            if isinstance(node, ast.AugAssign):
                operator = OPERATORS.get(type(node.op), "+")
                yield "wrong_assignment", f"{target} = {target} {operator} {value}"
                if isinstance(node.target, ast.Subscript):
                    whole = self.of(node.target.value)
                    yield (
                        "wrong_assignment",
                        f"_np_.add.at({whole}, _np_.s_{target[len(whole) :]}, {operator}{value})",
                    )
            yield "wrong_assignment", value
        elif isinstance(node, ast.Expr):
            yield "wrong_assignment", f"return {self.of(node.value)}"
            yield from (("wrong_assignment", f"{name} = {self.of(node.value)}") for name in self._names(node))
        elif isinstance(node, ast.Break | ast.Continue | ast.Pass):
            yield from (("wrong_operator", new) for new in ("break", "continue"))

    # Rounds 2 and 4: something is missing

    def _sites(self) -> Iterator[tuple[ast.expr, str, str]]:
        """Each value that was computed, with its sort, and the text that sends it through `_step_`."""
        for node in self._reached:
            value = self.values.get(node, ...)
            if self.is_value(node) and value is not ... and not isinstance(value, type(ast)):
                if not isinstance(node, ast.Constant) and getattr(self.parent[node], "attr", "") not in (
                    "shape",
                    "T",
                ):
                    yield node, _sort(value), self.replaced(node, f"_step_({self.of(node)})")

    def _missing_steps(self) -> Iterator[Edit]:
        for node, sort, text in self._sites():
            for table in ["number", "array"] if sort == "array" else [sort]:
                yield from (
                    Edit(kind, node, text, step) for kind, steps in STEPS[table].items() for step in steps
                )

    def _missing_terms(self) -> Iterator[Edit]:
        loads = {
            node.id for node in self.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        }
        edits = []
        for node, sort, text in self._sites():
            for name in (
                self._names(node, *(["whole"] if sort == "whole" else ["whole", "number", "array"]))
                if sort != "other"
                else ()
            ):
                steps = [f"_ {operator} {name}" for operator in "*/+-"]
                known = _sort(self._known.get(name, ...))
                if sort == "whole":
                    steps[1:2] = [f"_ // {name}", f"_ % {name}"]
                elif known == "number":
                    steps += [f"_ * (1 - {name})", f"_ / (1 - {name})"]
                elif known == "whole":
                    steps += [f"_ ** {name}", f"_ / {name} ** 0.5"]
                elif sort == "array":
                    steps += [f"_ @ {name}", f"_[{name}]"]
                # A variable that is never used is the likeliest to be the missing one.
                edits += [(2 * (name in loads), Edit("missing_term", node, text, step)) for step in steps]
            for size in self._sizes if sort == "whole" else ():
                edits += [(3, Edit("missing_term", node, text, f"_ {operator} {size}")) for operator in "+-*"]
            for size in self._sizes if sort in ("number", "array") else ():
                edits += [
                    (1, Edit("missing_term", node, text, step))
                    for step in (f"_ / {size}", f"_ / {size} ** 0.5")
                ]
                edits.append((3, Edit("missing_term", node, text, f"_ * {size}")))
        yield from (edit for _, edit in sorted(edits, key=lambda pair: pair[0]))

    # Round 3: a step is applied to the wrong part of its line

    def _moves(self) -> Iterator[Edit]:
        for node in self._reached:
            inners = [node.left, node.right] if isinstance(node, ast.BinOp) else []
            if isinstance(node, ast.Call | ast.UnaryOp):
                inners = [self._operand(node) if isinstance(node, ast.Call) else node.operand]
            for inner in filter(None, inners):
                (start, end), (left, right) = self.span(node), self.span(inner)
                before, after = self.text[start:left], self.text[right:end]
                without = Editor(self.replaced(node, self.of(inner))) if self.is_value(inner) else self
                for place in without.nodes if without is not self else ():
                    if (
                        without.is_value(place)
                        and place.lineno == node.lineno
                        and without.of(place) not in ("np", "True")
                    ):  # type: ignore[attr-defined]
                        yield Edit(
                            "misplaced_step",
                            node,
                            without.replaced(place, f"{before}({without.of(place)}){after}"),
                        )

    # Round 5: a part of a line is replaced by something larger

    def _rewrites(self) -> Iterator[Edit]:
        sites = [site for site in self._sites() if site[1] != "other"]
        computed = {self.of(node): sort for node, sort, _ in sites if not isinstance(node, ast.Name)}
        for node, sort, text in sites:
            arrays, counters = self._names(node, "array"), self._counters(node)
            indices = [*counters, *map(", ".join, permutations(counters, 2))]
            steps = [*self._names(node, sort), *(other for other in computed if computed[other] == sort)]
            steps += [f"{array}[{index}]" for array in arrays for index in indices]
            if isinstance(value := self.values[node], np.ndarray) and value.dtype.kind == "i":
                steps += [f"_np_.eye({size})[_]" for size in self._sizes]
            yield from (Edit("wrong_value", node, text, step) for step in steps)
        for node, _, text in reversed(sites):
            if isinstance(self.parent[node], ast.stmt | ast.Tuple):
                names = self._names(node, "whole", "number", "array")
                pairs = [f"({a} {operator} {b})" for a, b in permutations(names, 2) for operator in "*/-"]
                terms = [*computed, *(f"{name} ** 2" for name in names)]
                steps = [f"_ {operator} {term}" for term in terms for operator in "+-*/"]
                steps += [f"_ {operator} {a} * {b}" for a, b in combinations(names, 2) for operator in "+-"]
                yield from (Edit("missing_term", node, text, step) for step in steps)
                yield from (Edit("wrong_value", node, text, pair) for pair in pairs)

    def _counters(self, node: ast.AST) -> list[str]:
        """The variables of the loops around `node`."""
        loops = []
        while node in self.parent:
            node = self.parent[node]
            loops += [node] if isinstance(node, ast.For) else []
        return [name for loop in loops for name in re.findall(r"\w+", self.of(loop.target))]

    def is_whole_value(self, node: ast.AST) -> bool:
        """Whether the node is all that its line computes, and so the natural place for a missing factor."""
        return not isinstance(node, ast.Name) and isinstance(self.parent[node], ast.Assign | ast.Return)


def _sort(value: Any) -> str:
    if value is ...:
        return "unknown"
    if getattr(value, "ndim", 0):
        return "array"
    if hasattr(type(value), "__float__") and not isinstance(value, bool):
        return "whole" if isinstance(value, Integral) else "number"
    return "other"


def _relatives(name: str) -> list[str]:
    name = {"ln": "log", "amax": "max", "amin": "min", "average": "mean"}.get(name, name)
    return list(dict.fromkeys(other for family in FAMILIES if name in family for other in family))


def _reordered(parts: list[str]) -> list[list[str]]:
    if len(parts) <= 4:
        return [list(order) for order in permutations(parts)][1:]
    return [
        [*parts[:i], parts[j], *parts[i + 1 : j], parts[i], *parts[j + 1 :]]
        for i, j in combinations(range(len(parts)), 2)
    ]


def _shortened(parts: list[str]) -> list[list[str]]:
    return [parts[:i] + parts[i + 1 :] for i in range(len(parts))]


def _by_line(nodes: Iterable[Any]) -> Iterable[tuple[int, list[Any]]]:
    rows = defaultdict(list)
    for node in nodes:
        rows[node.lineno].append(node)
    return rows.items()
