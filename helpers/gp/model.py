"""y = f(x) + noise, where the curve f has a Gaussian process prior and the noise is N(0, σ²).

`posterior` and `log_evidence` are the whole model. The fits get the same numbers from `solve`,
which uses the lectures' Cholesky factor, and the tests hold it to these two.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from helpers import _inputs
from helpers._chains import Run
from helpers._inputs import Floats, Seed
from helpers._posterior import as_draws
from helpers._threads import one_thread
from helpers.gp._evidence import Evidence
from helpers.gp._reading import Data
from helpers.gp._sampler import plausible, sample
from helpers.gp._search import search
from helpers.gp._solvers import MOST_CHOLESKY_POINTS, is_long, solve
from helpers.gp.result import BayesGPFit, GPFit
from helpers.kernels import RBF, BuiltIn, Kernel

EXACT_UP_TO, MOST_LONG_POINTS, MOST_PREDICTORS = 2_000, 200_000, 30


def posterior(x: Floats, y: Floats, k: Kernel, sigma: float, x_new: Floats) -> tuple[Floats, ...]:
    """The model: the mean and covariance of f at x_new, given y (lecture 05)."""
    C = k(x, x) + sigma**2 * np.eye(len(x))
    k_star = k(x, x_new)  # a column for each new input
    mean = k_star.T @ np.linalg.solve(C, y)
    covariance = k(x_new, x_new) - k_star.T @ np.linalg.solve(C, k_star)
    return mean, covariance


def log_evidence(x: Floats, y: Floats, k: Kernel, sigma: float) -> float:
    """log p(y), with the curve averaged out: fit, plus simplicity, plus a constant (lecture 06)."""
    C = k(x, x) + sigma**2 * np.eye(len(x))
    fit = -y @ np.linalg.solve(C, y) / 2
    simplicity = -np.linalg.slogdet(C).logabsdet / 2
    return fit + simplicity - len(y) / 2 * np.log(2 * np.pi)


@one_thread()
def condition(x: ArrayLike, y: ArrayLike, kernel: Kernel, noise_sd: float) -> GPFit:
    """The posterior of f in y = f(x) + noise, where f has prior mean zero and this kernel.

    Every value is used as given: y is not centred, and nothing is estimated. `noise_sd` may be 0.
    """
    data = Data.read(x, y, to_fit=False)
    noise_sd = _inputs.positive(noise_sd, "noise_sd", or_zero=True)
    _check(data, kernel, most=MOST_CHOLESKY_POINTS)
    if noise_sd == 0 and data.scatter.any():
        raise ValueError(
            f"y has different values at x = {data.x[data.scatter.argmax()].squeeze()}, which "
            "is impossible without noise: give a noise_sd above 0"
        )
    solved = solve(data, kernel, noise_sd, filter_above=EXACT_UP_TO)
    result = GPFit(data, kernel, noise_sd, solved)
    if solved.noise_sd > noise_sd:  # it needed jitter, which must not pull the curve off the data
        missed = np.abs(result.residuals).max()
        if missed > 5 * noise_sd + 1e-3 * (np.ptp(data.y) or abs(data.y[0])):
            raise ValueError(
                f"noise_sd is {noise_sd:.3g}, but no curve from this kernel can be computed that "
                f"passes so close to y (one point is missed by {missed:.3g}): give a larger "
                "noise_sd, or a kernel that suits the scale and shape of the data"
            )
    return result


@one_thread()
def fit(
    x: ArrayLike,
    y: ArrayLike,
    kernel: Kernel | None = None,
    noise_sd: float | None = None,
    progress: bool = True,
) -> GPFit:
    """A GP around the mean of y, with the settings and the noise that have the highest evidence.

    `kernel` (by default an RBF) gives only the form: its values are replaced, except for those
    named in `fixed=`, and `nu` and `degree`. Each predictor gets its own lengthscale. Give
    `noise_sd` if it is known. The bands allow for the doubt about all that was chosen.
    """
    data, form = Data.read(x, y, to_fit=True), RBF(1.0) if kernel is None else kernel
    known_sd = None if noise_sd is None else _inputs.positive(noise_sd, "noise_sd")
    _inputs.count(data.x.shape[1], "the number of columns in x", at_most=MOST_PREDICTORS)
    _check(data, form, most=3_000)
    evidence = Evidence(data, form, known_sd)
    peaks = search(evidence, progress)  # best first; a peak's `theta` holds its settings
    kernel, best_sd = evidence.model(peaks[0].theta)
    noise_sd, df = (known_sd, np.inf) if known_sd else (best_sd, data.total - 1)
    solved = solve(data, kernel, noise_sd, filter_above=EXACT_UP_TO)
    find_choices = partial(plausible, data, form, known_sd, peaks)  # put off until a band is wanted
    return GPFit(data, kernel, noise_sd, solved, find_choices, df)


@one_thread()
def fit_bayes(
    x: ArrayLike,
    y: ArrayLike,
    rng: Seed = None,
    draws: int = 1000,
    progress: bool = True,
    chains: int = 4,
) -> BayesGPFit:
    """Posterior draws of an RBF kernel's amplitude and lengthscale, and of the noise SD.

    On standardised data the covariance is η² exp(-ρ² d²) + σ² δ, with half-Cauchy(5) priors on η²,
    ρ² and σ². Several predictors share ρ. The draws are in the data's units.
    """
    data, run = Data.read(x, y, to_fit=True), Run(rng, chains, draws, progress)
    _check(data, RBF(1.0), most=500, most_long=5_000)
    return BayesGPFit(as_draws("predictor", **sample(data, run)), data)


def _check(data: Data, kernel: Kernel, most: int, most_long: int = MOST_LONG_POINTS) -> None:
    """Refuse a kernel that does not suit the data, and a job that is too large."""
    if not isinstance(kernel, Kernel):
        raise ValueError(f"kernel must be a kernel, such as kernels.RBF(1.0), not {kernel!r}")
    kernel(data.x[:2], data.x[:3])  # which checks its settings and its shape
    for own in (leaf for leaf in kernel.leaves if not isinstance(leaf, BuiltIn)):
        values = np.linalg.eigvalsh(own(data.x[:: 1 + len(data) // 200]))
        if not values[0] >= -1e-8 * values[-1]:
            raise ValueError(f"{own} is not a covariance: it gives a negative variance")
    if len(data) > (limit := most_long if is_long(data, kernel) else most):
        raise ValueError(
            f"x has {len(data):,} distinct points, above the limit of {limit:,}: round x to a "
            "coarser grid, as repeated x cost nothing. With one predictor and a single RBF or "
            f"Matern kernel, gp.fit and gp.condition take {MOST_LONG_POINTS:,}"
        )
