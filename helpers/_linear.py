"""Predictions and draws for a curve that is a weighted sum of a design matrix's columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from helpers import _columns, _inputs
from helpers._inputs import Floats, Seed
from helpers._prediction import Prediction
from helpers.bases import MOST_CELLS

ROWS_AT_ONCE = 8_192


class Weights(NamedTuple):
    """The posterior of β: Student's t on `df`, with the scale matrix root @ root.T."""

    mean: Floats
    root: Floats
    noise_sd: float
    df: float


@dataclass(frozen=True, eq=False, repr=False)
class LinearCurve:
    """A fit to the points `_x`. A subclass says how to build the design matrix."""

    _weights: Weights
    _x: Floats
    _names: _columns.Names

    def predict(self, x: ArrayLike) -> Prediction:
        """The posterior of the curve, and of a new observation, at each x."""
        x = _columns.as_fitted(x, self._names, self._x.shape[1])
        beta, root, noise_sd, df = self._weights
        designs = map(self._design, np.array_split(x, 1 + len(x) // ROWS_AT_ONCE))
        mean, variance = np.hstack([(X @ beta, np.sum((X @ root) ** 2, axis=1)) for X in designs])
        variance += sum(distance**3 / 3 for distance in self._beyond(x))  # see `_random_bends`
        return Prediction.from_variance(mean, variance, noise_sd, df).at(x, self._names)

    def draw(self, x: ArrayLike, size: int = 1, rng: Seed = None) -> Floats:
        """`size` curves from the posterior, without noise, one a row."""
        x, rng = _columns.as_fitted(x, self._names, self._x.shape[1]), _inputs.generator(rng)
        beta, root, _, df = self._weights
        size = _inputs.count(size, "size", at_most=MOST_CELLS // max(len(x), len(beta)))
        X = self._design(x)
        spread = rng.standard_normal((size, root.shape[1])) @ (X @ root).T
        spread += sum(_random_bends(far, size, rng) for far in self._beyond(x) if far.any())
        if df < np.inf:  # from normal to Student's t
            spread *= np.sqrt(df / rng.chisquare(df, (size, 1)))
        return X @ beta + spread

    def _design(self, x: Floats) -> Floats:
        raise NotImplementedError

    def _beyond(self, x: Floats) -> list[Floats]:
        """For each end at which the slope goes on as a standard random walk, how far out x is."""
        return []


def _random_bends(distance: Floats, size: int, rng: np.random.Generator) -> Floats:
    """The integral of a random walk, drawn exactly at each distance d. Its variance is d³ / 3."""
    distinct, place = np.unique(distance, return_inverse=True)
    gaps = np.diff(distinct, prepend=0)
    turns, within = rng.normal(0, np.sqrt(gaps), (2, size, len(gaps)))
    mean_slopes = np.cumsum(turns, axis=1) - turns / 2 + within / np.sqrt(12)
    return np.cumsum(gaps * mean_slopes, axis=1)[:, place]
