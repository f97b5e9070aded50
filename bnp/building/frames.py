"""Sliders without Python: a picture for each setting, drawn at build time and kept in a cache."""

import itertools
import json
import math
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from joblib import Parallel, cpu_count, delayed
from nbformat import NotebookNode

from bnp.building import notebooks
from bnp.building.publishing import Files, cache_folder
from bnp.building.running import RunningLecture
from bnp.files import digest, write_whole

MOST_KERNELS = 4
MOST_FRAMES = 300
"""A widget with more settings than this skips some that its text does not name."""
NUMBER = re.compile(r"(?<![\w.])([-−]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(\\?%)?")

type Control = dict[str, Any]
"""As `in_kernel.describe` gives it. `positions` says which of its `values` have frames."""


@dataclass(frozen=True)
class Lecture:
    """A stored lecture, with the frames that the metadata of its widgets' outputs points to."""

    notebook: NotebookNode
    frames: Files


def lectures_with_frames(paths: list[Path], draw: bool = True) -> dict[Path, Lecture]:
    """Lectures are run only if some frame is missing from the cache, and never without `draw`."""
    if not draw:
        return {path: Lecture(notebooks.read(path), {}) for path in paths}
    side_by_side = Parallel(min(cpu_count(), MOST_KERNELS), prefer="threads")
    return dict(zip(paths, side_by_side(map(delayed(_with_frames), paths))))


def thinned(controls: list[Control], text: str) -> list[Control]:
    """Each control keeps its ends, its start and every value in `text`, however many those are."""
    named = set()
    for digits, percent in NUMBER.findall(text):
        named |= {_number(digits), round(_number(digits) / 100, 10) if percent else math.nan}
    kept = [list(range(len(control["values"]))) for control in controls]
    spare = [
        [at for at in positions[1:-1] if _is_spare(control, at, named)]
        for control, positions in zip(controls, kept)
    ]
    while math.prod(map(len, kept)) > MOST_FRAMES and any(spare):
        positions, candidates = max(zip(kept, spare), key=lambda pair: pair[1] and [len(pair[0])])
        gaps = {at: high - low for low, at, high in zip(positions, positions[1:], positions[2:])}
        crowded = min(candidates, key=gaps.__getitem__)
        positions.remove(crowded)
        candidates.remove(crowded)
    return [control | {"positions": positions} for control, positions in zip(controls, kept)]


def _is_spare(control: Control, position: int, named: set[float]) -> bool:
    value = _number(control["values"][position])
    return position != control["start"] and value not in named and not math.isnan(value)


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "").replace("−", "-"))
    except ValueError:
        return math.nan


@dataclass(frozen=True)
class _Widget:
    """A widget's stored output, and its folder in the cache."""

    cell: int
    number_in_cell: int
    output: NotebookNode
    text: str
    folder: Path

    def controls(self) -> list[Control]:
        """Empty if it was never drawn, or was drawn with a file that has changed since."""
        if not (self.folder / "drawn.json").exists():
            return []
        drawn = json.loads((self.folder / "drawn.json").read_bytes())
        is_current = drawn["files"] == _digests(list(drawn["files"]))
        return thinned(drawn["controls"], self.text) if is_current else []

    def frames(self) -> list[str]:
        settings = itertools.product(*(control["positions"] for control in self.controls()))
        return [f"{'-'.join(map(str, positions))}.webp" for positions in settings]

    def missing(self) -> list[str]:
        return [name for name in self.frames() if not (self.folder / name).exists()]

    def draw(self, running: RunningLecture) -> None:
        outputs = notebooks.widget_outputs(running.notebook.cells[self.cell])
        if self.number_in_cell >= len(outputs):
            raise ValueError(f"{running.path} has stale outputs: run `bnp build outputs` on it")
        live = outputs[self.number_in_cell]
        if not self.controls():
            shutil.rmtree(self.folder, ignore_errors=True)
            drawn = {"controls": live.metadata.controls, "files": _digests(running.files_in_use())}
            write_whole(self.folder / "drawn.json", json.dumps(drawn))
        print(f"{running.path.name}: drawing {len(self.missing())} frames", flush=True)
        running.draw(notebooks.widget_id(live), self.missing(), self.folder)


def _with_frames(path: Path) -> Lecture:
    lecture, cache = Lecture(notebooks.read(path), {}), cache_folder("frames", path)
    widgets = list(_widgets(lecture.notebook, cache))
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache.with_suffix(".lock")):
        for unused in set(cache.iterdir()) - {widget.folder for widget in widgets}:
            shutil.rmtree(unused, ignore_errors=True)
        if undrawn := [widget for widget in widgets if widget.missing()]:
            _draw(path, undrawn)
        for number, widget in enumerate(widgets, 1):
            folder = f"{path.stem}/sliders-{number}"
            widget.output.metadata.update(controls=widget.controls(), frames=folder)
            for name in widget.frames():
                lecture.frames[f"_figures/{folder}/{name}"] = (widget.folder / name).read_bytes()
    return lecture


def _widgets(notebook: NotebookNode, cache: Path) -> Iterator[_Widget]:
    """A widget's frames depend on the code up to its cell, and on its stored picture."""
    cells = notebook.cells
    for index, cell in enumerate(cells):
        code = [c.source for c in cells[: index + 1] if c.cell_type == "code"]
        nearby = cells[max(index - 2, 0) : index + 3]
        text = "\n".join(c.source for c in nearby if c.cell_type == "markdown")
        for number, output in enumerate(notebooks.widget_outputs(cell)):
            key = digest(json.dumps([code, number, output.data["image/png"]]))[:16]
            yield _Widget(index, number, output, text, cache / key)


def _draw(path: Path, widgets: list[_Widget]) -> None:
    running = RunningLecture(path)
    with running.kernel():
        for index in range(widgets[-1].cell + 1):
            running.run(index)
            for widget in widgets:
                if widget.cell == index:
                    widget.draw(running)


def _digests(names: list[str]) -> dict[str, str]:
    return {name: digest(Path(name).read_bytes()) for name in names if Path(name).exists()}
