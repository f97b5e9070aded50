"""Sliders for a figure. Unlike `ipywidgets.interact`, this leaves a picture in a saved notebook."""

import base64
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from IPython.display import DisplayHandle, display

from helpers.course import WIDGET_VIEW


def explore(draw: Callable[..., object], /, **controls: ipywidgets.ValueWidget) -> None:
    """Show the pyplot figure that `draw` makes, and redraw it whenever a control moves.

    Each keyword names an argument of `draw`, and gives a `slider` or any ipywidgets control.
    """
    Explorer(draw, controls).show()


def slider(label: str, values: Sequence[Any], start: Any = None) -> ipywidgets.SelectionSlider:
    """A slider over numbers or words. It starts at the first value, or the nearest to `start`."""
    if start is None or isinstance(start, str):
        index = 0 if start is None else list(values).index(start)
    else:
        index = min(range(len(values)), key=lambda position: abs(values[position] - start))
    options = [(as_label(value), value) for value in values]
    letters = len(label) + max(len(text) for text, _ in options)
    control = ipywidgets.SelectionSlider(options=options, index=index, description=label)
    control.style.description_width = "initial"
    control.layout.width = f"{0.5 * letters + 15}em"
    return control


def reveal(label: str = "Answer") -> ipywidgets.SelectionSlider:
    """A slider from "hidden" to "shown", which goes back whenever another control moves."""
    return slider(label, ["hidden", "shown"]).add_class("reveals")


@contextmanager
def working(message: str) -> Iterator[None]:
    """Show `message` under the cell for as long as the `with` block runs."""
    notice = DisplayHandle()
    notice.display({"text/plain": f"{message} ..."}, raw=True)
    try:
        yield
    finally:
        notice.update({}, raw=True)


def as_label(value: Any) -> str:
    """A value as it stands beside a slider."""
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        return str(value)
    if abs(float(value)) >= 10_000:
        return f"{value:,.0f}"
    return np.format_float_positional(round(float(value), 12), 4, fractional=False, trim="-")


class Explorer:
    """Controls above a picture."""

    shown: ClassVar[dict[str, "Explorer"]] = {}
    """By the id of its widget, so that `bnp` can draw the pictures for a web page."""

    def __init__(self, draw: Callable[..., object], controls: dict[str, Any]) -> None:
        self.draw, self.controls = draw, controls
        self.reveals = [c for c in controls.values() if "reveals" in c._dom_classes]
        self.image = ipywidgets.Image(format="png", layout={"max_width": "100%"})
        self.redraw()
        for control in controls.values():
            control.observe(self._moved, names="value")

    def _moved(self, change: Any) -> None:
        shown = [c for c in self.reveals if c.index and c is not change.owner]
        if shown:
            shown[0].index = 0  # which redraws
        else:
            self.redraw()

    def redraw(self) -> None:
        self.image.value = self.picture({name: c.value for name, c in self.controls.items()})

    def picture(self, settings: dict[str, Any], format: str = "png") -> bytes:
        earlier = set(plt.get_fignums())
        try:
            self.draw(**settings)
            figure, file = plt.gcf(), io.BytesIO()
            if engine := figure.get_layout_engine():
                engine.execute(figure)
            # savefig would draw the whole figure twice, once to lay it out.
            with plt.rc_context({"figure.constrained_layout.use": False}):
                figure.set_layout_engine(None)
                figure.savefig(file, format=format)
            return file.getvalue()
        finally:
            for number in set(plt.get_fignums()) - earlier:
                plt.close(number)

    def show(self) -> None:
        frame = {"border": "1px solid #bbb", "margin": "2px 8px", "padding": "0 8px"}
        framed = [ipywidgets.Box([control], layout=frame) for control in self.controls.values()]
        row = ipywidgets.Box(framed, layout={"flex_flow": "row wrap"})
        box = ipywidgets.VBox([row, ipywidgets.Box([self.image])])
        view = {"version_major": 2, "version_minor": 0, "model_id": box.model_id}
        outputs = {
            WIDGET_VIEW: view | {"process": os.getpid()},  # the sliders live as long as it does
            "image/png": base64.b64encode(self.image.value).decode(),
            "text/plain": "<Figure with sliders: run this cell to move them>",
        }
        Explorer.shown[box.model_id] = self
        display(outputs, raw=True)
