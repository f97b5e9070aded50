"""Every test as an F test, with its tail probability under the null and under a real effect.

t² and df r²/(1 - r²) are F(1, df). χ²(k)/k is F(k, ∞), and z² is χ²(1).
"""

import numpy as np
import pandas as pd
from scipy import special, stats

from helpers._inputs import Floats

SIGNIFICANCE = 0.05
CRITICAL_Z = float(-special.ndtri(SIGNIFICANCE / 2))
SMALLEST_P = float(np.finfo(float).tiny)
INFINITE_DF = 1e9  # for z and χ² tests: SciPy's noncentral F loses its accuracy beyond it

type Numbers = Floats | float


def z_power(delta: Numbers) -> Floats:
    """The chance that z ~ N(delta, 1) is significant, in either direction."""
    return special.ndtr(delta - CRITICAL_Z) + special.ndtr(-delta - CRITICAL_Z)


def degrees(results: pd.DataFrame, infinity: float = INFINITE_DF) -> tuple[Floats, Floats]:
    """The df1 and df2 of each result's F test. A bare p value is taken to come from a z test."""
    test, df1, df2 = (results[name].to_numpy() for name in ("test", "df1", "df2"))
    return (
        np.where(np.isin(test, ["F", "chi2"]), df1, 1.0),
        np.select([np.isin(test, ["t", "r"]), test == "F"], [df1, df2], infinity),
    )


def chance_below(p: Numbers, df1: Numbers, df2: Numbers, noncentrality: Numbers) -> Floats:
    """The chance of a p value below `p` under a real effect. For .05, that is the power."""
    return stats.ncf.sf(critical(p, df1, df2), df1, df2, noncentrality)


def critical(p: Numbers, df1: Numbers, df2: Numbers) -> Floats:
    """The F value whose upper tail under the null is `p`. SciPy's own fails for a tiny p."""
    share = special.betainccinv(df1 / 2, df2 / 2, np.maximum(p, 1e-100))
    return df2 / df1 * share / np.maximum(1 - share, 1e-100)


def noncentrality(power: Numbers, df1: Numbers, df2: Numbers) -> Floats:
    """The noncentrality at which a test has this power."""
    f = critical(SIGNIFICANCE, df1, df2)
    of_chi_square = special.chndtrinc(f * df1, df1, 1 - power)  # the more accurate search
    return np.where(df2 < INFINITE_DF, special.ncfdtrinc(df1, df2, 1 - power, f), of_chi_square)


def with_p_values(results: pd.DataFrame) -> pd.DataFrame:
    """Add the two-sided `p`, and `log_p`, which is right even where p is too small for a float."""
    test, value = results["test"].to_numpy(), results["value"].to_numpy()
    df1, df2 = degrees(results, infinity=1e15)  # p is then right to nine digits
    with np.errstate(all="ignore"):
        f = np.select(
            [np.isin(test, ["t", "z"]), test == "r", test == "chi2"],
            [value**2, df2 * value**2 / (1 - value**2), value / df1],
            value,
        )
        log_p = np.where(test == "p", np.log(value), _log_tail(f, df1, df2))
    p = np.where(test == "p", value, np.maximum(np.exp(log_p), SMALLEST_P))
    return results.assign(p=p, log_p=log_p)


def _log_tail(f: Floats, df1: Floats, df2: Floats) -> Floats:
    a, b, odds = df2 / 2, df1 / 2, f * df1 / df2
    # Two forms of one tail, each of which loses digits as its last argument nears 1.
    p = np.where(
        odds < 1, special.betaincc(b, a, odds / (1 + odds)), special.betainc(a, b, 1 / (1 + odds))
    )
    # Where it underflows, its series is so nearly geometric that this sum is right to five digits.
    first = b * np.log(odds) - (a + b) * np.log1p(odds) - np.log(a) - special.betaln(a, b)
    series = first + np.log1p(odds) - np.log(odds + (1 - b) / (a + 1))
    return np.where(p > 1e-300, np.log(p), series)
