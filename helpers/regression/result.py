"""A fitted regression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from helpers import _residuals
from helpers._inputs import Floats
from helpers._linear import LinearCurve
from helpers._prediction import interval_95
from helpers.bases import BasisFunction, design_matrix


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(LinearCurve):
    """The weights' posterior. `predict` gives a new row φ the mean φμ and the variance φA⁻¹φᵀ."""

    noise_sd: float
    log_evidence: float
    """The log marginal likelihood of y, at the chosen or given scales."""
    residuals: Floats
    _one_minus_leverage: Floats
    _y: Floats
    _basis: BasisFunction | None
    _first_row: Floats  # of the design matrix

    @property
    def weights(self) -> Floats:
        """The posterior mean of β, one value for each column of the design matrix."""
        return self._weights.mean.copy()

    @property
    def weight_covariance(self) -> Floats:
        """Lecture 01's A⁻¹, widened for the doubt about any scale that the fit chose."""
        return self._weights.root @ self._weights.root.T

    @property
    def leverage(self) -> Floats:
        """How much each y moves its own fitted value, from 0 to 1."""
        return 1 - self._one_minus_leverage

    @property
    def loo_residuals(self) -> Floats:
        """Each y minus its prediction from all the other points, at this prior and noise SD."""
        return self.residuals / self._one_minus_leverage

    @property
    def edf(self) -> float:
        """Effective degrees of freedom: how many weights the data, not the prior, settle."""
        return float(self.leverage.sum())

    def summary(self) -> pd.DataFrame:
        """Each weight's posterior mean, SD and 95% HDI."""
        mean, sd = self.weights, np.sqrt(np.diag(self.weight_covariance))
        if self._basis is not None:
            names = [f"weight[{column}]" for column in range(len(mean))]
        elif len(mean) == 2:
            names = ["intercept", "slope"]
        else:
            names = ["intercept", *(f"slope[{key}]" for key in self._names or range(len(mean) - 1))]
        interval = dict(zip(["hdi95_low", "hdi95_high"], interval_95(mean, sd, self._weights.df)))
        return pd.DataFrame({"mean": mean, "sd": sd, **interval}, index=names)

    def __repr__(self) -> str:
        return (
            f"Bayesian regression on {len(self.residuals):,} points: noise SD {self.noise_sd:.4g}, "
            f"log evidence {self.log_evidence:.1f}\n"
            + self.summary().to_string(float_format="{:.5g}".format, max_rows=12)
            + _residuals.notes(self._x, self._y, self.residuals, self.edf)
        )

    def _design(self, x: Floats) -> Floats:
        # The first fitted point goes along, to expose a basis that rescales itself to each x.
        design, first = design_matrix(np.vstack([self._x[:1], x]), self._basis), self._first_row
        rounding = 1e-12 * np.abs(first).max()
        if design[0].size != first.size or not np.allclose(design[0], first, 1e-6, rounding):
            raise ValueError(
                "basis gives a point a different row in different company, so it cannot predict: "
                "work out any mean, range or knots once, outside the function"
            )
        return design[1:]
