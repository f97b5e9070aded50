"""Ridge regression at every prior scale. `regression` and `splines` both come down to it.

Take y = Zu + noise, with u ~ N(0, τ²I) and noise ~ N(0, σ²I). The SVD Z = U diag(s) Vᵀ splits it
into problems of one number each: z = s v + noise, where z = Uᵀy and v = Vᵀu. In each, the posterior
leaves the share 1 / (1 + s²τ²/σ²) of z unfitted. So every further `ratio` τ/σ costs only sums.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from helpers._inputs import Floats
from helpers._linear import Weights

ROUNDING = 1e-13
"""A sum that is less than this share of its terms counts as 0."""


class Ridge:
    """y = Xβ + noise, for β = flat a + fixed b + scaled u, with a flat, b ~ N(0, σ²), u ~ N(0, τ²).

    X and y may be a few rows that have the same sums of squares and products as the n points.
    """

    def __init__(self, X: Floats, y: Floats, n: int, flat: Floats, scaled: Floats, *fixed: Floats):
        # b's prior acts as further rows, which observe b = 0. Then a and b are plain least squares.
        both = np.hstack([flat, *fixed])
        prior_rows = np.eye(both.shape[1])[flat.shape[1] :]
        Q, R = np.linalg.qr(np.vstack([X @ both, prior_rows]))
        data = np.zeros((len(Q), 1 + scaled.shape[1]))
        data[: len(y)] = np.column_stack([y, X @ scaled])
        fitted = Q.T @ data
        # What they leave of y and of u's columns is the ridge regression above.
        left = data - Q @ fitted
        left -= Q @ (Q.T @ left)  # again, for the rounding errors
        U, s, V = _svd(left[:, 1:])
        seen = s > ROUNDING * np.linalg.norm(X, axis=0) @ np.abs(scaled @ V)

        # The model is now y = Qw + U diag(s) v + noise, with w and v independent given y.
        self.Q, self.w, self.w_to_beta = Q[: len(y)], fitted[:, 0], both @ np.linalg.inv(R)
        self.U, self.s, self.z = U[: len(y)] * seen, s * seen, left[:, 0] @ U * seen
        self.v_to_beta = (scaled - self.w_to_beta @ fitted[:, 1:]) @ V
        self.unfitted = left[:, 0] - U @ self.z  # by any w and v
        self.log_determinant = 2 * np.linalg.slogdet(R).logabsdet
        self.n, self.df = n, n - flat.shape[1]


def _svd(Z: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s and a square V. Where Z has more columns than rows, U and s end in zeros."""
    order = np.argsort(-np.abs(Z).max(axis=0))  # largest first keeps the small s accurate
    U, s, Vt = np.linalg.svd(Z[:, order], full_matrices=Z.shape[1] > len(Z))
    padding = np.eye(len(s), len(Vt))
    return U @ padding, s @ padding, Vt.T[np.argsort(order)]


class Posteriors:
    """A model's posterior at each of some ratios. Without `noise_sd`, each has the σ of highest
    evidence, among those that make τ at least `least`."""

    def __init__(
        self, ridge: Ridge, ratios: ArrayLike, noise_sd: ArrayLike | None = None, least: float = 0
    ):
        self.ridge, self.ratios = ridge, np.atleast_1d(ratios)
        self.shrinkage = 1 / (1 + np.outer(self.ratios, ridge.s) ** 2)  # a row for each ratio
        self.edf = np.sum(ridge.Q**2) + (1 - self.shrinkage) @ np.sum(ridge.U**2, axis=0)
        penalised_rss = ridge.unfitted @ ridge.unfitted + self.shrinkage @ ridge.z**2
        if noise_sd is None:
            floor = least / self.ratios if least else 0
            noise_sd = np.maximum(np.sqrt(penalised_rss / ridge.df), floor)
        self.noise_sd = sigma = np.full(len(self.ratios), noise_sd)
        misfit = penalised_rss / sigma**2 + ridge.df * np.log(2 * np.pi * sigma**2)
        complexity = ridge.log_determinant - np.log(self.shrinkage).sum(axis=1)
        self.log_evidence = -(misfit + complexity) / 2
        # The row with the highest evidence. The first, which is the simplest, wins a tie.
        best = self.log_evidence.argmax()
        self.best = best if self.log_evidence[best] > self.log_evidence[0] + 1e-7 else 0

    def means(self) -> Floats:
        """The posterior mean of β, with a row for each ratio."""
        v = self.ratios[:, None] ** 2 * self.shrinkage * self.ridge.s * self.ridge.z
        return self.ridge.w_to_beta @ self.ridge.w + v @ self.ridge.v_to_beta.T


def scan(at: Callable[[Floats], Posteriors], low: float, high: float, most_edf: float) -> Floats:
    """Rising ratios: a grid over the whole range, and finer ones around the highest evidence.

    The evidence can favour hitting every point, so those beyond `most_edf` are left out.
    """
    grid, tried = np.geomspace(low, high, 129), []
    for _ in range(4):
        found = at(grid)
        allowed = found.edf <= most_edf + 1e-9
        tried.append(grid[allowed])
        best = found.log_evidence[allowed].argmax()
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 49)
    return np.unique(np.concatenate(tried))


def average(grids: list[Posteriors], shares: list[Floats], beta: Floats) -> Weights:
    """The spread around `beta`: Σ share × (covariance + (mean - beta)²), over all the grids' rows.

    Each term of an additive model has a grid whose shares add up to 1. All of those hold the
    covariance at the best ratios, which must count only once.
    """
    total, roots, noise_variance, edf = np.concatenate(shares).sum(), [], 0.0, 0.0
    for grid, share in zip(grids, shares):
        variance = share * grid.noise_sd**2
        noise_variance += variance.sum() / total
        edf += share @ grid.edf / total
        variance[grid.best] -= (1 - 1 / total) * grid.noise_sd[grid.best] ** 2
        of_w, of_v = variance.sum(), variance * grid.ratios**2 @ grid.shrinkage
        roots.append(grid.ridge.w_to_beta * np.sqrt(max(of_w, 0)))
        roots.append(grid.ridge.v_to_beta * np.sqrt(np.maximum(of_v, 0)))
        roots.append((grid.means() - beta).T * np.sqrt(share))
    root = np.linalg.qr(np.hstack(roots).T, "r").T  # the same root @ root.T, with fewer columns
    return Weights(beta, root, float(noise_variance**0.5), float(grids[0].ridge.n - edf))
