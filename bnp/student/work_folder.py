"""A student's own copy of the course. Updates reach whatever they have not edited."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from bnp.building import notebooks
from bnp.files import digest, write_whole
from bnp.student.contents import contents_page
from helpers import course

DEFAULT_NAME = "my-work"
CONTENTS = "contents.ipynb"
RECORD = ".bnp-copied.json"
"""Holds each file's version as it was copied, which tells an edit from an update."""
FORMAT_1_VERSIONS = Path(__file__).with_name("format-1-versions.json")
"""A record of format 1 has hashes of bytes. These are the versions of the files that it means."""


@dataclass(frozen=True)
class CopyReport:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    newer: list[str] = field(default_factory=list)
    """Where the course's newer versions of kept files were put."""

    def __str__(self) -> str:
        return "\n".join(
            [f"Copied {len(self.added)} new file(s) and updated {len(self.updated)}."]
            + [f"Kept your edited {name}" for name in self.kept]
            + [f"The course has a newer version of one you edited: {name}" for name in self.newer]
        )


def find(named: Path | None) -> Path:
    """The work folder that a student means, from wherever in it or in the course they stand."""
    here = Path.cwd()
    wanted = named or Path(DEFAULT_NAME)
    for folder in (here, *here.parents):
        if (folder / RECORD).exists() and (named is None or named == Path(folder.name)):
            return folder
        if (here / wanted).exists():
            break
        if named is None and folder == course.ROOT.resolve():
            return folder / wanted
    return here / wanted


def copy_course(target: Path, solutions: bool = False, root: Path = course.ROOT) -> CopyReport:
    """Bring the lectures, sheets and contents page in `target` up to date. No edit is ever lost."""
    if target.resolve() == root.resolve():
        raise ValueError(f"{target} is the course itself: name a folder for your own copy")
    if solutions and not course.notebooks(root, "solutions"):
        raise ValueError("this copy of the course comes without solutions")
    if not target.exists() or not any(target.iterdir()):
        write_whole(target / ".gitignore", "*\n")
    folder, report = _Folder(target), CopyReport()
    for kind in ["lectures", "exercises"] + ["solutions"] * solutions:
        for source in course.notebooks(root, kind):
            notebook = notebooks.with_still_widgets(notebooks.read(source))
            folder.update(f"{kind}/{source.name}", notebooks.as_text(notebook).encode(), report)
    folder.update(notebooks.SLIDE_STYLE, (root / notebooks.SLIDE_STYLE).read_bytes(), report)
    if (edited := folder.version(CONTENTS)) and not folder.is_as_copied(CONTENTS):
        aside = _beside(CONTENTS, f"yours-{edited[:6]}")
        (target / CONTENTS).replace(target / aside)
        report.kept.append(aside)
    folder.place(CONTENTS, notebooks.as_text(contents_page(target, root)).encode())
    return report


def version(content: bytes) -> str:
    """A hash of what a person can type. Running a notebook, or saving it, leaves this as it is."""
    try:
        typed = [
            (cell["cell_type"], source, cell["metadata"].get("slideshow", {}).get("slide_type", ""))
            for cell in json.loads(content)["cells"]
            if (source := "".join(cell["source"]).strip())
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return digest(content)  # no notebook
    return digest(json.dumps(typed))


class _Folder:
    """The files of a work folder, and the record of how they were copied."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.copied: dict[str, str] = dict(json.loads((path / RECORD).read_bytes())["copied"])
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            self.copied = json.loads(FORMAT_1_VERSIONS.read_bytes())

    def version(self, name: str) -> str | None:
        file = self.path / name
        return version(file.read_bytes()) if file.exists() else None

    def is_as_copied(self, name: str) -> bool:
        return self.version(name) == self.copied.get(name)

    def place(self, name: str, content: bytes) -> None:
        write_whole(self.path / name, content)
        self.copied[name] = version(content)
        write_whole(self.path / RECORD, json.dumps({"format": 2, "copied": self.copied}, indent=1))

    def update(self, name: str, content: bytes, report: CopyReport) -> None:
        latest, present = version(content), self.version(name)
        beside = _beside(name, f"update-{latest[:6]}")
        if present == latest:
            self.copied[name] = latest
        elif present is None or self.is_as_copied(name):
            self.place(name, content)
            (report.added if present is None else report.updated).append(name)
        else:
            report.kept.append(name)
            if latest != self.copied.get(name) and beside not in self.copied:
                self._remove_unused_updates(name)
                if not (self.path / beside).exists():
                    self.place(beside, content)
                report.newer.append(beside)

    def _remove_unused_updates(self, name: str) -> None:
        for file in self.path.glob(_beside(name, "update-*")):
            if self.is_as_copied(update := file.relative_to(self.path).as_posix()):
                file.unlink()
                del self.copied[update]


def _beside(name: str, label: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return f"{stem}.{label}.{suffix}"
