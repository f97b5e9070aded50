"""From a user's scores and prior to the sampler's."""

from dataclasses import dataclass

import numpy as np

from helpers import _inputs
from helpers._inputs import Floats
from helpers._rounding import resolution_of, with_exact_ties

MOST_STEPS = 12  # the span of a rating scale, or of differences of seven-point ratings
NEARLY_NORMAL = 30.0


@dataclass(frozen=True, kw_only=True)
class Prior:
    """The priors. The defaults are Kruschke's, which scale with the pooled scores."""

    effect_mean: float = 0.0
    """With `effect_sd`, the mean of a normal prior on the effect size."""
    effect_sd: float | None = None
    """The SD of that prior. None leaves the means independent and vague."""
    nu_mean: float = 30.0
    """The prior mean of ν, which is 1 plus an exponential variable."""
    width: float = 1000.0
    """In pooled SDs: a mean's prior SD, and a group SD's upper limit. One over it is the lower."""

    def __post_init__(self) -> None:
        if _inputs.numbers(self.effect_mean, "effect_mean").ndim:
            raise ValueError(f"effect_mean must be one number, not {self.effect_mean!r}")
        if self.effect_sd is not None:
            _inputs.positive(self.effect_sd, "effect_sd")
        elif self.effect_mean != 0:
            raise ValueError("effect_mean needs an effect_sd, which says how firmly it is believed")
        if _inputs.positive(self.nu_mean, "nu_mean") <= 1:
            raise ValueError(f"nu_mean must be above 1, not {self.nu_mean!r}")
        if not 2 <= _inputs.positive(self.width, "width") <= 1e12:
            raise ValueError(f"width must be between 2 and 1e12, not {self.width!r}")


class Standardised:
    """One or two groups of scores, in units where their pooled mean is 0 and their pooled SD 1."""

    def __init__(self, groups: list[Floats], prior: Prior) -> None:
        self.prior = prior
        pooled = with_exact_ties(np.concatenate(groups))
        if (spread := np.ptp(pooled)) == 0:
            raise ValueError("the scores hold one value throughout, so they have no scale")
        self.centre, step = pooled.mean(), resolution_of(pooled)
        self.resolution = step if spread < (MOST_STEPS + 0.5) * step else 0.0
        self.unit = spread * np.std((pooled - self.centre) / spread, ddof=1)  # squares can overflow
        self.zero = -self.centre / self.unit  # what one group is compared with
        self.rounding_variance = (self.resolution / self.unit) ** 2 / 12
        self.groups = np.split((pooled - self.centre) / self.unit, [len(groups[0])])[: len(groups)]
        self.medians = np.array([np.sort(y)[len(y) // 2] for y in self.groups])
        # With ν below the odds of its commonest score, a group would shrink onto that score and
        # take all the rest for outliers. So ν keeps well above them. Ratings have no outliers.
        ties = [np.unique(y, return_counts=True)[1].max() - 1 for y in self.groups]
        odds = max(tied / (len(y) - tied) for tied, y in zip(ties, groups))
        lowest = NEARLY_NORMAL if self.resolution else (2 * odds) ** 2
        self.lowest_nu = float(min(max(lowest, 1), NEARLY_NORMAL))
