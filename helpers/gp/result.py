"""What `condition`, `fit` and `fit_bayes` return.

Read `model.posterior` first: it is lecture 05's formula. Each result averages it over `Choice`s,
which are a probability, a kernel and a noise SD. `condition` has one choice, so it gives just that
formula. `fit` has those that the evidence finds plausible, and `fit_bayes` has its draws. The curve
of `fit` comes from the best settings alone: only its bands are averaged.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers import _inputs, _residuals
from helpers._inputs import Floats, Seed
from helpers._posterior import Posterior
from helpers._prediction import Prediction
from helpers._threads import one_thread
from helpers.gp._reading import Data
from helpers.gp._sampler import Choice
from helpers.gp._solvers import Cholesky, solve
from helpers.kernels import MOST_CELLS, MOST_DRAW_POINTS, RBF, Kernel

PREDICTION_DRAWS = 300


class _Curves:
    """An average of Gaussian processes, one for each plausible choice of settings."""

    _data: Data
    _choices: list[Choice]
    _level_in_doubt = False  # `fit` estimates the prior mean too, and its bands allow for that
    _df: float = np.inf  # of the bands' t distribution

    @property
    def level(self) -> float:
        """The prior mean: 0 from `condition`, and otherwise the mean of y."""
        return self._data.level

    @cached_property
    def residuals(self) -> Floats:
        """y minus the fitted curve, in the order of the rows."""
        x, y = self._data.rows
        distinct, rows = np.unique(x, axis=0, return_inverse=True)
        return y - self.level - self._mean(distinct)[rows]

    @one_thread()
    def predict(self, x: ArrayLike) -> Prediction:
        """The posterior of the curve, and of a new observation, at each x."""
        return self._predict(self._data.points(x))

    @one_thread()
    def draw(self, x: ArrayLike, size: int = 1, rng: Seed = None) -> Floats:
        """`size` curves from the posterior, without noise, one a row."""
        points, rng, curves = self._data.points(x), _inputs.generator(rng), []
        _inputs.count(len(points), "the number of points in x", at_most=MOST_DRAW_POINTS)
        size = _inputs.count(size, "size", at_most=MOST_CELLS // len(points))
        counts = rng.multinomial(size, [choice.probability for choice in self._choices])
        for index in np.flatnonzero(counts):
            solved, count = self._solve(self._choices[index]), counts[index]
            mean, _, level_sd = solved.predict(points, self._level_in_doubt)
            at_one_level = mean + solved.deviations(points, count, rng)
            curves.append(at_one_level + rng.standard_normal((count, 1)) * level_sd)
        drawn = rng.permutation(np.vstack(curves)) if len(curves) > 1 else curves[0]
        if self._level_in_doubt:  # other settings' draws are off `fit`'s curve, so mirror half
            mean = self._mean(points)
            drawn = mean + rng.choice([-1, 1], (size, 1)) * (drawn - mean)
        return self.level + drawn

    def _predict(self, x: Floats, term: int | None = None, has_level: bool = True) -> Prediction:
        """The variance is that within each choice, plus its squared distance from the curve.

        `level_sd` is what the doubt about the level adds. Of a sum's terms, one `has_level`.
        """
        curve, variance, noise_variance = self._mean(x, term), np.zeros(len(x)), 0.0
        for choice in self._choices:
            solved = self._solve(choice)
            mean, within, level_sd = solved.predict(x, self._level_in_doubt, term, has_level)
            variance += choice.probability * (within + level_sd**2 + (mean - curve) ** 2)
            noise_variance += choice.probability * choice.noise_sd**2
        level = self.level if term is None else 0.0
        result = Prediction.from_variance(level + curve, variance, noise_variance**0.5, self._df)
        return result.at(x, self._data.names)

    def _mean(self, x: Floats, term: int | None = None) -> Floats:
        means = (each.probability * self._solve(each).moments(x)[0] for each in self._choices)
        return sum(means, np.zeros(len(x)))

    def _solve(self, choice: Choice) -> Cholesky:
        return solve(self._data, choice.kernel, choice.noise_sd)


@dataclass(frozen=True, eq=False, repr=False)
class GPFit(_Curves):
    """A Gaussian process, given data."""

    _data: Data
    kernel: Kernel
    noise_sd: float
    _solved: Cholesky
    _find_choices: Callable[[], list[Choice]] | None = None  # from `fit` only
    _df: float = np.inf

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood of y - `level`, in its own units."""
        u, log_det_L = self._solved.terms()  # u = L⁻¹y, and log |L| = ½ log |C|
        return float(-u @ u / 2 - log_det_L - self._data.total * np.log(2 * np.pi) / 2)

    @property
    def approximate(self) -> bool:
        """Whether the weight view stood in for the n by n covariance matrix."""
        return type(self._solved) is not Cholesky

    @one_thread()
    def predict_parts(self, x: ArrayLike) -> list[Prediction]:
        """For a kernel `a + b + ...`, each term's posterior. With `level`, the means sum to f's.

        The doubt about the level goes with the first term whose amplitude was not fixed.
        """
        points, terms = self._data.points(x), self.kernel.terms
        free = [any("amplitude" not in leaf.fixed for leaf in term.leaves) for term in terms]
        return [self._predict(points, j, has_level=j == np.argmax(free)) for j in range(len(terms))]

    def summary(self) -> pd.DataFrame:
        """A row for each setting of each simple kernel, and for the noise and the level."""
        rows = [
            (type(leaf).__name__, *setting)
            for leaf in self.kernel.leaves
            for setting in leaf.settings.items()
        ]
        rows += [("", "noise_sd", self.noise_sd), ("", "level", self.level)]
        return pd.DataFrame(rows, columns=["kernel", "setting", "value"])

    @cached_property
    def _choices(self) -> list[Choice]:  # type: ignore[override]
        if self._find_choices:
            return self._find_choices()
        return [Choice(1.0, self.kernel, self.noise_sd)]

    @property
    def _level_in_doubt(self) -> bool:  # type: ignore[override]
        return self._find_choices is not None

    def _solve(self, choice: Choice) -> Cholesky:
        return super()._solve(choice) if self._find_choices else self._solved

    def _mean(self, x: Floats, term: int | None = None) -> Floats:
        return self._solved.moments(x, term)[0]

    def __repr__(self) -> str:
        method = "approximate, by the weight view" if self.approximate else "exact"
        kernel = "\n      + ".join(map(repr, self.kernel.terms))
        notes = _residuals.notes(*self._data.rows, self.residuals)
        return (
            f"Gaussian process on {self._data.total:,} points ({method})\nkernel  {kernel}\n"
            f"noise SD {self.noise_sd:.4g}, prior mean {self.level:.5g}, "
            f"log evidence {self.log_evidence:.1f}{notes}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class BayesGPFit(Posterior, _Curves):
    """`draws` holds `amplitude`, `lengthscale` and `noise_sd`."""

    _data: Data

    @cached_property
    def _choices(self) -> list[Choice]:  # type: ignore[override]
        eta, ell, sigma = (np.concatenate(self.draws[name].values) for name in self.draws.data_vars)
        # Far from the data the SD depends on the amplitude alone, so cover its range evenly.
        groups = np.array_split(np.argsort(eta), min(PREDICTION_DRAWS, len(eta)))
        picks = [group[len(group) // 2] for group in groups]
        return [Choice(1 / len(picks), RBF(ell[i], eta[i]), sigma[i]) for i in picks]

    def _heading(self) -> str:
        return f"Gaussian process with an RBF kernel on {self._data.total:,} points: full posterior"

    def __repr__(self) -> str:
        return super().__repr__() + _residuals.notes(*self._data.rows, self.residuals)
