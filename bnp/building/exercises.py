"""Blank sheets, generated from the solution notebooks."""

import ast
import copy
import re
from pathlib import Path

from nbformat import NotebookNode

from bnp.building import notebooks
from bnp.building.publishing import not_ours
from bnp.files import digest, write_whole
from bnp.markers import SOLUTION, WRITTEN
from helpers import course
from helpers.grading.sheets import SHEET_MARKER, WRITTEN_PLACEHOLDER, Sheet, load_sheet

STAMP = "bnp_blank"
"""In a blank sheet's metadata: a hash of its text as it was built."""
_ANY_MARKER = re.compile(r"(?:#|<!--)\s*(?:BEGIN|END)\s+SOLUTION", re.IGNORECASE)


def build_exercises(root: Path) -> list[Path]:
    """Write exercises/ from solutions/, and return the sheets that changed."""
    changed = {}
    for solution in solutions_in(root):
        target, text = root / "exercises" / solution.name, blank_sheet(solution)
        if not target.exists() or target.read_text(encoding="utf-8") != text:
            changed[target] = text
            if target.exists() and not _is_blank(target):
                raise not_ours(target)
    for target, text in changed.items():
        write_whole(target, text)
    return list(changed)


def _is_blank(path: Path) -> bool:
    """Whether a notebook is an earlier blank of its sheet, which nobody has run or typed in."""
    notebook = notebooks.read(path)
    text = _typed(notebook)
    was_run = any(cell.get("execution_count") or cell.get("outputs") for cell in notebook.cells)
    was_edited = notebook.metadata.get(STAMP, digest(text)) != digest(text)
    return not (was_run or was_edited) and SHEET_MARKER.findall(text) == [path.stem]


def _typed(notebook: NotebookNode) -> str:
    return "\n".join(cell.source for cell in notebook.cells)


def solutions_in(root: Path) -> list[Path]:
    if not (solutions := course.notebooks(root, "solutions")):
        raise ValueError(f"{root} has no solutions/ folder with notebooks in it")
    return solutions


def blank_sheet(solution: Path) -> str:
    """The text of the notebook that students get: no answers and no outputs."""
    check_file = course.checks_folder(solution.parent.parent) / f"{solution.stem}.py"
    if not check_file.is_file():
        raise ValueError(f"{solution.name} needs its checks in exercises/checks/{check_file.name}")
    sheet, notebook = load_sheet(check_file), notebooks.read(solution)
    notebook.cells = [blank for cell in notebook.cells if (blank := _blank(cell, sheet)).source]
    text = _typed(notebook)
    if _ANY_MARKER.search(text):
        raise ValueError(f"{solution.name} has a solution marker that is unpaired or misspelt")
    if SHEET_MARKER.findall(text) != [sheet.name]:
        raise ValueError(f'{solution.name} must call open_sheet("{sheet.name}") once')
    if sorted(WRITTEN.findall(text)) != sorted(sheet.written):
        raise ValueError(f"{solution.name} and its checks name different written answers")
    if missing := [name for name in sheet.exercises if not re.search(rf"\b{name}\b", text)]:
        raise ValueError(f"{solution.name} never mentions {', '.join(missing)}, which is checked")
    notebook.metadata[STAMP] = digest(text)
    return notebooks.as_text(notebook)


def _blank(cell: NotebookNode, sheet: Sheet) -> NotebookNode:
    cell = copy.deepcopy(cell)
    if cell.cell_type == "code":
        cell.outputs, cell.execution_count = [], None
        cell.source = SOLUTION.sub(lambda block: _stub(block, sheet), cell.source).strip()
    else:
        placeholder = WRITTEN_PLACEHOLDER if WRITTEN.search(cell.source) else ""
        cell.source = SOLUTION.sub(placeholder, cell.source).strip()
    return cell


def _stub(block: re.Match[str], sheet: Sheet) -> str:
    """What stands in for a solution: it runs without an error, and counts as not attempted."""
    if block["indent"]:
        return f"{block['indent']}raise NotImplementedError  # replace this line with your code"
    names = (node for node in ast.walk(ast.parse(block["body"])) if isinstance(node, ast.Name))
    assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    answers = [name for name in sheet.exercises if name in assigned]
    return "\n".join(f"{name} = ...  # replace the dots with your answer" for name in answers)
