"""Choosing each term's λ = 1 / ratio² by REML, and averaging over the values that remain likely."""

from functools import partial
from itertools import pairwise

import numpy as np

from helpers._bsplines import BSplines
from helpers._columns import Names
from helpers._inputs import Floats
from helpers._ridge import Posteriors, Ridge, average, scan
from helpers.splines._design import few_rows
from helpers.splines.result import Smooth, SplineFit

MOST_SWEEPS = 200


class Additive:
    """A flat prior on the constant and the slopes, and N(0, ratio² σ²) on each term's bends."""

    def __init__(self, bases: list[BSplines], x: Floats, y: Floats) -> None:
        self.n, (self.X, self.y) = len(y), few_rows(bases, x, y - y.mean())
        self.terms = [slice(*ends) for ends in pairwise(np.cumsum([1, *map(len, bases)]))]
        each, means = np.eye(self.X.shape[1]), self.X[:, 0] @ self.X / self.n
        # A term's B-splines add up to 1, so taking a curve's mean off its weights centres it.
        centring = [each[:, term] - np.outer(each[term].sum(0), means[term]) for term in self.terms]
        self.bends = [centre @ basis.bends() for centre, basis in zip(centring, bases)]
        slopes = [centre @ basis.line() for centre, basis in zip(centring, bases)]
        self.flat = np.column_stack([each[0], *slopes])
        lines = self.X @ self.flat
        if np.linalg.matrix_rank(lines / np.linalg.norm(lines, axis=0), 1e-7) <= len(bases):
            raise ValueError("x has a column that is a linear function of the others: leave it out")

    def ridge(self, term: int, ratios: Floats) -> Ridge:
        """The model as a function of one term's ratio, with the others held."""
        others = [self.bends[j] * ratios[j] for j in np.flatnonzero(ratios) if j != term]
        return Ridge(self.X, self.y, self.n, self.flat, self.bends[term], *others)

    def scan(self, term: int, ratios: Floats) -> Posteriors:
        """The posteriors for one term, from a straight line (ratio 0) to no penalty."""
        ridge = self.ridge(term, ratios)
        at, s = partial(Posteriors, ridge), ridge.s[ridge.s > 0]
        if not len(s) or at(1e-4 / s[0]).edf[0] > self.n - 1:  # too few x to show a bend
            return at(0.0)
        return at(np.append(0, scan(at, 1e-4 / s[0], 1e4 / s[-1], most_edf=self.n - 1)))

    def climb(self, start: Floats, free: list[int]) -> tuple[float, Floats, dict[int, Posteriors]]:
        """Give each free term in turn its best ratio, until the log evidence stops rising."""
        evidence, ratios, scans = -np.inf, start.copy(), {}
        for _ in range(MOST_SWEEPS):
            before = evidence
            for term in free:
                scans[term] = grid = self.scan(term, ratios)
                evidence, ratios[term] = grid.log_evidence[grid.best], grid.ratios[grid.best]
            if len(free) < 2 or evidence < before + 1e-6:
                break
        return evidence, ratios, scans


def solve(bases: list[BSplines], x: Floats, y: Floats, given: Floats, names: Names) -> SplineFit:
    """The fit at the `given` λs, with those that are NaN chosen."""
    model, free = Additive(bases, x, y), np.flatnonzero(np.isnan(given)).tolist()
    # Related predictors compete for the same bends, and the first to claim them can keep them.
    orders = [free, free[::-1]] if len(free) > 1 else [free]
    climbs = [model.climb(np.nan_to_num(given**-0.5), order) for order in orders]
    _, ratios, scans = max(climbs, key=lambda climb: climb[0])

    # The same best fit, once as a function of each term's ratio: that gives each term's edf.
    fits = [Posteriors(model.ridge(j, ratios), ratio) for j, ratio in enumerate(ratios)]
    beta, df = fits[0].means()[0], len(y) - fits[0].edf.item()
    if df < 1e-6:
        raise ValueError("penalty is so small that the curve hits every point: raise it")
    noise_sd = float(np.linalg.norm(model.y - model.X @ beta) / np.sqrt(df))
    grids = list(scans.values()) or [Posteriors(fits[0].ridge, ratios[0], noise_sd)]
    weights = average(grids, [_shares(grid) for grid in grids], beta)
    weights.mean[0] = y.mean()  # the constant, which was taken out of y

    with np.errstate(divide="ignore"):
        penalties = np.where(np.isnan(given), ratios**-2, given).tolist()
    terms = {}
    for j, (key, own) in enumerate(zip(names or range(len(bases)), model.terms)):
        part = weights._replace(mean=weights.mean[own], root=weights.root[own])
        edf = 1 + float(np.sum(1 - fits[j].shrinkage))
        bending = (ratios[j] * noise_sd) ** 2  # σ² / λ
        if j in scans:
            bending = _shares(scans[j]) @ (scans[j].ratios * scans[j].noise_sd) ** 2
        terms[key] = Smooth(part, x[:, [j]], names[j : j + 1], edf, penalties[j], bending, bases[j])
    return SplineFit(weights, x, names, float(y.mean()), terms, noise_sd, y)


def _shares(grid: Posteriors) -> Floats:
    """p(λ | y) at each ratio, as in `model.over_penalties`. Here edf counts only the bends."""
    if len(grid.ratios) == 1:
        return np.ones(1)
    edf = np.sum(1 - grid.shrinkage, axis=1)
    shares = np.exp(grid.log_evidence - grid.log_evidence.max()) * edf * np.gradient(edf)
    return shares / shares.sum()
