"""The model of lecture 15: person i has y = f(x) + gᵢ(x) + noise, with a curve gᵢ of their own.

The population's curve f is in lecture 04's weight view, f = Xβ. The columns of X are ever rougher
waves, and a prior on β takes the place of the kernel k_f. Given β, people are independent. So each
is (X, y, Cᵢ), where Cᵢ = K_g + σ²I is their block of the lecture's C without K_f, which Xβ carries.
With several conditions, X has waves for each, and K_g includes how a condition suits the person.
"""

import numpy as np
from numpy.typing import ArrayLike

from helpers import _inputs
from helpers._inputs import Floats, Seed
from helpers._threads import one_thread
from helpers.hierarchical import _reading, _search
from helpers.hierarchical._bands import Curves
from helpers.hierarchical._design import Design
from helpers.hierarchical.result import HierarchicalFit

type Person = tuple[Floats, Floats, Floats]


def posterior_mean(people: list[Person], smoothing: Floats) -> Floats:
    """Lecture 01's mean of β, with Cᵢ in place of σ²I.

    `smoothing` is each weight's prior precision, as a multiple of the precision that the data give
    it: near 0 for slow waves, and large for quick ones.
    """
    data_precision = sum(X.T @ np.linalg.solve(C_i, X) for X, _, C_i in people)
    A = data_precision + np.diag(smoothing * np.diag(data_precision))
    return np.linalg.solve(A, sum(X.T @ np.linalg.solve(C_i, y) for X, y, C_i in people))


def covariance(people: list[Person], smoothing: Floats) -> Floats:
    """The jackknife covariance of β, from how far it moves when each person is left out.

    For a plain mean this is the squared standard error. Unlike A⁻¹, it holds even if Cᵢ is wrong.
    """
    N = len(people)
    without = [posterior_mean(people[:i] + people[i + 1 :], smoothing) for i in range(N)]
    moves = posterior_mean(people, smoothing) - without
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
    groups = _reading.independent_groups(data)
    weights = _search.jackknife(sums, design, groups)  # the two functions above, by a faster route
    curves = Curves(data, design, weights, noise_sd, seed)
    return HierarchicalFit(tuple(labels), person_sd, noise_sd, data, curves)
