"""`nnlab lab`: JupyterLab, with Jupyter's own defaults of a loopback address and a token."""

import os
from contextlib import suppress
from pathlib import Path

from jupyterlab.labapp import LabApp

from nnlab.commands import CommandError, search_path
from nnlab.commands.lessons import START, UNOPENED


def lab(folder: Path) -> bool:
    if not folder.is_dir():
        raise CommandError(f"{folder} is not a folder. `nnlab init DIR` makes one with the lessons in it.")
    os.environ["PATH"] = search_path()
    # Jupyter refuses to start as root, and a container often has no other user.
    options = ["--allow-root"]
    if (folder / START).exists():
        with suppress(OSError):
            (folder / UNOPENED).unlink()
            options.append(f"--LabApp.default_url=/lab/tree/{START}")
    LabApp.launch_instance(argv=[*options, str(folder.resolve())])
    return True
