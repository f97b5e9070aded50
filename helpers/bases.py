"""Basis functions: each turns x into the columns of a design matrix.

`span` says where a basis lives: pass the data's x, or the pair (low, high). A basis rescales x to
its span, so its columns have no units and are of comparable size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from helpers import _inputs
from helpers._bsplines import BSplines
from helpers._inputs import Floats

MOST_FUNCTIONS = 2_000
MOST_CELLS = 50_000_000
"""The largest design matrix, in rows times columns."""

type BasisFunction = Callable[[Floats], ArrayLike]


@dataclass(frozen=True)
class Basis:
    """Call it with n values of x to get a design matrix with n rows."""

    low: float
    high: float
    columns: Callable[[Floats], Floats]  # of positions that run from 0 to 1 over the span

    def __call__(self, x: ArrayLike) -> Floats:
        position = (_inputs.vector(x, "x") - self.low) / (self.high - self.low)
        if len(position) * self.columns(position[:1]).size > MOST_CELLS:
            raise ValueError(
                f"x has {len(position):,} values, which with this basis give a design matrix above "
                f"the limit of {MOST_CELLS:,} cells: use fewer points or fewer functions"
            )
        return self.columns(position)


def polynomial(degree: int, span: ArrayLike) -> Basis:
    """degree + 1 Legendre polynomials: the same curves as 1, x, x², ..., with less rounding."""
    degree = _inputs.count(degree, "degree", 0, MOST_FUNCTIONS)
    return Basis(*_ends(span), partial(_legendre, degree))


def bumps(count: int, span: ArrayLike, width_sd: float | None = None) -> Basis:
    """A constant, then `count` evenly spaced Gaussian bumps, by default as wide as their gaps."""
    (low, high), count = _ends(span), _inputs.count(count, "count", 2, MOST_FUNCTIONS)
    gap = (high - low) / (count - 1)
    width = gap if width_sd is None else _inputs.positive(width_sd, "width_sd")
    return Basis(low, high, partial(_bumps, count, width / (high - low)))


def bsplines(count: int, span: ArrayLike) -> Basis:
    """`count` cubic B-splines on evenly spaced knots. They sum to 1, so they need no constant.

    Beyond the span they continue as straight lines.
    """
    count = _inputs.count(count, "count", 4, MOST_FUNCTIONS)
    return Basis(*_ends(span), BSplines(np.linspace(0, 1, count - 2)))


def design_matrix(x: Floats, basis: BasisFunction | None) -> Floats:
    """basis(x), checked. Without a basis, a constant and the columns of x."""
    if basis is None:
        return np.column_stack([np.ones(len(x)), x])
    if not callable(basis):
        raise ValueError("basis must be a function from x to a design matrix: see helpers.bases")
    design = _inputs.predictors(basis((x[:, 0] if x.shape[1] == 1 else x).copy()), "basis(x)")
    if len(design) != len(x):
        raise ValueError(f"basis(x) must have a row for each point, but has shape {design.shape}")
    return design


def _legendre(degree: int, position: Floats) -> Floats:
    return np.asarray(np.polynomial.legendre.legvander(2 * position - 1, degree), float)


def _bumps(count: int, width: float, position: Floats) -> Floats:
    distance = position[:, None] - np.linspace(0, 1, count)
    return np.column_stack([np.ones_like(position), np.exp(-0.5 * (distance / width) ** 2)])


def _ends(span: ArrayLike) -> tuple[float, float]:
    values = _inputs.vector(span, "span")
    if np.ptp(values) == 0:
        raise ValueError("span must hold at least two different values")
    return float(values.min()), float(values.max())
