"""One sampler for both Bayesian p-curves: Metropolis moves on a stick-breaking mixture.

The data are a histogram, and G0 lies on a grid of atoms. Lecture 11's Gibbs sampler crawls where
weak effects and nulls explain the same results, because the assignments then pin the weights. Here
the likelihood sums over the assignments, which are drawn only to count clusters and average power.

Many results fix the first moments of the histogram, but little else. So after each move the null
and the first few pieces of the stick trade weight until the mixture has its old moments again.
The moves' probabilities and step sizes were tuned for speed, and do not affect the posterior.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.random import Generator
from scipy import special

from helpers._chains import Run
from helpers._inputs import Floats
from helpers.pcurve._grids import Grid

inlined = register_jitable(error_model="numpy", forceinline=True)  # compiled as part of `_sweeps`

ALPHA_LOW, ALPHA_HIGH = 0.5, 7.0
CAPACITY = 200  # components; alpha = 7 with the most results allowed needs about 110
WARM_UP = 120
FEWEST_MOMENTS, MOST_MOMENTS = 1, 3  # ten times the results fix about one more
RENEW, STRETCH, MOVE_ATOM = 0.27, 0.47, 0.85  # the moves' probabilities, summed up

# The first component is the null, and the last one in use is the unbroken end of the stick.
MIXTURE = np.dtype(
    [
        ("used", int),
        ("weight", float, CAPACITY),
        ("atom", np.int16, CAPACITY),
        ("size", np.int32, CAPACITY),  # how many results each was last assigned
        ("alpha", float),
        ("base", int),  # which candidate G0
        ("density", float, 160),  # the probability of each occupied bin
        ("log_likelihood", float),
        ("rows", float, (MOST_MOMENTS, MOST_MOMENTS + 1)),  # working space for `_trade`
    ]
)
type Mixture = Any  # a record of that type, which functions change in place


class Problem(NamedTuple):
    """A `Grid` on the occupied bins, with its atoms in order of their mean and the null last."""

    results: int
    unbroken: float  # the share of the stick that may stay whole, as no result would notice
    counts: np.ndarray
    chance: Floats
    power: Floats
    moments: Floats  # of z under each atom, less those under the null
    hyperprior: Floats
    bases: Floats
    proposal: Floats  # where to look for a new atom: a flattened G0
    cdfs: Floats  # of each of `bases`, and last of `proposal`


def sample(grid: Grid, log_p: Floats, run: Run) -> tuple[dict[str, np.ndarray], Floats, Floats]:
    """The draws, each result's probability of being null, and each bin's fitted probability."""
    position = grid.position(log_p)
    bins, counts = np.unique(position.astype(int), return_counts=True)
    z = -special.ndtri_exp(grid.edges)
    order = np.append(np.argsort(grid.chance[:-1] @ z), -1)
    chance, bases = grid.chance[order], grid.bases.take(order[:-1], axis=1)
    kept = np.clip(round(math.log10(len(log_p))) - 1, FEWEST_MOMENTS, MOST_MOMENTS)
    proposal = np.sqrt(grid.hyperprior @ bases)
    proposal /= proposal.sum()
    problem = Problem(
        results=len(log_p),
        unbroken=min(0.1 / len(log_p), 0.001),
        counts=counts,
        chance=chance.take(bins, axis=1),
        power=grid.power[order],
        moments=(chance - chance[-1]) @ z[:, None] ** np.arange(1, kept + 1),
        hyperprior=grid.hyperprior,
        bases=bases,
        proposal=proposal,
        cdfs=np.vstack([bases, proposal]).cumsum(axis=1),
    )
    chains = [Chain(problem, rng) for rng in run.generators]
    draws, _ = run.sample(chains, warm_up=0)
    null, mass = np.sum([c.null for c in chains], axis=0), np.sum([c.mass for c in chains], axis=0)
    log_odds = special.logit(np.clip(null / mass.sum(), 1e-300, 1 - 1e-15))
    null_probability = special.expit(np.interp(position, bins + 0.5, log_odds))
    return draws, null_probability, mass / mass.sum() @ chance


class Chain:
    """One Markov chain, warmed up from a random split between the null and a single cluster."""

    def __init__(self, problem: Problem, rng: Generator) -> None:
        self.problem, self.rng, self.mixtures = problem, rng, np.zeros(2, MIXTURE)
        self.moves = 18  # in a sweep
        if len(problem.bases) > 1:  # the more results, the harder it is to pass to another G0
            self.moves = min(12 + problem.results // 22, 270)
        self.sweep_cost = 2000 * self.moves
        atom, null_rate = rng.choice(len(problem.proposal), p=problem.proposal), rng.random()
        start = self.mixtures[0]
        start["used"], start["alpha"] = 3, rng.uniform(ALPHA_LOW, ALPHA_HIGH)
        start["atom"][:3] = -1, atom, atom
        start["weight"][:3] = null_rate, 1 - null_rate, 1e-9
        start["log_likelihood"] = -np.inf  # so the first move is accepted
        # Sums over the sweeps of each bin's probability of being null, and of each atom's weight.
        self.null, self.mass = np.zeros(len(problem.counts)), np.zeros(len(problem.chance))
        self.advance(WARM_UP)
        self.null[:] = self.mass[:] = 0

    def advance(self, sweeps: int) -> dict[str, np.ndarray]:
        trace = np.zeros((4, sweeps))
        _sweeps(self.problem, self.mixtures, self.moves, self.rng, trace, self.null, self.mass)
        draws = {"null_rate": trace[0], "alpha": trace[1], "clusters": trace[2].astype(int)}
        return draws if np.isnan(self.problem.power[0]) else draws | {"mean_power": trace[3]}


@njit(cache=True, nogil=True, error_model="numpy")
def _sweeps(
    problem: Problem,
    mixtures: np.ndarray,
    moves: int,
    rng: Generator,
    trace: Floats,
    null: Floats,
    mass: Floats,
) -> None:
    old, new = mixtures[0], mixtures[1]
    for sweep in range(trace.shape[1]):
        for _ in range(moves):
            mixtures[1] = mixtures[0]
            ratio = _propose(problem, old, new, rng)
            if ratio > 0:
                _set_likelihood(problem, new)
                if rng.random() < ratio * math.exp(new.log_likelihood - old.log_likelihood):
                    mixtures[0] = mixtures[1]
        for b in range(len(null)):
            null[b] += old.weight[0] * problem.chance[-1, b] / old.density[b]
        _assign(problem, old, rng)
        trace[0, sweep], trace[1, sweep] = old.weight[0], old.alpha
        for k in range(old.used):
            mass[old.atom[k]] += old.weight[k]
            trace[3, sweep] += old.size[k] * problem.power[old.atom[k]] / problem.results
            if k > 0 and old.size[k] > 0:
                trace[2, sweep] += 1


@inlined
def _set_likelihood(problem: Problem, mixture: Mixture) -> None:
    density, bins, total = mixture.density, len(problem.counts), 0.0
    for b in range(bins):
        density[b] = 0.0
    for k in range(mixture.used):
        weight, atom = mixture.weight[k], mixture.atom[k]
        for b in range(bins):
            density[b] += weight * problem.chance[atom, b]
    for b in range(bins):
        total += problem.counts[b] * math.log(density[b])
    mixture.log_likelihood = total


@inlined
def _assign(problem: Problem, mixture: Mixture, rng: Generator) -> None:
    """Share each bin's results among the components by Bayes' rule, and count who went where."""
    for k in range(mixture.used):
        mixture.size[k] = 0
    for b in range(len(problem.counts)):
        waiting, rest, k = problem.counts[b], mixture.density[b], 0
        while waiting > 0 and k < mixture.used - 1:
            share = mixture.weight[k] * problem.chance[mixture.atom[k], b]
            chance = share / max(rest, share)
            taken = int(rng.random() < chance) if waiting == 1 else rng.binomial(waiting, chance)
            mixture.size[k] += taken
            waiting, rest, k = waiting - taken, rest - share, k + 1
        mixture.size[k] += waiting


@inlined
def _propose(problem: Problem, old: Mixture, new: Mixture, rng: Generator) -> float:
    """Change `new`, a copy of `old`. Gives Metropolis and Hastings' ratio without the likelihood.

    Picking pieces by weight puts them in the order in which the stick was broken. A move changes
    the last of the first `head` pieces, or the tail behind them. The first `traders` then trade.
    """
    move, traders = rng.random(), int(rng.random() * (problem.moments.shape[1] + 1))
    head = traders
    if move < RENEW:
        head += int((4 * problem.results**0.25) ** rng.random()) - 1
    elif move < STRETCH:
        head += int(4 ** rng.random()) - 1
    elif move < MOVE_ATOM:
        head = max(head, 1)
    for k in range(1, head + 1):
        picked = _pick(new, k, rng.random())
        if picked == new.used - 1:
            _break_end(problem, new, rng)
        _swap(new, k, picked)
    prior, moved = _log_prior(new, head), new.weight[head]

    if move < RENEW:
        ratio = _renew_tail(problem, new, head, rng)
    elif move < STRETCH:
        ratio = _stretch_tail(problem, new, head, rng)
    elif move < MOVE_ATOM:
        ratio = _move_atom(problem, new, head, rng)
    else:
        ratio = _split_or_merge(problem, new, head, rng)
    while new.weight[new.used - 1] > problem.unbroken * (1 - old.weight[0]):
        _break_end(problem, new, rng)

    _trade(problem, old, new, traders)
    if STRETCH <= move < MOVE_ATOM:
        ratio *= new.weight[head] / moved  # the trade's Jacobian, by Cramer's rule
    for k in range(traders + 1):
        if not new.weight[k] > 0:
            return 0.0
    return ratio * math.exp(_log_prior(new, head) - prior)


@inlined
def _log_prior(mixture: Mixture, head: int) -> float:
    """The density of the head's weights: each is a Beta(1, alpha) share of the rest."""
    rest = tail = _total(mixture, head + 1)
    total = 0.0
    for k in range(head, 0, -1):
        rest += mixture.weight[k]
        total += math.log(mixture.alpha / rest)
    return total + (mixture.alpha - 1) * math.log(tail / rest)


