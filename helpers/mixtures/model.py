"""A mixture of k normal distributions, as in lecture 07:

    P(z_i = j) = π_j,        y_i ~ N(μ_j, σ_j²) where j = z_i
    π ~ Dirichlet(a, ..., a),    1/σ_j² ~ Gamma(df / 2, rate df / 2),    μ_j ~ N(0, σ_j² / κ)

The priors of μ and σ are not the lecture's wide ones, but the conjugate pair of lecture 09 ("The
base distribution in full"), in `Standardised` units where κ = (within_sd / between_sd)². That lets
`_sampler` run the chain on the assignments z alone (the lecture's step 1). For each z that it
gives, `draw_components` then draws π, μ and σ (steps 2 and 3).
"""

import warnings
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from helpers import _inputs
from helpers._chains import Arrays, Run
from helpers._inputs import Floats, Seed
from helpers._posterior import as_draws
from helpers.mixtures import _reading, _sampler
from helpers.mixtures._reading import OutlierWarning, Prior, Standardised
from helpers.mixtures.result import FiniteMixtureFit, log_joint

MOST_COMPONENTS = 50
WARM_UP, TRIAL_SWEEPS = 100, 25


def log_likelihood(y: Floats, pi: Floats, mu: Floats, sigma: Floats) -> float:
    """Σ_i log Σ_j π_j N(y_i | μ_j, σ_j²): the assignments are summed out."""
    return np.logaddexp.reduce(log_joint(y, pi, mu, sigma), axis=-1).sum()


def posterior(members: Floats, data: Standardised) -> tuple[Floats, Floats, Floats, Floats]:
    """A component's posterior: σ² ~ squares / χ²(df), and then μ ~ N(location, σ² / worth).

    A row of `members` holds their number m, their mean, and their squared deviations from it. The
    prior adds κ imaginary members at 0 for μ, and its own `df`, with an SD of 1, for σ.
    """
    m, mean, within = np.moveaxis(members, -1, 0)
    worth, df = data.kappa + m, data.prior.df + m
    from_prior = data.prior.df + data.kappa * m / worth * mean**2
    squares = within + from_prior + m * data.rounding_variance
    return squares, df, m * mean / worth, worth


def draw_components(
    members: Floats, a: float, data: Standardised, rng: Generator
) -> tuple[Floats, Floats, Floats]:
    """Draw each component's π (not yet summing to 1), μ and σ, in the units of y."""
    squares, df, location, worth = posterior(members, data)
    sigma = np.sqrt(squares / rng.chisquare(df))
    mu = location + sigma / np.sqrt(worth) * rng.standard_normal(sigma.shape)
    pi = rng.standard_gamma(a + members[..., 0])  # divided by their sum, these are Dirichlet(a + m)
    return pi, data.centre + data.unit * mu, data.unit * sigma


def fit(
    y: ArrayLike,
    k: int,
    rng: Seed = None,
    *,
    prior: Prior | None = None,
    weight_prior: float = 1.0,
    resolution: float | None = None,
    keep_outliers: bool = False,
    chains: int = 4,
    draws: int = 1000,
    thin: int | None = None,
    progress: bool = True,
) -> FiniteMixtureFit:
    """The posterior of a mixture of `k` normals, by Gibbs sampling.

    The weights are Dirichlet with every parameter `weight_prior`. Each mean and SD follows `prior`,
    which by default is scaled to the data. `resolution` is the step that y was rounded to. By
    default it is read from tied values, so that no component collapses onto one score.

    One far outlier would take a whole component from the rest. So one or two stray values, far
    beyond the others' tail, are set aside with a warning, unless `keep_outliers`.

    Each of the `chains` keeps `draws` draws, one every `thin` sweeps. By default `thin` grows until
    the chains have mixed.
    """
    y, k = _reading.observations(y), _inputs.count(k, "k", at_most=MOST_COMPONENTS)
    if k > len(y):
        raise ValueError(f"k is {k}, but y has only {len(y)} values")
    a, run = _inputs.positive(weight_prior, "weight_prior"), Run(rng, chains, draws, progress, thin)
    is_stray = np.zeros(len(y), dtype=bool) if keep_outliers else _reading.strays(y)
    y, outliers = y[~is_stray], y[is_stray]
    data = Standardised(y, prior, resolution)
    start = partial(_FiniteChain, data, _sampler.model_of(data, a), k)
    started = [start(own) for own in run.generators]
    if k > 2:  # a random start can sit in a poor mode, so take the best of several
        trials = (start(run.generators[0]) for _ in range(10 if k == 3 else 40))
        best = max(trials, key=_FiniteChain.log_likelihood_after_a_trial)
        for chain in started:
            chain.z = best.z.copy()
    kept, thin = run.sample(started, WARM_UP)

    parts = [kept[name] for name in ("weight", "component_mean", "component_sd")]
    components = np.stack(parts, axis=-1).reshape(-1, k, 3)
    used = data.prior, data.resolution, thin
    result = FiniteMixtureFit(as_draws(**kept), y, *used, components, outliers)
    if not keep_outliers:
        _warn_of_outliers(result, a)
    return result


class _FiniteChain(_sampler.Chain):
    """After each sweep it draws the components, and sorts them to mend label switching.

    `moves` is how often a sweep also proposes to split or merge components.
    """

    most_labelled = 0  # z itself is not kept

    def __init__(self, data: Standardised, model: _sampler.Model, k: int, rng: Generator) -> None:
        super().__init__(model, k, k * model.a, rng)
        self.data, self.k = data, k
        self.moves = np.clip(20 / len(data.y), 0.05, 0.3)  # small samples have the most rival modes

    def advance(self, sweeps: int) -> Arrays:
        tables = super().advance(sweeps)["_tables"]
        pi, mu, sigma = draw_components(tables, self.model.a, self.data, self.rng)
        rising = np.arange(sweeps)[:, None], np.argsort(mu)
        weight = pi[rising] / pi.sum(axis=1, keepdims=True)
        return {"component_mean": mu[rising], "component_sd": sigma[rising], "weight": weight}

    def log_likelihood_after_a_trial(self) -> float:
        self.moves = self.k / 3
        mu, sigma, pi = (draws[-5:, None] for draws in self.advance(TRIAL_SWEEPS).values())
        some = self.data.centre + self.data.unit * self.model.y[:: 1 + len(self.z) // 2000]
        return log_likelihood(some, pi, mu, sigma)


def _warn_of_outliers(fit: FiniteMixtureFit, a: float) -> None:
    """A small sample cannot show that a far value is a stray, so it stays in. Say what it did."""
    if len(fit.outliers):
        message = f"{fit._set_aside()}. To fit every value, pass keep_outliers=True."
        warnings.warn(message, OutlierWarning, stacklevel=3)
    k, median = fit.components.shape[1], np.median(fit.y)
    next_furthest, furthest = fit.y[np.argsort(np.abs(fit.y - median))[-2:]]
    if k > 1 and abs(furthest - median) > _reading.LEAST_LEAP * abs(next_furthest - median):
        weight = fit.components[:, fit.membership([furthest]).argmax(), 0].mean()
        members = weight * (len(fit.y) + k * a) - a
        if members < 1.5:
            message = (
                f"The value {furthest:.6g} of y was kept, but has a component to itself. If it is "
                "an error, remove it. If not, pass keep_outliers=True, and consider a larger k."
            )
            warnings.warn(message, OutlierWarning, stacklevel=3)
