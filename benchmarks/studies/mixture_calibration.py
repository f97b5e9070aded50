"""Is the mixtures' sampler right? Enumeration and simulation-based calibration, with planted bugs.

tests/test_mixture_samplers.py runs the same checks in brief.
"""

import functools
import inspect
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from math import perm
from unittest import mock

import numpy as np
from scipy import integrate, special, stats

from benchmarks.harness import table
from helpers import dp
from helpers.mixtures import Prior, _sampler
from helpers.mixtures._reading import Standardised
from helpers.mixtures.model import draw_components

SIX = np.array([-2.0, -1.0, -1.0, 1.0, 2.0, 6.0])
PRIOR = Prior(centre=1.0, between_sd=2.5, within_sd=0.8, df=3)
ALPHA_PRIOR = (2.0, 1.5)
K, WEIGHT_PRIOR = 3, 0.7
RANKED_DRAWS = 19

# Each bug is the model that it is tried on, and an edit of the sampler's source.
SIZES, EQUAL = "model.log_sizes", "np.minimum(model.log_sizes, model.log_sizes[1])"
BUGS = {
    "A value counts itself while it is reseated": ("dp", "sizes[others]", "sizes[others + 1]"),
    "Clusters attract equally, whatever their size": ("dp", SIZES, EQUAL),
    "A split forgets how its cluster was picked": ("dp", "(fewer + 1) /", "1 /"),
    "α is updated with one cluster too many": ("dp", "shape += t - 1", "shape += t"),
    "Assignments ignore the weights": ("finite", SIZES, EQUAL),
    "Means are drawn with the SD of one value": ("finite", "kappa * precision", "precision"),
}


def run() -> str:
    rows = []
    cases = [("dp", None), ("finite", None), *((BUGS[bug][0], bug) for bug in BUGS)]
    for sampler, bug in cases:
        with planted(bug, compiled=True) if bug else nullcontext():
            distance, exact_p = enumeration(sampler, draws=100_000, thin=10)
            sbc_p = calibration(sampler, replications=500 if bug else 3000, n=30, thin=30)
        name = {"dp": "DP", "finite": "Finite"}[sampler]
        rows.append([name, bug or "None", f"{distance:.3f}", _p_value(exact_p), _p_value(sbc_p)])
    header = ["Sampler", "Planted bug", "Distance from exact", "Enumeration p", "Calibration p"]
    return f"""## The mixture samplers are right

**Enumeration.** Six rounded values have 203 partitions, 122 of them into at most three components.
Their exact posterior, by numerical integration, is compared with 100,000 draws, by total variation
distance and a χ² test. **Calibration.** Parameters and 30 values are simulated from the prior,
3,000 times (500 with a bug). A right sampler gives the true value a uniform rank among its draws.
The p value is the smallest over the quantities ranked, times their number. Each bug is one edit of
the sampler's source, and at least one of the two checks should give it a small p.

{table(header, rows)}"""


def enumeration(sampler: str, draws: int, thin: int) -> tuple[float, float]:
    """The distance and p value between a sampler's partitions of SIX and the exact posterior."""
    chain = start(sampler, Standardised(SIX, PRIOR, resolution=1), np.random.default_rng(1))
    labels = chain.advance((draws + 5) * thin)["_z"][5 * thin :: thin]
    return compare(labels.tolist(), exact_posterior(sampler))


def compare(labels: list[list[int]], exact: dict[tuple[int, ...], float]) -> tuple[float, float]:
    seen = Counter(tuple(list(dict.fromkeys(z)).index(label) for label in z) for z in labels)
    observed = np.array([seen[partition] for partition in exact])
    expected = len(labels) * np.array(list(exact.values()))
    distance = np.abs(observed - expected).sum() / 2 / len(labels)
    rare = expected <= max(5, np.sort(expected)[0])
    pooled = [np.append(counts[~rare], counts[rare].sum()) for counts in (observed, expected)]
    return float(distance), float(stats.chisquare(*pooled).pvalue)


@functools.cache
def exact_posterior(sampler: str, alpha: float | None = None) -> dict[tuple[int, ...], float]:
    """Each partition of SIX with its probability. It shares no formula with the samplers."""
    found = {}
    for partition in _partitions(len(SIX)):
        sizes = np.bincount(partition)
        if sampler == "finite":
            prior = perm(K, len(sizes)) * special.poch(WEIGHT_PRIOR, sizes).prod()
        else:
            opening = alpha ** len(sizes) if alpha else _mean_opening(len(sizes))
            prior = opening * special.gamma(sizes).prod()
        blocks = [tuple(SIX[np.equal(partition, j)]) for j in range(len(sizes))]
        if prior > 0:
            found[partition] = prior * np.prod([_evidence(block) for block in blocks])
    total = sum(found.values())
    return {partition: value / total for partition, value in found.items()}


