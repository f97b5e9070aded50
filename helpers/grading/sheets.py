"""A sheet's exercises, read from its check file."""

import contextlib
import json
import os
import re
import runpy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from helpers import course
from helpers.grading.exercises import Exercise, Written

# Visible text identifies a sheet and its written answers, since metadata gets lost.
SHEET_MARKER = re.compile(r"""open_sheet\(\s*["']([\w-]+)["']""")
WRITTEN_MARKER = "**Written answer: `{}`**"
WRITTEN_PLACEHOLDER = "*Double-click here and replace this line with your answer.*"


@dataclass(frozen=True)
class Sheet:
    name: str
    exercises: dict[str, Exercise]
    written: dict[str, Written]

    @property
    def checked_points(self) -> float:
        return sum(exercise.points for exercise in self.exercises.values())


def load_sheet(check_file: Path) -> Sheet:
    """Run a check file, which lists its exercises in EXERCISES."""
    items: Sequence[Exercise | Written] = runpy.run_path(str(check_file)).get("EXERCISES", ())
    if not items or len({item.name for item in items}) < len(items):
        raise ValueError(f"{check_file.name} must list EXERCISES, each with a name of its own")
    return Sheet(
        check_file.stem,
        {item.name: item for item in items if isinstance(item, Exercise)},
        {item.name: item for item in items if isinstance(item, Written)},
    )


def find_sheet(name: str, near: Path = Path()) -> Sheet:
    """The sheet whose check file is near a notebook's folder, or else in the course."""
    folders = (near / "checks", near / "../exercises/checks", course.checks_folder(course.ROOT))
    for folder in folders:
        if (check_file := folder / f"{name}.py").is_file():
            return load_sheet(check_file)
    known = sorted({path.stem for folder in folders for path in folder.glob("[!_]*.py")})
    raise ValueError(f"name {name!r} is not a sheet: choose from {', '.join(known)}")


def sets(source: str, name: str) -> bool:
    """Whether a cell defines or assigns this name. It is read as text, since it may not compile."""
    start = r"""(?m)^([^#"'\n]*(;|: | = |%time ))?[ \t]*"""
    targets = rf"[(\[]?(\w+ *, *)*{name}( *, *\w+)*[)\]]? *(:[^=\n]+)?=(?!=)"
    return name in source and bool(re.search(rf"{start}(def +{name}\b|{targets})", source))


@dataclass(frozen=True)
class Saved:
    """A student's notebook as it is on disk."""

    file: Path
    time: float
    cells: list[str]

    def has_writing(self, name: str) -> bool:
        texts = (cell.partition(WRITTEN_MARKER.format(name))[2] for cell in self.cells)
        return any(text.replace(WRITTEN_PLACEHOLDER, "").strip() for text in texts)


def find_saved(sheet: Sheet) -> Saved | None:
    """The notebook that Jupyter says is running, or else the sheet's last saved copy nearby."""
    running = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    files = ((f.name == running, f.lstat().st_mtime, f) for f in Path().glob("*.ipynb"))
    for _, time, file in sorted(files, reverse=True):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            cells = ["".join(c["source"]).strip() for c in json.loads(file.read_bytes())["cells"]]
            if sheet.name in SHEET_MARKER.findall("\n".join(cells)):
                return Saved(file, time, cells)
    return None
