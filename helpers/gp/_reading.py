"""From a user's x and y to checked data, in which repeated x cost nothing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from helpers import _columns, _inputs
from helpers._inputs import Floats


@dataclass(frozen=True, eq=False)
class Data:
    x: Floats
    """The distinct rows of x, sorted."""
    y: Floats
    """The mean response at each, less `level`."""
    counts: Floats
    scatter: Floats
    """At each x, the sum of squares of the responses around their mean."""
    level: float
    rows: tuple[Floats, Floats]
    """x and y as they were given."""
    names: _columns.Names

    @classmethod
    def read(cls, x: ArrayLike, y: ArrayLike, to_fit: bool) -> Self:
        """To choose settings, x and y must vary, and y is centred."""
        names, rows = _columns.names(x), _inputs.curve_data(x, y, at_least=3 if to_fit else 1)
        level = _level(*rows) if to_fit else 0.0
        order = np.lexsort(rows[0].T[::-1])
        x, y = rows[0][order], rows[1][order] - level
        starts = np.flatnonzero(np.r_[True, np.any(x[1:] != x[:-1], axis=1)])
        counts = np.diff(starts, append=len(y))
        excess = y - np.repeat(y[starts], counts)  # exactly zero where repeats agree
        shift = np.add.reduceat(excess, starts) / counts
        scatter = np.add.reduceat((excess - np.repeat(shift, counts)) ** 2, starts)
        return cls(x[starts], y[starts] + shift, counts.astype(float), scatter, level, rows, names)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in ("x", "y", "counts", "scatter")}
        return replace(self, **arrays)

    @cached_property
    def total(self) -> int:
        """The number of observations, repeats included."""
        return int(self.counts.sum())

    @cached_property
    def most_repeats(self) -> int:
        return int(self.counts.max())

    @cached_property
    def y_and_ones(self) -> Floats:
        """Solving for a constant beside y shows what any other level would do."""
        return np.array([self.y, np.ones(len(self))]).T

    def rounded(self, steps: int) -> Self:
        """The data of a fit, with x moved to a grid of this many steps."""
        x, y = self.rows
        step = np.ptp(x) / steps
        return self.read(x.min() + step * np.rint((x - x.min()) / step), y, to_fit=True)

    def points(self, x: ArrayLike) -> Floats:
        return _columns.as_fitted(x, self.names, self.x.shape[1])


def _level(x: Floats, y: Floats) -> float:
    if np.ptp(y) == 0:
        raise ValueError("y is constant, so it sets no scale: use gp.condition with your own")
    if not 1e-120 < np.ptp(y) < 1e120:
        raise ValueError(f"y spans {np.ptp(y):.0e}, whose square is out of range: change its units")
    if (constant := np.flatnonzero(np.ptp(x, axis=0) == 0)).size:
        where = f" in column {constant[0]}" if x.shape[1] > 1 else ""
        raise ValueError(f"x never varies{where}, so no curve can be fitted along it")
    return float(y.mean())
