"""The mechanism that every explorer shares: some controls, and a function from their values to a view."""

import functools
import io
import itertools
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from nnlab.visuals.controls import Control
from nnlab.visuals.figures import Picture
from nnlab.visuals.tables import Table, prose


@dataclass(frozen=True)
class View:
    """What an explorer shows: a picture, a table or both, above a sentence or two that say what to notice."""

    readout: str
    table: Table | None = None
    picture: Picture | None = None

    @property
    def html(self) -> str:
        """The picture's description, the table and the readout."""
        readout = f'<div style="font-size:16px;line-height:1.45">{prose(self.readout)}</div>'
        description = self.picture.description if self.picture else ""
        return description + (self.table.html if self.table else "") + readout


class Explorer:
    """Calls `view` with one keyword for each control, and again whenever a control moves.

    As the last line of a cell it makes a single output: the live widget, a still of the first view for pages
    without a kernel, and `description` as plain text. JupyterLab goes back to the still when the widget's
    kernel is gone: labextensions/nnlab/stills.js sees to that, and knows an explorer by its plain text.
    """

    def __init__(self, description: str, view: Callable[..., View], /, **controls: Control) -> None:
        self.description, self.controls, self._view = description, controls, view
        self.values = {name: control.start for name, control in controls.items()}

    def view(self, **values: Any) -> View:
        """The view at these values, with the other controls where they stand."""
        return self._view(**{**self.values, **values})

    def extremes(self) -> Iterator[dict[str, Any]]:
        """Every combination of the controls' ends."""
        for ends in itertools.product(*(control.ends for control in self.controls.values())):
            yield dict(zip(self.controls, ends, strict=True))

    @functools.cached_property
    def widget(self) -> Any:
        """The live explorer. Its children are the bar of controls, the picture and the text."""
        from ipywidgets import HTML, HBox, Image, VBox

        bar = [control.widget(functools.partial(self._set, name)) for name, control in self.controls.items()]
        for control, widget in zip(self.controls.values(), bar, strict=True):
            control.follow(widget, self.values)
        picture = Image(
            format="png", layout={"display": "none", "max_width": "100%", "align_self": "flex-start"}
        )
        return VBox([HBox(bar, layout={"flex_flow": "row wrap"}), picture, HTML()])

    def refresh(self) -> None:
        """Redraw the live explorer."""
        try:
            view = self.view()
        except Exception as error:  # a widget's callback has no cell to raise in, so say it on the page
            view = View(f"These settings raised {type(error).__name__}: {error}")
        self._present(view)

    def _set(self, name: str, value: Any) -> None:
        self.values[name] = value
        for control, widget in zip(self.controls.values(), self.widget.children[0].children, strict=False):
            control.follow(widget, self.values)
        self.refresh()

    def _present(self, view: View) -> None:
        _, picture, text = self.widget.children
        if view.picture:
            picture.value = view.picture.png
        picture.layout.display = "block" if view.picture else "none"
        text.value = view.html

    def _ipython_display_(self) -> None:
        from IPython.display import display

        view = self.view()
        self._present(view)
        labels = ", ".join(control.label for control in self.controls.values())
        note = f"A still picture. When this cell runs in JupyterLab, it has controls: {labels}."
        metadata: dict[str, Any] = {}
        if view.picture:
            data, metadata = _captioned(view.picture, view.readout, note)._repr_mimebundle_()
        else:
            data = {"text/html": f"{view.html}<div><i>{prose(note)}</i></div>"}
        data["text/plain"] = repr(self)
        data["application/vnd.jupyter.widget-view+json"] = {
            "model_id": self.widget.model_id,
            "version_major": 2,
            "version_minor": 0,
        }
        display(data, metadata=metadata, raw=True)

    def __repr__(self) -> str:
        return f"Explorer: {self.description}"


def _captioned(picture: Picture, *paragraphs: str) -> Picture:
    """A still can be HTML or a PNG but not both, so the words go into the picture."""
    from matplotlib.font_manager import findfont
    from PIL import Image, ImageDraw, ImageFont

    lines = [
        line
        for paragraph in "\n".join(paragraphs).replace("`", "").splitlines()
        for line in textwrap.wrap(paragraph, picture.width // 9)
    ]
    plot = Image.open(io.BytesIO(picture.png))
    page = Image.new("RGB", (plot.width, plot.height + 21 * len(lines) + 8), "white")
    page.paste(plot)
    font = ImageFont.truetype(findfont("DejaVu Sans"), 15)
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((10, plot.height + 2 + 21 * number), line, "black", font)
    png = io.BytesIO()
    page.save(png, "png")
    return Picture(png.getvalue(), picture.alt, picture.width)