@inlined
def _trade(problem: Problem, old: Mixture, new: Mixture, traders: int) -> None:
    """Set the weights of the null and the first pieces so that `new` has the moments of `old`."""
    rows = new.rows
    for i in range(traders):
        for k in range(traders):
            rows[i, k] = problem.moments[new.atom[k + 1], i]
        gap = 0.0
        for k in range(old.used):
            gap += old.weight[k] * problem.moments[old.atom[k], i]
        for k in range(new.used):
            gap -= new.weight[k] * problem.moments[new.atom[k], i]
        rows[i, traders] = gap
    for k in range(traders):  # Gauss-Jordan elimination: LAPACK would cost more than the move
        for i in range(traders):
            factor = 0.0 if i == k else rows[i, k] / rows[k, k]
            for column in range(traders + 1):
                rows[i, column] -= factor * rows[k, column]
    for k in range(traders):
        new.weight[k + 1] += rows[k, traders] / rows[k, k]
    new.weight[0] = 1 - _total(new, 1)


@inlined
def _renew_tail(problem: Problem, mixture: Mixture, head: int, rng: Generator) -> float:
    """Draw G0 given the head, and step alpha. The tail would pin both, so it is made whole."""
    total = 0.0
    for base in range(len(problem.hyperprior)):
        odds = problem.hyperprior[base]
        for k in range(1, head + 1):
            odds *= problem.bases[base, mixture.atom[k]]
        total += odds
        if rng.random() * total < odds:  # the last to pass is a draw in proportion to its odds
            mixture.base = base
    mixture.weight[head + 1] = _total(mixture, head + 1)
    mixture.atom[head + 1], mixture.used = _draw(problem.cdfs, mixture.base, rng), head + 2
    factor = math.exp(2 * rng.random() - 1)
    if not ALPHA_LOW < mixture.alpha * factor < ALPHA_HIGH:
        return 1.0
    mixture.alpha *= factor
    return factor


