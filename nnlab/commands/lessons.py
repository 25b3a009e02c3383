"""The lessons that come with nnlab, and whether a copy of one holds anybody's work."""

import json
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# The wheel carries the lessons inside the package. A checkout has them beside it.
LESSONS = PACKAGE / "lessons" if (PACKAGE / "lessons").is_dir() else PACKAGE.parent / "notebooks"
START = "start_here.ipynb"

# In a learner's folder.
HANDED_OUT = Path(".nnlab/handed_out.json")  # the versions that its files began as
REPLACED = Path(".nnlab/replaced")
UNOPENED = Path(".nnlab/unopened")  # from the arrival of START until the first `nnlab lab`

# Version 0.1.0 left no note of what it handed out, so its lessons' fingerprints are kept here.
FIRST_RELEASE: dict[str, str] = json.loads(Path(__file__).with_name("first_release.json").read_bytes())


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def fingerprint(name: str, content: bytes) -> str | None:
    """Equal for two files that hold the same work. None for a notebook that cannot be read.

    A notebook's work is its text, code, tags and slide breaks. Running and saving it changes none of them.
    """
    if not name.endswith(".ipynb"):
        return digest(content)
    try:
        work = [
            [
                cell["cell_type"],
                source,
                cell["metadata"].get("tags") or [],
                cell["metadata"].get("slideshow", {}).get("slide_type") or "",
            ]
            for cell in json.loads(content)["cells"]
            if (source := "".join(cell["source"]).strip())  # Shift+Enter on the last cell adds a blank one
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return digest(json.dumps(work).encode())
