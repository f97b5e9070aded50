"""Cubic B-splines, which `bases.bsplines` and `splines.fit` share."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.sparse import csr_array

from helpers._inputs import Floats


@dataclass(frozen=True, eq=False)
class BSplines:
    """The cubic B-splines whose pieces join at `knots`, which rise from one end to the other."""

    knots: Floats

    def __len__(self) -> int:
        return len(self.knots) + 2

    def __call__(self, x: Floats) -> Floats:
        """The design matrix. Beyond the ends, each function carries on along its tangent."""
        inside = np.clip(x, self.knots[0], self.knots[-1])
        design, beyond = self.derivative(inside, 0), x != inside
        design[beyond] += (x - inside)[beyond, None] * self.derivative(inside[beyond], 1)
        return design

    def sparse(self, x: Floats) -> csr_array:
        """The design matrix between the ends, where all but four values in a row are 0."""
        return BSpline.design_matrix(x - self.knots[0], self._padded(3), 3, extrapolate=True)

    def derivative(self, x: Floats, order: int) -> Floats:
        spline = BSpline.construct_fast(self._padded(3), np.eye(len(self)), 3)
        return spline(x - self.knots[0], order)

    def line(self) -> Floats:
        """The weights of the curve f(x) = x - knots[0]."""
        return np.convolve(self._padded(3)[1:-1], np.full(3, 1 / 3), "valid")

    def bends(self) -> Floats:
        """Weights, one curve a column, such that the curve `bends() @ u` has ∫f″² = Σu², exactly.

        With a constant and `line()` they span all the splines. Integrating f″ twice, where one
        might invert the penalty matrix, stays accurate however uneven the knots are.
        """
        # f″ is straight between knots, so ∫f″² = cᵀMc for its values c at the knots.
        widths = np.diff(self.knots)
        mass = np.diag(np.convolve(widths, [1, 1]) / 3) + np.diag(widths / 6, -1)  # lower half of M
        values = np.linalg.inv(np.linalg.cholesky(mass)).T
        return BSpline(self._padded(1), values, 1).antiderivative(2).c[: len(self)]

    def _padded(self, degree: int) -> Floats:
        """The knots, counted from the first, with each end repeated `degree` more times."""
        return np.pad(self.knots - self.knots[0], degree, "edge")