@inlined
def _move_atom(problem: Problem, mixture: Mixture, k: int, rng: Generator) -> float:
    """Step to an atom with a similar mean, or at times jump to any."""
    atoms, before, ratio = len(problem.proposal), mixture.atom[k], 1.0
    if rng.random() < 0.2:
        after = _draw(problem.cdfs, -1, rng)
        ratio = problem.proposal[before] / problem.proposal[after]
    else:
        after = before + round((atoms / 5) ** (1 - rng.random() / 2) * (2 * rng.random() - 1))
    if not 0 <= after < atoms:
        return 0.0
    mixture.atom[k] = after
    return ratio * problem.bases[mixture.base, after] / problem.bases[mixture.base, before]


@inlined
def _stretch_tail(problem: Problem, mixture: Mixture, head: int, rng: Generator) -> float:
    """Scale all the tail's weights alike, by a factor that is at times within 1 / n of 1."""
    factor = math.exp(4 * problem.results ** -(rng.random() ** 2) * (2 * rng.random() - 1))
    for k in range(head + 1, mixture.used):
        mixture.weight[k] *= factor
    return factor


@inlined
def _split_or_merge(problem: Problem, mixture: Mixture, head: int, rng: Generator) -> float:
    """Pick two pieces of the tail and merge them. If they are one, split off part with any atom."""
    weight, atom, end = mixture.weight, mixture.atom, mixture.used - 1
    j, k = _pick(mixture, head + 1, rng.random()), _pick(mixture, head + 1, rng.random())
    if j == end or k == end:
        return 0.0
    if j == k:
        _split(mixture, k, rng.random(), _draw(problem.cdfs, -1, rng))
        _swap(mixture, end, end + 1)
        return mixture.alpha * problem.bases[mixture.base, atom[end]] / problem.proposal[atom[end]]
    weight[j] += weight[k]
    _swap(mixture, k, end - 1)
    _swap(mixture, end - 1, end)
    mixture.used -= 1
    return problem.proposal[atom[end]] / problem.bases[mixture.base, atom[end]] / mixture.alpha


