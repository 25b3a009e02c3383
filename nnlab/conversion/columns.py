"""A model's column names, carried in the name of its Keras input, which a saved file keeps."""

from typing import Any

from nnlab.inputs.frames import names_as_json, names_from_json

PREFIX = "columns_"


def input_name(columns: list[Any] | None) -> str | None:
    # In hexadecimal, because TensorFlow allows few characters in a name.
    return None if columns is None else PREFIX + names_as_json(columns).encode().hex()


def columns_in(name: str) -> list[Any] | None:
    if not name.startswith(PREFIX + b"[".hex()):
        return None
    return names_from_json(bytes.fromhex(name.removeprefix(PREFIX)))
