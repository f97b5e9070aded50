"""A fit to many people, and the curves that it predicts."""

import itertools
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtri, stdtrit

from helpers import _inputs, _residuals
from helpers._inputs import Floats, Seed
from helpers.bases import MOST_CELLS
from helpers.hierarchical._bands import Spread
from helpers.hierarchical._design import Design, thinned
from helpers.hierarchical._search import ROWS_AT_ONCE, Weights

GRID = 200
NEIGHBOURHOOD = 0.03  # of the range of x


@dataclass(frozen=True, eq=False, repr=False)
class MeanCurve:
    """A population's mean curve, or the difference of two. Each array has a value for each x."""

    x: Floats
    mean: Floats
    curve_sd: Floats
    curve_band: tuple[Floats, Floats]
    """The lower and upper ends of the 95% band, point by point."""
    simultaneous_band: tuple[Floats, Floats]
    """The ends of the band that holds the whole curve at once, in 95% of studies."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each x, with the mean, its SD, and the ends of both bands."""
        ends = [f"{band}_{end}" for band in ("curve", "simultaneous") for end in ("low", "high")]
        values = [self.x, self.mean, self.curve_sd, *self.curve_band, *self.simultaneous_band]
        return pd.DataFrame(dict(zip(["x", "mean", "curve_sd", *ends], values)))

    summary = to_frame

    def __repr__(self) -> str:
        return self.to_frame().to_string(max_rows=10, float_format="{:.5g}".format)


