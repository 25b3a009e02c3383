"""The `nnlab` command."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from nnlab.commands import CommandError


def parser() -> argparse.ArgumentParser:
    nnlab = argparse.ArgumentParser(prog="nnlab", description="Open, check and record the nnlab lessons.")
    commands = nnlab.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    command("record", "run notebooks and store their outputs").add_argument(
        "paths", metavar="PATH", type=Path, nargs="*", default=[Path("notebooks")]
    )
    return nnlab


def main(argv: list[str] | None = None) -> int:
    arguments = vars(parser().parse_args(argv))
    name = arguments.pop("command")
    # Imported late, so that `doctor` still runs when another command's libraries are broken.
    command = getattr(import_module(f"nnlab.commands.{name}"), name)
    try:
        return 0 if command(**arguments) else 1
    except (CommandError, OSError) as error:
        print(f"nnlab {name}: {error}", file=sys.stderr)
        return 1
