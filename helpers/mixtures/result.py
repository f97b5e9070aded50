"""A fitted mixture of normals: a density for each posterior draw."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from helpers import _inputs
from helpers._inputs import Floats
from helpers._posterior import Posterior, hdi
from helpers.mixtures._reading import Prior

MOST_CELLS = 50_000_000


def log_joint(y: Floats, pi: Floats, mu: Floats, sigma: Floats) -> Floats:
    """log(π_j N(y | μ_j, σ_j²)), with the components j along the last axis."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.log(pi / sigma / np.sqrt(2 * np.pi)) - ((y[..., None] - mu) / sigma) ** 2 / 2


@dataclass(frozen=True, eq=False, repr=False)
class MixtureFit(Posterior):
    """The base of a fitted mixture of normals."""

    y: Floats
    """The values that were fitted."""
    prior: Prior
    """The prior that was used, with nothing left out."""
    resolution: float
    """The step that y is taken to be rounded to, or 0."""
    thin: int
    """The number of sweeps from one draw to the next."""
    components: Floats
    """Shape (all draws, components, 3): each weight, mean and SD. Unused places have weight 0."""

    def density(self, grid: ArrayLike) -> Floats:
        """The posterior mean density, one value for each grid point."""
        return np.array([draws.mean() for draws in self._densities(grid)])

    def density_band(self, grid: ArrayLike) -> tuple[Floats, Floats]:
        """The lower and upper ends of the density's 95% HDI, point by point."""
        low, high = np.transpose([hdi(draws) for draws in self._densities(grid)])
        return low, high

    def density_draws(self, grid: ArrayLike) -> Floats:
        """Each draw's density, with shape (all draws, grid points), one chain after another."""
        _inputs.count(len(self.components) * np.size(grid), "draws × grid points", 0, MOST_CELLS)
        return np.column_stack(list(self._densities(grid)))

    def _densities(self, grid: ArrayLike) -> Iterator[Floats]:
        """At each point in turn, every draw's Σ π_j N(y | μ_j, σ_j²)."""
        draw, place = np.nonzero(self.components[:, :, 0])  # most of a DP's places are unused
        pi, mu, sigma = self.components[draw, place].T.copy()
        heights = pi / sigma / np.sqrt(2 * np.pi)
        draw_starts = np.searchsorted(draw, np.arange(len(self.components)))
        for y in _inputs.vector(grid, "grid"):
            distances = np.minimum(np.abs(y - mu) / sigma, 36)  # underflow would be slow
            yield np.add.reduceat(heights * np.exp(-(distances**2) / 2), draw_starts)

    def _settings(self) -> str:
        rounding = f"; values rounded to {self.resolution:.3g}" if self.resolution else ""
        return f"Prior: {self.prior}{rounding}"


@dataclass(frozen=True, eq=False, repr=False)
class FiniteMixtureFit(MixtureFit):
    """`.draws` holds `component_mean`, `component_sd` and `weight`, each draw by rising mean."""

    outliers: Floats
    """The values that were set aside."""

    def membership(self, values: ArrayLike) -> Floats:
        """The probability that a new value came from each component, with shape (values, k)."""
        points, parts = _inputs.vector(values, "values"), np.moveaxis(self.components, -1, 0)
        # Bayes' rule: π_j N(y | μ_j, σ_j²) summed over the draws, as a share of the total.
        return np.array([softmax(log_joint(y, *parts)).sum(axis=0) for y in points])

    def _set_aside(self) -> str:
        shown = ", ".join(f"{y:.6g}" for y in np.unique(self.outliers)[:5])
        return f"Set aside {len(self.outliers)} value(s) of y, far from all the others: {shown}"

    def _heading(self) -> str:
        title = f"Mixture of {self.components.shape[1]} normals for {len(self.y):,} values"
        aside = f"\n{self._set_aside()}" if len(self.outliers) else ""
        return f"{title}{aside}\n{self._settings()}"
