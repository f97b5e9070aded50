"""A lecture in a kernel that stays up, so that its sliders can be asked for pictures."""

import ast
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode, v4

from bnp.building import in_kernel, notebooks
from bnp.files import write_whole


class RunningLecture:
    """Runs cells of `notebook`, and puts their outputs in it. For use from one thread."""

    def __init__(self, path: Path) -> None:
        self.path, self.notebook = path, notebooks.read(path)
        settings: dict[str, Any] = {"record_timing": False, "store_widget_state": False}
        self.client = NotebookClient(self.notebook, coalesce_streams=True, timeout=None, **settings)
        self.client.resources = {"metadata": {"path": str(path.parent)}}

    @contextmanager
    def kernel(self) -> Iterator[None]:
        self.client.reset_execution_trackers()
        self.client.extra_arguments = ["--log-level=ERROR"]
        with self.client.setup_kernel():
            yield

    def run(self, index: int) -> NotebookNode:
        cell = self.notebook.cells[index]
        try:
            self.client.execute_cell(cell, index)
        except CellExecutionError as error:
            place = f"Cell {index + 1} of {self.path.name}"
            raise ValueError(f"{place} stopped with {error.ename}: {error.evalue}") from None
        notebooks.drop_progress(cell)
        for output in notebooks.widget_outputs(cell):
            controls = self._call("describe", notebooks.widget_id(output))
            output.metadata.controls = json.loads(controls)
        return cell

    def draw(self, model_id: str, frames: list[str], folder: Path) -> None:
        """Write a file for each of a widget's `frames`, which are named as in `3-0.webp`."""
        self._call("draw", model_id, frames, str(folder))

    def files_in_use(self) -> list[str]:
        return self._call("files_in_use")

    def _call(self, function: str, *arguments: Any) -> Any:
        module = f"__import__('importlib').import_module({in_kernel.__name__!r})"
        self.notebook.cells.append(cell := v4.new_code_cell(f"{module}.{function}(*{arguments!r})"))
        try:
            self.client.execute_cell(cell, len(self.notebook.cells) - 1, store_history=False)
        except CellExecutionError as error:
            raise ValueError(f"{self.path.name}: {error.evalue}") from None
        finally:
            self.notebook.cells.pop()
        results = (o for o in cell.outputs if o.output_type == "execute_result")
        return next((ast.literal_eval(o.data["text/plain"]) for o in results), None)


def store_outputs(path: Path) -> bool:
    """Run a notebook from top to bottom and store its outputs. Says whether they changed."""
    running = RunningLecture(path)
    before, after = notebooks.read(path), running.notebook
    with running.kernel():
        for index in range(len(after.cells)):
            running.run(index)
    after.metadata.language_info = {"name": "python"}
    changed = notebooks.with_still_widgets(after) != notebooks.with_still_widgets(before)
    if changed:
        write_whole(path, notebooks.as_text(after))
    return changed
