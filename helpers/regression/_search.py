"""The prior on the weights, and the scales that the evidence chooses."""

from copy import copy
from functools import partial

import numpy as np

from helpers._inputs import Floats
from helpers._linear import Weights
from helpers._ridge import ROUNDING, Posteriors, Ridge, average, scan
from helpers.bases import Basis, BasisFunction

LEVEL_PRIOR_SD = 100.0
"""The default prior SD of the curve's overall level, in SDs of y."""

type Choice = tuple[Posteriors, Weights]  # the posterior at the best scales, and for the bands


def given_prior(X: Floats, y: Floats, prior_sd: Floats, noise_sd: float | None) -> Choice:
    """The textbook's posterior. An estimated noise SD makes it Student's t."""
    n, each = len(y), np.eye(X.shape[1])
    ridge = Ridge(X, y, n, flat=each[:, :0], scaled=each * prior_sd)

    def at(ratios: Floats | float) -> Posteriors:
        return Posteriors(ridge, ratios, noise_sd=1 / ratios)  # τ is 1

    if noise_sd is not None:
        best = at(1 / noise_sd)
    elif at(1 / y.std()).edf[0] > n - 1:
        raise ValueError(
            "prior_sd lets the curve pass through every point, so the noise cannot be "
            "estimated: give noise_sd, or use a narrower prior or fewer basis functions"
        )
    else:
        grid = at(scan(at, 0.1 / np.sqrt(np.mean(y**2)), 1e9 / y.std(), most_edf=n - 1))
        best = at(grid.ratios[grid.best])
    return best, average([best], [np.ones(1)], best.means()[0])


def default_prior(
    X: Floats, y: Floats, basis: BasisFunction | None, noise_sd: float | None
) -> Choice:
    """The prior of highest evidence, and the spread over all its shapes and scales."""
    level = _level(X)
    y_mean = y.mean() if level.size else 0.0
    # A floor under τ keeps the prior from collapsing, and the bands with it, if y has no pattern.
    least = max(np.sqrt(np.mean((y - y_mean) ** 2)), noise_sd or 0.0)
    low, most_edf = (0.1, len(y) - 1) if noise_sd is None else (least / noise_sd, np.inf)
    grids = []
    for ridge in _shapes(X, y - y_mean, level, basis):
        at = partial(Posteriors, ridge, noise_sd=noise_sd, least=least)
        grids.append(at(scan(at, low, 1e10 * low, most_edf)))
    winner = max(grids, key=lambda grid: grid.log_evidence.max())
    best = Posteriors(winner.ridge, winner.ratios[winner.best], noise_sd, least)

    top = best.log_evidence.item()
    masses = [np.exp(grid.log_evidence - top) * np.gradient(np.log(grid.ratios)) for grid in grids]
    beta = best.means()[0]
    weights = average(grids, [mass / np.concatenate(masses).sum() for mass in masses], beta)
    if level.size:  # its prior is so wide that only the evidence can tell it from a flat one
        beta = beta + y_mean * level[:, 0]
        best.log_evidence -= np.log(np.sqrt(2 * np.pi) * LEVEL_PRIOR_SD * least)
    return best, weights._replace(mean=beta, df=best.ridge.df)


def _level(X: Floats) -> Floats:
    """The weights that give a curve of 1s, as one column; or no column, if X has no constant."""
    constant = np.flatnonzero(np.ptp(X, axis=0) < ROUNDING * np.abs(X[0]))
    weights = np.eye(X.shape[1])[:, constant[:1]] if len(constant) else np.ones((X.shape[1], 1))
    curve = X @ weights  # B-splines and dummy codes have no constant column, but a constant sum
    return weights / curve[0] if np.ptp(curve) < ROUNDING * abs(curve[0, 0]) else weights[:, :0]


def _shapes(X: Floats, y: Floats, level: Floats, basis: BasisFunction | None) -> list[Ridge]:
    """The model under each shape of prior that suits X, in which τ is about the curve's SD."""
    (n, count), size = X.shape, np.sqrt(np.mean(X**2, axis=0))
    spread = np.std(X - X[0], axis=0) if level.size else size  # exactly 0 for a constant
    if isinstance(basis, Basis):  # its columns are comparable as they stand
        return [Ridge(X, y, n, level, np.eye(count) / (np.linalg.norm(spread) or 1.0))]
    # Standardising would blow up a column of which the data see only a tail, and the curve with it.
    tails = [] if basis is None else _dying_away(X)
    unit = spread.copy()
    unit[tails] = spread[tails].max(initial=0)
    varies = unit > ROUNDING * size
    if np.sum(~varies) > level.shape[1]:
        source = "x" if basis is None else "basis(x)"
        raise ValueError(f"{source} has a column that never varies: drop it, or give prior_sd")
    scale = 1 / np.where(varies, unit * np.sqrt(varies.sum()), np.inf)
    standardised = Ridge(X, y, n, level, np.diag(scale))
    if varies.sum() > n - 2 or np.any(unit > 2 * spread):  # Zellner's prior would blow up tails too
        return [standardised]
    # Independent weights would suppress the difference of two similar columns, such as year and
    # year². Zellner's prior, with covariance ∝ (XᵀX)⁻¹, gives every direction the same s.
    zellner, s = copy(standardised), standardised.s
    stretch = np.sqrt(n) / np.where(s > 0, s, np.sqrt(n))
    zellner.s, zellner.v_to_beta = s * stretch, standardised.v_to_beta * stretch
    few = 2 * count <= n and (basis is None or count <= 5)
    return [zellner] if few else [standardised, zellner]


def _dying_away(X: Floats) -> list[int]:
    """The columns whose size shows how far the data reach into them, rather than their units.

    They fall below 1% of their peak at a quarter of the points. So may the square of a skewed
    predictor, so they must also be no taller than 1, or than a height that three columns share.
    """
    size = np.abs(X)
    peak, heights = size.max(axis=0), np.sort(np.ptp(X, axis=0))
    shared = heights[2:][heights[2:] < 2 * heights[:-2]]
    faint = np.sum((size > 0) & (size < peak / 100), axis=0)  # a dummy code's zeros do not count
    dying = (4 * faint >= np.count_nonzero(size, axis=0)) | (peak < 1e-100)
    return np.flatnonzero(dying & (peak < 2 * shared.max(initial=1))).tolist()


def residuals(best: Posteriors) -> tuple[Floats, Floats]:
    """The residuals, and 1 - leverage.

    Each adds what no weights could fit to what the prior holds back. Subtracting the fit from y
    instead would leave only rounding error when the fit is nearly exact.
    """
    ridge, shrinkage = best.ridge, best.shrinkage[0]
    unfittable = 1 - np.sum(ridge.Q**2, axis=1) - np.sum(ridge.U**2, axis=1)
    unfitted, unfittable = np.where(unfittable > 1e-12, [ridge.unfitted, unfittable], 0.0)
    return unfitted + ridge.U @ (shrinkage * ridge.z), unfittable + ridge.U**2 @ shrinkage
