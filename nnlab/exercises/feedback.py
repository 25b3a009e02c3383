"""The checker's verdict, in a plain and a rich form."""

from dataclasses import dataclass
from html import escape

from nnlab.exercises.evidence import Evidence


def panel(html: str, colour: str) -> str:
    """Set text off with a bar, keeping the theme's own colours for everything else."""
    return f'<div style="border-left:4px solid {colour};padding:2px 12px">{html}</div>'


@dataclass(frozen=True, repr=False, eq=False)
class Feedback:
    """True if the answer passed. `mistake` is the name of what went wrong, or None if that is not known."""

    verdict: str
    message: str
    mistake: str | None = None
    evidence: Evidence | None = None
    pointer: str = ""
    status: str = "wrong"
    line: str | None = None

    @property
    def passed(self) -> bool:
        return self.status == "solved"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [
            f"{self.verdict} {self.message}",
            self.evidence.text() if self.evidence else "",
            self.pointer,
        ]
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        html = f"<p><b>{escape(self.verdict)}</b> {escape(self.message)}</p>"
        if self.evidence:
            html += self.evidence.html()
        if self.pointer:
            html += f"<p>{escape(self.pointer)}</p>"
        wrong = self.mistake is not None or self.evidence is not None
        return panel(html, "#009e73" if self.passed else "#e69f00" if wrong else "#999999")
