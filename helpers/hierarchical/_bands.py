"""How many standard errors wide the bands are, at some rows of X."""

import numpy as np
from scipy.special import stdtr, stdtrit

from helpers._inputs import Floats
from helpers.hierarchical._search import Weights, with_prior

FLIPS = 2_000
TINY = 1e-100  # in place of a variance of 0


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
