"""One compiled sampler for both mixtures. It reseats each value, and splits or merges clusters.

With the weights averaged out, both are lecture 08's restaurant. A value joins a cluster of m others
in proportion to m + a, and opens a new one beside t others in proportion to α - t a. In a DP a = 0.
In a mixture of k components, a is each weight's Dirichlet parameter and α = k a.
"""

from math import exp, inf, log, sqrt
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import gammaln

from helpers._chains import Arrays
from helpers._inputs import Floats
from helpers.mixtures._reading import Standardised

type Seating = NDArray[np.int64]

SPLIT, MERGE, REALLOCATE = range(3)
FIXED_ALPHA = (0.0, 0.0)  # in place of the shape and rate of its prior

# A step is compiled into its caller. Called from Python, it is plain Python.
step = register_jitable(no_cfunc_wrapper=True, error_model="numpy")


class Model(NamedTuple):
    y: Floats  # sorted
    kappa: float  # how many observations the prior of a mean is worth
    df: float
    rounding_variance: float
    a: float
    alpha_prior: tuple[float, float]
    log_sizes: Floats  # log(m + a) for each size m, but -inf for an empty cluster
    log_constants: Floats  # the part of `_log_posterior` that depends on m alone


class Cluster(NamedTuple):
    size: int
    mean: float
    squares: float  # of the members' deviations from their mean


class Normal(NamedTuple):
    mu: float
    precision: float
    log_height: float


EMPTY = Cluster(0, 0.0, 0.0)


def model_of(data: Standardised, a: float, alpha_prior: tuple[float, float] = FIXED_ALPHA) -> Model:
    y, kappa, df = np.sort(data.y), data.kappa, float(data.prior.df)
    m = np.arange(1, len(y) + 1)
    seatings = gammaln(m + a) - gammaln(1 + a)
    evidence = gammaln((df + m) / 2) - gammaln(df / 2) + (df * log(df) - np.log(1 + m / kappa)) / 2
    by_size = np.append(-inf, np.log(m + a)), np.append(-inf, seatings + evidence)
    return Model(y, kappa, df, data.rounding_variance, a, alpha_prior, *by_size)


class Chain:
    """A chain over seatings z. It starts with each value beside the nearest of `t` random ones."""

    moves = 2.0  # the mean number of split-merge proposals in a sweep
    most_labelled = 5000  # the number of values up to which each z is kept

    def __init__(self, model: Model, t: int, alpha: float, rng: Generator) -> None:
        self.model, self.t, self.alpha, self.rng = model, t, alpha, rng
        centres = np.sort(rng.choice(model.y, t))
        self.z = np.searchsorted((centres[1:] + centres[:-1]) / 2, model.y)

    @property
    def sweep_cost(self) -> int:
        return (len(self.z) + 20) * (3 * int(self.z.max()) + 10 + int(20 * self.moves))

    def advance(self, sweeps: int) -> Arrays:
        """A sweep's table has a row for each `Cluster`, and zeros fill it out to `t` rows."""
        z = np.empty((sweeps, len(self.z) if len(self.z) <= self.most_labelled else 0), np.int16)
        tables, alphas = _run(self.model, self.z, self.alpha, self.moves, self.t, z, self.rng)
        self.alpha, clusters = alphas[-1], np.count_nonzero(tables[:, :, 0], axis=1)
        return {"clusters": clusters, "alpha": alphas, "_tables": tables, "_z": z}


@njit(cache=True, nogil=True, error_model="numpy")
def _run(
    model: Model, z: Seating, alpha: float, moves: float, rows: int, labels: NDArray, rng: Generator
) -> tuple[Floats, Floats]:
    """A sweep for each row of `labels`, into which z is copied. Returns the tables and αs."""
    clusters, history, alphas = _tally(model.y, z), [], np.empty(len(labels))
    log_alone = [_log_posterior(Cluster(1, value, 0.0), model) for value in model.y]
    for sweep in range(len(labels)):
        if _reseat(z, clusters, log_alone, alpha, model, rng):
            clusters = _tally(model.y, z)
        for _ in range(int(moves + rng.random())):
            if _split_or_merge(z, clusters, alpha, model, rng):
                clusters = _tally(model.y, z)
        if model.alpha_prior != FIXED_ALPHA:
            alpha = _draw_alpha(alpha, len(clusters), model, rng)
        alphas[sweep], rows = alpha, max(rows, len(clusters))
        for j, cluster in enumerate(clusters):
            history.append((sweep, j, cluster))
        for i in range(labels.shape[1]):
            labels[sweep, i] = z[i]
    tables = np.zeros((len(labels), rows, 3))
    for sweep, j, cluster in history:
        tables[sweep, j, 0], tables[sweep, j, 1], tables[sweep, j, 2] = cluster
    return tables, alphas


