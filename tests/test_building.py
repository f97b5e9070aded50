"""Blank sheets, stored outputs and widgets."""

import matplotlib.pyplot as plt
import pytest
from nbformat import v4

from bnp.building import notebooks
from bnp.building.exercises import build_exercises
from bnp.building.running import store_outputs
from helpers import plots
from helpers.plots.widgets import Explorer

CHECKS = """
from helpers.grading.exercises import Value
EXERCISES = [Value("total", expected=3, hints=[], slips=[])]
"""


def write(path, *sources):
    path.parent.mkdir(parents=True, exist_ok=True)
    notebook = v4.new_notebook(cells=[v4.new_code_cell(source) for source in sources])
    path.write_text(notebooks.as_text(notebook), encoding="utf-8")
    return path


def blank_of(root, source):
    write(root / "solutions" / "sums.ipynb", 'sheet = open_sheet("sums")', source)
    (root / "exercises" / "checks").mkdir(parents=True)
    (root / "exercises" / "checks" / "sums.py").write_text(CHECKS)
    return notebooks.read(build_exercises(root)[0]).cells[-1].source


def test_a_named_value_becomes_dots_and_its_working_is_removed(tmp_path):
    source = "a = 1\n### BEGIN SOLUTION\nb = 2\ntotal = a + b\n### END SOLUTION"
    assert blank_of(tmp_path, source) == "a = 1\ntotal = ...  # replace the dots with your answer"
    assert build_exercises(tmp_path) == []


@pytest.mark.parametrize("end", ["", "## END SOLUTION", "### end solution"])
def test_a_broken_marker_never_lets_a_solution_through(tmp_path, end):
    with pytest.raises(ValueError, match="unpaired or misspelt"):
        blank_of(tmp_path, f"### BEGIN SOLUTION\ntotal = 3\n{end}")
    assert not (tmp_path / "exercises" / "sums.ipynb").exists()


@pytest.mark.parametrize(
    "work", [('"execution_count": null', '"execution_count": 1'), ("total = ...", "total = 4")]
)
def test_a_sheet_that_somebody_worked_in_is_not_overwritten(tmp_path, work):
    blank_of(tmp_path, "### BEGIN SOLUTION\ntotal = 3\n### END SOLUTION")
    sheet = tmp_path / "exercises" / "sums.ipynb"
    worked = sheet.read_text("utf-8").replace(*work)
    sheet.write_text(worked, "utf-8")
    with pytest.raises(ValueError, match="was edited since"):
        build_exercises(tmp_path)
    assert sheet.read_text("utf-8") == worked


def test_outputs_are_stored_once_and_an_error_changes_nothing(tmp_path):
    path = write(
        tmp_path / "a.ipynb", "from helpers import plots\nwith plots.working('A'): print(42)"
    )
    assert store_outputs(path) and not store_outputs(path)
    assert [output.text for output in notebooks.read(path).cells[0].outputs] == ["42\n"]
    before = write(path, "1 / 0").read_bytes()
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        store_outputs(path)
    assert path.read_bytes() == before


def test_a_widget_redraws_passes_errors_on_and_leaves_no_figure_open():
    control = plots.slider("Divisor", [0, 1, 2], start=1.2)
    explorer = Explorer(lambda n: plots.axes("x", str(2 // n)), {"n": control})
    first, figures = bytes(explorer.image.value), plt.get_fignums()
    control.value = 2
    assert first.startswith(b"\x89PNG") and bytes(explorer.image.value) != first
    with pytest.raises(ZeroDivisionError):
        control.value = 0
    assert plt.get_fignums() == figures


def test_an_answer_hides_again_when_another_slider_moves():
    drawn, controls = [], {"n": plots.slider("Mystery", [1, 2]), "answer": plots.reveal()}
    Explorer(lambda n, answer: drawn.append((n, answer)), controls)
    controls["answer"].value = "shown"
    controls["n"].value = 2
    assert drawn == [(1, "hidden"), (1, "shown"), (2, "hidden")]
