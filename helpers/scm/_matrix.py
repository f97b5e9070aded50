"""What counts as a confusion matrix: square, aligned by label, nothing negative."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers import _inputs
from helpers._inputs import Floats

MOST_STIMULI = 2000
TOTAL = re.compile(r"(?i)|(row |column |grand )?(total[se]?|totaal|sum|summe|gesamt|all|σ|∑) ?:?")


def square(counts: ArrayLike | pd.DataFrame) -> tuple[Floats, pd.Index]:
    """The counts without totals and with their columns in the order of their rows; the labels."""
    if isinstance(counts, str | Path):
        raise ValueError("counts must be a table, not a file's name: use scm.fit(scm.read(path))")
    N = np.atleast_1d(_inputs.numbers(counts, "counts"))
    labels = pd.RangeIndex(len(N))
    check_size(max(N.shape))
    if isinstance(counts, pd.DataFrame):
        N, labels = _without_totals(N, counts.index, "row")
        flipped, columns = _without_totals(N.T, counts.columns, "column")
        N = flipped[_positions(labels, columns)].T
    if N.shape != (len(N), len(N)) or len(N) < 2:
        raise ValueError(f"counts must be square and at least 2 by 2, but has shape {N.shape}")
    if N.min() < 0:
        row, column = labels[np.argwhere(N < 0)[0]]
        raise ValueError(f"counts is negative for stimulus {row} and response {column}")
    if not N.any():
        raise ValueError("counts holds nothing but zeros")
    return N, labels.to_flat_index().rename(None)


def check_size(stimuli: int) -> None:
    if stimuli > MOST_STIMULI + 1:  # one more may be the totals
        raise ValueError(f"counts has {stimuli:,} labels, above the limit of {MOST_STIMULI:,}")


def spelling(label: object) -> str:
    """A label as text, so that 1, 1.0 and " 1" are the same."""
    text = unicodedata.normalize("NFC", " ".join(str(label).split()))
    return text.removesuffix(".0") if text.removesuffix(".0").lstrip("-").isdigit() else text


def match_case(stimuli: list[str], responses: list[str]) -> tuple[list[str], list[str]]:
    """Both lists with one spelling for each label, unless both tell labels apart by their case."""
    names = {*stimuli, *responses}
    folded = {name: unicodedata.normalize("NFKC", name).casefold() for name in names}
    shared = set(stimuli) & set(responses)
    if len({folded[name] for name in shared}) < len(shared):
        return stimuli, responses
    first = {folded[name]: name for name in reversed([*stimuli, *responses])}
    return [first[folded[name]] for name in stimuli], [first[folded[name]] for name in responses]


def listed(labels: Iterable[object], most: int = 8) -> str:
    names = [str(label) for label in labels]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + rest


def _positions(rows: pd.Index, columns: pd.Index) -> np.ndarray:
    """For each row, the position of the column with its label."""
    if rows.is_unique and rows.equals(columns):
        return np.arange(len(rows))
    spelt = match_case([spelling(row) for row in rows], [spelling(column) for column in columns])
    stimuli, responses = map(pd.Index, spelt)
    if repeated := [*stimuli[stimuli.duplicated()], *responses[responses.duplicated()]]:
        raise ValueError(f"counts repeats the label {listed(repeated)}")
    if set(stimuli) != set(responses):
        raise ValueError(
            "counts needs the same labels on both sides; "
            f"only among the stimuli (rows): {listed(stimuli.difference(responses))}; "
            f"only among the responses (columns): {listed(responses.difference(stimuli))}"
        )
    return responses.get_indexer(stimuli)


def _without_totals(N: Floats, labels: pd.Index, kind: str) -> tuple[Floats, pd.Index]:
    """Drop a first or last row that is called a total or has no name, once it is seen to be one."""
    for at in (-1, 0):
        if len(labels) > 2 and TOTAL.fullmatch(name := spelling(labels[at])):
            rest, rtol = np.delete(N, at, axis=0), 0.02 if (N % 1).any() else 0  # for rounding
            given = N[at] != 0  # a total that was left blank, as the corner often is, arrives as 0
            if given.any() and np.allclose(rest.sum(axis=0)[given], N[at, given], rtol, atol=0):
                return rest, labels.delete(at)
            if name.casefold() not in ("all", "sum", "σ"):  # these could be stimuli
                raise ValueError(f"the {kind} {name!r} of counts is not the sum of the others")
    return N, labels
