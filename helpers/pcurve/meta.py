"""A random-effects meta-analysis, to set beside the p-curve."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers import _inputs
from helpers._inputs import Floats
from helpers.pcurve._distributions import CRITICAL_Z


@dataclass(frozen=True, repr=False)
class MetaAnalysis:
    """The pooled effect of some studies."""

    effect: float
    se: float
    between_sd: float
    """The estimated SD of the true effects, often called τ."""
    studies: int

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval for the mean effect."""
        return self.effect - CRITICAL_Z * self.se, self.effect + CRITICAL_Z * self.se

    def summary(self) -> pd.DataFrame:
        """The pooled effect, its standard error and interval, and the SD between studies."""
        columns = ["effect", "se", "ci95_low", "ci95_high", "between_sd"]
        row = [self.effect, self.se, *self.interval, self.between_sd]
        return pd.DataFrame([row], ["pooled"], columns)

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Meta-analysis of {self.studies:,} studies: effect {self.effect:.3g}, "
            f"95% CI [{low:.3g}, {high:.3g}], SD between studies {self.between_sd:.2g}"
        )


def meta_analysis(effect: ArrayLike, se: ArrayLike) -> MetaAnalysis:
    """Pool effect sizes with standard errors `se`, by DerSimonian and Laird's method."""
    effects, errors = effects_and_errors(effect, se)
    weights, tau2 = 1 / errors**2, 0.0
    q = weights @ (effects - np.average(effects, weights=weights)) ** 2
    if q > len(effects) - 1 > 0:  # the effects vary more than their errors explain
        tau2 = float((q - len(effects) + 1) / (weights.sum() - weights @ weights / weights.sum()))
    weights = 1 / (errors**2 + tau2)
    pooled = float(np.average(effects, weights=weights))
    return MetaAnalysis(pooled, float(weights.sum() ** -0.5), tau2**0.5, len(effects))


def effects_and_errors(effect: ArrayLike, se: ArrayLike) -> tuple[Floats, Floats]:
    """Effect sizes and their standard errors, checked and paired."""
    effect, se = _inputs.aligned(effect=effect, se=se)
    effects, errors = _inputs.vector(effect, "effect"), _inputs.vector(se, "se")
    if len(effects) != len(errors):
        raise ValueError(f"effect has {len(effects)} values but se has {len(errors)}")
    if errors.min() <= 0:
        raise ValueError(f"se must be positive, but holds {errors.min():g}")
    return effects, errors