@inlined
def _break_end(problem: Problem, mixture: Mixture, rng: Generator) -> None:
    """Break a Beta(1, alpha) share off the end of the stick."""
    left = (1 - rng.random()) ** (1 / mixture.alpha)
    _split(mixture, mixture.used - 1, left, _draw(problem.cdfs, mixture.base, rng))


@inlined
def _draw(cdfs: Floats, row: int, rng: Generator) -> int:
    """An atom from one of the distributions. `np.searchsorted` is slow to compile."""
    low, high, mark = 0, cdfs.shape[1] - 1, rng.random()
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cdfs[row, middle] < mark else (low, middle)
    return low


@inlined
def _split(mixture: Mixture, k: int, share: float, atom: int) -> None:
    """Give a share of component k to a new last one."""
    assert mixture.used < CAPACITY
    mixture.weight[mixture.used], mixture.atom[mixture.used] = share * mixture.weight[k], atom
    mixture.weight[k] *= 1 - share
    mixture.used += 1


@inlined
def _swap(mixture: Mixture, j: int, k: int) -> None:
    weight, atom = mixture.weight, mixture.atom
    weight[j], weight[k], atom[j], atom[k] = weight[k], weight[j], atom[k], atom[j]


@inlined
def _total(mixture: Mixture, first: int) -> float:
    total = 0.0
    for k in range(first, mixture.used):
        total += mixture.weight[k]
    return total


@inlined
def _pick(mixture: Mixture, first: int, uniform: float) -> int:
    """One of the components from `first` on, in proportion to its weight."""
    mark = _total(mixture, first) * uniform
    for k in range(first, mixture.used - 1):
        mark -= mixture.weight[k]
        if mark < 0:
            return k
    return mixture.used - 1
