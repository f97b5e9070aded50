"""The student pack: a zip that installs and runs by itself, and holds no solution."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bnp.building import notebooks
from bnp.building.exercises import blank_sheet, solutions_in
from bnp.building.publishing import not_ours
from bnp.files import write_whole
from helpers import course

SIGNATURE = b"Made by bnp build pack"
FOR_TEACHERS = {"authoring.md", "grading.md", "lecture-notes.md", "own-exercises.md", "teaching.md"}


def build_pack(root: Path, out: Path) -> None:
    """Pack the sheets of the course at `root`, with its lectures if it has any, or else ours."""
    if out.suffix != ".zip":
        raise ValueError(f"--out must name a .zip file, not {out}")
    if out.exists() and not out.read_bytes().endswith(SIGNATURE):
        raise not_ours(out)
    write_whole(out, pack(root))


def pack(root: Path) -> bytes:
    """The zip's bytes, which change only when the course does."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.comment = SIGNATURE
        for name, data in _files(root):
            entry = zipfile.ZipInfo(f"bnp-course/{name}")
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _files(root: Path) -> Iterator[tuple[str, bytes | str]]:
    # Sheets are made afresh, so that work done in exercises/ cannot reach the class.
    for solution in solutions_in(root):
        yield f"exercises/{solution.name}", blank_sheet(solution)
    for check_file in sorted(course.checks_folder(root).glob("*.py")):
        if (root / "solutions" / f"{check_file.stem}.ipynb").exists():
            yield f"exercises/checks/{check_file.name}", check_file.read_bytes()
    for path in course.notebooks(root, "lectures") or course.notebooks(course.ROOT, "lectures"):
        lecture = notebooks.with_still_widgets(notebooks.read(path))
        yield f"lectures/{path.name}", notebooks.as_text(lecture)
    yield from _manual()
    for package in ("helpers", "bnp"):
        for path in sorted((course.PACKAGE.parent / package).rglob("*")):
            name = path.relative_to(course.PACKAGE.parent)
            if path.is_file() and not {"_course", "__pycache__"} & set(name.parts):
                yield name.as_posix(), path.read_bytes()
    project = ("CHANGELOG.md", "LICENSE", ".python-version", "pyproject.toml")
    for shared in (notebooks.SLIDE_STYLE, *project):
        yield shared, (course.ROOT / shared).read_bytes()
    yield "README.md", (Path(__file__).parent / "assets" / "pack-readme.md").read_bytes()


def _manual() -> Iterator[tuple[str, bytes | str]]:
    """All of docs/ but the teachers' pages. A link to what the pack lacks becomes its text."""
    pages = {path.name: path for path in sorted((course.ROOT / "docs").glob("*.*"))}
    pages = {name: path for name, path in pages.items() if name not in FOR_TEACHERS}

    def mended(link: re.Match[str]) -> str:
        is_packed = link["file"] in pages or re.match(r"\.\./(lectures|exercises)/", link["file"])
        return link[0] if is_packed else link["text"]

    links = re.compile(r"\[(?P<text>[^]]+)\]\((?P<file>[\w./-]+\.\w+)(#[^)]*)?\)")
    for name, path in pages.items():
        content = path.read_bytes()
        yield (
            f"docs/{name}",
            links.sub(mended, content.decode()) if path.suffix == ".md" else content,
        )
