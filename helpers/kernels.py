"""Kernels: k(x, x′) is the prior covariance of a curve's heights at x and x′ (lectures 04 to 06).

Call a kernel to get a covariance matrix, and combine kernels with `+` and `*`. Every setting is
in the units of the data. With several predictors, `lengthscale`, `period` and `centre` may hold
one number for each. `fixed` names the settings that `gp.fit` must leave as they are.
Each kernel's formula is its `matrix` method: start reading at `RBF`.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.spatial.distance import cdist

from helpers import _inputs
from helpers._inputs import Floats, Seed

type PerPredictor = float | tuple[float, ...]

MOST_CELLS, MOST_DRAW_POINTS = 100_000_000, 3_000
HIGHEST_NU = HIGHEST_DEGREE = 50


class Kernel(ABC):
    """What all kernels can do. For one of your own, subclass this and write `matrix`."""

    fixed: str | tuple[str, ...] = ()

    @abstractmethod
    def matrix(self, x1: Floats, x2: Floats) -> Floats:
        """The covariance matrix, shaped (n, m), for n and m rows of predictors."""

    def __call__(self, x1: ArrayLike, x2: ArrayLike | None = None) -> Floats:
        """The covariance of each point of x1 (rows) with each of x2 (columns; by default x1)."""
        first = _inputs.predictors(x1, "x1")
        second = first if x2 is None else _inputs.predictors(x2, "x2", first.shape[1])
        _inputs.count(len(first) * len(second), "the size of the matrix", at_most=MOST_CELLS)
        for leaf in self.leaves:
            for name, value in leaf.settings.items() if isinstance(leaf, BuiltIn) else ():
                if isinstance(value, tuple) and len(value) != first.shape[1]:
                    columns = f"{first.shape[1]} predictor(s)"
                    raise ValueError(f"{name} has {len(value)} values, but x has {columns}")
        matrix = self.matrix(first, second)
        if np.shape(matrix) != (wanted := (len(first), len(second))):
            raise ValueError(f"the matrix of {self} has shape {np.shape(matrix)}, not {wanted}")
        return matrix

    def draw(self, x: ArrayLike, size: int = 1, rng: Seed = None) -> Floats:
        """`size` curves from the zero-mean Gaussian process with this kernel, one a row."""
        points = _inputs.predictors(x)
        _inputs.count(len(points), "the number of points in x", at_most=MOST_DRAW_POINTS)
        return draw_normal(self(points), size, rng)

    def variance(self, x: Floats) -> Floats:
        """The diagonal of `matrix(x, x)`."""
        blocks = np.array_split(x, 1 + len(x) // 64)
        return np.concatenate([self.matrix(block, block).diagonal() for block in blocks])

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum.of(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel") -> "Kernel":
        return Product.of(self, other) if isinstance(other, Kernel) else NotImplemented

    @property
    def leaves(self) -> tuple["Kernel", ...]:
        """The simple kernels that this one is made of, from left to right."""
        return (self,)

    @property
    def terms(self) -> tuple["Kernel", ...]:
        """The kernels that this one is the sum of."""
        return self.parts if isinstance(self, Sum) else (self,)

    def combine(self, of_leaf: Callable[["Kernel"], Any]) -> Any:
        """This kernel's sums and products, with `of_leaf(leaf)` in place of each simple kernel."""
        return of_leaf(self)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "fixed"}

    def changed(self, **settings: Any) -> Self:
        """A copy with some other settings."""
        twin = copy.copy(self)
        vars(twin).update(settings)
        return twin

    def __repr__(self) -> str:
        shown = [f"{name}={_short(value)}" for name, value in self.settings.items()]
        if self.fixed:
            shown.append(f"fixed={self.fixed[0] if len(self.fixed) == 1 else self.fixed!r}")
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, repr=False)
class BuiltIn(Kernel):
    """A simple kernel whose settings are checked."""

    fixed: str | tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        vars(self).update({name: _checked(name, value) for name, value in self.settings.items()})
        vars(self).update(fixed=tuple(np.ravel(self.fixed).tolist()))
        if unknown := [name for name in self.fixed if name not in self.settings]:
            raise ValueError(f"fixed must name some of {list(self.settings)}, not {unknown}")


@dataclass(frozen=True, repr=False)
class RBF(BuiltIn):
    """Very smooth curves: amplitude² exp(-d² / (2 lengthscale²)), for points a distance d apart."""

    lengthscale: PerPredictor
    amplitude: float = 1.0

    def matrix(self, x1: Floats, x2: Floats) -> Floats:
        return self.amplitude**2 * _exp(-0.5 * squared_distance(x1, x2, self.lengthscale))


@dataclass(frozen=True, repr=False)
class Matern(BuiltIn):
    """Rougher curves: jagged at nu = 0.5, and ever more like the RBF's as nu rises.

    With z = √(2 nu) d / lengthscale, it is amplitude² exp(-z) at nu = 0.5, and
    amplitude² (1 + z) exp(-z) at 1.5. In general it takes a Bessel function.
    """

    lengthscale: PerPredictor
    nu: float = 1.5
    amplitude: float = 1.0

    def matrix(self, x1: Floats, x2: Floats) -> Floats:
        nu, z = self.nu, np.sqrt(2 * self.nu * squared_distance(x1, x2, self.lengthscale))
        if nu in (0.5, 1.5, 2.5):
            polynomial = 1 if nu == 0.5 else 1 + z if nu == 1.5 else 1 + z + z * z / 3
            return self.amplitude**2 * polynomial * _exp(-z)
        z = np.minimum(z, 300.0)
        with np.errstate(invalid="ignore", over="ignore"):  # 0 times infinity, at z near 0
            correlation = 2 * (z / 2) ** nu * special.kv(nu, z) / special.gamma(nu)
        return self.amplitude**2 * np.where(np.isfinite(correlation), correlation, 1.0)


