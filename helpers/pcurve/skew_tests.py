"""The classical p-curve of lecture 10: tests of right skew and of flatness, and the power.

A result's pp value is the chance of so small a p, given that it is significant. With no effect it
is p / .05. Stouffer's method joins k of them: Z = Σ Φ⁻¹(pp) / √k. The tests of flatness take 1 - pp
at 33% power instead, and the half tests use only the p below .025.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from helpers._inputs import Floats
from helpers.pcurve._distributions import SIGNIFICANCE, critical, degrees, noncentrality
from helpers.pcurve._reading import Results
from helpers.pcurve._selection import Direction, PerStudy, Selection, select

HALF = SIGNIFICANCE / 2
LOW_POWER = 1 / 3
POWER_LIMITS = 0.05, 0.99
PP_LIMIT = 2.2e-16

READINGS = {
    "evidence present": "Small p values are more common than chance and selective reporting "
    "explain. That points to at least one real effect, not to most being real.",
    "evidence inadequate": "The curve is flatter than studies with 33% power would give. The "
    "effects are absent, or too small for these samples, or hidden by p-hacking.",
    "present but weak": "The curve is skewed to the right, which points to a real effect, yet "
    "flatter than studies with 33% power would give.",
    "inconclusive": "The curve is neither clearly skewed to the right nor clearly flat. "
    "More results are needed.",
}


def classical(
    results: Results, *, direction: Direction = None, per_study: PerStudy = None
) -> "ClassicalCurve":
    """The p-curve app's analysis of the significant results in a table, text or list of p values.

    Where a table's significant results differ in sign, give the predicted `direction`: "positive",
    "negative" or "either". Where they share a label, give `per_study`: "first" uses each label's
    first row, and "all" takes every row as independent. A p value without its test is taken to
    come from a z test. That can move the flatness tests and the power, but not those of skew.
    """
    selection = select(results, direction, per_study)
    kept, p = selection.results, selection.results["p"].to_numpy()
    half = p < HALF
    pp_33, below_half_33 = _pp(p, kept)(LOW_POWER), _pp(HALF, kept)(LOW_POWER)
    z_full, z_half = _right_skew(p)
    return ClassicalCurve(
        **vars(selection),
        z_full=z_full,
        z_half=z_half,
        flat_z_full=_stouffer(1 - pp_33),
        flat_z_half=_stouffer(1 - (pp_33 / below_half_33)[half]),
        binomial_p=float(stats.binom.sf(half.sum() - 1, len(p), 0.5)),
        flat_binomial_p=_at_most(half.sum(), below_half_33),
    )


@dataclass(frozen=True, eq=False, repr=False)
class ClassicalCurve(Selection):
    """The classical tests. A Z counts when it is negative: its p value is Φ(Z)."""

    z_full: float
    """Right skew among the p < .05."""
    z_half: float
    """Right skew among the p < .025. NaN if there are none."""
    flat_z_full: float
    """Flatter than under 33% power, among the p < .05."""
    flat_z_half: float
    """Flatter than under 33% power, among the p < .025. NaN if there are none."""
    binomial_p: float
    """The chance of at least this many p < .025 with no effect."""
    flat_binomial_p: float
    """The chance of at most this many p < .025 under 33% power."""

    @property
    def app_z(self) -> tuple[float, float]:
        """`z_full` and `z_half` as the p-curve app gives them: it raises p to at least 2.2e-16."""
        return _right_skew(np.maximum(self.results["p"].to_numpy(), PP_LIMIT))

    @property
    def verdict(self) -> str:
        """One of "evidence present", "evidence inadequate", "present but weak", "inconclusive"."""
        tests = self.summary()
        skew, flat = tests["skew_p"], tests["flat_p"]
        present = skew["half"] < 0.05 or (skew["half"] < 0.1 and skew["full"] < 0.1)
        inadequate = flat["full"] < 0.05 or (flat["half"] < 0.1 and flat["binomial"] < 0.1)
        if present:
            return "present but weak" if inadequate else "evidence present"
        return "evidence inadequate" if inadequate else "inconclusive"

    @property
    def reading(self) -> str:
        """The verdict in plain words."""
        return READINGS[self.verdict]

    @cached_property
    def power(self) -> float:
        """The one power, from .05 to .99, that fits all results best. Too high if powers vary."""
        return self._power_where(0.0)

    @cached_property
    def power_interval(self) -> tuple[float, float]:
        """The 90% confidence interval for `power`."""
        z = float(special.ndtri(0.95))
        return self._power_where(z), self._power_where(-z)

    def summary(self) -> pd.DataFrame:
        """The Z and p of each test of right skew and of flatness."""
        skew, flat = [self.z_full, self.z_half], [self.flat_z_full, self.flat_z_half]
        columns = {
            "skew_z": [*skew, np.nan],
            "skew_p": [*special.ndtr(skew), self.binomial_p],
            "flat_z": [*flat, np.nan],
            "flat_p": [*special.ndtr(flat), self.flat_binomial_p],
        }
        return pd.DataFrame(columns, index=["full", "half", "binomial"])

    tests = summary

    def shares(self) -> pd.DataFrame:
        """The share of results in each bin up to p = .01, ..., .05: observed and expected."""
        edges = np.arange(6) / 100
        below = [_pp(edge, self.results)(LOW_POWER).mean() for edge in edges[1:]]
        columns = {
            "observed": np.histogram(self.results["p"], edges)[0] / len(self.results),
            "no_effect": 0.2,
            "low_power": np.diff(below, prepend=0),
        }
        return pd.DataFrame(columns, index=pd.Index(edges[1:], name="p"))

    def _power_where(self, z: float) -> float:
        """The power at which the flatness Z, which falls as power rises, equals `z`."""
        pp = _pp(self.results["p"].to_numpy(), self.results)

        @cache
        def excess(power: float) -> float:
            return _stouffer(1 - pp(power)) - z

        lowest, highest = POWER_LIMITS
        if excess(lowest) <= 0:
            return lowest
        if excess(highest) >= 0:
            return highest
        return optimize.brentq(excess, lowest, highest, xtol=1e-5)

    def __repr__(self) -> str:
        def cell(z: float, p: float) -> str:
            shown = "-" if np.isnan(p) else "p < .0001" if p < 1e-4 else f"p = {p:.4f}"
            return ("" if np.isnan(z) else f"Z = {z:.2f}, ") + shown.replace(" 0.", " .")

        low, high = self.power_interval
        lines = [
            f"Classical p-curve: {len(self.results):,} significant, "
            f"{(self.results['p'] < HALF).sum():,} of them below .025; "
            f"{self.left_out:,} non-significant left out",
            f"{'':10}{'Right skew':26}Flatter than 33% power",
            *(
                f"{name:10}{cell(row.skew_z, row.skew_p):26}{cell(row.flat_z, row.flat_p)}"
                for name, row in self.summary().iterrows()
            ),
            f"Power, if all studies share one: {self.power:.0%} (90% CI {low:.0%} to {high:.0%})",
        ]
        notes = self.notes
        if bare := (self.results["test"] == "p").sum():
            notes += f" Flatness and power treat {bare:,} bare p value(s) as z tests."
        if self.app_z[0] != self.z_full:
            app = "The p-curve app raises p values to 2.2e-16, and so gives Z = {:.2f} and {:.2f}."
            notes += " " + app.format(*self.app_z)
        verdict = textwrap.wrap(f"Verdict: {self.verdict}. {self.reading}", 92)
        return "\n".join([*lines, *verdict, *textwrap.wrap(notes.strip(), 92)])


def _pp(p: Floats | float, results: pd.DataFrame) -> Callable[[float], Floats]:
    """The pp value of `p` for each test, as a function of their power.

    It is the lecture's `chance_below(p, δ) / power`, with every test written as an F test.
    """
    df1, df2 = degrees(results)
    f = critical(p, df1, df2)
    designs, which = np.unique([df1, df2], axis=1, return_inverse=True)

    def at(power: float) -> Floats:
        if power == SIGNIFICANCE:
            return np.divide(p, SIGNIFICANCE)
        return stats.ncf.sf(f, df1, df2, noncentrality(power, *designs)[which.ravel()]) / power

    return at


def _right_skew(p: Floats) -> tuple[float, float]:
    return _stouffer(p / SIGNIFICANCE), _stouffer(p[p < HALF] / HALF)


def _stouffer(pp: Floats) -> float:
    if len(pp) == 0:
        return np.nan
    return float(special.ndtri(np.clip(pp, PP_LIMIT, 1 - PP_LIMIT)).sum() / np.sqrt(len(pp)))


def _at_most(successes: int, chances: Floats) -> float:
    """The distribution function of a count whose trials have different chances."""
    groups = zip(*np.unique(chances, return_counts=True))
    pmfs = [stats.binom.pmf(np.arange(trials + 1), trials, chance) for chance, trials in groups]
    return min(float(reduce(np.convolve, pmfs)[: successes + 1].sum()), 1.0)
