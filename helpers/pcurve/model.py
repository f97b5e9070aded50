"""The Bayesian p-curve: each significant result is null, or comes from a DP mixture of effects.

    φ ~ Beta(1, 1),  α ~ Uniform(0.5, 7),  G ~ DP(α, G0)
    δ_i = 0 with probability φ, and otherwise δ_i ~ G
    z_i ~ f(z | δ_i)

`density` and `log_likelihood` state it as lecture 11 does, and the tests hold the sampler to them.
G0 allows no δ with less power than `min_power`: by default, none below 1.3. Its candidates, and
what changes for t and F tests or the probit model, are in `_grids`.
"""

from typing import Literal

import numpy as np
from scipy import stats

from helpers import _inputs
from helpers._chains import Run
from helpers._inputs import Floats, Seed
from helpers._posterior import as_draws
from helpers.pcurve import _grids
from helpers.pcurve._distributions import z_power
from helpers.pcurve._reading import Results
from helpers.pcurve._selection import Direction, PerStudy, select
from helpers.pcurve.result import BayesianCurve

MIN_POWER = 0.25


def density(z: Floats, delta: Floats | float) -> Floats:
    """f(z | δ): N(δ, 1) folded at 0 and divided by the power, as only significant z are seen."""
    return (stats.norm.pdf(z, delta) + stats.norm.pdf(-z, delta)) / z_power(delta)


def log_likelihood(z: Floats, phi: float, deltas: Floats, weights: Floats) -> float:
    """Σ log(φ f(z | 0) + (1 - φ) Σ_j G_j f(z | δ_j)), where G gives `weights` to `deltas`."""
    real = density(z[:, None], deltas) @ weights
    return float(np.log(phi * density(z, 0) + (1 - phi) * real).sum())


def fit(
    results_or_p: Results,
    model: Literal["z", "probit"] = "z",
    rng: Seed = None,
    *,
    min_power: float | None = None,
    direction: Direction = None,
    per_study: PerStudy = None,
    draws: int | None = 2500,
    chains: int = 4,
    thin: int | None = None,
    progress: bool = True,
) -> BayesianCurve:
    """Estimate what share of the significant results have no effect behind them.

    `results_or_p` is a table, pasted text, or two-sided p values; for `direction` and `per_study`,
    see `classical`. Results with p of .05 or more are left out and counted. Give test statistics
    where you have them: the "z" model uses their degrees of freedom. It takes a real effect to have
    at least `min_power`, by default .25, and counts weaker ones as null. "probit" is the model of
    Gronau and colleagues. Each of the `chains` keeps `draws` draws, one every `thin` sweeps; by
    default `thin` grows until they have mixed. `progress` shows a bar if that is slow.
    """
    from helpers.pcurve._sampler import sample  # Numba is slow to import

    if not isinstance(model, str) or model not in ("z", "probit"):
        raise ValueError(f'model must be "z" or "probit", not {model!r}')
    if model == "z":
        given = MIN_POWER if min_power is None else min_power
        if not 0.06 <= (min_power := _inputs.positive(given, "min_power")) <= 0.9:
            raise ValueError(f"min_power must lie between .06 and .9, not {given!r}")
    elif min_power is not None:
        raise ValueError('min_power belongs to model="z": the probit model has no power')
    run = Run(rng, chains, draws, progress, thin)
    selection = select(results_or_p, direction, per_study)
    results = selection.results

    grid = _grids.probit_grid() if min_power is None else _grids.z_grid(results, min_power)
    kept, null_probability, fitted_shares = sample(grid, results["log_p"].to_numpy(), run)
    return BayesianCurve(
        draws=as_draws("component", **kept),
        model=model,
        min_power=min_power,
        null_probability=null_probability,
        _histogram=(np.exp(grid.edges), fitted_shares),
        **vars(selection),
    )
