"""Write a file whole or not at all, and never over somebody's work."""

import os
import shutil
import stat
from pathlib import Path
from uuid import uuid4

from nnlab.commands import CommandError


def require_ours(path: Path) -> None:
    """Swapping a file needs leave from its folder alone, so the file's own protection is honoured here."""
    path = path.resolve()
    about = path.stat()
    if not (about.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise CommandError(f"{path} is read-only.")
    if hasattr(os, "geteuid") and about.st_uid != os.geteuid():
        raise CommandError(f"{path} belongs to another user. Work on a copy of it.")
    if not (path.parent.stat().st_mode & stat.S_IWUSR and os.access(path.parent, os.W_OK)):
        raise CommandError(f"{path} is in a read-only folder.")


def write(path: Path, content: bytes, *, replacing: bytes | None) -> None:
    """Write beside the file and swap, provided that it still holds `replacing` (None: that it is absent)."""
    path = path.resolve()
    draft = path.with_name(f".nnlab-{uuid4().hex}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # a full disk may say so only now
        if path.exists():
            require_ours(path)
            shutil.copymode(path, draft)
            if hasattr(os, "chown") and (group := path.stat().st_gid) in os.getgroups():
                os.chown(draft, -1, group)
        if (path.read_bytes() if path.exists() else None) != replacing:
            raise CommandError(f"{path} was changed meanwhile, and that change is kept. Run this again.")
        draft.replace(path)
    except OSError as error:
        raise CommandError(f"{path} could not be written ({error.strerror}).") from error
    finally:
        if draft.exists():
            draft.unlink()
