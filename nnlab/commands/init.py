"""`nnlab init`: copy the lessons to where a learner works."""

import shutil
from pathlib import Path

import nnlab
from nnlab.commands import CommandError

PACKAGE = Path(nnlab.__file__).parent
# The wheel carries the lessons inside the package. A checkout has them beside it.
LESSONS = PACKAGE / "lessons" if (PACKAGE / "lessons").is_dir() else PACKAGE.parent / "notebooks"


def init(folder: Path) -> bool:
    if folder.is_file():
        raise CommandError(f"{folder} is a file. Name a folder, new or existing.")
    for lesson in sorted(LESSONS.rglob("*")):
        name = lesson.relative_to(LESSONS)
        if lesson.is_dir() or any(part.startswith(".") for part in name.parts):
            continue
        copy = folder / name
        if copy.exists():
            changed = copy.read_bytes() != lesson.read_bytes()
            print(f"kept  {name}" + " (yours differs from the original)" * changed)
        else:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(lesson, copy)  # not its mode: a shared install is often read-only
            print(f"added {name}")
    print(f'\nOpen them with: nnlab lab "{folder}"')
    return True
