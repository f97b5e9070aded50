"""A fitted Bayesian p-curve, and how it prints."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from helpers import _inputs
from helpers._inputs import Floats
from helpers._posterior import Posterior, hdi
from helpers.pcurve._distributions import SIGNIFICANCE
from helpers.pcurve._selection import Selection


@dataclass(frozen=True, eq=False, repr=False)
class BayesianCurve(Selection, Posterior):
    """A fitted Bayesian p-curve.

    Its `draws` hold `null_rate` (φ), `alpha`, `clusters` (of real effects) and, for the z model,
    `mean_power`: the chance that an exact replication is significant, averaged over the results.
    """

    model: str
    min_power: float | None
    """The power of the weakest real effect that the z model allows for."""
    null_probability: Floats
    """For each row of `results`, the posterior probability that it has no effect."""
    _histogram: tuple[Floats, Floats]
    """The falling upper edges of fine bins of p, and the fitted share of results in each."""

    def table(self) -> pd.DataFrame:
        """Each significant result's label, p value and probability of being null."""
        return self.results[["study", "p"]].assign(null_probability=self.null_probability)

    def shares(self, bins: int = 5) -> pd.DataFrame:
        """The `observed` and `fitted` share of results in equal bins of p, by their upper edge."""
        edges = np.linspace(0, SIGNIFICANCE, _inputs.count(bins, "bins", at_most=1000) + 1)
        tops, shares = self._histogram
        below = np.interp(edges[1:], np.append(0, tops[::-1]), np.append(0, shares[::-1].cumsum()))
        observed = np.histogram(self.results["p"], edges)[0] / len(self.results)
        return pd.DataFrame({"observed": observed, "fitted": np.diff(below, prepend=0)}, edges[1:])

    @property
    def reading(self) -> str:
        """What the fit says, and what that rests on, in plain words."""
        low, high = hdi(self.draws["null_rate"])
        sentences = [f"The share of results with no effect is about {self._percent('null_rate')}."]
        if high - low > 0.5:
            sentences.append("That interval is wide: these results cannot settle the matter.")
        if self.min_power is None:
            sentences.append("The probit model can be far too sure of itself: compare the z model.")
        else:
            sentences += [
                f"Exact replications would be significant in about {self._percent('mean_power')} "
                "of cases.",
                f"Real effects with less than {self.min_power:.0%} power count largely as null.",
            ]
        n, barely = len(self.results), int((self.results["p"] > SIGNIFICANCE / 2).sum())
        if barely and special.bdtrc(barely - 1, n, 0.5) < 0.01:
            sentences.append(
                f"Do not rely on these figures: {barely:,} of {n:,} p values lie above .025, more "
                "than even nulls would give. That suggests p-hacking, which the model leaves out."
            )
        return " ".join(sentences)

    def _percent(self, name: str) -> str:
        low, high = hdi(self.draws[name])
        return f"{float(self.draws[name].mean()):.0%} (95% HDI {low:.0%} to {high:.0%})"

    def _heading(self) -> str:
        counted = f"{len(self.results):,} significant, {self.left_out:,} left out (p ≥ .05)"
        words = textwrap.fill(f"{self.reading} {self.notes}", 92)
        return f"Bayesian p-curve, {self.model} model: {counted}\n{words}"