@step
def _reseat(
    z: Seating, clusters: list[Cluster], log_alone: list, alpha: float, model: Model, rng: Generator
) -> bool:
    """Each value stands up and sits down again, given each cluster's μ and σ (Neal's algorithm 2).

    It draws a level below its own seat's weight, and moves to a random rival above that level. This
    slice step is cheaper than a Gibbs step, and moves more often. Returns whether to tally afresh.
    """
    normals = [_draw_normal(cluster, model, rng) for cluster in clusters]
    t, needs_tally = len(clusters), False
    log_sizes, log_opening = model.log_sizes, _log_opening(t, alpha, model.a)
    for i, value in enumerate(model.y):
        own, level = z[i], -rng.standard_exponential()
        seat, rivals, others = own, 0, clusters[own].size - 1
        if others == 0:  # to stay is to open a cluster
            level += _log_opening(t - 1, alpha, model.a) + log_alone[i]
        else:
            level += log_sizes[others] + _log_density(normals[own], value)
            if log_opening + log_alone[i] > level:
                seat, rivals = len(clusters), 1
        for j in range(len(clusters)):
            if j != own and log_sizes[clusters[j].size] + _log_density(normals[j], value) > level:
                rivals += 1
                if rivals == 1 or rng.random() < 1 / rivals:
                    seat = j
        if seat == own:
            continue
        alone = Cluster(1, value, 0.0)
        if seat == len(clusters):
            clusters.append(EMPTY)
            normals.append(_draw_normal(alone, model, rng))
            t += 1
        if others == 0:
            t -= 1
        rest = _merged(clusters[own], Cluster(-1, value, 0.0)) if others else EMPTY
        needs_tally |= rest.squares <= clusters[own].squares / 2  # it is empty, or lost digits
        z[i], clusters[own], clusters[seat] = seat, rest, _merged(clusters[seat], alone)
        log_opening = _log_opening(t, alpha, model.a)
    return needs_tally


@step
def _split_or_merge(
    z: Seating, clusters: list[Cluster], alpha: float, model: Model, rng: Generator
) -> bool:
    """Propose to split a cluster, to merge two, or to share out their members afresh.

    This is Dahl's (2003) sequential allocation, but it picks clusters at random where his picks
    values, so that small clusters get their turn. Returns whether the proposal was accepted.
    """
    t = len(clusters)
    move, first = _pick(3 if model.a else 2, rng), _pick(t, rng)
    second = first if move == SPLIT else (first + 1 + _pick(t - 1, rng)) % t
    whole = clusters[first] if move == SPLIT else _merged(clusters[first], clusters[second])
    fewer = t if move == SPLIT else t - 1  # the number of clusters while these are together
    if fewer == 0 or whole.size == 1 or alpha == fewer * model.a:
        return False

    # Each state's log posterior, plus the log chance of picking these clusters and anchors from it.
    together = _log_posterior(whole, model) - _log_opening(fewer, alpha, model.a)
    together += log((fewer + 1) / (whole.size * (whole.size - 1)))
    now = together if move == SPLIT else _log_apart(clusters[first], clusters[second], model)
    level = now - rng.standard_exponential()
    if move == MERGE and together < level:  # the chance of the allocation could only make it worse
        return False
    members = [i for i in range(len(z)) if z[i] == first or z[i] == second]
    for m in range(len(members) - 1):  # shuffle them, but lead with an anchor from each cluster
        other = m + _pick(len(members) - m, rng)
        while m < 2 and z[members[other]] != (first, second)[m]:
            other = m + _pick(len(members) - m, rng)
        members[m], members[other] = members[other], members[m]
    sides = [z[i] == second for i in members]
    if move != SPLIT:
        level -= _allocate(members, sides, False, model, rng)[0]
    proposed = together
    if move != MERGE:
        log_chance, left, right = _allocate(members, sides, True, model, rng)
        proposed = _log_apart(left, right, model) - log_chance
    if proposed > level:
        for m, i in enumerate(members):
            z[i] = t if sides[m] and move != MERGE else first
    return proposed > level


