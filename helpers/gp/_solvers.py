"""`model.posterior` for repeated x and for long recordings, through L, where LLᵀ = K + σ²I."""

import math
from typing import Any

import numpy as np
from scipy.linalg import lapack

from helpers._inputs import Floats
from helpers.gp._reading import Data
from helpers.kernels import RBF, Kernel, Matern, draw_normal

MOST_CHOLESKY_POINTS, FILTER_ABOVE = 6_000, 500


def is_long(data: Data, kernel: Kernel, above: int = FILTER_ABOVE) -> bool:
    """Whether the Kalman filter can take the kernel, and there are enough points to use it."""
    suits = type(kernel) is RBF or (type(kernel) is Matern and kernel.nu >= 0.5)
    return suits and data.x.shape[1] == 1 and len(data) > above


def solve(data: Data, kernel: Kernel, sigma: float, filter_above: int = FILTER_ABOVE) -> "Cholesky":
    if is_long(data, kernel, filter_above):
        from helpers.gp._filter import Filter  # imported here, so small jobs never wait for Numba

        return Filter(data, kernel, sigma)
    return Cholesky(data, kernel, sigma)


class Cholesky:
    """Algorithm 2.1 of Rasmussen and Williams (2006). It overwrites K, if that is given.

    The columns of `white` are u = L⁻¹y and L⁻¹ times ones, and `sds` is L's diagonal.
    """

    def __init__(self, data: Data, kernel: Any, noise_sd: float, K: Floats | None = None) -> None:
        K = np.array(kernel.matrix(data.x, data.x), float, order="C") if K is None else K
        self.keep(data, kernel, noise_sd, float(K.diagonal().max()))
        K.ravel()[:: len(data) + 1] += self.noise_sd**2 / data.counts
        self.L, failed = lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)
        if failed or not math.isfinite(self.L[-1, -1]):
            raise np.linalg.LinAlgError("kernel is not a covariance: it gives a negative variance")
        self.white, self.sds = self.whiten(data.y_and_ones), self.L.diagonal()

    def keep(self, data: Data, kernel: Any, noise_sd: float, variance: float) -> None:
        """The jitter: the noise is raised, if need be, to outweigh the rounding errors in K."""
        rounding = 1e-15 * min(max(len(data), 30), MOST_CHOLESKY_POINTS) * data.most_repeats
        self.data, self.kernel = data, kernel
        self.noise_sd = max(noise_sd, (rounding * variance) ** 0.5) or 1e-8

    def whiten(self, columns: Floats) -> Floats:
        return lapack.dtrtrs(self.L, columns, lower=True)[0]

    def level(self) -> tuple[float, float]:
        """The posterior mean and variance of a constant added to the curve, with a flat prior."""
        on_y, precision = self.white[:, 1] @ self.white
        return on_y / precision, 1 / precision

    def terms(self, free_level: bool = False) -> tuple[Floats, float]:
        """L⁻¹y and log |L|, for all the observations. Differences among repeats come last."""
        data, u = self.data, self.white[:, 0]
        log_det_L, scatter = float(np.log(self.sds).sum()), 0.0
        if data.total > len(data):
            scatter = data.scatter.sum() ** 0.5 / self.noise_sd
            log_det_L += (data.total - len(data)) * np.log(self.noise_sd)
            log_det_L += np.log(data.counts).sum() / 2
        if free_level:
            level, variance = self.level()
            u = u - level * self.white[:, 1]
            log_det_L -= np.log(variance) / 2
        return np.concatenate([u, [scatter]]), log_det_L

    def moments(self, x: Floats, term: int | None = None) -> Floats:
        """Of the curve or one term, at each x: the means given y and given 1, and the variance."""
        kernel, blocks = self.kernel if term is None else self.kernel.terms[term], []
        for block in np.array_split(x, 1 + len(x) * len(self.data) // 2_000_000):
            V = self.whiten(kernel.matrix(block, self.data.x).T)
            blocks.append([*self.white.T @ V, kernel.variance(block) - np.vecdot(V.T, V.T)])
        return np.hstack(blocks)

    def predict(
        self, x: Floats, free_level: bool, term: int | None = None, has_level: bool = True
    ) -> tuple[Floats, Floats, Floats]:
        """The mean, the variance if the level were known, and the effect of one SD of the level."""
        mean, mean_given_ones, variance = self.moments(x, term)
        level, level_variance = self.level() if free_level else (0.0, 0.0)
        # A level of 1 lifts the curve by 1, and leaves y - 1 for the kernel to explain.
        slope = has_level - mean_given_ones
        return mean + level * slope, variance, level_variance**0.5 * slope

    def deviations(self, x: Floats, size: int, rng: np.random.Generator) -> Floats:
        """Posterior curves less their mean, one a row."""
        V = self.whiten(self.kernel.matrix(self.data.x, x))
        return draw_normal(self.kernel.matrix(x, x) - V.T @ V, size, rng)
