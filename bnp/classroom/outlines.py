"""A sheet's titles, questions and model answers, from the teacher's notebooks and checks."""

import re

from bnp.classroom.notebooks import Notebook
from bnp.classroom.records import Outline, Task
from bnp.markers import SOLUTION
from helpers.grading.sheets import WRITTEN_MARKER, Sheet

_HEADING = re.compile(r"^#{1,3} +(?!(?:BEGIN|END) SOLUTION)(.+)$", re.MULTILINE)
_RUBRIC = re.compile(r"^\W*Rubric\b.*\n+(?:(?:[-*]|\d+\.) .*\n?)+", re.MULTILINE)


def outline_of(sheet: Sheet, notebook: Notebook, version: str = "") -> Outline:
    """`notebook` is the solution or, failing that, the blank sheet. It may be empty."""
    title, sections = _sections(notebook)

    def section_with(*patterns: str) -> tuple[str, str]:
        found = (one for pattern in patterns for one in sections if re.search(pattern, one[1]))
        return next(found, ("", ""))

    tasks = []
    for name, exercise in sheet.exercises.items():
        heading, _ = section_with(rf"check\(\W{name}\W\)", rf"\bdef {name}\b|\b{name} *=")
        tasks.append(Task(name, exercise.points, heading, "".join(exercise.hints[:1])))
    for name, written in sheet.written.items():
        marker = WRITTEN_MARKER.format(name)
        heading, text = section_with(re.escape(marker))
        question, _, below = text.partition(marker)
        model = SOLUTION.search(below)
        question = _RUBRIC.sub("", SOLUTION.sub("", question)).strip()
        answer = model["body"].strip() if model else ""
        tasks.append(Task(name, written.points, heading, "", [*written.rubric], question, answer))
    return Outline(sheet.name, title or f"Sheet {sheet.name}", tasks, version)


def _sections(notebook: Notebook) -> tuple[str, list[tuple[str, str]]]:
    """The notebook's title, and each further heading with the Markdown beneath it."""
    title, sections = "", [("", "")]
    for kind, source in notebook.cells:
        if kind == "code":
            sections[-1] = (sections[-1][0], f"{sections[-1][1]}\n\n```\n{source}\n```")
            continue
        before, *headed = _HEADING.split(source)
        sections[-1] = (sections[-1][0], f"{sections[-1][1]}\n\n{before}")
        if source.startswith("# ") and not title:
            title, headed[0] = headed[0], ""
        sections += zip(headed[::2], headed[1::2])
    return title, sections
