"""The student's work folder."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from nbformat import v4

from bnp.building import notebooks
from bnp.cli import main
from bnp.student import work_folder
from bnp.student.work_folder import CONTENTS, RECORD, copy_course
from helpers import course

LECTURE, SHEET = "lectures/01_linear_regression.ipynb", "exercises/01_linear_regression.ipynb"
CHECKS, NEXT_LECTURE = (
    "exercises/checks/01_linear_regression.py",
    "lectures/02_basis_expansion.ipynb",
)


@pytest.fixture
def root(tmp_path):
    for name in (LECTURE, SHEET, CHECKS, NEXT_LECTURE, notebooks.SLIDE_STYLE):
        (tmp_path / "course" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(course.ROOT / name, tmp_path / "course" / name)
    return tmp_path / "course"


def edit(path, words):
    notebook = notebooks.read(path)
    notebook.cells[0].source += words
    path.write_text(notebooks.as_text(notebook), encoding="utf-8")


def save_as_jupyter(path, *shown, days_later=0):
    """What opening, running to the end and saving does to a file."""
    notebook = json.loads(path.read_bytes())
    notebook["metadata"]["language_info"]["version"] = "3.13.1"
    notebook["cells"].append(v4.new_code_cell())
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for cell in code:
        cell.update(execution_count=7, outputs=[])
        cell["metadata"]["scrolled"] = True
    code[0]["outputs"] = [v4.new_output("display_data", {"text/plain": text}) for text in shown]
    path.write_text(json.dumps(notebook, indent=2), encoding="utf-8", newline="\r\n")
    os.utime(path, (time.time() + 86_400 * days_later,) * 2)


def contents(folder, root):
    copy_course(folder, root=root)
    return notebooks.read(folder / CONTENTS).cells[0].source


def test_an_update_replaces_untouched_files_and_keeps_edited_ones(root, tmp_path):
    mine = tmp_path / "Zoë's work"
    copy_course(mine, root=root)
    edit(mine / SHEET, "my answer")
    answered = (mine / SHEET).read_bytes()
    assert f"Kept your edited {SHEET}" in str(copy_course(mine, root=root))

    edit(root / SHEET, "a better task")
    edit(root / LECTURE, "a better lecture")
    report = copy_course(mine, root=root)
    assert (report.updated, report.kept) == ([LECTURE], [SHEET])
    assert (mine / SHEET).read_bytes() == answered
    assert b"a better lecture" in (mine / LECTURE).read_bytes()
    newer = mine / report.newer[0]
    assert b"a better task" in newer.read_bytes()

    edit(newer, "a second answer")
    assert copy_course(mine, root=root).newer == []
    assert b"a second answer" in newer.read_bytes()


@pytest.mark.parametrize("record", ["", "[1]", "{"])
def test_edits_survive_a_damaged_record(root, tmp_path, record):
    copy_course(tmp_path / "mine", root=root)
    edit(tmp_path / "mine" / SHEET, "my answer")
    (tmp_path / "mine" / RECORD).write_text(record)
    assert SHEET in copy_course(tmp_path / "mine", root=root).kept
    assert b"my answer" in (tmp_path / "mine" / SHEET).read_bytes()


def test_the_folder_is_ignored_by_git_unless_it_was_already_in_use(root, tmp_path):
    copy_course(tmp_path / "new", root=root)
    assert (tmp_path / "new" / ".gitignore").read_text() == "*\n"
    copy_course(tmp_path, root=root)
    assert not (tmp_path / ".gitignore").exists()


def test_solutions_are_copied_only_on_request(tmp_path):
    assert main(["lab", str(tmp_path), "--copy-only"]) == 0
    assert not (tmp_path / "solutions").exists()
    assert course.WIDGET_VIEW not in (tmp_path / LECTURE).read_text(encoding="utf-8")
    assert main(["lab", str(tmp_path), "--copy-only", "--solutions"]) == 0
    assert course.notebooks(tmp_path, "solutions")


def test_bad_folders_get_a_message(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["lab", str(tmp_path / "file"), "--copy-only"]) == 1
    assert main(["lab", str(course.ROOT), "--copy-only"]) == 1
    assert "is the course itself" in capsys.readouterr().err


def test_a_notebook_that_was_only_run_and_saved_keeps_its_results_until_an_update(root, tmp_path):
    mine = tmp_path / "mine"
    copy_course(mine, root=root)
    save_as_jupyter(mine / LECTURE, "my result")
    assert copy_course(mine, root=root).kept == []
    assert b"my result" in (mine / LECTURE).read_bytes()
    edit(root / LECTURE, "a better lecture")
    assert copy_course(mine, root=root).updated == [LECTURE]


def test_a_changed_slide_type_or_a_damaged_file_is_kept(root, tmp_path):
    mine = tmp_path / "mine"
    copy_course(mine, root=root)
    (mine / LECTURE).write_bytes((mine / LECTURE).read_bytes().replace(b'"notes"', b'"slide"', 1))
    (mine / SHEET).write_bytes((mine / SHEET).read_bytes()[:500])
    assert copy_course(mine, root=root).kept == [LECTURE, SHEET]


def test_ten_updates_leave_one_new_version_beside_an_edited_sheet(root, tmp_path):
    mine = tmp_path / "mine"
    copy_course(mine, root=root)
    edit(mine / SHEET, "my answer")
    for week in range(10):
        edit(root / SHEET, f"week {week}")
        (newer,) = copy_course(mine, root=root).newer
        if week == 3:
            edit(worked := mine / newer, "another answer")
    assert {*(mine / "exercises").iterdir()} == {mine / SHEET, worked, mine / newer}


def test_a_folder_of_format_1_is_updated_where_it_was_not_edited(root, tmp_path):
    released = Path(__file__).parent / "work-folder-format-1"
    mine = shutil.copytree(released, tmp_path / "mine", copy_function=shutil.copy)
    save_as_jupyter(mine / SHEET)
    edit(root / SHEET, "a better task")
    assert SHEET in copy_course(mine, root=root).updated

    mine = shutil.copytree(released, tmp_path / "worked", copy_function=shutil.copy)
    edit(mine / SHEET, "my answer")
    report = copy_course(mine, root=root)
    assert report.kept == [SHEET] and len(report.newer) == 1
    assert b"my answer" in (mine / SHEET).read_bytes()


def test_the_contents_page_follows_a_student_through_a_week(root, tmp_path):
    mine = tmp_path / "mine"
    assert f"Start with [01 · Linear regression]({LECTURE})" in contents(mine, root)
    save_as_jupyter(mine / LECTURE)
    assert f"({LECTURE})**, which you saved last. After it comes [Sheet 01" in contents(mine, root)

    right = "✓ `line_rss` is right (2 points)."
    stale = "0 of 11 points from the checked exercises."
    save_as_jupyter(mine / SHEET, right, right, stale, days_later=1)
    page = contents(mine, root)
    assert f"({SHEET})**, which you saved last." in page and "| 2 of 11 |" in page

    solution = course.ROOT / "solutions" / Path(SHEET).name
    shutil.copy(solution, mine / SHEET)
    os.utime(mine / SHEET, (time.time() + 2 * 86_400,) * 2)
    page = contents(mine, root)
    assert f"Carry on with [02 · Basis expansion]({NEXT_LECTURE})" in page and "11 of 11 ✓" in page


def test_notes_on_the_contents_page_are_set_aside(root, tmp_path):
    copy_course(tmp_path / "mine", root=root)
    edit(tmp_path / "mine" / CONTENTS, "my note")
    (aside,) = copy_course(tmp_path / "mine", root=root).kept
    assert b"my note" in (tmp_path / "mine" / aside).read_bytes()
    assert copy_course(tmp_path / "mine", root=root).kept == []


@pytest.mark.parametrize("named", [None, Path("my-work")])
@pytest.mark.parametrize("standing_in", [".", "my-work", "my-work/exercises"])
def test_the_work_folder_is_found_from_inside_it(root, monkeypatch, standing_in, named):
    copy_course(root / "my-work", root=root)
    monkeypatch.chdir(root / standing_in)
    assert work_folder.find(named) == root / "my-work"


def test_the_work_folder_is_found_from_any_folder_of_the_course(root, monkeypatch):
    monkeypatch.setattr(course, "ROOT", root)
    monkeypatch.chdir(root / "lectures")
    assert work_folder.find(None) == root / "my-work"
    assert work_folder.find(Path("other")) == root / "lectures" / "other"