def calibration(sampler: str, replications: int, n: int, thin: int) -> float:
    """The p value, corrected for their number, of the least uniform quantity's ranks."""
    rng, ranks = np.random.default_rng(2), []
    for _ in range(replications):
        alpha = rng.gamma(ALPHA_PRIOR[0], 1 / ALPHA_PRIOR[1])
        if sampler == "dp":
            weights = dp.stick_breaking(alpha, 150, rng)
        else:
            weights = rng.dirichlet([WEIGHT_PRIOR] * K)
        sds = PRIOR.within_sd * np.sqrt(PRIOR.df / rng.chisquare(PRIOR.df, len(weights)))
        means = rng.normal(PRIOR.centre, sds * PRIOR.between_sd / PRIOR.within_sd)
        z = rng.choice(len(weights), n, p=weights)
        y = rng.normal(means[z], sds[z])

        data = Standardised(y, PRIOR, resolution=0)
        swept = start(sampler, data, rng).advance((5 + RANKED_DRAWS) * thin)
        tables, alphas = (swept[name][5 * thin :: thin] for name in ("_tables", "alpha"))
        truth = _summaries(np.column_stack([weights, means, sds])[None], y)
        if sampler == "dp":
            truth += [np.array([alpha]), np.array([len(set(z))])]
            drawn = _summaries(dp.model.draw_g(tables, alphas, data, rng), y)
            drawn += [alphas, np.count_nonzero(tables[:, :, 0], axis=1)]
        else:
            pi, mu, sigma = draw_components(tables, WEIGHT_PRIOR, data, rng)
            drawn = _summaries(np.stack([pi / pi.sum(axis=1, keepdims=True), mu, sigma], -1), y)
        ranks.append([_rank(true[0], draws, rng) for true, draws in zip(truth, drawn)])
    # Equal bins catch any shape. The ranks' mean and spread catch the usual ones much sooner.
    p_values = []
    for values in np.transpose(ranks):
        p_values.append(stats.chisquare(np.histogram(values, 5, (0, 1))[0]).pvalue)
        for uniform in (values, np.abs(2 * values - 1)):
            p_values.append(
                2 * stats.norm.sf(abs(uniform.mean() - 0.5) * np.sqrt(12 * len(values)))
            )
    return min(1.0, float(min(p_values)) * len(p_values))


@contextmanager
def planted(bug: str, compiled: bool) -> Iterator[None]:
    """Swap in a sampler whose source has the bug. Short runs are quicker if not compiled."""
    (_, old, new), source = BUGS[bug], inspect.getsource(_sampler)
    assert source.count(old) == 1, bug
    exec(source.replace(old, new).replace("cache=True, ", ""), broken := {"__name__": __name__})
    with mock.patch.object(
        _sampler, "_run", broken["_run"] if compiled else broken["_run"].py_func
    ):
        yield


def start(sampler, data, rng):
    if sampler == "dp":
        chain = _sampler.Chain(_sampler.model_of(data, 0.0, ALPHA_PRIOR), 2, 1.0, rng)
    else:
        chain = _sampler.Chain(_sampler.model_of(data, WEIGHT_PRIOR), K, K * WEIGHT_PRIOR, rng)
    chain.moves = 1.0
    return chain


def _summaries(components, y):
    """Log likelihood, density at the centre, and the heaviest component's weight, mean and SD."""
    weight, mean, sd = np.moveaxis(components, -1, 0)
    sd = np.where(weight > 0, sd, 1)
    points = np.append(y, PRIOR.centre)[:, None, None]
    densities = np.sum(weight / sd * np.exp(-0.5 * ((points - mean) / sd) ** 2), axis=-1)
    heaviest = components[np.arange(len(components)), weight.argmax(axis=1)]
    return [np.log(densities[:-1] + 1e-300).sum(axis=0), densities[-1], *heaviest.T]


def _rank(true, draws, rng):
    """The rank with ties broken at random, spread so that it is uniform from 0 to 1."""
    return (np.sum(draws < true) + rng.uniform(0, np.sum(draws == true) + 1)) / (len(draws) + 1)


def _partitions(n):
    if n == 1:
        return [(0,)]
    return [(*rest, last) for rest in _partitions(n - 1) for last in range(max(rest) + 2)]


@functools.cache
def _mean_opening(tables):
    def integrand(alpha):
        density = stats.gamma.pdf(alpha, ALPHA_PRIOR[0], scale=1 / ALPHA_PRIOR[1])
        return density * alpha**tables / special.poch(alpha, len(SIX))

    return integrate.quad(integrand, 0, 60)[0]


@functools.cache
def _evidence(block):
    """The density of one cluster's values, each spread over an interval of width 1."""
    size, variances = len(block), np.geomspace(1e-3, 1e6, 2000)
    shape = np.eye(size) + (PRIOR.between_sd / PRIOR.within_sd) ** 2
    offsets = np.array(block) - PRIOR.centre
    squares = offsets @ np.linalg.solve(shape, offsets) + size / 12
    normal = np.exp(-squares / 2 / variances) / (2 * np.pi * variances) ** (size / 2)
    prior = stats.invgamma.pdf(variances, PRIOR.df / 2, scale=PRIOR.df * PRIOR.within_sd**2 / 2)
    integral = integrate.trapezoid(normal * prior * variances, np.log(variances))
    return integral / np.sqrt(np.linalg.det(shape))


def _p_value(p):
    return "< 0.0001" if p < 1e-4 else f"{p:.2g}"