@dataclass(frozen=True, repr=False)
class Periodic(BuiltIn):
    """Curves that repeat: amplitude² exp(-2 sin²(π d / period) / lengthscale²).

    This lengthscale has no units. Above 1 a cycle is nearly a sine wave; below, it has more detail.
    """

    period: PerPredictor
    lengthscale: PerPredictor = 1.0
    amplitude: float = 1.0

    def matrix(self, x1: Floats, x2: Floats) -> Floats:
        # The RBF kernel on a circle, round which points d apart end up 2 sin(π d / period) apart.
        angles = (2 * np.pi * (x - x1[0]) / self.period for x in (x1, x2))
        wound = [np.hstack([f(a) / self.lengthscale for f in (np.cos, np.sin)]) for a in angles]
        return self.amplitude**2 * _exp(-0.5 * cdist(wound[0], wound[1], "sqeuclidean"))


@dataclass(frozen=True, repr=False)
class Linear(BuiltIn):
    """Straight lines through zero at `centre`: amplitude² uᵀu′, with u = (x - centre)/lengthscale.

    With the defaults it is the inner product xᵀx′. Add a `Constant` for an intercept.
    """

    amplitude: float = 1.0
    lengthscale: PerPredictor = 1.0
    centre: PerPredictor = 0.0

    def matrix(self, x1: Floats, x2: Floats) -> Floats:
        u1, u2 = ((x - self.centre) / self.lengthscale for x in (x1, x2))
        return self.amplitude**2 * (u1 @ u2.T)


@dataclass(frozen=True, repr=False)
class Polynomial(BuiltIn):
    """Polynomials: amplitude² (1 + uᵀu′)^degree, with u = (x - centre)/lengthscale."""

    degree: int = 2
    amplitude: float = 1.0
    lengthscale: PerPredictor = 1.0
    centre: PerPredictor = 0.0

    def matrix(self, x1: Floats, x2: Floats) -> Floats:
        u1, u2 = ((x - self.centre) / self.lengthscale for x in (x1, x2))
        return self.amplitude**2 * (1 + u1 @ u2.T) ** self.degree


@dataclass(frozen=True, repr=False)
class Constant(BuiltIn):
    """Flat lines, whose height has SD `amplitude`."""

    amplitude: float = 1.0

    def matrix(self, x1: Floats, x2: Floats) -> Floats:
        return np.full((len(x1), len(x2)), self.amplitude**2)


@dataclass(frozen=True, repr=False)
class Combination(Kernel):
    """A kernel made of others, its `parts`."""

    parts: tuple[Kernel, ...]

    @classmethod
    def of(cls, *kernels: Kernel) -> Self:
        nested = (kernel.parts if isinstance(kernel, cls) else (kernel,) for kernel in kernels)
        return cls(tuple(part for parts in nested for part in parts))

    def matrix(self, x1: Floats, x2: Floats) -> Floats:
        return self.combine(lambda leaf: leaf.matrix(x1, x2))

    @property
    def leaves(self) -> tuple[Kernel, ...]:
        return tuple(leaf for part in self.parts for leaf in part.leaves)

    def combine(self, of_leaf: Callable[[Kernel], Any]) -> Any:
        first, *rest = (part.combine(of_leaf) for part in self.parts)
        return sum(rest, first) if isinstance(self, Sum) else math.prod(rest, start=first)


class Sum(Combination):
    """What `a + b` makes: the kernel of the sum of two independent curves."""

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


class Product(Combination):
    """What `a * b` makes: two points are alike only if both kernels say so."""

    def __repr__(self) -> str:
        return " * ".join(f"({p!r})" if isinstance(p, Sum) else repr(p) for p in self.parts)


def draw_normal(covariance: Floats, size: int, rng: Seed) -> Floats:
    """`size` zero-mean normal vectors, one a row. The covariance may be singular."""
    size = _inputs.count(size, "size", at_most=MOST_CELLS // len(covariance))
    values, vectors = np.linalg.eigh(covariance)
    # With the symmetric root, one seed gives the same curves whichever way the vectors point.
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return _inputs.generator(rng).standard_normal((size, len(root))) @ root


def squared_distance(x1: Floats, x2: Floats, lengthscale: PerPredictor) -> Floats:
    """Between each row of x1 and each row of x2, in lengthscales."""
    origin = x1[0]  # subtracted first, or timestamps would lose their last digits
    return cdist((x1 - origin) / lengthscale, (x2 - origin) / lengthscale, "sqeuclidean")


def _exp(power: Floats) -> Floats:
    """exp in place, stopped at 1e-44: the smallest floats are very slow."""
    return np.exp(np.maximum(power, -100.0, out=power), out=power)


def _checked(name: str, value: Any) -> Any:
    if name == "degree":
        return _inputs.count(value, name, at_most=HIGHEST_DEGREE)
    if name == "nu" and _inputs.positive(value, name) > HIGHEST_NU:
        raise ValueError(f"nu is {value}, above the limit of {HIGHEST_NU}: use the RBF kernel")
    if name in ("amplitude", "nu"):
        return _inputs.positive(value, name)
    values = _inputs.vector(value, name).tolist()
    if name != "centre":
        _inputs.positive(min(values), name)
    return values[0] if len(values) == 1 else tuple(values)


def _short(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_short, value))})"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)
