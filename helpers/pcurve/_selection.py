"""Which results a p-curve may use: significant, independent, and in the predicted direction."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from helpers.pcurve._distributions import SIGNIFICANCE
from helpers.pcurve._reading import Results, as_results

SIGNS = {"positive": 1, "negative": -1, "either": 0}

type Direction = Literal["positive", "negative", "either"] | None
type PerStudy = Literal["first", "all"] | None


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """What both kinds of p-curve say about their input."""

    results: pd.DataFrame
    """The significant results, in the order given, which are the ones analysed."""
    left_out: int
    """How many results were not significant."""
    against: int
    """How many were significant against the predicted direction."""
    notes: str
    """Which columns and rows were used."""


def select(given: Results, direction: Direction, per_study: PerStudy) -> Selection:
    """A table's `attrs` may name its `source` columns, and the choices that come with it."""
    if direction not in (None, *SIGNS):
        raise ValueError(f"direction must be one of {list(SIGNS)}, not {direction!r}")
    if per_study not in (None, "first", "all"):
        raise ValueError(f"per_study must be 'first' or 'all', not {per_study!r}")
    every = as_results(given)
    direction = direction or every.attrs.get("direction")
    per_study = per_study or every.attrs.get("per_study")
    notes = [f"Read from {every.attrs['source']}."] if "source" in every.attrs else []
    if per_study == "first" and (later := _repeats(every)).any():
        notes.append(f"{later.sum():,} left out that follow the first row of their study.")
        every = every[~later]
    significant = every[every["p"] < SIGNIFICANCE]
    signs = significant["sign"]
    if direction is None and signs.min() < 0 < signs.max():
        raise ValueError(
            f"The significant results differ in sign: {(signs > 0).sum():,} positive and "
            f"{(signs < 0).sum():,} negative. Pass the predicted direction='positive' or "
            "'negative', to leave out the results against it. If each sign is the one that its "
            "own study predicted, pass direction='either'"
        )
    kept = significant[signs * SIGNS[direction or "either"] >= 0]
    if against := len(significant) - len(kept):
        notes.append(f"{against:,} left out against the predicted ({direction}) direction.")
    if kept.empty:
        counted = f"results has no significant result (p < .05) among its {len(every)},"
        raise ValueError(" ".join([counted, "and a p-curve uses only those.", *notes]))
    if per_study is None and len(labels := kept["study"][_repeats(kept)].unique()):
        raise ValueError(
            f"A p-curve needs independent results, but {len(labels):,} label(s) have several "
            f"significant ones: {', '.join(map(repr, labels[:10]))}. Keep one row a study, the "
            "test of its main hypothesis, or pass per_study='first' to use each label's first row. "
            "If the rows come from different people, pass per_study='all'"
        )
    kept.attrs |= {"direction": direction, "per_study": per_study}
    return Selection(kept, len(every) - len(significant), against, " ".join(notes))


def _repeats(results: pd.DataFrame) -> pd.Series:
    """Which rows bear the label of an earlier one?"""
    labels = results["study"].str.casefold().str.replace(" ", "")
    return labels.duplicated() & ~labels.str.fullmatch(r"(line|row|position)\d+")