@step
def _log_apart(left: Cluster, right: Cluster, model: Model) -> float:
    return _log_posterior(left, model) + _log_posterior(right, model) - log(left.size * right.size)


@step
def _allocate(
    members: list[int], sides: list[bool], draw: bool, model: Model, rng: Generator
) -> tuple[float, Cluster, Cluster]:
    """Seat `members` in turn beside either anchor: the log chance of `sides`, and both clusters.

    A side is true for the right. The sides are drawn afresh if `draw`.
    """
    left, right = Cluster(1, model.y[members[0]], 0.0), Cluster(1, model.y[members[1]], 0.0)
    log_left, log_right, log_chance = _log_posterior(left, model), _log_posterior(right, model), 0.0
    sides[0], sides[1] = False, True
    for m in range(2, len(members)):
        alone = Cluster(1, model.y[members[m]], 0.0)
        more_left, more_right = _merged(left, alone), _merged(right, alone)
        if_left, if_right = _log_posterior(more_left, model), _log_posterior(more_right, model)
        odds = exp(min(max((if_right - log_right) - (if_left - log_left), -30.0), 30.0))
        if draw:
            sides[m] = rng.random() < odds / (1 + odds)
        log_chance += log((odds if sides[m] else 1.0) / (1 + odds))
        if sides[m]:
            right, log_right = more_right, if_right
        else:
            left, log_left = more_left, if_left
    return log_chance, left, right


@step
def _draw_alpha(alpha: float, t: int, model: Model, rng: Generator) -> float:
    """Escobar and West's (1995) update of the concentration, given t clusters."""
    (shape, rate), n = model.alpha_prior, len(model.y)
    shape += t - 1
    rate += log(1 + rng.standard_gamma(float(n)) / rng.standard_gamma(alpha + 1))
    if rng.random() < shape / (shape + n * rate):
        shape += 1
    return max(rng.standard_gamma(shape) / rate, 1e-300)


@step
def _posterior_squares(cluster: Cluster, model: Model) -> float:
    """Over a χ² variable, this is a draw of the cluster's σ²."""
    m, mean, squares = cluster
    from_centre = model.kappa * m / (model.kappa + m) * mean**2
    return model.df + squares + m * model.rounding_variance + from_centre


@step
def _log_posterior(cluster: Cluster, model: Model) -> float:
    """A cluster's factor in the posterior of z, with its μ and σ averaged out."""
    log_squares = log(_posterior_squares(cluster, model))
    return model.log_constants[cluster.size] - (model.df + cluster.size) / 2 * log_squares


@step
def _draw_normal(cluster: Cluster, model: Model, rng: Generator) -> Normal:
    m, kappa = cluster.size, model.kappa + cluster.size
    precision = 2 * rng.standard_gamma((model.df + m) / 2) / _posterior_squares(cluster, model)
    mu = m * cluster.mean / kappa + rng.standard_normal() / sqrt(kappa * precision)
    return Normal(mu, precision, (log(precision / 2) - precision * model.rounding_variance) / 2)


@step
def _log_density(normal: Normal, value: float) -> float:
    """Like `_log_posterior`, it leaves out a factor of 1/√π for each value."""
    return normal.log_height - normal.precision * (value - normal.mu) ** 2 / 2


@step
def _tally(y: Floats, z: Seating) -> list[Cluster]:
    """The clusters, after numbering them in z from 0 without gaps."""
    numbers = [-1] * (z.max() + 1)
    clusters: list[Cluster] = []
    for i, value in enumerate(y):
        if numbers[z[i]] < 0:
            numbers[z[i]] = len(clusters)
            clusters.append(EMPTY)
        z[i] = j = numbers[z[i]]
        clusters[j] = _merged(clusters[j], Cluster(1, value, 0.0))
    return clusters


@step
def _merged(one: Cluster, other: Cluster) -> Cluster:
    size, gap = one.size + other.size, other.mean - one.mean
    shift = gap * (other.size / size)
    return Cluster(size, one.mean + shift, one.squares + other.squares + one.size * shift * gap)


@step
def _log_opening(t: int, alpha: float, a: float) -> float:
    return log(alpha - t * a) if alpha > t * a else -inf


@step
def _pick(count: int, rng: Generator) -> int:
    return int(rng.random() * count)
