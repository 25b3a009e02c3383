"""Lesson 12: watch a network of your choosing learn to divide a plane."""

import asyncio
import functools
import threading
import time
from typing import Any

from numpy.typing import ArrayLike

from nnlab.visuals.controls import Choice, Slider, Toggle
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.explorers.labels import rounded
from nnlab.visuals.explorers.own_points import Points, own_points
from nnlab.visuals.explorers.playground_data import BUILT_IN
from nnlab.visuals.explorers.playground_plot import Plot
from nnlab.visuals.explorers.playground_run import ACTIVATIONS, OPTIMIZERS, Run

OWN_DATA = "your data"
LEARNING_RATES = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
# In seconds: a frame, the part of it that may go to training, and the least that is left for clicks.
FRAME, TRAINING, LISTENING = 0.05, 0.015, 0.01
EPOCHS_IN_STILL = 60


def playground(X: ArrayLike | None = None, y: ArrayLike | None = None) -> "Playground":
    """Choose a network and an optimizer, press Play, and watch the decision regions and the losses move.

    For your own data, `X` is two columns on any scale, with at most 2,000 rows, and `y` holds 2 to 10
    classes, as numbers or words. Arrays, lists and pandas objects all work. A quarter is held out.
    """
    own = None if X is None and y is None else own_points(X, y)
    if own and not own.held_out.any():
        raise ValueError("The playground holds out every fourth row of a class, so it needs more rows.")
    return Playground(own)


class Playground(Explorer):
    """An explorer whose view is `run`, a network in training."""

    def __init__(self, own: Points | None) -> None:
        super().__init__(
            "a playground that trains a network on points in a plane",
            self._view_with,
            data=Choice("data", [OWN_DATA, *BUILT_IN] if own else BUILT_IN, menu=True),
            depth=Slider("depth", range(1, 7), 2),
            width=Slider("width", [1, 2, 3, 4, 8, 16, 32, 64], 32),
            activation=Choice("activation", ACTIVATIONS, menu=True),
            batch_norm=Toggle("batch norm"),
            optimizer=Choice("optimizer", OPTIMIZERS, "Adam", menu=True),
            learning_rate=Slider("learning rate", LEARNING_RATES, 0.01),
        )
        self._plots = {OWN_DATA: Plot(own)} if own else {}
        self._player: asyncio.Task[None] | None = None
        # JupyterLab serves widgets on one thread and cells on another, and a cell can pause us mid-frame.
        self._drawing = threading.RLock()
        self.run = self._new_run(**self.values)

    @property
    def playing(self) -> bool:
        return self._player is not None

    def play(self) -> None:
        """Train and redraw between the kernel's other jobs, until paused or until the run is over."""
        if not self.playing and not self.run.over:
            self._player = asyncio.get_running_loop().create_task(self._keep_playing())
            self.refresh()

    def pause(self) -> None:
        with self._drawing:
            if self.playing:
                self._player = None
                self.refresh()

    def step(self) -> None:
        """Pause, and train for one epoch."""
        self._player = None
        self.run.train()
        self.refresh()

    def reset(self) -> None:
        """Pause, and go back to the untrained network."""
        self._player = None
        self.run = self._new_run(**self.values)
        self.refresh()

    async def _keep_playing(self) -> None:
        from IPython.core.getipython import get_ipython

        def make_way(_: Any) -> None:
            self.pause()

        # Running any cell pauses us. If it is our own cell, nobody could reach the old Pause button again.
        shell = get_ipython()
        if shell:
            shell.events.register("pre_run_cell", make_way)
        try:
            while True:
                started = time.monotonic()
                with self._drawing:
                    if self._player is not asyncio.current_task():
                        return
                    self._next_frame(started + TRAINING)
                await asyncio.sleep(max(LISTENING, started + FRAME - time.monotonic()))
        finally:
            if shell:
                shell.events.unregister("pre_run_cell", make_way)

    def _next_frame(self, deadline: float) -> None:
        # One epoch a frame while the picture changes fast, and more as it settles.
        for _ in range(1 + self.run.epoch // 40):
            self.run.train()
            if time.monotonic() > deadline:
                break
        if self.run.over:
            self._player = None
        self.refresh()

    def _set(self, name: str, value: Any) -> None:
        self.values[name] = value
        if name == "learning_rate" and not self.run.over:
            self.run.optimizer.learning_rate = value
        else:
            self.run = self._new_run(**self.values)
        if not self.playing:  # otherwise the next frame shows it, and a dragged slider builds up no queue
            self.refresh()

    def _plot(self, data: str) -> Plot:
        if data not in self._plots:
            self._plots[data] = Plot(Points(*BUILT_IN[data]()))
        return self._plots[data]

    def _new_run(self, data: str, **settings: Any) -> Run:
        return Run(self._plot(data).points, **settings)

    def _view_with(self, **values: Any) -> View:
        run = self.run if values == self.values else self._new_run(**values)
        plot = self._plot(values["data"])
        return View(self._readout(run), plot.labels.key, plot.draw(run))

    def _readout(self, run: Run) -> str:
        if run.diverged:
            return "Diverged: the loss ran away.\nLower the learning rate, or press Reset."
        state = "Finished" if run.over else "Training" if self.playing else "Paused"
        training, held_out = run.accuracies()
        scores = f"Accuracy: {training:.0%} training, {held_out:.0%} held out."
        if not run.epoch:
            return f"{state} at epoch 0. {scores}\nPress Play, or Step for a single epoch."
        loss, held_out_loss = run.history.loss[-1], run.history.validation_loss[-1]
        losses = f"Loss: {rounded(loss)} training, {rounded(held_out_loss)} held out."
        remark = " That is no better than guessing." if run.stuck else ""
        return f"{state} at epoch {run.epoch}. {scores}\n{losses}{remark}"

    @functools.cached_property
    def buttons(self) -> list[Any]:
        """Play (which turns into Pause, so that the keyboard's focus stays on it), Step and Reset."""
        from ipywidgets import Button

        play, step, reset = (
            Button(description=name, layout={"width": "84px"}) for name in ("Play", "Step", "Reset")
        )
        play.button_style = "primary"
        play.on_click(lambda _: self.pause() if self.playing else self.play())
        step.on_click(lambda _: self.step())
        reset.on_click(lambda _: self.reset())
        return [play, step, reset]

    @functools.cached_property
    def widget(self) -> Any:
        from ipywidgets import HBox

        box = super().widget
        box.children[0].children += (HBox(self.buttons),)
        return box

    def _present(self, view: View) -> None:
        play, step, _ = self.buttons
        play.description = "Pause" if self.playing else "Play"
        play.disabled = step.disabled = self.run.over
        super()._present(view)

    def _ipython_display_(self) -> None:
        # An untrained network makes a poor still, so a run of its own poses for that.
        live, self.run = self.run, self._new_run(**self.values)
        self.run.train(EPOCHS_IN_STILL)
        super()._ipython_display_()
        self.run = live
        self.refresh()
