"""How long a student waits: for a lecture, a slider and a self-check."""

import re
from datetime import datetime

from nbclient import NotebookClient
from nbformat import v4

from benchmarks.harness import table
from bnp.building import notebooks
from helpers import course

MOVE_THE_CONTROLS = """
import statistics as _statistics, timeit as _timeit
from helpers.plots.widgets import Explorer as _Explorer

def _timed_show(explorer):
    for control in explorer.controls.values():
        if hasattr(control, "options"):
            start, last = control.index, len(control.options) - 1
            for end in (0, last):
                times = []
                for _ in range(3):
                    control.index = last - end
                    times.append(_timeit.timeit(lambda: setattr(control, "index", end), number=1))
                _redraws.append(_statistics.median(times))
            control.index = start

_redraws = [0.0]
for _explorer in _Explorer.shown.values():
    _timed_show(_explorer)
print(max(_redraws))
"""
USES_PYMC = re.compile(r"\bpm\.|import pymc")


def run() -> str:
    rows = []
    for path in course.notebooks(course.ROOT, "lectures"):
        *cells, last = _executed(path, MOVE_THE_CONTROLS)
        pymc = sum(cell_seconds(cell) for cell in cells if USES_PYMC.search(cell.source))
        others = sum(map(cell_seconds, cells)) - pymc
        redraw = float(last.outputs[-1].text)
        check = "-"
        if (solution := course.ROOT / "solutions" / path.name).exists():
            checks = [cell for cell in _executed(solution) if cell.source.startswith("sheet.check")]
            check = max(map(cell_seconds, checks))
        rows.append([path.stem[:2], others, pymc or "-", redraw or "-", check])
    header = ["Lecture", "Cells without PyMC", "PyMC's cells", "Slowest redraw", "Slowest check"]
    return f"""## Waiting in the notebooks

Seconds in a new kernel, imports included, with Numba's and PyMC's caches warm. A redraw is the
median of three moves of a control to an end of its range, up to the finished PNG. A check is the
first `sheet.check` of an exercise's worked solution.

{table(header, rows)}"""


def _executed(path, *extra):
    notebook = notebooks.read(path)
    notebook.cells += map(v4.new_code_cell, extra)
    NotebookClient(notebook, timeout=None, store_widget_state=False).execute(cwd=path.parent)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def cell_seconds(cell):
    start, end = (cell.metadata.execution[f"iopub.status.{state}"] for state in ("busy", "idle"))
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
