"""Which columns of a user's table hold the results, and how to read a row of them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from math import isnan, nan
from typing import Any

import numpy as np
import pandas as pd

from helpers import tables
from helpers.pcurve._notation import SIGNED, Result, has_statistic, read_result, test_named

# Each role's headers, in lower case and without spaces or punctuation.
HEADERS = {
    "paper": "authors?|(short)?title|paper|article|citation|reference",
    "study": "(study|experiment|exp)(name|label|id|no|number)?",
    "label": "name|label|id",
    "test": "test|testtype",
    "value": "value|stat|statistic|teststatistic|testvalue",
    "sign": "sign",
    "df": "df1?",
    "df2": "df2",
    "t": "t(value|stat)?",
    "F": "f(value|stat)?",
    "chi2": "(chi|χ)(2|sq|squared?)",
    "z": "z(value|score|stat)?",
    "p": "p(val|values?|wert)?",
    "r": "ri?",
    "n": "ni?",
    "n1": "n1i?",
    "n2": "n2i?",
    "d": "(cohens?)?d",
    "g": "(hedges+)?g",
    "effect": "te|yi|es|effect(size)?|estimate|smd|(mean)?difference|fishers?z|zr|(log|ln)[orh]r",
    "ratio": "[orh]r|(odds|risk|hazard)ratio",
    "se": "se(te|i|[dgz]|(log|ln)[orh]r)?|[dg]se|std(err|error)|standarderror",
    "variance": "vi?|var[dg]?|variance",
}
LABELS, SIZES = ("paper", "study", "label"), ("effect", "d", "g")

# From columns to (test, df1, df2, value), in order of preference. A statistic beats a p value,
# which is often rounded. An effect size does not, since the p value may come from another test.
LAYOUTS: dict[tuple[str, ...], Callable[..., tuple[str, float, float, float]]] = {
    ("t", "df"): lambda t, df: ("t", df, nan, t),
    ("F", "df", "df2"): lambda f, df1, df2: ("F", df1, df2, f),
    ("chi2", "df"): lambda chi2, df: ("chi2", df, nan, chi2),
    ("z",): lambda z: ("z", nan, nan, z),
    ("p",): lambda p: ("p", nan, nan, p),
    ("r", "df"): lambda r, df: ("r", df, nan, r),
    ("r", "n"): lambda r, n: ("r", n - 2, nan, r),
    **{(size, "se"): lambda e, se: ("z", nan, nan, e / se) for size in SIZES},
    **{(size, "variance"): lambda e, v: ("z", nan, nan, e / v**0.5) for size in SIZES},
    ("d", "n1", "n2"): lambda d, n1, n2: ("t", n1 + n2 - 2, nan, d / (1 / n1 + 1 / n2) ** 0.5),
    ("g", "n1", "n2"): lambda g, n1, n2: LAYOUTS["d", "n1", "n2"](
        g / (1 - 3 / (4 * (n1 + n2) - 9)), n1, n2
    ),
}
PARTS = ("value", "test")
NULLS = dict.fromkeys(SIGNED + SIZES, 0) | {"ratio": 1}  # the value of no effect
ABOVE = {"se": 0, "variance": 0, "n": 2, "n1": 1, "n2": 1}
# Positive effects under these headers could be ratios, if their median lies in this range.
RATIO_LIKE = {"estimate": (0.65, 10), "effect": (0.9, 1.2), "effectsize": (0.9, 1.2)}
TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average|overall|pooled):?", re.IGNORECASE)


def roles_of(names: Iterable[Any]) -> dict[str, Any]:
    """For each role, the first of the column names that can play it."""
    plain = {name: _plain(name) for name in reversed(list(names))}
    pairs = ((role, name) for role in HEADERS for name in plain)
    return {role: name for role, name in pairs if re.fullmatch(HEADERS[role], plain[name])}


def choose(table: pd.DataFrame, column: str | None) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The columns by their roles, and the roles from which the results come."""
    roles, names = roles_of([column, *table]), ", ".join(map(repr, table.columns[:30]))
    if column is None and roles.keys() >= {"z", "r"}:
        z, r = (tables.numbers(table[roles[role]].tolist(), ".") for role in "zr")
        if np.nansum(np.abs(z) - 1.5 * np.abs(np.arctanh(r.clip(-0.999, 0.999)))) < 0:
            roles.setdefault("effect", roles.pop("z"))  # Fisher's z: a statistic is √n times that
    layouts = [layout for layout in (PARTS, *LAYOUTS) if roles.keys() >= set(layout)]
    if column is not None:  # the other columns may then belong to another result
        if column not in table:
            raise ValueError(f"column {column!r} is not among {names}")
        for layout in layouts:
            if roles[layout[0]] == column:
                return {r: name for r, name in roles.items() if r != "p" or r in layout}, layout
        return {role: roles[role] for role in LABELS if role in roles} | {"text": column}, ("text",)
    if written := [name for name in table if list(table) == [0] or _is_text(table[name])]:
        if len(written) > 1:
            raise ValueError(f"column must name the one to use: {written} all hold statistics")
        return roles_of(table.columns.drop(written)) | {"text": written[0]}, ("text",)
    if not layouts:
        known = "; ".join(map(", ".join, (PARTS, *LAYOUTS)))
        raise ValueError(
            f"Found no results in the columns {names}. Name the one that holds p values or "
            f"statistics with column=, or use one of these sets of headers: {known}. For ratios, "
            "give their logs as `effect`, and the standard errors of those logs"
        )
    _raise_doubts(table, roles, layouts[0])
    return roles, layouts[0]


