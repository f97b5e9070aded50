"""From the weights to curves, their SDs, and how many SDs wide each band is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, stdtr, stdtrit

from helpers._inputs import Floats
from helpers._linear import ROWS_AT_ONCE
from helpers.hierarchical._design import Design, thinned
from helpers.hierarchical._search import Weights, with_prior

FLIPS, GRID = 2_000, 200
NEIGHBOURHOOD = 0.03  # of the range of x
TINY = 1e-100  # in place of a variance of 0


class Curves(NamedTuple):
    """A curve is a `mix` of the conditions, such as [1, -1] for a difference."""

    data: pd.DataFrame
    design: Design
    weights: Weights
    noise_sd: float
    seed: int

    def mean(self, x: Floats, mix: Floats) -> Floats:
        means = [X @ self.weights.beta for X in self._blocks(x, mix)]
        return np.concatenate(means) + self.design.level * mix.sum()

    def sd(self, x: Floats, mix: Floats) -> Floats:
        variances = [np.sum((self.weights.influence @ X.T) ** 2, 0) for X in self._blocks(x, mix)]
        return np.sqrt(np.concatenate(variances) + self._unseen(x, mix))

    def limits(self, x: Floats, mix: Floats, comparisons: int) -> tuple[Floats, Floats]:
        """Of the pointwise band and the simultaneous one."""
        seen = thinned(self.data["x"].to_numpy(), GRID)
        grid = np.union1d(seen, thinned(x, GRID))
        neighbours = np.exp(-0.5 * ((grid[:, None] - grid) / (NEIGHBOURHOOD * np.ptp(seen))) ** 2)
        spread = Spread(self.weights, self._matrix(grid, mix))
        t = stdtrit(spread.df, 0.975)
        largest_t = np.maximum(spread.simultaneous_limit(neighbours, comparisons, self.seed), t)
        return np.interp(x, grid, t), np.interp(x, grid, largest_t)

    def draw(self, x: Floats, mix: Floats, size: int, rng: np.random.Generator) -> Floats:
        grid = thinned(x, GRID)
        df = np.interp(x, grid, Spread(self.weights, self._matrix(grid, mix)).df)
        people = self.weights.influence @ self._matrix(x, mix).T
        normal = rng.standard_normal((size, len(people))) @ people
        normal += rng.standard_normal((size, 1)) * np.sqrt(self._unseen(x, mix))
        student = normal * np.sqrt(df / chdtri(df, rng.random((size, 1))))
        return self.mean(x, mix) + student

    def _blocks(self, x: Floats, mix: Floats) -> Iterator[Floats]:
        return (self._matrix(part, mix) for part in np.array_split(x, 1 + len(x) // ROWS_AT_ONCE))

    def _matrix(self, x: Floats, mix: Floats) -> Floats:
        return self.design.matrix(x, mix @ self.design.contrasts)[:, self.weights.used]

    def _unseen(self, x: Floats, mix: Floats) -> Floats:
        """The variance that is gained away from the data, where the slope is a random walk."""
        variance = np.full(len(x), (1e-4 * self.noise_sd) ** 2)  # rounding error is no finding
        for condition in np.flatnonzero(mix):
            seen = np.unique(self.data["x"][self.data["condition"] == condition])
            nearest = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, x)]
            variance += mix[condition] ** 2 * np.abs(x - nearest) ** 3 / 3 * self.weights.bending
        return variance


class Spread:
    """What the people add to the variance of the curve Xβ, and its degrees of freedom `df`."""

    def __init__(self, weights: Weights, X: Floats) -> None:
        gains = np.linalg.solve(with_prior(weights.information.sum(axis=0), weights.smoothing), X.T)
        expected = np.array([np.sum(gains * (XX @ gains), axis=0) for XX in weights.information])
        self.expected = expected.sum(axis=0) + TINY  # the variance if C were right, over σ²
        self.groups, variances, N, effective_N = [], [], [], []
        for members in weights.groups == np.unique(weights.groups)[:, None]:
            influence, shares = weights.influence[members] @ X.T, expected[members].clip(TINY)
            shares /= shares.sum(axis=0)
            # Flipping the two or three people who decide a point could not show its long tails.
            self.groups.append(influence / np.sqrt(shares * len(shares) + 0.1))
            variances.append(np.sum(influence**2, axis=0) + TINY)
            N.append([len(shares)])
            effective_N.append(1 / np.sum(shares**2, axis=0))
        self.variance = np.sum(variances, axis=0)
        self.df_if_equal, self.df = (_welch(np.array(variances), n) for n in (N, effective_N))

    def simultaneous_limit(self, neighbours: Floats, comparisons: int, seed: int) -> Floats:
        """From the largest t of lecture 15, under sign flips of each person's influence.

        Each variance is steadied by those of its `neighbours`, as far as they are not copies of it.
        """
        covariance = np.sum([group.T @ group for group in self.groups], axis=0) + TINY
        copied = covariance**2 / np.outer(covariance.diagonal(), covariance.diagonal())
        pooling = neighbours / neighbours.sum(axis=0) * (1 - copied) ** 2
        pooling += np.diag(1 - pooling.sum(axis=0))
        pooling *= self.expected / self.expected[:, None]
        rng, means, variances = np.random.default_rng(seed), 0.0, TINY
        for group in self.groups:
            flipped, N = rng.choice([-1.0, 1.0], (FLIPS, len(group))) @ group, len(group)
            means += flipped
            variances += (N * np.sum(group**2, axis=0) - flipped**2) / (N - 1)
        largest_t = np.sqrt(np.max(np.square(means) / (variances @ pooling), axis=1))
        tail = stdtr(self.df_if_equal, -np.quantile(largest_t, 0.95)) / comparisons
        return -stdtrit(self.df, tail) * np.sqrt(self.variance @ pooling / self.variance)


def _welch(variances: Floats, people: list) -> Floats:
    """The degrees of freedom of a sum of groups' variances, which are the rows."""
    return variances.sum(axis=0) ** 2 / np.sum(variances**2 / np.maximum(np.add(people, -1), 2), 0)
