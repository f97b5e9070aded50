"""Reading and writing the course's notebooks."""

import copy
from collections.abc import Container
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

from helpers import course

SLIDE_STYLE = "lectures/rise.css"
STILL_NOTE = "This is a still picture. To get its sliders, choose Run > Run All Cells."


def read(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, nbformat.ValidationError):
        raise ValueError(f"{path} is not a readable Jupyter notebook") from None


def as_text(notebook: NotebookNode) -> str:
    return nbformat.writes(notebook) + "\n"


def title(notebook: NotebookNode) -> str:
    """The heading that the notebook starts with."""
    return notebook.cells[0].source.partition("\n")[0].lstrip("# ") if notebook.cells else ""


def find_lecture(name: str, folders: list[Path]) -> Path:
    """The notebook at a path, or the lecture with a number or name in the first folder with it."""
    if Path(name).is_file():
        return Path(name)
    lectures = [path for folder in folders for path in course.notebooks(folder, "lectures")]
    lectures = [path for path in lectures if "." not in path.stem]  # not an update set aside
    for path in lectures:
        if name.zfill(2) in (path.stem.partition("_")[0], path.stem, path.name):
            return path
    numbers = ", ".join(sorted({path.stem.partition("_")[0] for path in lectures}))
    raise ValueError(f"there is no lecture {name}: give a notebook's path, or one of {numbers}")


def widget_id(output: NotebookNode) -> str:
    return output.data[course.WIDGET_VIEW]["model_id"]


def widget_outputs(cell: NotebookNode) -> list[NotebookNode]:
    """The outputs of `plots.explore`."""
    texts = ((o, o.get("data", {}).get("text/plain", "")) for o in cell.get("outputs", []))
    return [output for output, text in texts if text.startswith("<Figure with sliders")]


def with_still_widgets(notebook: NotebookNode, running: Container[int] = ()) -> NotebookNode:
    """A copy in which each widget shows its picture, and how to bring it to life.

    A widget that one of the `running` processes made is still alive, and is left so.
    """
    notebook = copy.deepcopy(notebook)
    note = v4.new_output("display_data", {"text/plain": STILL_NOTE})
    for cell in notebook.cells:
        for output in widget_outputs(cell):
            if output.data.get(course.WIDGET_VIEW, {}).get("process") not in running:
                output.data.pop(course.WIDGET_VIEW, None)
                cell.outputs += [] if note in cell.outputs else [note]
    return notebook


def drop_progress(cell: NotebookNode) -> None:
    """Remove what progress bars and `plots.working` left, which is no result."""
    if cell.cell_type == "code":
        cell.outputs = [output for output in cell.outputs if not _is_progress(output)]


def _is_progress(output: NotebookNode) -> bool:
    if output.get("name") != "stderr":
        return output.get("data") == {}  # a notice that was taken down
    return all("%|" in line or not line.strip() for line in output.text.splitlines())