def describe(roles: dict[str, Any], layout: tuple[str, ...]) -> str:
    """Where the results came from, in words."""
    names = ", ".join(repr(roles[role]) for role in layout)
    if layout[-1] in ("se", "variance"):
        return f"the columns {names}, as z tests against 0"
    return f"the columns {names}" if len(layout) > 1 else f"the column {names}"


def read_row(layout: tuple[str, ...], row: dict[str, Any]) -> Result:
    """One row, given as its filled cells by role. Without its statistic it may give an exact p."""
    if layout[0] not in row and "p" not in row:
        raise ValueError("the result is missing: fill it in or delete the row")
    main = layout[0] if layout[0] in row else "p"
    if main in ("text", "p"):
        try:
            result = read_result(row[main])
        except ValueError as error:
            raise ValueError(f"{row[main][:80]!r}: {error}") from None
    elif layout == PARTS:
        test, df1, df2 = test_named(str(row.get("test"))), _number(row, "df"), _number(row, "df2")
        if test in ("t", "r") and df2 > 0:  # some tables treat t as F(1, df2)
            if df1 > 1:
                raise ValueError(f"{test} has one number of degrees of freedom, not two")
            df1 = df2
        df1, df2 = nan if test in ("z", "p") else df1, df2 if test == "F" else nan
        result = Result("", test, df1, df2, _number(row, "value"))
    else:
        result = Result("", *LAYOUTS[layout](*(_number(row, role) for role in layout)))
    labels = [row[role] for role in ("paper", "study") if role in row] or [row.get("label", "")]
    label = ", ".join(filter(None, map(str, [*labels, result.study])))
    if TOTAL.fullmatch(label):
        raise ValueError(f"{label!r} looks like a summary: delete the row, or rename the study")
    return result._replace(study=label, sign=_sign(row, result))


def _raise_doubts(table: pd.DataFrame, roles: dict[str, Any], layout: tuple[str, ...]) -> None:
    name = roles[layout[0]]
    spread, others = roles.keys() & {"se", "variance"}, roles.keys() & {*SIZES, "ratio", "r", "p"}
    if layout == ("z",) and spread and not others:
        raise ValueError(
            f"{name!r} could hold test statistics or Fisher's z: drop the standard errors "
            "for the first, or rename it 'fisher_z' for the second"
        )
    if layout[0] == "effect" and _plain(name) in RATIO_LIKE:
        low, high = RATIO_LIKE[_plain(name)]
        effects = pd.Series(tables.numbers(table[name].tolist(), "."))
        if effects.min() > 0 and low < effects.median() < high:
            raise ValueError(
                f"{name!r} could hold odds ratios or the like, for which no effect is 1. If so, "
                "give their logs as 'log_or', with the standard errors of those logs. If no effect "
                "is 0, rename it 'difference'"
            )


def _sign(row: dict[str, Any], result: Result) -> int:
    """Negative if any column says so, since tables often give the statistic without its sign."""
    if "sign" in row:
        return int(np.sign(_number(row, "sign")))
    own = [result.value] if result.test in SIGNED else []
    others = [tables.number(row[role], ".") - NULLS[role] for role in NULLS.keys() & row]
    return min((1 if size > 0 else -1 for size in own + others if abs(size) > 0), default=0)


def _number(row: dict[str, Any], role: str) -> float:
    number = tables.number(row.get(role))
    if role in row and isnan(number):
        raise ValueError(f"{row[role]!r} is not a number")
    if role in ABOVE and not number > ABOVE[role]:
        raise ValueError(f"the {role} must be a number above {ABOVE[role]}")
    return number


def _is_text(cells: pd.Series) -> bool:
    """Whether a column mostly holds statistics as papers print them."""
    found = [isinstance(cell, str) and has_statistic(cell) for cell in cells.iloc[:200]]
    return any(found) and 2 * sum(found) >= len(found)


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name)).lower())
