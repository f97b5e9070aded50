"""`bnp grade` against `nbgrader autograde`, from 40 to 500 submissions, and over a term.

nbgrader is optional, and lives in an environment of its own. Put it on the PATH, as
`uv tool install nbgrader` does.
"""

import contextlib
import copy
import csv
import dataclasses
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path

import joblib
import nbformat
import psutil
from nbformat import NotebookNode

from benchmarks.harness import table
from bnp.building import notebooks
from bnp.classroom.records import Mark
from bnp.classroom.reports import publish
from bnp.classroom.term import hold
from bnp.files import write_whole
from bnp.markers import WRITTEN
from helpers import course
from helpers.grading.sheets import load_sheet

SHEET = "01_linear_regression"
CHECK_FILE = course.checks_folder(course.ROOT) / f"{SHEET}.py"
SMALL, LARGE = 40, 500
CLASS, WEEKS = 200, 13
FOLDERS = ("exercises", "solutions")
BNP = [sys.executable, "-c", "from bnp.cli import main; exit(main())", "grade"]
PEER_TEST = """\
from pathlib import Path
from helpers.grading import answers, sheets
if "_checks" not in globals():
    _checks = sheets.load_sheet(Path({file!r})).exercises
_question = _checks[{name!r}].question(np.random.default_rng())
assert _checks[{name!r}].judge(_question, answers.answer(_question, globals())).status == "right"
"""


def run() -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        serial, _, _ = _ours(folder, SMALL, "serial", "--jobs", "1")
        small, small_memory, marks = _ours(folder, SMALL, "small")
        again, _, _ = _ours(folder, SMALL, "small")
        large, large_memory, _ = _ours(folder, LARGE, "large")
        first_week, last_week = _term(folder / "term")
        peer = _nbgrader(folder / "nbgrader", marks)
    runs = {
        "`bnp grade`": small,
        "`bnp grade --jobs 1`": serial,
        "`bnp grade` again, with nothing changed": again,
    }
    if peer:
        runs = {f"`nbgrader autograde` {peer[0]}": peer[1], **runs}
    speed = [(what, seconds, peer[1] / seconds if peer else "") for what, seconds in runs.items()]
    growth = [
        (size, seconds, seconds / size, *memory)
        for size, seconds, memory in ((SMALL, small, small_memory), (LARGE, large, large_memory))
    ]
    weeks = [(1, first_week, 1.0), (WEEKS, last_week, last_week / first_week)]
    agreement = "Both gave every student the same points." if peer else "It was not installed."
    return f"""## Grading

Simulated submissions of sheet 01, with its PyMC model and its figure; each answer has a known slip
with probability 0.3. Times are wall seconds for the whole command, on {joblib.cpu_count()} cores.
`bnp grade` reads a Moodle zip, confines the code and writes every report. nbgrader, with default
settings, runs the same checks as its test cells, one notebook at a time, and writes no feedback.
{agreement}

{table([f"{SMALL} submissions", "Seconds", "Times as fast as nbgrader"], speed)}

Memory is the peak resident size of the main process, and of the largest process beneath it.

{table(["Submissions", "Seconds", "Seconds each", "Main (MB)", "Largest other (MB)"], growth)}

In a term, {CLASS} students hand in a copy of that sheet each week, and a worksheet is filled in.
Weeks 2 to {WEEKS - 1} are copies of week 1's records. Every earlier written answer is marked, and
`marks.csv` has been saved again, so that it must be read.

{table(["Week", "Seconds", "Relative to week 1"], weeks)}"""


def _submissions(solution: NotebookNode, count: int) -> Iterator[str]:
    slips = tomllib.loads((course.ROOT / "tests" / "slips" / f"{SHEET}.toml").read_text("utf-8"))
    for student in range(count):
        rng, notebook = random.Random(student), copy.deepcopy(solution)
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        for name, edits in slips.items():
            if rng.random() < 0.3:
                edit = rng.choice([edits[slip] for slip in edits if not slip.startswith("right")])
                cell = next(cell for cell in code if name in cell.source)
                for old, new in zip(edit[::2], edit[1::2]):
                    cell.source = cell.source.replace(old, new)
        for cell in notebook.cells:  # no two written answers are alike
            if WRITTEN.search(cell.source):
                cell.source += f"\n\nSo $\\beta_1 > {student}$."
        yield json.dumps(notebook)


def _solution() -> NotebookNode:
    return notebooks.read(course.ROOT / "solutions" / f"{SHEET}.ipynb")


def _ours(
    folder: Path, count: int, out: str, *options: str
) -> tuple[float, tuple[float, float], dict[str, float]]:
    download = folder / f"{count}.zip"
    with zipfile.ZipFile(download, "w", zipfile.ZIP_DEFLATED) as archive:
        for student, text in enumerate(_submissions(_solution(), count)):
            archive.writestr(f"s{student}_{student}_assignsubmission_file/lab.ipynb", text)
    seconds, memory = _measured([*BNP, download, "--out", folder / out, *options])
    return seconds, memory, _column(folder / out / "grades.csv", "student", "points")


