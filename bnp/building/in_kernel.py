"""What a `RunningLecture` calls inside the lecture's kernel."""

import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bnp.files import write_whole
from helpers import course


def describe(model_id: str) -> str:
    """What a web page needs to show each of a widget's controls as a slider, as JSON."""
    from helpers.plots.widgets import Explorer

    explorer, described = Explorer.shown[model_id], []
    for name, control in explorer.controls.items():
        labels, _, start = choices(control)
        slider = {"label": control.description or name, "values": labels, "start": start}
        described.append(slider | {"reveals": control in explorer.reveals})
    return json.dumps(described)


def choices(control: Any) -> tuple[list[str], Sequence[Any], int]:
    """The labels and the values that a control offers, and which of them it is at."""
    from ipywidgets import FloatSlider, IntSlider

    from helpers.plots.widgets import as_label

    if isinstance(getattr(control, "index", None), int):
        return list(control._options_labels), control._options_values, control.index
    values = {False, True} if isinstance(control.value, bool) else set()
    if type(control) in (IntSlider, FloatSlider):
        steps = np.arange(control.min, control.max + control.step / 2, control.step)
        values = set(steps.round(10).tolist())
    ordered = sorted({control.value, *values})
    return [as_label(value) for value in ordered], ordered, ordered.index(control.value)


def draw(model_id: str, frames: list[str], folder: str) -> None:
    from helpers.plots.widgets import Explorer

    explorer = Explorer.shown[model_id]
    values = {name: choices(control)[1] for name, control in explorer.controls.items()}
    for frame in frames:
        positions = map(int, Path(frame).stem.split("-"))
        settings = {name: values[name][at] for name, at in zip(values, positions, strict=True)}
        try:
            picture = explorer.picture(settings, "tiff")  # which wastes no time on compression
        except Exception as error:
            raise ValueError(f"a figure cannot be drawn at {settings}: {error!r}") from None
        write_whole(Path(folder, frame), as_webp(picture))


def as_webp(picture: bytes) -> bytes:
    """Lossless WebP of 31 levels a channel: as sharp as the original, in half the bytes."""
    file = io.BytesIO()
    image = Image.open(io.BytesIO(picture)).convert("RGB")
    rounded = image.point(lambda level: round(round(level / 8.5) * 8.5))
    rounded.save(file, "webp", lossless=True, method=1)
    return file.getvalue()


def files_in_use() -> list[str]:
    """The course's data and the modules imported so far, from `helpers` or beside the lecture."""
    modules = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    files = [Path(name) for name in modules if isinstance(name, str) and Path(name).is_file()]
    own = [file for file in files if course.PACKAGE in file.parents or file.parent == Path.cwd()]
    return sorted(map(str, [*own, Path(__file__), *(course.PACKAGE / "data").glob("*.csv")]))
