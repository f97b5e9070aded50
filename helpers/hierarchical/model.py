"""The model of lecture 15: y = the population's curve + the person's own curve + noise.

The population's curves are Xβ. A person is (X, y, C): their rows of the design matrix, their data,
and the covariance of their own curve plus the noise. The tests hold `fit` to these functions.
"""

import numpy as np
from numpy.typing import ArrayLike

from helpers import _inputs
from helpers._inputs import Floats, Seed
from helpers._threads import one_thread
from helpers.hierarchical import _reading, _search
from helpers.hierarchical._design import Design
from helpers.hierarchical.result import HierarchicalFit

type Person = tuple[Floats, Floats, Floats]


def posterior_mean(people: list[Person], shrinkage: Floats) -> Floats:
    """β, under a prior that gives each weight `shrinkage` times the precision that the data do."""
    A = sum(X.T @ np.linalg.solve(C, X) for X, _, C in people)
    b = sum(X.T @ np.linalg.solve(C, y) for X, y, C in people)
    return np.linalg.solve(A + np.diag(shrinkage * np.diag(A)), b)


def covariance(people: list[Person], shrinkage: Floats) -> Floats:
    """Of β, from how far it moves when each person is left out. So C need not be right."""
    N = len(people)
    without = [posterior_mean(people[:i] + people[i + 1 :], shrinkage) for i in range(N)]
    moves = posterior_mean(people, shrinkage) - without
    return (N - 1) / N * moves.T @ moves


@one_thread()
def fit(
    x: ArrayLike,
    y: ArrayLike,
    person: ArrayLike,
    condition: ArrayLike | None = None,
    *,
    rng: Seed = None,
) -> HierarchicalFit:
    """The population's mean curve in each condition, from a row for each observation.

    `person` and `condition` are labels. People may have any x values and any number of trials, in
    one condition or in several. `rng` sets the sign flips that size the simultaneous bands.
    """
    seed = int(_inputs.generator(rng).integers(2**63))
    data, labels = _reading.read(x, y, person, condition)
    design = Design.of(data)
    sums, person_sd, noise_sd = _search.whitened_sums(data, design)
    weights = _search.jackknife(sums, design, _reading.independent_groups(data))
    return HierarchicalFit(tuple(labels), person_sd, noise_sd, data, design, weights, seed)
