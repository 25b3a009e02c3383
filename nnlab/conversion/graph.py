"""A Keras model as a graph: which call made each tensor, and from which others."""

import inspect
from dataclasses import dataclass
from typing import Any, NoReturn


@dataclass
class Call:
    """One use of a layer, an operation or a nested model."""

    op: Any
    inputs: list[Any]
    output: Any
    arguments: dict[str, Any]

    @classmethod
    def making(cls, tensor: Any) -> "Call":
        op, index, _ = tensor._keras_history
        node = op._inbound_nodes[index]
        bound = inspect.signature(op.call).bind_partial(*node.arguments.args, **node.arguments.kwargs)
        return cls(op, list(node.input_tensors), tensor, dict(bound.arguments))

    @property
    def kind(self) -> str:
        """The class name of a stock layer, and nothing for a subclass or a namesake."""
        return type(self.op).__name__ if is_stock(self.op) else ""

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(self.inputs[0].shape)


def is_stock(op: Any) -> bool:
    return type(op).__module__.startswith("keras.")


def refuse(op: Any, what: str = "this kind of layer") -> NoReturn:
    raise ValueError(f"Cannot read {type(op).__name__} {op.name!r}: nnlab has no counterpart for {what}.")


def history(tensor: Any) -> dict[int, Call]:
    """Every call on the way to `tensor`, by the id of its output."""
    calls: dict[int, Call] = {}
    waiting = [tensor]
    while waiting:
        tensor = waiting.pop()
        if id(tensor) not in calls:
            calls[id(tensor)] = Call.making(tensor)
            waiting += calls[id(tensor)].inputs
    return calls


def fork(a: Any, b: Any) -> Any:
    """The latest tensor that both a and b come from."""
    behind_a = history(a)
    shared = [call for key, call in history(b).items() if key in behind_a]
    earlier = {id(x) for call in shared for x in call.inputs}
    return next(call.output for call in shared if id(call.output) not in earlier)


def chain(tensor: Any, *kinds: str) -> list[Call]:
    """The calls that led to `tensor`, last first, if they are of these kinds."""
    calls = []
    for kind in kinds:
        calls.append(Call.making(tensor))
        if calls[-1].kind != kind:
            return []
        tensor = calls[-1].inputs[0]
    return calls
