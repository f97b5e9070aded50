"""A fitted spline, and its terms."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from helpers import _residuals
from helpers._bsplines import BSplines
from helpers._inputs import Floats
from helpers._linear import LinearCurve


@dataclass(frozen=True, eq=False, repr=False)
class Smooth(LinearCurve):
    """One predictor's contribution to y, which averages 0 over the data."""

    edf: float
    """Effective degrees of freedom, without the intercept's: 1 for a straight line."""
    penalty: float
    """λ, in the units of this predictor cubed. It is infinite for a straight line."""
    _bending: float  # σ² / λ: the variance that the slope gains in a unit of x
    _basis: BSplines

    @property
    def knots(self) -> Floats:
        """Where the cubic pieces join, from the lowest x to the highest."""
        return self._basis.knots.copy()

    def summary(self) -> pd.DataFrame:
        """The edf, the most that the basis allows, and λ."""
        row = {"edf": self.edf, "max_edf": len(self._basis) - 1, "penalty": self.penalty}
        return pd.DataFrame([row])

    def __repr__(self) -> str:
        return f"Smooth term: {self.edf:.1f} effective degrees of freedom, λ = {self.penalty:.3g}"

    def _design(self, x: Floats) -> Floats:
        return self._basis(x[:, 0])

    def _beyond(self, x: Floats) -> list[Floats]:
        # Past the end knots the slope's random walk goes on, and adds the variance σ²/λ × d³/3.
        distances = np.maximum([self.knots[0] - x[:, 0], x[:, 0] - self.knots[-1]], 0)
        return list(distances * np.cbrt(self._bending))


@dataclass(frozen=True, eq=False, repr=False)
class SplineFit(LinearCurve):
    """The posterior of a constant plus one smooth curve for each predictor."""

    intercept: float
    """The mean of y. Each term averages 0 over the data."""
    terms: Mapping[Hashable, Smooth]
    """Each predictor's curve, under its column's name in a DataFrame and otherwise its number."""
    noise_sd: float
    """√(RSS / (n - edf))."""
    _y: Floats

    @property
    def edf(self) -> float:
        """Effective degrees of freedom, with the intercept's: 2 for a straight line."""
        return 1 + sum(term.edf for term in self.terms.values())

    @property
    def penalty(self) -> float | Floats:
        """λ, or with several predictors an array of them."""
        values = [term.penalty for term in self.terms.values()]
        return values[0] if len(values) == 1 else np.array(values)

    @property
    def residuals(self) -> Floats:
        """Each y minus the fitted curve, in the order of x's rows."""
        return self._y - self.predict(self._x).mean

    def summary(self) -> pd.DataFrame:
        """Each term's edf, the most that its basis allows, and its λ."""
        return pd.concat(term.summary() for term in self.terms.values()).set_axis(list(self.terms))

    def __repr__(self) -> str:
        return (
            f"Penalised spline on {len(self._y):,} points: edf {self.edf:.1f} with the "
            f"intercept, noise SD {self.noise_sd:.4g}\n"
            + self.summary().to_string(float_format="{:.3g}".format)
            + _residuals.notes(self._x, self._y, self.residuals, self.edf)
        )

    def _design(self, x: Floats) -> Floats:
        designs = [term._basis(column) for term, column in zip(self.terms.values(), x.T)]
        return np.column_stack([np.ones(len(x)), *designs])

    def _beyond(self, x: Floats) -> list[Floats]:
        return [d for j, term in enumerate(self.terms.values()) for d in term._beyond(x[:, [j]])]
