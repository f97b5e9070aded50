"""BEST, as in lecture 13, in units where all the scores together have mean 0 and SD 1:

    y ~ t_ν(μ_g, σ_g) in group g
    μ_g ~ N(0, 1000²),   σ_g ~ Uniform(1/1000, 1000),   ν ~ 1 + exponential with mean 29

`_sampler` draws from `log_posterior`, and keeps ν above its floor: 1, or more if scores are tied.
The 1000 is the prior's `width`.
"""

import warnings
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from helpers import _inputs
from helpers._chains import Run
from helpers._inputs import Floats, Seed
from helpers._posterior import as_draws
from helpers.best import _sampler
from helpers.best._reading import Prior, Standardised
from helpers.best.result import BESTFit

MOST_SCORES = 1_000_000


class PriorLimitWarning(UserWarning):
    """A group's SD rests on the prior's lower limit, so the limit has shaped the result."""


def log_posterior(data: Standardised, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    """The log prior plus Σ `stats.t.logpdf(y, ν, μ_g, σ_g)`, rearranged for many draws at once.

    A t density is Γ((ν + 1) / 2) / Γ(ν / 2) × v^(ν / 2) / (v + (y - μ)²)^((ν + 1) / 2) / √π, where
    v = νσ². A rounded score is spread over its interval, which adds to its (y - μ)².
    μ and σ have a row for each group.
    """
    total = log_prior(data, mu, sigma, nu)
    log_gammas = gammaln((nu + 1) / 2) - gammaln(nu / 2)
    for y, mu_g, v in zip(data.groups, mu, nu * sigma**2):
        total += len(y) * (log_gammas + nu / 2 * np.log(v))
        total -= (nu + 1) / 2 * _sampler.sum_of_logs(y, mu_g, v + data.rounding_variance)
    return total


def log_prior(data: Standardised, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    prior = data.prior
    total = -nu / (prior.nu_mean - 1)
    if prior.effect_sd is None:
        total -= np.sum((mu / prior.width) ** 2, axis=0) / 2
    else:  # δ is normal, and the average of two means keeps the wide prior
        difference, sd = contrast(data, mu, sigma)
        total -= ((difference / sd - prior.effect_mean) / prior.effect_sd) ** 2 / 2
        total -= np.log(sd)  # from a density of δ to one of μ₁ - μ₂
        if len(mu) == 2:
            total -= (mu.mean(axis=0) / prior.width) ** 2 / 2
    is_allowed = (1 / prior.width <= sigma) & (sigma <= prior.width)
    return np.where(is_allowed.all(axis=0), total, -np.inf)


def contrast(data: Standardised, mu: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    """μ₁ - μ₂ and √((σ₁² + σ₂²) / 2), whose ratio is the effect size δ. One group has μ₂ = 0."""
    other = mu[1] if len(mu) == 2 else data.zero  # a raw score of 0, standardised
    return mu[0] - other, np.sqrt(np.mean(sigma**2, axis=0))


def fit(
    y1: ArrayLike,
    y2: ArrayLike | None = None,
    prior: Prior | None = None,
    rng: Seed = None,
    *,
    chains: int = 4,
    draws: int = 5000,
    progress: bool = True,
) -> BESTFit:
    """Compare the centres of two independent groups of scores, or that of one group with 0.

    For paired scores, pass their differences as `y1`. Tied scores, such as ratings, count as
    rounded values. Each of the `chains` keeps `draws` draws: by default enough for steady HDIs.
    """
    given = {"y1": y1} if y2 is None else {"y1": y1, "y2": y2}
    groups = [_inputs.vector(y, name, at_least=2) for name, y in given.items()]
    _inputs.count(sum(map(len, groups)), "the number of scores", at_most=MOST_SCORES)
    prior = Prior() if prior is None else prior
    if not isinstance(prior, Prior):
        raise ValueError(f"prior must be a best.Prior or None, not {prior!r}")
    data = Standardised(groups, prior)
    kept = _sampler.sample(partial(log_posterior, data), data, Run(rng, chains, draws, progress))

    mu, sigma = np.moveaxis(kept["mean"], -1, 0), np.moveaxis(kept["sd"], -1, 0)
    for name, sigma_g in zip(given, sigma):
        if np.mean(sigma_g < 1.25 / prior.width) > 0.05:
            message = (
                f"The SD of {name} rests on the prior's lower limit. Extreme scores inflate that "
                "limit, and the intervals: check for codes such as 9999, or raise Prior's width."
            )
            warnings.warn(message, PriorLimitWarning, stacklevel=2)
    difference, sd = contrast(data, mu, sigma)
    mu, sigma = data.centre + data.unit * mu, data.unit * sigma
    found = {"mean_difference": data.unit * difference}
    found |= {"sd": sigma[0]} if y2 is None else {"sd_difference": sigma[0] - sigma[1]}
    found |= {"effect_size": difference / sd, "nu": kept["nu"]}
    if y2 is not None:
        found |= {"mean_1": mu[0], "mean_2": mu[1], "sd_1": sigma[0], "sd_2": sigma[1]}
    second = None if y2 is None else groups[1]
    return BESTFit(as_draws(**found), groups[0], second, prior, data.resolution, data.lowest_nu)
