"""Whole courses: this one, and the example in docs/own-exercises.md."""

import re

import nbformat
import pytest

from bnp.classroom.batch import grade_class
from bnp.classroom.scores import rows_of
from bnp.classroom.term import hold
from bnp.cli import main
from helpers import course
from helpers.grading import self_check
from tests.grading.making import OPEN, RIGHT, make_folder, read_csv, sheet

SHEETS = [path.stem for path in course.notebooks(course.ROOT, "solutions")]


@pytest.mark.parametrize("name", SHEETS)
def test_a_solution_gets_full_marks_and_a_blank_gets_none(name, tmp_path, limits):
    folders = ("exercises", "solutions")
    files = {f"{f}.ipynb": (course.ROOT / f / f"{name}.ipynb").read_bytes() for f in folders}
    grade_class(make_folder(tmp_path / "in", files), tmp_path / "out", limits=limits)
    with hold(tmp_path / "out") as term:
        results, tasks = [row.attempt.result for row in rows_of(term)], term.outlines[name].tasks
    assert all(re.match(r"\d+\. ", task.title) for task in tasks)
    assert all(task.question and task.model_answer for task in tasks if task.rubric)
    assert [row.attempt.blank for row in rows_of(term)] == [True, False]
    assert [result.stops for result in results] == [[], []]
    blank, solved = read_csv(tmp_path / "out" / "grades.csv")
    assert (blank["sheet"], blank["points"], blank["status"]) == (name, "0", "graded")
    written = sum(task.points for task in tasks if task.rubric)
    assert float(solved["points"]) + written == float(solved["max_points"]), results
    assert float(solved["pending_points"]) == written


def test_the_documented_example(tmp_path, monkeypatch, limits):
    page = (course.ROOT / "docs" / "own-exercises.md").read_text("utf-8")
    blocks = re.findall(r"^```(\w*)\n(.*?)\n```", page, re.MULTILINE | re.DOTALL)
    new = {"ipython": nbformat.v4.new_code_cell, "markdown": nbformat.v4.new_markdown_cell}
    solution = nbformat.v4.new_notebook(cells=[new[k](text) for k, text in blocks if k in new])
    files = {
        "my-course/solutions/effect_sizes.ipynb": nbformat.writes(solution),
        "my-course/exercises/checks/effect_sizes.py": dict(blocks)["python"],
    }
    monkeypatch.chdir(make_folder(tmp_path, files))
    for command in dict(blocks)["sh"].splitlines():
        flag = ["--unconfined"] * ("grade" in command and not limits.confined)
        assert main([*command.split()[1:], *flag]) == 0
    (row,) = read_csv(tmp_path / "trial" / "grades.csv")
    assert (row["points"], row["max_points"], row["status"]) == ("2", "3", "pending: why_not_p")

    shown = []
    monkeypatch.setattr(self_check._Notice, "show", lambda notice: shown.append(notice))
    monkeypatch.chdir("my-course/exercises")
    code = "\n".join(c.source for c in nbformat.read("effect_sizes.ipynb", 4).cells[:3])
    right = "return (scores.mean() - reference) / scores.std(ddof=1)"
    for body in ("raise NotImplementedError", right.replace("ddof=1", ""), right):
        exec(code.replace("raise NotImplementedError", body), {})
    assert [notice.kind for notice in shown] == ["not attempted", "wrong", "right"]
    assert "divides by n - 1" in shown[1].text


def test_a_sheets_data_is_there_to_read_and_a_change_of_it_regrades(teacher):
    cell = "total = float(open('../exercises/data/n.txt').read()); open('data/n.txt', 'w')"
    for number, points in (("8675.309", 4), ("1", 0)):
        make_folder(teacher.course, {"exercises/data/n.txt": number})
        assert teacher.run(OPEN, cell)[0] == points
        assert (teacher.course / "exercises/data/n.txt").read_text() == number


def test_sampling_and_plotting_on_the_side(teacher):
    sample = (
        "import pymc as pm, matplotlib.pyplot as plt\n"
        "with pm.Model():\n"
        "    pm.Normal('a')\n"
        "    draws = pm.sample(20, tune=20, chains=2, cores=2)\n"
        "plt.plot(draws.posterior['a'].T); plt.savefig('trace.png'); plt.show()"
    )
    points, result = teacher.run(*RIGHT, sample)
    assert (points, result.stops) == (7, [])


@pytest.mark.usefixtures("confinement")
def test_workers_compile_a_helper_and_only_the_teachers_code_stores_it(teacher):
    """The command, with two workers, and a copy of the package that has a new Numba function."""
    package = teacher.copy_package()
    helper = "import numba\n@numba.njit(cache=True)\ndef add(a, b): return a + b"
    make_folder(package, {"fresh.py": helper})
    cells = [*RIGHT[:3], "from helpers import fresh\ntotal = fresh.add(8000.0, 675.309)"]
    make_folder(teacher.inbox, {f"{n}.ipynb": sheet(*cells, "fresh.add(1, 2)") for n in range(3)})
    make_folder(teacher.course, {"solutions/stats.ipynb": sheet(*cells)})
    teacher.command("--course", teacher.course, "--jobs", "2", cwd=package.parent)
    assert [row["points"] for row in read_csv(teacher.out / "grades.csv")] == ["7"] * 3
    assert len(list(package.rglob("fresh.add*.nbc"))) == 1


@pytest.mark.usefixtures("confinement")
@pytest.mark.parametrize("private", ["_CacheLocator", "Cache"])
def test_grading_goes_on_if_numba_renames_its_private_classes(teacher, private):
    package = teacher.copy_package()
    with (package / "__init__.py").open("a") as file:
        file.write(f"\nfrom numba.core import caching\ndel caching.{private}\n")
    helper = "import numba\n@numba.njit(cache=True)\ndef add(a, b): return a + b"
    make_folder(package, {"fresh.py": helper})
    cells = [*RIGHT[:3], "from helpers import fresh", "total = fresh.add(8000.0, 675.309)"]
    make_folder(teacher.course, {"exercises/stats.ipynb": sheet(cells[3])})  # imported beforehand
    make_folder(teacher.inbox, {"ann.ipynb": sheet(*cells)})
    teacher.command("--course", teacher.course, cwd=package.parent)
    assert read_csv(teacher.out / "grades.csv")[0]["points"] == "7"
