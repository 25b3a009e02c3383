"""`nnlab lab`: JupyterLab, with Jupyter's own defaults of a loopback address and a token."""

import os
import sysconfig
from pathlib import Path

from jupyterlab.labapp import LabApp

from nnlab.commands import CommandError


def lab(folder: Path) -> bool:
    if not folder.is_dir():
        raise CommandError(f"{folder} is not a folder. `nnlab init DIR` makes one with the lessons in it.")
    # `make lab` activates no environment, yet JupyterLab's terminal should find `nnlab` and its `pip`.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    # Jupyter refuses to start as root, and a container often has no other user.
    LabApp.launch_instance(argv=["--allow-root", str(folder.resolve())])
    return True
