"""Every exercise of every sheet: the solution passes, the blank fails, each slip is named.

tests/slips/<sheet>.toml makes each mistake for real. Under an exercise's name it maps a slip's name
to [old, new, old, new, ...], edits of the solution's cell. A name that starts with "right" is
another correct method, which must pass, and one that starts with "wrong:" must merely fail.
"""

import functools
import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

from bnp.building import notebooks
from bnp.building.exercises import blank_sheet
from helpers import course
from helpers.grading.answers import Reply
from helpers.grading.compare import close
from helpers.grading.exercises import Function, Model, Value
from helpers.grading.self_check import SelfCheck
from helpers.grading.sheets import load_sheet
from tests.grading.making import try_exercise

SEEDS = int(os.environ.get("BNP_SEEDS", 5))
CHECKS = sorted(course.checks_folder(course.ROOT).glob("[0-9]*.py"))
every_sheet = pytest.mark.parametrize("name", [path.stem for path in CHECKS])


@functools.cache
def sheet_of(name):
    return load_sheet(course.checks_folder(course.ROOT) / f"{name}.py")


@functools.cache
def run_cells(folder, name):
    """The final namespace, and for each answer its cell's source and the namespace before it."""
    namespace, origins = {"__name__": "__main__"}, {}
    for cell in notebooks.read(course.ROOT / folder / f"{name}.ipynb").cells:
        if cell.cell_type == "code" and not re.match(r"sheet\.\w+\(", cell.source):
            before = dict(namespace)
            exec(cell.source, namespace)
            for answer in sheet_of(name).exercises:
                if answer in namespace and answer not in before:
                    origins[answer] = cell.source, before
    plt.close("all")
    return namespace, origins


def verdict(exercise, namespace, seed):
    return try_exercise(exercise, namespace, np.random.default_rng(seed))


def test_every_solution_has_checks_and_a_blank_sheet():
    for folder in ("solutions", "exercises"):
        assert [p.stem for p in course.notebooks(course.ROOT, folder)] == [p.stem for p in CHECKS]


@every_sheet
def test_the_blank_sheet_is_up_to_date(name):
    stored = (course.ROOT / "exercises" / f"{name}.ipynb").read_text(encoding="utf-8")
    assert stored == blank_sheet(course.ROOT / "solutions" / f"{name}.ipynb"), "bnp build exercises"


@every_sheet
def test_the_sheet_is_complete(name):
    sheet = sheet_of(name)
    cells = notebooks.read(course.ROOT / "exercises" / f"{name}.ipynb").cells
    checked = re.findall(r'^sheet\.check\("(\w+)"\)$', "\n".join(c.source for c in cells), re.M)
    assert checked == list(sheet.exercises)
    assert len(checked) >= 6 and len(sheet.written) == 1
    for exercise in sheet.exercises.values():
        assert len({slip.message for slip in exercise.slips}) == len(exercise.slips) >= 2
        assert len(exercise.hints) >= 2


@every_sheet
def test_solutions_pass_on_many_seeds(name):
    namespace, _ = run_cells("solutions", name)
    for exercise in sheet_of(name).exercises.values():
        seeds = SEEDS if isinstance(exercise, Function) else 3 if isinstance(exercise, Model) else 1
        for seed in range(seeds):
            found = verdict(exercise, namespace, seed)
            assert found.status == "right", (exercise.name, seed, found)


@every_sheet
def test_blanks_are_not_attempted(name):
    namespace, _ = run_cells("exercises", name)
    for exercise in sheet_of(name).exercises.values():
        assert verdict(exercise, namespace, 0).status == "not attempted", exercise.name


@every_sheet
def test_no_given_name_is_taken_for_a_misspelt_answer(name):
    self_check = SelfCheck(sheet_of(name), run_cells("exercises", name)[0])
    assert not any(map(self_check._why_missing, sheet_of(name).exercises))


@every_sheet
def test_a_printed_example_can_be_pasted_and_run(name):
    namespace, _ = run_cells("solutions", name)
    for exercise in sheet_of(name).exercises.values():
        if isinstance(exercise, Function):
            question = exercise.question(np.random.default_rng(0))
            pasted = exercise.judge(question, Reply("failed")).example
            assert f"{exercise.name}(" in pasted
            sheet = SimpleNamespace(inputs={exercise.name: question.calls})
            exec(pasted, namespace | {"sheet": sheet})


@every_sheet
def test_nonsense_is_wrong_and_never_breaks_a_check(name):
    for exercise in sheet_of(name).exercises.values():
        for nonsense in (None, "what", np.nan, [], [[1], [2, 3]], {"a": 1}, np.full(3, np.nan)):
            is_called = isinstance(exercise, Function | Model)
            given = (lambda *_, value=nonsense: value) if is_called else nonsense
            found = verdict(exercise, {exercise.name: given}, 0)
            assert found.status == "wrong" and found.message, (exercise.name, nonsense)


@every_sheet
@pytest.mark.filterwarnings("ignore")
def test_each_slip_gets_its_own_message_and_other_methods_pass(name):
    (_, origins), amiss = run_cells("solutions", name), []
    edits = tomllib.loads((Path(__file__).parent / "slips" / f"{name}.toml").read_text("utf-8"))
    for exercise in sheet_of(name).exercises.values():
        tried = {slip for slip in edits[exercise.name] if not slip.startswith(("right", "wrong:"))}
        assert tried == {slip.name for slip in exercise.slips}
        for slip, edit in edits[exercise.name].items():
            source, before = origins[exercise.name]
            for old, new in zip(edit[::2], edit[1::2], strict=True):
                assert old in source, (exercise.name, slip)
                source = source.replace(old, new)
            exec(source, namespace := dict(before))
            plt.close("all")
            found = verdict(exercise, namespace, 0)
            is_expected = found.status == ("right" if slip.startswith("right") else "wrong")
            if not is_expected or (slip in tried and found.slip != slip):
                amiss.append((exercise.name, slip, found.status, found.slip, found.message))
    assert not amiss, "\n".join(map(str, amiss))


@every_sheet
def test_every_value_lies_clear_of_its_slips(name):
    """Or else a slip could pass, once it is rounded as the task allows."""
    values = [e for e in sheet_of(name).exercises.values() if isinstance(e, Value) and e.expected]
    for value in values:
        (right,) = value.wanted([{}])
        for slip in (slip for slip in value.slips if slip.when is None and not slip.exact):
            (wrong,) = replace(value, expected=slip.gives).wanted([{}])
            tolerance = 2 * value.rtol, 2 * np.asarray(value.atol)
            assert not close(wrong, right, *tolerance), (value.name, slip.name, wrong, right)


@every_sheet
def test_the_sheet_links_to_a_later_lecture(name):
    last = notebooks.read(course.ROOT / "exercises" / f"{name}.ipynb").cells[-1].source
    links = re.findall(r"\(\.\./lectures/(\w+)\.ipynb\)", last)
    later = [path.stem for path in course.notebooks(course.ROOT, "lectures") if path.stem > name]
    assert not later or later[0] in links
