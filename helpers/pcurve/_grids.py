"""The two Bayesian p-curves, each as a table: how probable is each bin of p under each atom?"""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import interpolate, optimize, special, stats

from helpers._inputs import Floats
from helpers.pcurve import _distributions as tests
from helpers.pcurve._distributions import CRITICAL_Z, INFINITE_DF, SIGNIFICANCE, z_power

# Bins of z that are 0.05 wide at first lose nothing. Beyond 6, a result is surely real.
P_EDGES = 2 * special.ndtr(-np.geomspace(CRITICAL_Z, 6, 46))

# The candidates for G0 in the z model, each with its probability and its parts. A part is
# (share, centre, scale) of a Student t with 3 df for how far δ lies above its smallest value.
KINDS = {
    "very weak": (0.38, [(1.0, 0.1, 0.14)]),
    "weak": (0.17, [(1.0, 0.7, 0.25)]),
    "medium": (0.14, [(1.0, 1.5, 0.35)]),
    "strong": (0.09, [(1.0, 3.2, 1.0)]),
    "varied": (0.12, [(1.0, 0.7, 1.3)]),
    "divided": (0.1, [(0.6, 0.15, 0.1), (0.4, 3.0, 1.1)]),
}
CUTS = np.linspace(0, 7.8, 101)  # of that distance; the last cell holds all that lies beyond

# What bare p values may have come from: error df, and its probability.
UNKNOWN_DF = {INFINITE_DF: 0.5, 18.0: 0.3, 10.0: 0.2}
# A stated test is treated as the nearest of these, which is near enough to have the same curve.
DF1 = np.array([1.0, 2, 3, 4, 6, 10, 20, 50])
DF2 = np.array([*range(3, 11), 12, 14, 16, 18, 20, 24, 28, 35, 45, 60, 100, 200, INFINITE_DF])


@dataclass(frozen=True, eq=False)
class Grid:
    """Priors over a grid of atoms, and what each atom predicts for a significant result."""

    edges: Floats
    """The log p at which each bin starts, falling from log .05. The last bin has no end."""
    bases: Floats
    """A row for each candidate G0, with its probability of each atom."""
    hyperprior: Floats
    """The probability of each candidate."""
    chance: Floats
    """A row for each atom and a last one for the null, with its probability of each bin."""
    power: Floats
    """For the same rows, the chance that a replication is significant. NaN if it is not known."""

    def position(self, log_p: Floats) -> Floats:
        """Where each significant result lies, in bins: 2.5 is the middle of bin 2."""
        bins = len(self.edges)
        return np.interp(-log_p, -self.edges, np.arange(bins), right=bins - 0.5)


def z_grid(results: pd.DataFrame, min_power: float) -> Grid:
    """An atom is a noncentrality δ: a z test with that δ, or another test with the same power.

    The z that matches a t test's p has an SD well below 1 if df is small. Taken for a z test, its
    lack of p values near .05 would pass for a lack of nulls. So an atom's prediction is averaged
    over the tests that `results` state, and there is an atom for each guess at the others.
    """
    is_bare = results["test"].to_numpy() == "p"
    nearest = [
        known[np.abs(1 / df[~is_bare, None] - 1 / known).argmin(axis=1)]
        for df, known in zip(tests.degrees(results), [DF1, DF2])
    ]
    stated, counts = np.unique(np.column_stack(nearest), axis=0, return_counts=True)
    guesses = UNKNOWN_DF if is_bare.any() else {INFINITE_DF: 1.0}

    table = sum(count * _test_table(min_power, *dfs) for dfs, count in zip(stated, counts))
    by_guess = [table + is_bare.sum() * _test_table(min_power, 1.0, df) for df in guesses]
    atoms = np.stack(by_guess, axis=1).reshape(-1, len(P_EDGES)) / len(results)
    chance = np.vstack([atoms, _per_bin(P_EDGES[None])])
    power = np.append(np.repeat(z_power(deltas(min_power)), len(guesses)), SIGNIFICANCE)

    bases = np.multiply.outer(kinds(), [*guesses.values()]).reshape(len(KINDS), -1)
    hyperprior = np.array([share for share, _ in KINDS.values()])
    return Grid(np.log(P_EDGES), bases, hyperprior, chance, power)


@functools.cache
def probit_grid() -> Grid:
    """An atom is a normal distribution of Φ⁻¹(p), with mean μ and precision λ."""
    edges = np.geomspace(-special.ndtri(SIGNIFICANCE), 40, 160)
    mu_cuts = np.linspace(-6, 0, 61)
    log_cuts = np.r_[-21:-6, -6:-2:0.2, -2:0:26j]
    mu = (mu_cuts[:-1] + mu_cuts[1:])[:, None, None] / 2
    # The first cell, λ below 1e-9, holds 98% of the Gamma prior and is too wide to fit any data.
    log_precision = np.append(-100, (log_cuts[:-1] + log_cuts[1:]) / 2)[:, None]
    precision_cdf = stats.gamma.cdf(np.exp(log_cuts), 0.001, scale=1000)
    base = np.kron(np.diff(special.ndtr(mu_cuts)), np.diff(precision_cdf, prepend=0))

    beyond = special.ndtr((-edges - mu) * np.exp(log_precision / 2)).reshape(-1, len(edges))
    chance = _per_bin(np.vstack([beyond, special.ndtr(-edges)]))
    unknown = np.full(len(chance), np.nan)
    return Grid(special.log_ndtr(-edges), base[None] / base.sum(), np.ones(1), chance, unknown)


def deltas(min_power: float) -> Floats:
    """The noncentralities that a real effect can have in the z model."""
    smallest = optimize.brentq(lambda delta: z_power(delta) - min_power, 0, 9)
    return smallest + (CUTS[:-1] + CUTS[1:]) / 2


@functools.cache
def kinds() -> Floats:
    """A row for each of `KINDS`, with its probability of each of `deltas`."""

    def part(share: float, centre: float, scale: float) -> Floats:
        mass = np.diff(special.stdtr(3, (np.append(CUTS[:-1], np.inf) - centre) / scale))
        return share * mass / mass.sum()

    return np.array([sum(part(*shape) for shape in parts) for _, parts in KINDS.values()])


@functools.lru_cache(maxsize=512)
def _test_table(min_power: float, df1: float, df2: float) -> Floats:
    """Each bin's probability, for an F test with the power of each of `deltas`."""
    # The root of its noncentrality is nearly linear in δ, which serves where power rounds to 1.
    knots = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 5])
    roots = np.sqrt(tests.noncentrality(z_power(knots), df1, df2))
    root = interpolate.make_interp_spline(knots, roots, k=1)(deltas(min_power))
    return _per_bin(tests.chance_below(P_EDGES, df1, df2, root[:, None] ** 2))


def _per_bin(beyond: Floats) -> Floats:
    """From the chance of passing each edge to that of each bin, given significance; never 0."""
    return np.maximum(-np.diff(beyond, append=0) / beyond[:, :1], 1e-100)
