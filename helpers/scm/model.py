"""The similarity choice model of lecture 12, and two ways to its maximum-likelihood fit."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers import _inputs
from helpers._inputs import Floats
from helpers.scm._matrix import square
from helpers.scm._search import Solution
from helpers.scm.result import ChoiceFit

MOST_STORED = 50_000_000  # numbers in the tables that `ipf` returns
USUAL_MOST_SWEEPS = 10_000


def choice(eta: Floats, beta: Floats) -> Floats:
    """P(r | s), with a row for each stimulus s, from the similarities η and the biases β."""
    strength = eta * beta  # column r is multiplied by β[r]
    return strength / strength.sum(axis=1, keepdims=True)


def parameters(table: Floats) -> tuple[Floats, Floats]:
    """η and β, read back from counts or probabilities that lie in the model."""
    relative = table / np.diag(table)[:, None]
    return np.sqrt(relative * relative.T), 1 / np.sqrt(relative / relative.T).sum(axis=1)


def fit(counts: ArrayLike | pd.DataFrame) -> ChoiceFit:
    """The maximum-likelihood fit of a confusion matrix whose rows are stimuli.

    A DataFrame's columns are matched to its rows by label. The result is `parameters` of the last
    table of `ipf`, found by Newton's method, with NaN for what the table does not identify.
    """
    N, labels = square(counts)
    people = getattr(counts, "attrs", {}).get("people")  # `tabulate` leaves their tables there
    return ChoiceFit(labels, Solution(N), people)


class ConvergenceWarning(UserWarning):
    """The sweeps ran out before the margins matched."""


def ipf(
    counts: ArrayLike | pd.DataFrame, tolerance: float = 1e-9, sweeps: int | None = None
) -> Floats:
    """The fitted table after each sweep, shaped (sweep, stimulus, response). The last is the fit.

    From a table of ones, a sweep rescales all rows, then all columns, then all symmetric pairs. It
    stops when every margin is within `tolerance` of the data's, as a share of that margin, or warns
    after `sweeps` sweeps: by default 10,000, or as many as fit in 400 MB.
    """
    N, _ = square(counts)
    tolerance, most = _inputs.positive(tolerance, "tolerance"), MOST_STORED // N.size
    if sweeps is None:
        sweeps = min(USUAL_MOST_SWEEPS, most)
    rows, columns, pairs = N.sum(axis=1), N.sum(axis=0), N + N.T
    M, history = np.ones_like(N), []
    for _sweep in range(_inputs.count(sweeps, "sweeps", at_most=most)):
        M = M * _ratio(rows, M.sum(axis=1))[:, None]
        M = M * _ratio(columns, M.sum(axis=0))
        M = M * _ratio(pairs, M + M.T)
        history.append(M)
        # Judged on the margins, because the steps can be tiny while those are still off.
        margins = _ratio(np.r_[M.sum(axis=1), M.sum(axis=0)], np.r_[rows, columns])
        if (gap := np.abs(margins - 1).max()) <= tolerance:
            break
    else:
        warnings.warn(
            f"After {sweeps:,} sweeps a margin is still off by {gap:.2g} of itself, so the last "
            "table is not yet the fit. scm.fit finds it directly, and names what is unidentified.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return np.array(history)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, and 1 for an empty margin."""
    return np.divide(top, bottom, out=np.ones_like(top), where=bottom > 0)
