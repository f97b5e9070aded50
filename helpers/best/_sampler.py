"""Independence Metropolis-Hastings for BEST: each step proposes a fresh draw from a Student t.

The t is first fitted to the posterior, by importance sampling. Far scores can be read as outliers
or as a wide group, so they call for several ts. A poor fit costs time, and not accuracy.

A point is a column of coordinates that make the posterior nearly normal: each group's
(μ - median) / σ; each group's log σ(1 + 0.7/ν), since heavier tails go with a smaller σ; and the
fourth root of ν's excess over its lower limit.
"""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from helpers._chains import Arrays, Run
from helpers._inputs import Floats
from helpers.best._reading import Standardised

MOST_TS = 5
CELLS_AT_ONCE = 15_000  # scores × draws, few enough for the processor's cache


class Proposal:
    """An even mixture of multivariate ts, each with a centre and a Cholesky factor, or root."""

    def __init__(self, log_posterior: Callable[..., Floats], data: Standardised) -> None:
        self.log_posterior, self.data = log_posterior, data
        self.centres, sizes = _starts(data), np.array([len(y) for y in data.groups])
        count = len(self.centres)
        spreads = [*(0.9 * sizes) ** -0.5, *(1.7 * sizes) ** -0.5 + (count - 1) / 10, 0.5]
        self.roots = np.array([np.diag(spreads)] * count)
        # Small groups have long-tailed posteriors, in which a short-tailed proposal would stick.
        self.df = min(sizes.min(), 12 if count == 1 else 5)

    def parameters(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """μ and σ, with a row for each group, and ν."""
        groups = len(self.data.groups)
        nu = self.data.lowest_nu + np.square(points[-1] ** 2)
        sigma = np.exp(points[groups:-1]) / (1 + 0.7 / nu)
        return self.data.medians[:, None] + sigma * points[:groups], sigma, nu

    def draw(self, sources: np.ndarray, rng: Generator) -> tuple[Floats, Floats]:
        """A point from each of these ts, and its log weight: posterior over proposal density."""
        centres = self.centres[:, :, None]
        z = rng.standard_normal((centres.shape[1], len(sources)))
        z /= np.sqrt(rng.chisquare(self.df, len(sources)) / self.df)
        points = np.choose(sources, centres + self.roots @ z)
        squares = np.sum((np.linalg.inv(self.roots) @ (points - centres)) ** 2, axis=1)
        densities = (1 + squares / self.df) ** (-(self.df + len(z)) / 2)
        log_proposal = np.log(1 / np.linalg.det(self.roots) @ densities)
        with np.errstate(all="ignore"):  # a point out of range comes out as -inf or NaN
            mu, sigma, nu = self.parameters(points)
            log_jacobian = 2 * np.log(sigma).sum(axis=0) + 3 * np.log(points[-1])
            log_weights = self.log_posterior(mu, sigma, nu) + log_jacobian - log_proposal
        return points, np.where(np.isfinite(log_weights), log_weights, -np.inf)

    def refit(self, j: int, points: Floats, log_weights: Floats) -> None:
        """Move t number j to its weighted points. The heaviest twentieth count alike."""
        weights = softmax(np.minimum(log_weights, np.sort(log_weights)[-len(log_weights) // 20]))
        steps = points - self.centres[j, :, None]  # so a t that has far to go grows along its way
        covariance = steps * weights @ steps.T + 0.01 * self.roots[j] @ self.roots[j].T
        self.centres[j], self.roots[j] = points @ weights, np.linalg.cholesky(covariance)


class Chain:
    """It moves to a proposed point with a chance of that point's weight over its own."""

    def __init__(
        self, proposal: Proposal, point: Floats, log_weight: float, rng: Generator
    ) -> None:
        self.proposal, self.point, self.log_weight, self.rng = proposal, point, log_weight, rng
        self.sweep_cost = 250 + 2 * sum(map(len, proposal.data.groups))

    def advance(self, sweeps: int) -> Arrays:
        sources = self.rng.integers(len(self.proposal.centres), size=sweeps)
        points, log_weights = self.proposal.draw(sources, self.rng)
        log_uniforms = -self.rng.standard_exponential(sweeps)
        path, held, current = [], -1, self.log_weight
        for step, (proposed, log_u) in enumerate(zip(log_weights.tolist(), log_uniforms.tolist())):
            if log_u < proposed - current:
                held, current = step, proposed
            path.append(held)
        points = np.column_stack([points, self.point]).take(path, axis=1)
        self.point, self.log_weight = points[:, -1], current
        mu, sigma, nu = self.proposal.parameters(points)
        return {"mean": mu.T, "sd": sigma.T, "nu": nu}


def sample(log_posterior: Callable[..., Floats], data: Standardised, run: Run) -> Arrays:
    """Refit the proposal until it is efficient, and start the chains from its weighted points."""
    proposal, rng = Proposal(log_posterior, data), run.generators[0]
    ts = range(len(proposal.centres))
    sources = np.repeat(ts, 400 + min(run.draws // 10, 1000))
    # Several ts need time to find their peaks, and a long run repays a close fit.
    fewest_refits = max(2 * (len(ts) - 1), 1 if run.draws > 1000 else 0)
    for refits in itertools.count():
        points, log_weights = proposal.draw(sources, rng)
        if len(set(sources[log_weights > -np.inf])) < len(ts):
            raise ValueError("the prior is too extreme for these scores: widen it")
        weights = softmax(log_weights)
        efficiency = 1 / (weights @ weights) / len(weights)  # effective draws for each proposal
        if refits >= fewest_refits and efficiency > 0.7 - 0.03 * refits:  # ever less is asked
            break
        for j in ts:
            is_own = (sources == j) & (log_weights > -np.inf)
            proposal.refit(j, points[:, is_own], log_weights[is_own])
    starts = zip(rng.choice(len(weights), len(run.generators), p=weights), run.generators)
    chains = [Chain(proposal, points[:, i], float(log_weights[i]), own) for i, own in starts]
    # A poor fit betrays an awkward shape, whose far corners a short run could miss.
    return run.sample(chains, warm_up=0, first_thin=1 if efficiency > 0.3 else 8)[0]


def _starts(data: Standardised) -> Floats:
    """Points on a line, from normal tails about the mean to heavy ones about the median.

    Scores at odds with a prior on the effect size can be reconciled with it by widening either
    group, so those two readings get a point too.
    """
    prior = data.prior
    offsets = [y - median for y, median in zip(data.groups, data.medians)]
    squares = np.array([[y.var(ddof=1), 2 * np.sort(y**2)[len(y) // 2]] for y in offsets])
    sds = np.sqrt(squares + data.rounding_variance).clip(2 / prior.width, prior.width)
    plain, robust = np.log(sds).T
    means = [y.mean() for y in offsets] / sds[:, 0]
    count = int(np.clip(1 + 1.5 * np.max(plain - robust), 1, MOST_TS))
    starts = np.linspace([*means, *plain, 2.3], [*np.zeros_like(means), *robust, 0.8], count)
    if prior.effect_sd and len(offsets) == 2:
        effect = (data.medians[0] - data.medians[1]) / np.sqrt(np.mean(sds[:, 0] ** 2))
        if abs(effect - prior.effect_mean) > 1 + 2 * prior.effect_sd:
            return np.vstack([starts, [0, 0, 0.5, plain[1], 2.3], [0, 0, plain[0], 0.5, 2.3]])
    return starts


def sum_of_logs(y: Floats, mu: Floats, v: Floats) -> Floats:
    """Σ log(v + (y - μ)²) over the scores y, for each draw of μ and v."""
    rows, total = 1 + CELLS_AT_ONCE // len(mu), np.zeros(len(mu))
    for start in range(0, len(y), rows):
        total += np.log(v + (y[start : start + rows, None] - mu) ** 2).sum(axis=0)
    return total
