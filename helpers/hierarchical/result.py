"""A fit to many people, and the curves that it predicts."""

import itertools
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers import _inputs, _residuals
from helpers._inputs import Floats, Seed
from helpers.bases import MOST_CELLS
from helpers.hierarchical._bands import GRID, Curves
from helpers.hierarchical._design import thinned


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
    _curves: Curves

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
        return self._curves.draw(x, mix, size, rng)

    @property
    def residuals(self) -> Floats:
        """Each y minus the population's curve in its condition, in the order of the rows."""
        residuals = self._data["y"].to_numpy().copy()
        for number, rows in self._data.groupby("condition"):
            mix = self._mix(self.conditions[number])
            residuals[rows.index] -= self._curves.mean(rows["x"].to_numpy(), mix)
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
        waves, used = len(self._curves.design.frequencies), self._curves.weights.used
        if used[-len(self.conditions) :].any() and len(np.unique(x)) > waves >= 50:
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

    def _curve(self, x: Floats, mix: Floats, comparisons: int = 1) -> MeanCurve:
        """A band is mean ± limit × SD: the limit is Student's t, or sign flips' largest |t|."""
        mean, sd = self._curves.mean(x, mix), self._curves.sd(x, mix)
        t, largest_t = self._curves.limits(x, mix, comparisons)
        pointwise, simultaneous = ((mean - k * sd, mean + k * sd) for k in (t, largest_t))
        return MeanCurve(x, mean, sd, pointwise, simultaneous)