def _term(root: Path) -> tuple[float, float]:
    """The seconds that the first week takes, and the last."""
    names = [f"week_{week:02}" for week in range(1, WEEKS + 1)]
    for name in names:
        for source in (CHECK_FILE, *(course.ROOT / f / f"{SHEET}.ipynb" for f in FOLDERS)):
            target = root / source.relative_to(course.ROOT).with_stem(name)
            write_whole(target, source.read_text("utf-8").replace(SHEET, name))
    first = _week(root, names[0], 1000)
    _copy_first_week(root / "out", names[1:-1])
    return first, _week(root, names[-1], 2000)


def _week(root: Path, name: str, first_number: int) -> float:
    book = "Identifier,Full name,Email address,Grade,Maximum Grade\n"
    with zipfile.ZipFile(root / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for student, text in enumerate(_submissions(_solution(), CLASS)):
            number = first_number + student
            entry = f"Student {student}_{number}_assignsubmission_file/lab.ipynb"
            archive.writestr(entry, text.replace(SHEET, name))
            book += f"Participant {number},Student {student},{student}@example.org,,100\n"
    write_whole(root / "book.csv", book)
    options = ["--course", root, "--gradebook", root / "book.csv"]
    return _measured([*BNP, root / "download.zip", "--out", root / "out", *options])[0]


def _copy_first_week(out: Path, names: list[str]) -> None:
    with hold(out) as term:
        (outline,), originals = term.outlines.values(), list(term.submissions.values())
        question = outline.tasks[-1].name
        for one in originals:
            version = one.attempts[0].result.outcomes[question].version
            one.marks[question] = [Mark(2, version, "Say what the check would show.", version)]
        for name in names:
            term.outlines[name] = dataclasses.replace(outline, key=name)
            for one in (dataclasses.replace(original, sheet=name) for original in originals):
                term.submissions[one.key] = one
        term.save(*term.outlines.values(), *term.submissions.values())
        publish(term)
    (out / "marks.csv").write_bytes((out / "marks.csv").read_bytes() + b"\r\n")


def _nbgrader(root: Path, our_marks: dict[str, float]) -> tuple[str, float] | None:
    if (program := shutil.which("nbgrader")) is None:
        return None
    kernel = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": kernel, "display_name": "Course", "language": "python"}
    source = _with_test_cells(_solution())
    files = {
        "kernels/course/kernel.json": json.dumps(spec),
        "source/lab/lab.ipynb": nbformat.writes(source),
    }
    for student, text in enumerate(_submissions(source, SMALL)):
        files[f"submitted/s{student}/lab/lab.ipynb"] = text
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(text, encoding="utf-8")
    path = os.pathsep.join([str(Path(program).resolve().parent), os.environ["PATH"]])  # for alembic
    settings = {"cwd": root, "env": os.environ | {"JUPYTER_PATH": str(root), "PATH": path}}
    _measured([program, "generate_assignment", "lab"], **settings)
    seconds, _ = _measured([program, "autograde", "lab"], **settings)
    _measured([program, "export"], **settings)
    assert _column(root / "grades.csv", "student_id", "score") == our_marks
    return subprocess.check_output([program, "--version"], text=True).split()[-1], seconds


def _with_test_cells(notebook: NotebookNode) -> NotebookNode:
    """The sheet as nbgrader wants it, with a test in the place of each self-check."""
    exercises = load_sheet(CHECK_FILE).exercises
    notebook.metadata.kernelspec = {"name": "course", "display_name": "Course"}
    for number, cell in enumerate(notebook.cells):
        about = {"schema_version": 3, "grade_id": f"c{number}", "task": False, "locked": False}
        if cell.source.startswith("sheet.check("):
            name = cell.source.split('"')[1]
            cell.source = PEER_TEST.format(file=str(CHECK_FILE), name=name)
            points = exercises[name].points
            cell.metadata.nbgrader = about | {"grade": True, "solution": False, "points": points}
        elif cell.cell_type == "code" and "BEGIN SOLUTION" in cell.source:
            cell.metadata.nbgrader = about | {"grade": False, "solution": True}
        elif "BEGIN SOLUTION" in cell.source:
            cell.metadata.nbgrader = about | {"grade": True, "solution": True, "points": 0}
        elif cell.source == "sheet.summary()":
            cell.source = ""
        else:
            cell.source = cell.source.replace(f'sheet = open_sheet("{SHEET}")', "")
    return notebook


def _measured(command: list, **settings: object) -> tuple[float, tuple[float, float]]:
    """A command's wall seconds, and the peak MB of its own process and of the largest other."""
    start, own, other = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=log, **settings)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                own = max(own, process.memory_info().rss)
                other = max([other, *(p.memory_info().rss for p in process.children(True))])
                process.wait(0.25)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read()[-2000:])
    return time.perf_counter() - start, (own / 1e6, other / 1e6)


def _column(path: Path, key: str, value: str) -> dict[str, float]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[key]: float(row[value]) for row in csv.DictReader(file)}
