"""A model's column names, carried in the name of its Keras input, which a saved file keeps."""

import json
from typing import Any

PREFIX = "columns_"


def input_name(columns: list[Any] | None) -> str | None:
    # In hexadecimal, because TensorFlow allows few characters in a name.
    return None if columns is None else PREFIX + json.dumps(columns, default=str).encode().hex()


def columns_in(name: str) -> list[Any] | None:
    if not name.startswith(PREFIX + b"[".hex()):
        return None
    columns = json.loads(bytes.fromhex(name.removeprefix(PREFIX)))
    return [tuple(column) if isinstance(column, list) else column for column in columns]