@dataclass(frozen=True, eq=False, repr=False)
class HierarchicalFit:
    """The population's mean curve in each condition."""

    conditions: tuple[Any, ...]
    """The conditions' labels. Without conditions, there is one called "all"."""
    person_sd: float
    """How far a person's own curve typically lies from the population's."""
    noise_sd: float
    """How far an observation typically lies from the person's own curve."""
    _data: pd.DataFrame
    _design: Design
    _weights: Weights
    _seed: int

    def predict(self, x: ArrayLike, condition: Any = None) -> MeanCurve:
        """The population's mean curve in one condition, or else averaged over the conditions."""
        return self._curve(_inputs.vector(x, "x"), self._mix(condition))

    def difference(self, x: ArrayLike, a: Any, b: Any) -> MeanCurve:
        """The mean curve in condition `a` minus that in `b`."""
        if not (mix := self._mix(a) - self._mix(b)).any():
            raise ValueError(f"a and b must be two different conditions of {self.conditions}")
        return self._curve(_inputs.vector(x, "x"), mix)

    def draw(self, x: ArrayLike, size: int = 1, rng: Seed = None, condition: Any = None) -> Floats:
        """`size` plausible mean curves of the population, one a row."""
        x, rng, mix = _inputs.vector(x, "x"), _inputs.generator(rng), self._mix(condition)
        size = _inputs.count(size, "size", at_most=MOST_CELLS // max(len(x), GRID))
        (mean, spread), grid = self._at(x, mix), thinned(x, GRID)
        df = np.interp(x, grid, Spread(self._weights, self._matrix(grid, mix)).df)
        normal = rng.standard_normal((size, len(spread))) @ spread
        return mean + normal * np.sqrt(df / chdtri(df, rng.random((size, 1))))

    @property
    def residuals(self) -> Floats:
        """Each y minus the population's curve in its condition, in the order of the rows."""
        residuals = self._data["y"].to_numpy() - self._design.level
        for _, rows in self._data.groupby(["condition", self._data.index // ROWS_AT_ONCE]):
            mix = np.eye(len(self.conditions))[rows["condition"].iloc[0]]
            residuals[rows.index] -= self._matrix(rows["x"].to_numpy(), mix) @ self._weights.beta
        return residuals

    def summary(self) -> pd.DataFrame:
        """For each condition: how many people and observations it has, and its range of x."""
        table = self._data.groupby("condition").agg(
            people=("person", "nunique"),
            rows=("y", "size"),
            x_low=("x", "min"),
            x_high=("x", "max"),
        )
        return table.set_axis(pd.Index(self.conditions, name="condition"))

    def __repr__(self) -> str:
        x, y = self._data["x"].to_numpy(), self._data["y"].to_numpy()
        pairs = list(itertools.combinations(self.conditions, 2))
        lines = [
            f"Mean curve of {self._data['person'].nunique():,} people, from {len(y):,} rows",
            f"People stray from it with SD {self.person_sd:.3g}; noise SD {self.noise_sd:.3g}",
        ]
        if pairs:
            also = f", widened for {len(pairs)} comparisons" if len(pairs) > 1 else ""
            lines.append(f"By the 95% simultaneous band{also}:")
        lines += [self._finding(thinned(x, GRID), a, b, len(pairs)) for a, b in pairs]
        is_full = self._weights.used[-len(self.conditions) :].any()
        if is_full and len(np.unique(x)) > len(self._design.frequencies) >= 50:
            lines.append("Note: the curve may have finer detail than the fit. Try a part of x.")
        wrapped = (textwrap.fill(line, 88, subsequent_indent="    ") for line in lines)
        return "\n".join(wrapped) + _residuals.notes(x[:, None], y, np.zeros(len(y)))

    def _finding(self, x: Floats, a: Any, b: Any, comparisons: int) -> str:
        low, high = self._curve(x, self._mix(a) - self._mix(b), comparisons).simultaneous_band
        found = []
        for word, clear in [("above", low > 0), ("below", high < 0)]:
            runs = np.flatnonzero(np.diff(clear, prepend=False, append=False)).reshape(-1, 2)
            spans = [" to ".join(f"{v:g}" for v in np.unique(x[[i, j - 1]])) for i, j in runs]
            found += [f"{word} {b} at x = {', '.join(spans)}"] if spans else []
        nothing = (
            f"  no clear difference between {a} and {b}, which does not show that there is none"
        )
        return f"  condition {a} is {', and '.join(found)}" if found else nothing

    def _mix(self, condition: Any) -> Floats:
        """The weight of each condition in a curve."""
        if condition is None:
            return np.full(len(self.conditions), 1 / len(self.conditions))
        if np.ndim(condition) or condition not in self.conditions:
            raise ValueError(f"condition must be one of {self.conditions}, not {condition!r}")
        return np.eye(len(self.conditions))[self.conditions.index(condition)]

    def _matrix(self, x: Floats, mix: Floats) -> Floats:
        return self._design.matrix(x, mix @ self._design.contrasts)[:, self._weights.used]

    def _at(self, x: Floats, mix: Floats) -> tuple[Floats, Floats]:
        """The curve, and rows whose squares sum to its variance: the people's, and one for gaps."""
        X, (beta, influence, *_) = self._matrix(x, mix), self._weights
        unseen = np.full(len(x), (1e-4 * self.noise_sd) ** 2)  # rounding error is no finding
        # Away from the data the slope is a random walk, as in a spline.
        for condition in np.flatnonzero(mix):
            seen = np.unique(self._data["x"][self._data["condition"] == condition])
            nearest = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, x)]
            unseen += mix[condition] ** 2 * np.abs(x - nearest) ** 3 / 3 * self._weights.bending
        mean = X @ beta + self._design.level * mix.sum()
        return mean, np.vstack([influence @ X.T, np.sqrt(unseen)])

    def _curve(self, x: Floats, mix: Floats, comparisons: int = 1) -> MeanCurve:
        """A band is mean ± limit × SD: the limit is Student's t, or sign flips' largest |t|."""
        parts = (self._at(part, mix) for part in np.array_split(x, 1 + len(x) // ROWS_AT_ONCE))
        mean, sd = np.hstack([(mean, np.linalg.norm(spread, axis=0)) for mean, spread in parts])
        seen = thinned(self._data["x"].to_numpy(), GRID)
        grid = np.union1d(seen, thinned(x, GRID))
        neighbours = np.exp(-0.5 * ((grid[:, None] - grid) / (NEIGHBOURHOOD * np.ptp(seen))) ** 2)
        spread = Spread(self._weights, self._matrix(grid, mix))
        t = stdtrit(spread.df, 0.975)
        largest_t = np.maximum(spread.simultaneous_limit(neighbours, comparisons, self._seed), t)
        half_widths = (sd * np.interp(x, grid, limit) for limit in (t, largest_t))
        return MeanCurve(x, mean, sd, *[(mean - half, mean + half) for half in half_widths])
