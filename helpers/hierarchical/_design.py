"""The design matrix X: a column for each wave and each contrast between conditions."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import interpolate, linalg

from helpers._inputs import Floats

MOST_WAVES, MOST_COLUMNS, MOST_OWN_WAVES = 100, 300, 12


def thinned(x: Floats, most: int) -> Floats:
    """The distinct values in rising order, or `most` of them at even ranks."""
    distinct = np.unique(x)
    return distinct[np.linspace(0, len(distinct) - 1, min(most, len(distinct))).round().astype(int)]


class Design(NamedTuple):
    """The waves are splines: flat, straight, then ever rougher. The contrasts are the mean over
    the conditions, then differences between them. The columns run wave by wave."""

    waves: interpolate.CubicSpline
    frequencies: Floats  # each wave's, in half cycles over the range of x
    contrasts: Floats  # a row for each condition
    lowest_cutoff: float  # the frequency up to which the population's curves are always free
    own_columns: int  # how many of the first columns make a person's own curve
    level: float  # the mean of y

    @classmethod
    def of(cls, data: pd.DataFrame) -> Self:
        rows, low, span = data.groupby("condition").size(), data["x"].min(), np.ptp(data["x"])
        visits = data.groupby(["person", "condition"])["x"].nunique().mean()
        cutoff = max(rows.min() ** (1 / 3) + 5, min(0.6 * visits + 1, 22))
        most = min(MOST_WAVES, MOST_COLUMNS // len(rows), max(int(2 * cutoff), rows.min() // 5))
        knots = thinned(((data["x"].to_numpy() - low) / span).round(6), most)
        each_knot = interpolate.CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
        # The singular vectors of f″ order the splines by ∫f″², which is (π × frequency)⁴.
        _, sizes, bends = np.linalg.svd(np.gradient(knots)[:, None] ** 0.5 * each_knot(knots, 2))
        heights = np.linalg.qr(np.column_stack([knots**0, knots, *bends[::-1][2:]])).Q
        heights *= len(knots) ** 0.5  # so that each wave's mean square is 1
        waves = interpolate.CubicSpline(low + span * knots, heights, bc_type="natural")
        frequencies = np.r_[0, 0, (len(knots) * sizes[::-1][2:] ** 2) ** 0.25 / np.pi]
        rank = data.groupby("condition")["y"].mean().argsort().argsort()  # whatever their labels
        contrasts = linalg.helmert(len(rows), full=True).T[rank] * len(rows) ** 0.5
        own = min(np.sum(frequencies < cutoff / 1.5), MOST_OWN_WAVES, round(visits) + 1)
        return cls(waves, frequencies, contrasts, cutoff, own * len(rows), data["y"].mean())

    def matrix(self, x: Floats, contrasts: Floats) -> Floats:
        """X, for one row of contrasts or one for each x. Waves leave the data in straight lines."""
        inside = x.clip(self.waves.x[0], self.waves.x[-1])
        waves, beyond = self.waves(inside), x != inside
        waves[beyond] += (x - inside)[beyond, None] * self.waves(inside[beyond], 1)
        columns = [waves * contrast[..., None] for contrast in contrasts.T]
        return np.stack(columns, axis=2).reshape(len(x), -1)

    def smoothing(self, cutoffs: Floats) -> Floats:
        """Each column's prior precision over the data's, given each contrast's cutoff."""
        return np.ravel((self.frequencies[:, None] / cutoffs) ** 6) + 1e-10
