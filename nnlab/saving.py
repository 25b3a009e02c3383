"""Saving a trained model without losing an earlier one."""

import pickle
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4


def save(file: str | Path, **parts: Any) -> None:
    """Pickle `parts` as a dictionary. A different file of that name is kept, as name.1.pkl and so on."""
    path, content = Path(file), pickle.dumps(parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and (earlier := path.read_bytes()) != content:
        names = (path.with_suffix(f".{number}{path.suffix}") for number in count(1))
        _write(next(name for name in names if not name.exists() or name.read_bytes() == earlier), earlier)
    _write(path, content)
    print(f"Saved {path.as_posix()}. An older model of that name is kept, with a number added.")


def _write(path: Path, content: bytes) -> None:
    """All or nothing, so that a full disk cannot leave half a model."""
    draft = path.with_name(f".{uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
