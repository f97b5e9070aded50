"""A confusion matrix from a researcher's table: wide, long, or one row a trial."""

import itertools
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers import tables
from helpers._inputs import Floats
from helpers.scm._bootstrap import people_as_text
from helpers.scm._matrix import TOTAL, check_size, listed, match_case, spelling, square

USUAL_NAMES = {
    "stimulus": {"stimulus", "stimuli", "stim", "presented", "target", "actual", "true"},
    "response": {"response", "responses", "resp", "answer", "reported", "predicted", "choice"},
    "count": {"count", "counts", "freq", "frequency", "n"},
}
PERSON = re.compile(
    r"(?i)(sub|subj|subject|participant|person|observer|listener|child|patient|worker|pp|ppt|vp)"
    r"s?[\W_]?(id|nr|no|num|number|code)?|[ps]?id"
)
WHOLE = re.compile(r"\d+|[1-9]\d{0,2}([.,]\d{3})+")
MARKS_FOR_ZERO = {"", "-", "–", "—", ".", "·"}


def read(
    path: str | Path, *, sheet: str | None = None, decimal: str | None = None, **options: Any
) -> pd.DataFrame:
    """The square, labelled table of counts in a CSV, TSV or xlsx file. Rows are stimuli.

    A wide file has the responses along the top and the stimuli down the side. Any other goes to
    `tabulate`, with the `options` stimulus=, response=, count=, person=, where= and pool=.
    """
    lines = tables.cells(path, sheet)
    width = max(map(len, lines), default=0)
    full = [at for at, line in enumerate(lines) if len(line) == width]
    if full and len(full) == len(lines[full[0] - 1]) == width - 1:
        lines[full[0] - 1].insert(0, "")  # R writes no corner cell
    grid = tables.grid(lines)
    start = grid.head(2 * grid.shape[1] + 100)  # any titles, and all of a wide table
    # A long table's header is the row that names the most of stimulus, response and count.
    names = [{*usual, _plain(options.get(role) or role)} for role, usual in USUAL_NAMES.items()]
    named = np.sum([start.head(100).map(_plain).isin(each).any(axis=1) for each in names], axis=0)
    wide = _wide(start)
    if wide is None:  # the stimuli may be on the right
        wide = _wide(start.iloc[:, np.roll(range(start.shape[1]), 1)])
    if wide is None and named.max() < 2:
        wide = _bare(start)
    if wide is None:
        rows = grid.iloc[named.argmax() + 1 :].set_axis(grid.iloc[named.argmax()], axis=1)
        return tabulate(rows, decimal=decimal, **options)
    if unused := [name for name, value in options.items() if value and name != "pool"]:
        raise ValueError(f"{listed(unused)} needs a long table, but this file is wide")
    return _checked(pd.DataFrame(_counts(wide, decimal), wide.index, wide.columns))


def tabulate(
    rows: pd.DataFrame,
    *,
    stimulus: str | None = None,
    response: str | None = None,
    count: str | None = None,
    person: str | None = None,
    where: Mapping[str, object] | None = None,
    pool: bool = False,
    decimal: str | None = ".",
) -> pd.DataFrame:
    """The square table from one row a trial, or from one row a cell with a column of counts.

    `stimulus`, `response`, `count` and `person` name those columns, if their names are not the
    usual ones. `where`, as in {"noise": "high"}, keeps some of the rows. `pool` adds up several
    counts for one cell. The table remembers each person's counts, for its intervals.
    """
    if not isinstance(rows, pd.DataFrame):
        raise ValueError(f"rows must be a DataFrame, not {type(rows).__name__}")
    rows = rows.astype(object).where(rows.notna(), "").map(spelling).rename(columns=spelling)
    rows = rows.loc[:, rows.ne("").any() | (rows.columns != "")]
    names = _roles(rows, {"stimulus": stimulus, "response": response, "count": count})
    for name, value in (where or {}).items():
        column = rows[_column(rows, "where", name)]
        rows = rows[column.map(_plain) == _plain(value)]
        if rows.empty:
            raise ValueError(f"where: {name} is never {value!r}, only {listed(column.unique())}")
    others = rows.loc[:, rows.ne("").any() & ~rows.columns.isin(names.values())].nunique()
    if person is not None:
        names["person"] = _column(rows, "person", person)
    elif ids := [name for name in others.sort_values().index if PERSON.fullmatch(name)]:
        names["person"] = ids[0]  # a finer id is the trial's

    cells = _cells(rows, names, decimal)
    repeats = cells.groupby(["stimulus", "response"]).size()
    if not pool and "count" in names and repeats.max() > 1:
        raise ValueError(
            f"{' → '.join(repeats.idxmax())} has several counts. Columns that vary: "
            f"{listed(others.index[others > 1])}. Choose one table with where={{column: value}}, "
            "or add them up with pool=True"
        )
    if not pool and "count" not in names and len(others) and repeats.nunique() == 1:
        raise ValueError(
            "every stimulus and response occur together equally often, so the rows look like "
            f"cells. Name the column of counts with count= ({listed(others.index)}), or pass "
            "pool=True if each row is one trial"
        )
    table = _crossed(cells)
    if "person" in names:
        table.attrs["people"] = people_as_text(cells, table.index)
    return table


