"""A figure that redraws quickly: what stands still is drawn once, and each frame is painted over a copy."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nnlab.visuals.figures import Picture, style, subplots


class Canvas:
    """The plot of an explorer. It takes the arguments of `figure`.

        canvas = Canvas("A line through the origin")
        with canvas.background() as ax:
            ax.set(xlim=(-1, 1), ylim=(-1, 1), xlabel="x", ylabel="y")
        with canvas.frame() as ax:
            ax.plot([-1, 1], [-slope, slope])
        canvas.picture

    Whatever a frame adds is gone in the next. Changing limits or titles in a frame costs a full redraw.
    """

    picture: Picture

    def __init__(
        self,
        alt: str,
        columns: int = 1,
        rows: int = 1,
        *,
        size: tuple[int, int] | None = None,
        **options: Any,
    ) -> None:
        self.alt = alt
        with style():
            self._figure, self._axes = subplots(columns, rows, size, **options)
        self._pixels: Any = None
        self._drawn_for: list[Any] | None = None

    @contextmanager
    def background(self) -> Iterator[Any]:
        """Give the axes, to set their limits and labels and to draw what never moves."""
        with style():
            yield self._axes
        self._drawn_for = None

    @contextmanager
    def frame(self) -> Iterator[Any]:
        """Give the axes, to draw what moves. When the block ends, `picture` holds the result."""
        with style():
            still = set(self._artists())
            for ax in self._figure.axes:
                ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # turns autoscaling off
                ax.set_prop_cycle(None)
            try:
                yield self._axes
                self._paint([artist for artist in self._artists() if artist not in still])
            finally:
                for artist in set(self._artists()) - still:
                    artist.remove()
                for ax in self._figure.axes:
                    ax.containers.clear()  # bar charts would pile up here

    def _artists(self) -> list[Any]:
        return [artist for ax in self._figure.axes for artist in ax.get_children()]

    def _paint(self, moving: list[Any]) -> None:
        from PIL import Image

        surface: Any = self._figure.canvas
        scene = [
            (ax.get_xlim(), ax.get_ylim(), ax.get_title(), ax.get_xlabel(), ax.get_ylabel())
            for ax in self._figure.axes
        ]
        if scene != self._drawn_for:
            for artist in moving:
                artist.set_visible(False)
            for ax in self._figure.axes:  # lay out from scratch, so that earlier frames leave no trace
                if place := ax.get_subplotspec():
                    ax.set_subplotspec(place)
            surface.draw()
            for artist in moving:
                artist.set_visible(True)
            self._pixels, self._drawn_for = surface.copy_from_bbox(self._figure.bbox), scene

        surface.restore_region(self._pixels)
        for artist in sorted(moving, key=lambda artist: artist.get_zorder()):
            self._figure.draw_artist(artist)
        width, height = surface.get_width_height()
        png = io.BytesIO()
        image = Image.frombuffer("RGBA", (width, height), surface.buffer_rgba())
        image.convert("RGB").save(png, "png", compress_level=1)
        self.picture = Picture(png.getvalue(), self.alt, width)
