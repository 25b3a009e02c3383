"""A setting that is assigned takes effect, or is refused."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

Value = TypeVar("Value")

# What people know from Keras and PyTorch, and how it goes here.
ELSEWHERE = {
    "save load save_weights load_weights state_dict load_state_dict": (
        "Use nnlab.save and nnlab.load, or get_weights and set_weights."
    ),
    "fit compile": "Train with nnlab.fit(model, X, y, loss=..., optimizer=...).",
    "train training eval": "The mode is an argument of each call, as in model(x, training=True).",
    "requires_grad frozen freeze": "To keep a layer's weights as they are, set trainable = False.",
}


class Refused(AttributeError, ValueError):
    """An assignment that would have no effect."""


class Setting(Generic[Value]):
    """An attribute that goes through `check(value, name)` whenever it is assigned."""

    changes = True

    def __init__(self, check: Callable[[Any, str], Value], *, optional: bool = False) -> None:
        self.check, self.optional = check, optional

    def __set_name__(self, kind: type, name: str) -> None:
        self.name = name

    def __set__(self, owner: object, value: Any) -> None:
        vars(owner)[self.name] = None if value is None and self.optional else self.check(value, self.name)

    if TYPE_CHECKING:  # without it, Python reads the attribute straight from the object

        def __get__(self, owner: object, kind: type) -> Value: ...


class Fixed(Setting[Value]):
    """A setting that has done its work once the object is built, such as the size of an array."""

    changes = False

    def __init__(self, check: Callable[[Any, str], Value], instead: str = "") -> None:
        super().__init__(check)
        self.instead = instead

    def __set__(self, owner: object, value: Any) -> None:
        if self.name in vars(owner) and assigner() is None:
            kind = type(owner).__name__
            instead = self.instead or f"Build a new {kind}."
            raise Refused(f"{self.name} cannot change once a {kind} is built. {instead}")
        super().__set__(owner, value)


class Strict:
    """The base of layers, losses and optimizers. Only their own methods may give them a new attribute."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.__dict__ and not hasattr(type(self), name) and assigner() is None:
            raise self._unknown(name)
        object.__setattr__(self, name, value)

    def _unknown(self, name: str, *arrays: str) -> Refused:
        kind = type(self)
        settings = [each for each in dir(kind) if getattr(getattr(kind, each), "changes", False)]
        known = f"You can set: {', '.join([*arrays, *settings])}." if arrays or settings else ""
        advice = next((advice for names, advice in ELSEWHERE.items() if name in names.split()), known)
        return Refused(f"{kind.__name__} has no attribute {name!r}. {advice}".rstrip())


def assigner() -> Any:
    """The layer, loss or optimizer whose method made the assignment under way, or None."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_name != "__setattr__" and isinstance(owner := frame.f_locals.get("self"), Strict):
            return owner
        frame = frame.f_back
    return None
