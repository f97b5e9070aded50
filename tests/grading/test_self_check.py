"""What a student sees, and that the class grader gives the same points."""

import contextlib
import os
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from bnp import ipython_startup
from helpers.grading import open_sheet, self_check
from helpers.grading.answers import Question, answer, plain
from helpers.grading.compare import close
from helpers.grading.sheets import sets
from tests.grading.making import BLANK, GUESS, OPEN, SLIP, SPREAD, TOTAL, sheet


@pytest.fixture
def student(teacher, monkeypatch):
    """Runs cells in IPython, beside the sheet's checks, and gives the notices that they show."""
    shown = []
    monkeypatch.chdir(teacher.course / "exercises")
    monkeypatch.setattr(self_check._Notice, "show", lambda notice: shown.append(notice))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
    monkeypatch.setattr(InteractiveShell, "_instance", shell)

    def run(*cells, cell_id=None):
        shown.clear()
        for cell in cells:
            shell.run_cell(cell, cell_id=cell_id)
        return list(shown)

    run.shell = shell
    yield run
    shell.cleanup()


def points(student):
    return float(student("sheet.summary()")[0].title.split()[0])


WITH_GLOBAL = "def spread(x):\n    return np.std(x, ddof=lost)"
CHECK = 'sheet.check("spread")'
STORIES = {
    "all right": (7, [GUESS, SPREAD, CHECK, TOTAL]),
    "a variable reused": (2, ["lost = 1", WITH_GLOBAL, CHECK, "lost = 0"]),
    "a variable set later, then reused": (2, [WITH_GLOBAL, "lost = 1", CHECK, "lost = 0"]),
    "a variable mended": (2, ["lost = 0", WITH_GLOBAL, CHECK, "lost = 1"]),
    "a variable never right": (0, ["lost = 0", WITH_GLOBAL, CHECK, "lost = 2"]),
    "a variable deleted": (2, ["lost = 1", WITH_GLOBAL, CHECK, "del lost"]),
    "a module's name reused": (2, [SPREAD, CHECK, "np = 5"]),
    "a helper's variable reused": (
        2,
        ["k = 1", "def f(): return k", WITH_GLOBAL.replace("lost", "f()"), CHECK, "k = 0"],
    ),
    "a list changed in place": (
        2,
        ["k = [1]", WITH_GLOBAL.replace("lost", "k[0]"), CHECK, "k[0] = 0"],
    ),
    "a value changed in place": (4, ["total = np.array([8675.309])", "total *= 2"]),
    "a value filled in later": (4, ["total = np.zeros(1)", "total += 8675.309"]),
    "a function's name given to its result": (2, [SPREAD, CHECK, "spread = spread(np.ones(3))"]),
    "a second attempt that is right": (2, [SLIP, CHECK, SPREAD]),
    "a second attempt that is wrong": (0, [SPREAD, CHECK, SLIP]),
    "a value's name reused": (0, [TOTAL, 'sheet.check("total")', "total = 3"]),
    "every option tried": (0, [GUESS, 'guess = "down"']),
    "the stubs left below": (7, [GUESS, SPREAD, TOTAL, *BLANK[1:4]]),
    "the first cell run again": (2, ["lost = 1", WITH_GLOBAL, "lost = 0", OPEN]),
    "an extra random draw": (7, [GUESS, SPREAD.replace("ret", "np.random.rand(); ret"), TOTAL]),
    "NumPy's types": (5, ['guess = np.str_("Up")', "total = np.float32(8675.309)"]),
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("checks", ["with check cells", "without"])
def test_self_check_and_grader_agree(student, teacher, story, checks):
    expected, cells = STORIES[story]
    cells = [cell for cell in cells if checks != "without" or not cell.startswith("sheet.")]
    student(OPEN, *cells)
    assert points(student) == teacher.run(OPEN, *cells)[0] == expected


def test_a_cell_that_is_edited_and_run_again_leaves_no_credit_behind(student):
    student(OPEN)
    student("lost = 1", cell_id="a")
    student(WITH_GLOBAL, cell_id="b")
    assert points(student) == 2
    student("lost = 0", cell_id="a")
    assert points(student) == 0
    student(SPREAD, cell_id="b")
    student(BLANK[2], cell_id="b")
    assert student(CHECK)[0].kind == "not attempted"


def test_checking_leaves_the_variables_as_they_are(student):
    student(OPEN, "lost = 1", WITH_GLOBAL, "lost = 0", CHECK, "total = 8675.309 + lost")
    assert points(student) == 6


def test_the_summary_explains_a_right_answer_that_was_replaced(student):
    summary = student(OPEN, TOTAL, 'sheet.check("total")', "total = 3", "sheet.summary()")[-1]
    assert re.search("total.*wrong.*set again", summary.details)


def test_a_wrong_answer_gets_its_slip_and_the_small_example(student):
    (notice,) = student(OPEN, SLIP, CHECK)
    assert notice.kind == "wrong" and "Use n - 1." in notice.text
    assert notice.details.endswith("spread(x)\n\n# gave:\n# 1.63299\n\n# should give:\n# 2")
    student(SPREAD)
    assert student.shell.run_cell(notice.details).result == 2


def test_an_error_is_shown_with_the_call_that_raised_it(student):
    (notice,) = student(OPEN, "def spread(x): return x[7]", CHECK)
    assert "IndexError in line 1 (`def spread(x): return x[7]`)" in notice.text
    assert notice.details == "x = np.array([1., 3., 5.])\nspread(x)"


def test_hints_come_one_more_at_a_time(student):
    student(OPEN)
    shown = [[hint.title for hint in student('sheet.hint("spread")')] for _ in range(3)]
    assert shown == [["Hint 1 of 2."], *[["Hint 1 of 2.", "Hint 2 of 2."]] * 2]


@pytest.mark.parametrize("code", ["return '<script>'", "raise ValueError('`<script>`')"])
def test_an_answer_cannot_put_html_in_its_notice(student, code):
    page = student(OPEN, f"def spread(x): {code}", CHECK)[0]._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_an_unknown_sheet_lists_the_known_ones():
    with pytest.raises(ValueError, match="choose from .*01_linear_regression"):
        open_sheet("nothing")


STUB_ABOVE = "def spread(x):\n    raise NotImplementedError\n    return 2"
BLUNDERS = {
    "a misspelt name": ([SPREAD.replace("spread", "spraed"), CHECK], "`spraed`.*rename it"),
    "a misspelt name beside the stub": ([BLANK[2], "def Spread(x): 0", CHECK], "`Spread`"),
    "a cell not run": ([CHECK], "Run the cell"),
    "the stub above the answer": ([STUB_ABOVE, CHECK], "Delete `raise.*line 2"),
    "a mistyped check": (['sheet.check("sprad")'], 'in quotes.*"spread"'),
    "a mistyped hint": (['sheet.hint("nothing like it")'], '"guess".*"spread".*"total"'),
    "a function unquoted": ([SPREAD, "sheet.check(spread)"], 'in quotes.*"spread"'),
    "a value unquoted": ([GUESS, "sheet.check(guess)"], 'in quotes.*"guess"'),
    "an unknown name unquoted": (["sheet.hint(total)"], 'in quotes.*"total"'),
    "no name": (["sheet.check()"], "in quotes"),
    "a written answer": (['sheet.hint("why")'], "written answer"),
    "an interrupt": (["def spread(x):\n    raise KeyboardInterrupt", CHECK], "stopped.*line 2"),
    "endless printing": (["def spread(x):\n    while 1: print(x.size * 'x' * 999)", CHECK], "much"),
    "a cell that no longer compiles": ([SPREAD, SPREAD + ")", CHECK], "Mend its cell.*Syntax"),
    "a summary after a restart": (["sheet.summary()"], "Run the notebook first"),
}


@pytest.mark.parametrize("blunder", BLUNDERS)
def test_a_blunder_gets_one_short_notice_with_the_next_step(student, capsys, blunder):
    (*before, last), advice = BLUNDERS[blunder]
    student(OPEN, *before)
    capsys.readouterr()
    (notice,) = student(last)
    assert re.search(advice, repr(notice)) and notice.kind != "right"
    assert len(repr(notice).splitlines()) < 20 and capsys.readouterr() == ("", "")


def test_an_endless_loop_is_stopped_at_the_graders_limit(student, monkeypatch):
    monkeypatch.setattr(self_check, "MOST_SECONDS", 0.1)
    (notice,) = student(OPEN, "def spread(x):\n    while True: x = x", CHECK)
    assert notice.kind == "wrong" and "grader's limit" in notice.text


def test_a_check_before_the_set_up_says_so_in_a_folder_of_sheets_alone(student, capsys, tmp_path):
    shell, names = student.shell, set(student.shell.user_ns)
    startup = Path(ipython_startup.__file__).read_text("utf-8")
    with contextlib.chdir(tmp_path):
        exec(startup, shell.user_ns)
    assert isinstance(shell.run_cell(CHECK).error_in_exec, NameError)
    exec(startup, shell.user_ns)
    assert not [name for name in shell.user_ns.keys() - names if len(name) > 5]
    assert shell.run_cell(CHECK).success and "Run the set-up cell" in capsys.readouterr().out
    assert student(OPEN, SPREAD, CHECK)[0].kind == "right"


@pytest.mark.parametrize(
    "line",
    [
        "a, total = f()",
        "[total, b] = f()",
        "total: float = 3",
        "a = total = 3",
        "%time total=3",
        "if a: total = 3",
        "a = 1; total = 3",
        "def total(x)",
    ],
)
def test_a_cell_sets_an_answer_however_it_is_assigned(line):
    assert sets(f"import numpy\n{line}", "total")


@pytest.mark.parametrize(
    "line",
    [
        "total == 3",
        "# Try: total = 3",
        "print('Mine: total =', total)",
        "round(total, ndigits=2)",
        "subtotal = 3",
        "a.total = 3",
        "def totals(x):",
    ],
)
def test_a_cell_that_only_mentions_an_answer_does_not_set_it(line):
    assert not sets(line, "total")


def save(*cells, name="mine.ipynb", **writing):
    Path(name).write_text(sheet(*cells, **writing), encoding="utf-8")
    os.utime(name, (time.time() + 1,) * 2)


def test_an_answer_whose_cell_is_gone_from_the_saved_file_is_not_right(student):
    student(OPEN, SPREAD, TOTAL)
    save(OPEN, TOTAL)
    assert "deleted" in student(CHECK)[0].text and points(student) == 4


def test_an_answer_whose_cell_jupyter_reports_as_deleted_is_not_right(student):
    student(OPEN)
    student(SPREAD, cell_id="a")
    student.shell.parent_header = {"metadata": {"deletedCells": ["a"]}}
    assert "deleted" in student(CHECK)[0].text


def test_another_copy_of_the_sheet_does_not_count_against_this_one(student, monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", "exercises/mine.ipynb")
    student(OPEN, SPREAD)
    save(OPEN, SPREAD)
    save(OPEN, name="other.ipynb")
    assert points(student) == 2


def test_a_student_can_learn_what_the_saved_file_earns(student):
    student(OPEN, SPREAD, TOTAL)
    save(OPEN, TOTAL, "sheet.check_saved()")
    (notice,) = student("sheet.check_saved()")
    assert "4 of 7" in repr(notice) and "why" in notice.details


def test_the_summary_says_whether_the_written_answer_is_saved(student):
    student(OPEN, SPREAD)
    save(OPEN, SPREAD)
    assert "NOT in its cell" in student("sheet.summary()")[0].details
    save(OPEN, SPREAD, answer="Because.")
    assert "written: in the saved file" in student("sheet.summary()")[0].details


@pytest.mark.parametrize(
    "source",
    [
        "import statistics as s\ndef f(x): return s.stdev(x)",
        "from statistics import stdev as f",
        "def f(x): return getattr(__import__('statis' + 'tics'), 'stdev')(x)",
        "import functools, statistics\nf = functools.partial(statistics.stdev)",
        "import statistics\ndef f(x):\n try: return statistics.stdev(x)\n except Exception: pass",
    ],
)
@pytest.mark.parametrize("banned", ["statistics", "statistics.stdev"])
def test_a_ban_holds_under_any_alias_and_ends_with_the_call(source, banned):
    exec(source, namespace := {})
    reply = answer(Question("f", "function", ({"x": [1, 3, 5]},), banned=(banned,)), namespace)
    assert reply.status == "failed" and f"`{banned}`" in reply.reason
    assert statistics.stdev([1, 3, 5]) == 2


def test_an_answer_that_changes_its_arguments_does_not_change_the_question():
    question = Question("f", "function", ({"x": np.ones(2)},))
    assert answer(question, {"f": lambda x: x.__imul__(3)}).values == ([3, 3],)
    assert question.calls[0]["x"].tolist() == [1, 1]


@given(st.lists(st.floats(-1e9, 1e9, width=32), min_size=1, max_size=5))
def test_the_container_and_float_type_do_not_matter(numbers):
    for form in (tuple(numbers), np.array(numbers, np.longdouble), np.float32(numbers)[:, None]):
        assert close(plain(form), numbers)
    assert not close(plain([*numbers, 0.0]), numbers)
