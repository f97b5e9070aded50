"""Bayesian linear regression of lecture 01: y = Xβ + noise, with normal weights β and noise.

`posterior` and `log_evidence` state the model. `fit` gets the same numbers by a faster route.
"""

import numpy as np
from numpy.typing import ArrayLike

from helpers import _columns, _inputs
from helpers._inputs import Floats
from helpers.bases import MOST_CELLS, MOST_FUNCTIONS, Basis, BasisFunction, design_matrix
from helpers.regression import _search
from helpers.regression.result import RegressionFit


def posterior(X: Floats, y: Floats, Sigma: Floats, sigma: float) -> tuple[Floats, Floats]:
    """The weights' mean μ and covariance A⁻¹, for the prior N(0, Σ) and the noise SD σ."""
    A = X.T @ X / sigma**2 + np.linalg.inv(Sigma)
    return np.linalg.solve(A, X.T @ y / sigma**2), np.linalg.inv(A)


def log_evidence(X: Floats, y: Floats, Sigma: Floats, sigma: float) -> float:
    """log p(y): before the data, y ~ N(0, XΣXᵀ + σ²I)."""
    C = X @ Sigma @ X.T + sigma**2 * np.eye(len(y))
    return -0.5 * float(y @ np.linalg.solve(C, y) + np.linalg.slogdet(2 * np.pi * C)[1])


def fit(
    x: ArrayLike,
    y: ArrayLike,
    basis: BasisFunction | None = None,
    prior_sd: ArrayLike | None = None,
    noise_sd: float | None = None,
) -> RegressionFit:
    """The posterior of the weights β in y = basis(x) β + noise.

    `basis` turns x into a design matrix: one of `helpers.bases`, or your own function. By default
    its columns are a constant and the predictors.

    `prior_sd` (one number, or one for each weight) gives the textbook prior β ~ N(0, prior_sd²).
    Without it the prior follows the data's units: the curve's level is nearly free, and the other
    weights share the scale with the highest evidence, among those that let the curve vary at least
    as much as y does.

    Without `noise_sd`, the value with the highest evidence is used, among those that leave the
    noise a degree of freedom. The bands allow for the other values of whatever was chosen.
    """
    names, (x, y) = _columns.names(x), _inputs.curve_data(x, y)
    X = design_matrix(x, basis)
    if X.size > MOST_CELLS or X.shape[1] > MOST_FUNCTIONS + 1:
        raise ValueError(
            f"x and basis give a design matrix of shape {X.shape}, above the limit of "
            f"{MOST_CELLS:,} cells or {MOST_FUNCTIONS:,} basis functions: use fewer of either"
        )
    if isinstance(basis, Basis) and (x.min() > basis.high or x.max() < basis.low):
        raise ValueError(
            f"x lies wholly outside the span of basis, {basis.low:g} to {basis.high:g}: "
            "make the basis for this x, in the same units"
        )
    if noise_sd is not None:
        noise_sd = _inputs.positive(noise_sd, "noise_sd")
    elif len(y) <= min(X.shape[1], 2):
        raise ValueError(f"y has only {len(y)} value(s), too few to estimate noise: give noise_sd")
    elif np.ptp(y) == 0:
        raise ValueError("y is constant, so its noise cannot be estimated: give noise_sd")

    if prior_sd is None:
        best, weights = _search.default_prior(X, y, basis, noise_sd)
    else:
        sd = _inputs.vector(prior_sd, "prior_sd")
        if len(sd) not in (1, X.shape[1]) or sd.min() <= 0:
            raise ValueError(f"prior_sd must be one positive number, or {X.shape[1]}: one a weight")
        best, weights = _search.given_prior(X, y, sd, noise_sd)
    if noise_sd is not None:
        weights = weights._replace(df=np.inf)  # normal, not Student's t
    noise_sd, evidence = best.noise_sd.item(), best.log_evidence.item()
    residuals, slack = _search.residuals(best)
    return RegressionFit(
        weights, x, names, noise_sd, evidence, residuals, slack, y, basis, X[0].copy()
    )
