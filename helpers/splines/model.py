"""The penalised spline of lecture 03: the penalty is a prior, and the evidence chooses its size.

`posterior` and `over_penalties` state the model, and `fit` gets the same numbers by a faster route.
X holds the B-splines, and S is the matrix for which βᵀSβ = ∫f″².
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from helpers import _columns, _inputs
from helpers._inputs import Floats
from helpers.splines import _design, _search
from helpers.splines.result import SplineFit

MOST_WEIGHTS = 500
"""The limit on k times the number of predictors."""

type Penalty = float | Sequence[float | None] | Floats | None


def posterior(
    X: Floats, y: Floats, S: Floats, penalty: float
) -> tuple[Floats, Floats, float, float]:
    """At one λ: the weights' mean and covariance, the edf, and log p(y | λ) up to a constant."""
    (n, k), precision = X.shape, X.T @ X + penalty * S  # the lecture's A, times σ²
    beta = np.linalg.solve(precision, X.T @ y)
    D = np.sum((y - X @ beta) ** 2) + penalty * beta @ S @ beta  # RSS + λ∫f″²
    covariance = D / (n - 2) * np.linalg.inv(precision)  # A⁻¹, at the σ² of highest evidence
    edf = np.trace(np.linalg.solve(precision, X.T @ X))  # the trace of the hat matrix
    simplicity = (k - 2) / 2 * np.log(penalty) - np.linalg.slogdet(precision)[1] / 2
    return beta, covariance, edf, -(n - 2) / 2 * np.log(D) + simplicity


def over_penalties(X: Floats, y: Floats, S: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    """The weights at the best λ of a grid, and their spread around those when λ is not known.

    The prior density of the edf is proportional to edf - 2. `shares` is the lecture's p(λ | y).
    """
    each = [posterior(X, y, S, penalty) for penalty in penalties]
    betas, covariances, edf, log_evidence = map(np.array, zip(*each))
    prior = (edf - 2) * np.abs(np.gradient(edf))  # density × the stretch of edf that a λ covers
    shares = prior * np.exp(log_evidence - log_evidence.max())
    best = betas[log_evidence.argmax()]
    misses = np.array([np.outer(beta - best, beta - best) for beta in betas])
    return best, np.average(covariances + misses, axis=0, weights=shares)


def fit(x: ArrayLike, y: ArrayLike, k: int = 20, penalty: Penalty = None) -> SplineFit:
    """The curve f that minimises RSS + λ∫f″², among the sums of `k` cubic B-splines.

    If x has several columns, f is a constant plus one such curve for each: an additive model.

    λ is chosen by REML, and the bands allow for the other values that it might have. `penalty`
    fixes it instead: one value, or one for each predictor, with None where it is to be chosen. It
    has the units of x³, and `np.inf` gives a straight line.
    """
    names, (x, y) = _columns.names(x), _inputs.curve_data(x, y)
    count, k = x.shape[1], _inputs.count(k, "k", 4, MOST_WEIGHTS)
    if k * count > MOST_WEIGHTS:
        raise ValueError(f"k times x's {count} columns is above the limit of {MOST_WEIGHTS}")
    if len(y) < count + 2:
        raise ValueError(f"y needs {count + 2} values to tell a curve from noise, but has {len(y)}")
    if np.ptp(y) == 0:
        raise ValueError("y is constant, so there is no curve or noise to estimate")
    penalties, keys = _penalties(penalty, count), names or range(count)
    labels = [f"x's column {key!r}" for key in keys] if count > 1 else ["x"]
    bases = [_design.basis_for(column, k, label) for column, label in zip(x.T, labels)]
    return _search.solve(bases, x, y, penalties, names)


def _penalties(penalty: Penalty, count: int) -> Floats:
    """One λ for each predictor, with NaN where it is to be chosen."""
    given = np.array(penalty, dtype=object).ravel()
    if len(given) not in (1, count):
        raise ValueError(f"penalty must be one value, or one for each of x's {count} column(s)")
    values = [one if one in (None, np.inf) else _inputs.positive(one, "penalty") for one in given]
    return np.resize(np.array(values, float), count)
