"""Build the lessons and the docs into static pages: `python docs/build_site.py [FOLDER]`."""

import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import main

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    site = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "build" / "site")
    # The source is the whole checkout, so a relative link that works on GitHub works here too.
    # Nothing is cached between builds: a page that is not read again would not repeat its warnings.
    with tempfile.TemporaryDirectory() as cache:
        options = ["--conf-dir", str(ROOT / "docs"), "--doctree-dir", cache, "--fail-on-warning", "--quiet"]
        if failed := main([*options, str(ROOT), site]):
            sys.exit(failed)
    print(f"Open {Path(site, 'index.html')}")
