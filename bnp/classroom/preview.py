"""`bnp check`: what a student's saved notebook will earn, found as the grader finds it."""

import secrets
from collections.abc import Iterator
from pathlib import Path

from bnp.classroom.downloads import open_download
from bnp.classroom.notebooks import Notebook, parse
from bnp.classroom.running import run_notebook
from bnp.classroom.teacher import Course
from bnp.sandbox.limits import Limits
from bnp.sandbox.session import Setup
from helpers import course
from helpers.grading.self_check import MARKS
from helpers.grading.sheets import WRITTEN_MARKER, Sheet, find_sheet


def check_notebook(path: Path) -> str:
    """The code is the student's own, so it is not confined. It runs in an empty folder."""
    if not path.is_file() or path.suffix == ".zip":
        raise ValueError(f"NOTEBOOK {str(path)!r} is not a notebook file")
    path = path.resolve()
    with open_download(path, path) as (entry,):
        assert entry.read
        notebook = parse(entry.read(), path.name)
    names = notebook.sheet_names or Course.at(course.ROOT).sheets_in(notebook)
    if not names:
        raise ValueError(f"{path.name} is no sheet: it neither opens one nor sets its answers")
    reports = (_report(path, notebook, find_sheet(name, path.parent)) for name in names)
    return "\n\n".join(map("\n".join, reports))


def _report(path: Path, notebook: Notebook, sheet: Sheet) -> Iterator[str]:
    data = path.parent / "data"
    handed_out = data if data.is_dir() and (path.parent / "checks").is_dir() else None
    setup = Setup([*sheet.exercises], Limits(confined=False), notebook.imports, handed_out)
    result, _ = run_notebook(notebook.code, sheet, setup, secrets.randbits(48))
    if result.problem:
        yield f"{path.name}, as saved, cannot be graded: {result.problem}."
        return
    earned = {
        name: exercise.points if result.outcomes[name].status == "right" else 0
        for name, exercise in sheet.exercises.items()
    }
    total = f"{sum(earned.values()):g} of {sheet.checked_points:g}"
    yield f"{path.name}, as saved, earns {total} points from the checked exercises."
    width = max(map(len, [*sheet.exercises, *sheet.written]))
    for name, outcome in result.outcomes.items():
        score = f"{earned[name]:g} / {sheet.exercises[name].points:g}"
        verdict = f"{outcome.status}. {outcome.message}" if outcome.message else outcome.status
        yield f"{MARKS.get(outcome.status, '?')} {name:{width}}  {score}  {verdict}"
    # The blank sheet may be this very file, so headings stand in for its cells.
    written, _ = notebook.writing({text for _, text in notebook.cells if text.startswith("## ")})
    for name, question in sheet.written.items():
        if words := len(written.get(name, "").split()):
            state = f"written answer is there ({words} word{'' if words == 1 else 's'})"
        else:
            state = f"written answer is missing: write it under {WRITTEN_MARKER.format(name)}"
        yield f"✎ {name:{width}}  {'?' if words else 0} / {question.points}  {state}"
    if result.stops:
        yield "These cells met an error, which costs points only where an answer needed them:"
        yield from (f"  {first_line}\n    {reason}" for first_line, reason in result.stops)