def _wide(grid: pd.DataFrame) -> pd.DataFrame | None:
    """The cells beyond a corner from which much the same labels run along and down, if any."""
    fullest = grid.head(100).ne("").sum(axis=1).argmax()  # titles and captions are above it
    for top, side in itertools.product(range(fullest + 1), range(min(grid.shape[1], 3))):
        corner, responses = grid.iat[top, side], grid.iloc[top, side + 1 :]
        stimuli, cells = grid.iloc[top + 1 :, side], grid.iloc[top + 1 :, side + 1 :]
        matched = stimuli.map(_plain).isin({*map(_plain, responses)} - {""})
        kept = matched | cells.ne("").any(axis=1)  # the other rows are captions or footnotes
        is_count = _plain(corner).isdigit() and not (corner == "0" and matched.all())
        if stimuli[matched].nunique() >= max(2, kept.sum() / 2) and not is_count:
            cells = cells.set_axis(stimuli).set_axis(responses, axis=1)
            return cells.loc[kept.to_numpy(), cells.ne("").any() | (cells.columns != "")]
    return None


def _bare(grid: pd.DataFrame) -> pd.DataFrame | None:
    """A square of numbers with no labels, or with the responses' alone, if it is that."""
    values = tables.numbers(grid.replace("", "0").to_numpy().ravel(), ".").reshape(grid.shape)
    is_numbers, size = ~np.isnan(values).any(axis=1), grid.shape[1]
    is_no_title = is_numbers | (grid.ne("").mean(axis=1) > 0.5)
    table = grid.iloc[np.argmax(is_no_title) :]
    if len(table) not in (size, size + 1) or not is_numbers[-size:].all():
        return None
    labels = table.iloc[0] if len(table) > size else np.arange(1, size + 1)
    return pd.DataFrame(table.tail(size).to_numpy(), labels, labels)


def _roles(rows: pd.DataFrame, named: dict[str, str | None]) -> dict[str, str]:
    """The names of the columns of stimuli, responses and, if there is one, counts."""
    found = {role: _column(rows, role, name) for role, name in named.items() if name is not None}
    for role in named.keys() - found.keys():
        matches = [name for name in rows if _plain(name) in USUAL_NAMES[role]]
        matches = [name for name in matches if name not in found.values()]
        if len(matches) > 1:
            raise ValueError(f"{role} could be any of the columns {listed(matches)}: name one")
        if matches:
            found[role] = matches[0]
    missing = [role for role in ("stimulus", "response") if role not in found]
    rest = [name for name in rows if name not in found.values()]
    if missing and not (found and len(rest) == len(set(rest)) == len(missing)):
        raise ValueError(
            "found neither a wide table, with the same labels along its top and down its side, "
            f"nor columns for the stimulus and the response. The top row has {listed(rows)}. For "
            "a long table, name the columns with stimulus= and response="
        )
    if len(set(found.values())) < len(found):
        raise ValueError("stimulus, response and count must name different columns")
    return found | dict(zip(missing, rest))


def _cells(rows: pd.DataFrame, names: dict[str, str], decimal: str | None) -> pd.DataFrame:
    """Each row's stimulus, response, count and perhaps person, without a last row of totals."""
    if rows.empty:
        raise ValueError("the table has a header but no rows")
    cells = pd.DataFrame(rows[list(names.values())].to_numpy(), list(rows.index), list(names))
    cells["count"] = _counts(cells[["count"]], decimal)[:, 0] if "count" in names else 1.0
    last, above = cells.iloc[-1], cells.iloc[:-1]
    is_total = all(TOTAL.fullmatch(last[role]) for role in ("stimulus", "response"))
    if is_total and np.isclose(last["count"], above["count"].sum()):
        cells = above
    for role in names.keys() - {"count"}:
        if len(blank := cells.index[cells[role].isin(["", "NA", "NaN", "#N/A"])]):
            raise ValueError(f"{names[role]} is missing in row {listed(blank)}: mend or drop those")
    stimuli, responses = match_case(cells["stimulus"].tolist(), cells["response"].tolist())
    return cells.assign(stimulus=stimuli, response=responses)


def _crossed(cells: pd.DataFrame) -> pd.DataFrame:
    """The summed counts, with the stimuli in the order of the rows or else of their numbers."""
    labels, responses = list(cells["stimulus"].unique()), list(cells["response"].unique())
    check_size(max(len(labels), len(responses)))
    labels = sorted(labels, key=int) if all(map(str.isdecimal, labels)) else labels
    never_given = [label for label in labels if label not in responses]
    table = cells.pivot_table("count", "stimulus", "response", "sum", fill_value=0)
    table = _checked(table.reindex(labels, columns=responses + never_given, fill_value=0))
    if never_given:
        message = f"{listed(never_given)} is a stimulus but never a response: is it misspelt?"
        warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parent),))
    return table


def _column(rows: pd.DataFrame, argument: str, name: str) -> str:
    matches = [column for column in rows if _plain(column) == _plain(name)]
    if len(matches) != 1:
        raise ValueError(f"{argument}: {name!r} must name one of the columns {listed(rows, 20)}")
    return matches[0]


def _counts(cells: pd.DataFrame, decimal: str | None) -> Floats:
    """Cells as numbers, with a blank or a dash for 0."""
    written = ["0" if cell in MARKS_FOR_ZERO else cell for cell in cells.to_numpy().ravel()]
    has_counts = any(map(str.isdecimal, set(written) - {"0", "1"}))
    if not decimal and has_counts and all(map(WHOLE.fullmatch, written)):
        written = [re.sub("[.,]", "", cell) for cell in written]  # so 2.602 is in the thousands
    values = tables.numbers(written, decimal).reshape(cells.shape)
    if len(bad := np.argwhere(~(values >= 0))):
        row, column = bad[0]
        place = f"row {cells.index[row]}, column {cells.columns[column]}"
        raise ValueError(f"{place}: {cells.iat[row, column]!r} is not a count")
    return values


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    N, labels = square(table.rename(index=spelling))
    counts = N if (N % 1).any() else N.astype(np.int64)
    return pd.DataFrame(counts, labels.rename("stimulus"), labels.rename("response"))


def _plain(label: object) -> str:
    return spelling(label).casefold()
