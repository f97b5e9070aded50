"""The Dirichlet process of lecture 08, and lecture 09's mixture:

    α ~ Gamma(2, 2),   G ~ DP(α, G₀),   (μ_i, σ_i) ~ G,   y_i ~ N(μ_i, σ_i²)

G₀ is the `Prior` of `helpers.mixtures`, whose sampler draws seatings with the posterior that
`seat_weights` defines. Given a seating, `draw_g` draws G.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from helpers import _inputs
from helpers._chains import Run
from helpers._inputs import Floats, Seed
from helpers._posterior import as_draws
from helpers.dp.result import DPMixtureFit
from helpers.mixtures import _sampler
from helpers.mixtures._reading import Prior, Standardised, observations
from helpers.mixtures.model import draw_components, posterior

MOST_DRAWN = 10_000_000
MOST_SPARE_STICKS = 200
WARM_UP, FIRST_THIN = 200, 2


def crp(n: int, alpha: float, rng: Seed = None) -> NDArray[np.int64]:
    """Seat `n` customers in the Chinese restaurant with concentration `alpha`.

    Returns each customer's table. Tables are numbered from 0 in the order that they open.
    """
    n, alpha = _inputs.count(n, "n", at_most=MOST_DRAWN), _inputs.positive(alpha, "alpha")
    # Joining a table in proportion to its size is joining an earlier customer picked at random.
    # One draw a customer decides both, so with one seed a longer evening extends a shorter one.
    picks = _inputs.generator(rng).random(n) * (np.arange(n) + alpha)
    tables: list[int] = []
    opened = 0
    for seated, pick in enumerate(picks.tolist()):
        if pick < seated:
            tables.append(tables[int(pick)])
        else:
            tables.append(opened)
            opened += 1
    return np.array(tables, dtype=np.int64)


def stick_breaking(alpha: float, k: int, rng: Seed = None) -> Floats:
    """Break a stick into `k` weights that sum to 1, with concentration `alpha`.

    Each break takes a Beta(1, alpha) share of what is left. The last weight is all that remains.
    """
    alpha, k = _inputs.positive(alpha, "alpha"), _inputs.count(k, "k", at_most=MOST_DRAWN)
    shares = np.append(_inputs.generator(rng).beta(1, alpha, size=k - 1), 1.0)
    return shares * np.append(1.0, np.cumprod(1 - shares[:-1]))


def seat_weights(value: float, tables: Floats, alpha: float, data: Standardised) -> Floats:
    """The lecture's pulls: size × predictive at each table, then α × predictive at a new one.

    With μ and σ averaged out of a table's `posterior`, the predictive is a Student's t. All is in
    standardised units. `fit` seats the values by a compiled route that gives the same posterior.
    """
    from scipy import stats  # slow to import, so only when needed

    squares, df, location, worth = posterior(np.vstack([tables, [0, 0, 0]]), data)
    predictive = stats.t.pdf(value, df, location, np.sqrt(squares / df * (1 + 1 / worth)))
    return np.append(tables[:, 0], alpha) * predictive


def draw_g(tables: Floats, alpha: Floats, data: Standardised, rng: Generator) -> Floats:
    """G's weights, means and SDs given α and the `tables`, which the density's band needs.

    The clusters and all the unseen components together have weights Dirichlet(m₁, ..., m_t, α).
    That last weight is a stick of its own, which about 5α breaks all but use up.
    """
    breaks = np.minimum(5 * alpha, MOST_SPARE_STICKS - 1).astype(int)[:, None]
    unseen = breaks.max() + 1
    shares = rng.beta(1, alpha[:, None], (len(alpha), unseen))
    shares[np.arange(unseen) >= breaks] = 1
    sticks = shares * np.insert(np.cumprod(1 - shares[:, :-1], axis=1), 0, 1.0, axis=1)
    with_empty_tables = np.pad(tables, [(0, 0), (0, unseen), (0, 0)])  # which draw from G₀
    pi, mu, sigma = draw_components(with_empty_tables, 0, data, rng)
    pi[:, -unseen:] = rng.standard_gamma(alpha)[:, None] * sticks
    return np.stack([pi / pi.sum(axis=1, keepdims=True), mu, sigma], axis=-1)


def fit(
    y: ArrayLike,
    rng: Seed = None,
    *,
    prior: Prior | None = None,
    alpha: float | None = None,
    alpha_prior: tuple[float, float] = (2.0, 2.0),
    resolution: float | None = None,
    chains: int = 4,
    draws: int = 1000,
    thin: int | None = None,
    progress: bool = True,
) -> DPMixtureFit:
    """The posterior of a DP mixture of normals, by Gibbs sampling with split-merge moves.

    `prior` is the base distribution G₀, by default scaled to the data. The concentration has a
    Gamma prior whose shape and rate are `alpha_prior`, unless you fix it with `alpha`.

    `resolution`, `chains`, `draws` and `thin` are as in `mixtures.fit`.
    """
    y = observations(y)
    if np.shape(alpha_prior) != (2,):
        raise ValueError(f"alpha_prior must be a pair (shape, rate), not {alpha_prior!r}")
    shape, rate = (_inputs.positive(value, "each part of alpha_prior") for value in alpha_prior)
    start = 1.0 if alpha is None else _inputs.positive(alpha, "alpha")
    alpha_prior = (shape, rate) if alpha is None else _sampler.FIXED_ALPHA
    run, data = Run(rng, chains, draws, progress, thin), Standardised(y, prior, resolution)
    model = _sampler.model_of(data, a=0.0, alpha_prior=alpha_prior)
    # The chains start with one to four tables.
    started = [_sampler.Chain(model, 1 + i % 4, start, own) for i, own in enumerate(run.generators)]
    kept, thin = run.sample(started, WARM_UP, FIRST_THIN)

    tables, z = np.concatenate(kept.pop("_tables")), np.concatenate(kept.pop("_z"))
    g = draw_g(tables, kept["alpha"].ravel(), data, run.generators[0])
    return DPMixtureFit(as_draws(**kept), y, data.prior, data.resolution, thin, g, z)
