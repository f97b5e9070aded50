"""From text, files and tables to checked results."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from helpers import _inputs, tables
from helpers.pcurve import _columns
from helpers.pcurve._distributions import with_p_values
from helpers.pcurve._notation import Result, read_result

MOST_RESULTS = 200_000
FAULTS_SHOWN = 10

_BLANK = re.compile(r"[\s,;]*|\s*#(?!\d).*|(?i:sep)=.")  # `#3: z=2.1` is a result, not a comment
_RESULT_LIKE = re.compile(r"[=<>≤]|(\w\(|[.,]|\de-)\d")  # even if mistyped, it is no title
_BARE_P = re.compile(r"[<≤]?\s*0?[.,]\d+")
_CELLS = re.compile(r"[^\t,;|]*\w[^\t,;|]*")

type Results = pd.DataFrame | ArrayLike | str


def parse(text: str) -> pd.DataFrame:
    """Results from text with one a line, as in `t(88)=2.1` or `Study 2: F(1, 40) = 9.1, p < .01`.

    The columns are `study` (the label, or else the line's number), `test`, `df1`, `df2`, `value`,
    its `sign` (0 if it has none), the two-sided `p` recomputed from those, and `log_p`, which
    stays accurate where `p` is too small for a float. Empty lines and lines that start with # are
    skipped. Cells pasted from a spreadsheet, header included, are read as a table.
    """
    if not isinstance(text, str):
        raise ValueError(f"text must be a string with one result a line, not {type(text).__name__}")
    if _is_header(text.lstrip().partition("\n")[0]):
        return _from_table(tables.pasted(text))
    return _from_list("line", _filled(text.splitlines()).items())


def read(
    path: str | Path,
    column: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    **layout: Any,
) -> pd.DataFrame:
    """Results from a text, CSV, TSV or xlsx file, with the columns of `parse`.

    The file is either a list with one result a line, or a table with a header. A table is read
    from the first of these that it has: a column of statistics as text; `test`, `df1`, `df2` and
    `value`; `t`, `F`, `chi2` or `z` with their degrees of freedom; `p`; `r` and `n`; `effect`, `d`
    or `g` with `se`; `d` or `g` with `n1` and `n2`. `column` names the one to use instead. The
    other arguments are those of `tables.read`.
    """
    if column is None and not layout:
        if tables.is_workbook(path):
            lines = _filled("\t".join(row).replace("\n", " ") for row in tables.cells(path, sheet))
        else:
            lines = _filled(tables.text(path).splitlines())
        if start := _start_of_list(lines):
            return _from_list("line", ((n, line) for n, line in lines.items() if n >= start))
    return _from_table(tables.numbered(path, sheet, decimal, **layout), column)


def as_results(given: Results) -> pd.DataFrame:
    """Every result, with the columns of `parse`, from a table, text, or a list of results or p."""
    if isinstance(given, str):
        return parse(given)
    if isinstance(given, pd.DataFrame):
        return _from_table(given)
    if isinstance(given, list | tuple | pd.Series) and any(isinstance(e, str) for e in given):
        return _from_list("position", pd.Series(given, dtype=object).items())
    index = given.index if isinstance(given, pd.Series) else None
    return _from_list("position", pd.Series(_inputs.vector(given, "results_or_p"), index).items())


def _filled(lines: Iterable[str]) -> dict[int, str]:
    """The lines that are neither empty nor comments, by their numbers."""
    stripped = enumerate((line.strip("\ufeff \t\xa0") for line in lines), 1)
    return {number: line for number, line in stripped if not _BLANK.fullmatch(line)}


def _is_header(line: str) -> bool:
    """Whether a line is a row of column names, one of which we know, and no mistyped result."""
    names, holds_number = _CELLS.findall(line), re.search(r"[=<>#]|(?<!\w)(?<!df )\d", line)
    return len(names) > 1 and not holds_number and bool(_columns.roles_of(names))


def _start_of_list(lines: dict[int, str]) -> int | None:
    """The line where a list of results starts, below any title. None if they form a table."""
    top = dict(islice(lines.items(), 200))
    results = {number: line for number, line in top.items() if _RESULT_LIKE.search(line)}
    start = min(results, default=0)
    heading = _CELLS.findall(top.get(start - 1, ""))
    if not results or len(heading) > 1 or any(map(_is_header, top.values())):
        return None
    listed = [line for line in results.values() if "=" in line]
    if start == min(top) or "p" in _columns.roles_of(heading):  # or else they may be no p values
        listed += filter(_BARE_P.fullmatch, results.values())
    return start if 2 * len(listed) >= len(results) else None


def _from_list(unit: str, entries: Iterable[tuple[Any, Any]]) -> pd.DataFrame:
    results = _collect(unit, entries, read_result)
    results.attrs["direction"] = "either"  # in a paper, a sign only says which group came first
    return results


def _from_table(table: pd.DataFrame, column: str | None = None) -> pd.DataFrame:
    roles, layout = _columns.choose(table, column)
    cells = table[list(roles.values())].astype(object).to_numpy()
    if cells.shape[1] > len(roles):
        raise ValueError("two columns have the same name: rename or drop one")
    rows = ({role: cell for role, cell in zip(roles, row) if pd.notna(cell)} for row in cells)
    results = _collect("row", zip(table.index, rows), partial(_columns.read_row, layout))
    results.attrs = dict(table.attrs)
    if "log_p" not in table:  # otherwise it has been read before
        results.attrs["source"] = _columns.describe(roles, layout)
    return results


def _collect(
    unit: str, entries: Iterable[tuple[Any, Any]], read: Callable[[Any], Result]
) -> pd.DataFrame:
    """Read every (place, entry), or name all that cannot be read, so that one round mends them."""
    found, faults = [], []
    for total, (place, entry) in enumerate(entries, 1):
        if total > MOST_RESULTS:
            raise ValueError(f"the number of results must be at most {MOST_RESULTS:,}")
        try:
            result = read(entry).checked()
            label = result.study or (place if isinstance(place, str) else f"{unit} {place}")
            found.append(result._replace(study=label))
        except ValueError as error:
            quoted = f" ({entry[:80]!r})" if isinstance(entry, str) else ""
            faults.append(f"{unit} {place}{quoted}: {error}")
    if len(faults) > FAULTS_SHOWN:
        faults[FAULTS_SHOWN:] = [f"and {len(faults) - FAULTS_SHOWN} more"]
    if faults:
        advice = "\n  Start a line with # to skip it." if unit == "line" else ""
        raise ValueError("\n  ".join(["Cannot use these results:", *faults]) + advice)
    if not found:
        raise ValueError("There are no results: the input is empty")
    return with_p_values(pd.DataFrame(found))
