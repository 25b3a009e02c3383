"""The package's own lines, read from its files so that a lesson cannot drift from them."""

import inspect
import itertools
import re
import textwrap
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Listing:
    """Code as Markdown, which JupyterLab and the site each highlight in their own theme."""

    markdown: str

    def _repr_markdown_(self) -> str:
        return self.markdown

    def __repr__(self) -> str:
        return self.markdown


def source(thing: Any, *more: Any) -> Listing:
    """Classes, functions or methods, under their file's name: `source(nnlab.Softmax._forward)`."""
    things: list[Any] = [each.fget if isinstance(each, property) else each for each in (thing, *more)]
    for each in things:
        if not (inspect.isclass(each) or inspect.isroutine(each)):
            raise ValueError(
                f"source takes a class, a function or a method, such as nnlab.Dense, but got {each!r}."
            )
    sections = []
    for module, neighbours in itertools.groupby(things, key=lambda each: each.__module__):
        group = list(neighbours)
        names = ", ".join(f"`{each.__qualname__}`" for each in group)
        place = "" if module == "__main__" else f" in `{module.replace('.', '/')}.py`"
        code = "\n".join(textwrap.dedent(inspect.getsource(each)) for each in group)
        fence = max(["``", *re.findall("`+", code)], key=len) + "`"  # longer than any inside the code
        sections.append(f"{names}{place}\n\n{fence}python\n{code}{fence}")
    return Listing("\n\n".join(sections))
