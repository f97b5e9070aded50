"""Where a predictor's knots go, and the few rows that stand in for all the data."""

import numpy as np
from scipy import sparse

from helpers._bsplines import BSplines
from helpers._inputs import Floats
from helpers._linear import ROWS_AT_ONCE


def basis_for(x: Floats, k: int, name: str = "x") -> BSplines:
    """At most `k` B-splines: on every value if those are few, else evenly or where they crowd."""
    distinct = np.unique(x)
    low, width, quarter = distinct[0], np.ptp(distinct), len(distinct) // 4
    if width == 0:
        raise ValueError(f"{name} never varies, so it has no curve to fit")
    knots = (distinct - low) / width
    if quarter > 1 and knots[-quarter - 1] - knots[quarter] < 1e-7:
        raise ValueError(
            f"{name} has a range over ten million times that of its middle half: "
            "take its logarithm, or look for a code that stands for a missing value"
        )
    if len(knots) > k - 2:
        crowded = np.diff(np.searchsorted(knots, np.linspace(0, 1, 11))).max() > 0.3 * len(knots)
        knots = _by_density(knots, k - 2) if crowded else np.linspace(0, 1, k - 2)
    # Rounding merges knots that differ only as 0.1 + 0.2 does from 0.3.
    return BSplines(np.unique(low + width * knots.round(12)))


def _by_density(distinct: Floats, count: int) -> Floats:
    """Knots that follow the square root of the density: quantiles would leave a long tail bare."""
    ranks = np.linspace(0, len(distinct) - 1, min(4 * count, len(distinct)))
    marks = distinct[ranks.round().astype(int)]
    steps = np.sqrt(np.diff(marks))
    along = np.cumsum([0, *np.minimum(steps, 8 * np.median(steps))])  # an outlier gets few knots
    return np.interp(np.linspace(0, along[-1], count), along, marks)


def few_rows(bases: list[BSplines], x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A short X and y with the same XᵀX, Xᵀy and yᵀy as the data, and so the same posterior.

    X's columns are a constant and each predictor's B-splines.
    """
    count = sum(map(len, bases))
    XtX, Xty = np.zeros((count, count)), np.zeros(count)
    for start in range(0, len(y), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        X = sparse.hstack([basis.sparse(column) for basis, column in zip(bases, x[rows].T)])
        XtX += X.T @ X.toarray()
        Xty += X.T @ y[rows]
    values, vectors = np.linalg.eigh(XtX)
    seen = values > 1e-12 * values[-1]
    size, directions = np.sqrt(values[seen]), vectors[:, seen].T
    short_y = directions @ Xty / size
    # One more row, of zeros, holds what no curve can fit of y: at least the sums' rounding error.
    short_X = np.vstack([size[:, None] * directions, np.zeros(count)])
    rss = max(y @ y - short_y @ short_y, 1e-12 * (y @ y))
    ones = short_X[:, : len(bases[0])].sum(axis=1)  # a predictor's B-splines add up to 1
    return np.column_stack([ones, short_X]), np.append(short_y, np.sqrt(rss))
