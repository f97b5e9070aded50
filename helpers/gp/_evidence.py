"""The evidence as a function of θ, the vector of a kernel's free settings.

An entry of θ is the log of a setting over its natural unit, such as the span of x or the SD of y,
so that nothing depends on the user's units.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from helpers import kernels
from helpers._inputs import Floats
from helpers.gp._reading import Data
from helpers.gp._solvers import Cholesky, is_long, solve
from helpers.kernels import BuiltIn, Combination, Kernel, Linear, Polynomial, Sum

LEAST_NOISE = 1e-11  # as a share of the curve's variance: below it the evidence is rounding error
IMPOSSIBLE = 1e100  # a loss that optimisers can still do arithmetic with


class Setting(NamedTuple):
    """One entry of θ. A centre is not a scale, so it is counted in SDs from the mean of x."""

    leaf: int
    name: str
    unit: Any
    limits: tuple[float, float]
    prior: tuple[float, float]
    """The centre and scale of a logistic distribution, which weighs settings for the bands."""
    trials: Any = ()
    """The values that the search scans."""


class Evidence:
    """Call it for minus the log evidence. If y's whole scale is free, that is solved for."""

    free_level = False
    count_trial: Callable[[], object] = staticmethod(lambda: None)

    def __init__(self, data: Data, kernel: Kernel, noise_sd: float | None) -> None:
        self.form = kernel.combine(lambda leaf: _neutral(leaf, data))
        self.data, self.leaves, y_sd = data, self.form.leaves, data.rows[1].std()
        self.noise_sd = noise_sd or y_sd
        self.free_scale = noise_sd is None and _can_rescale(self.form)
        self.in_units_of_y, self.settings = [], list[Setting]()
        for index, (leaf, power) in enumerate(_amplitude_powers(self.form, 1)):
            found = list(_shapes(leaf, data, in_product=leaf not in self.form.terms))
            if power is not None and "amplitude" not in leaf.fixed:
                self.in_units_of_y += [index] * power
                size = leaf.variance(data.x[:: 1 + len(data) // 20]).mean() ** 0.5 or 1.0
                trials = np.arange(-1.0, 4) - (0 if self.free_scale else 3)
                found.insert(0, ("amplitude", y_sd**power / size, (-12, 14), (0.2, 0.6), trials))
            self.settings += [Setting(index, *each) for each in found if each[0] not in leaf.fixed]
        if noise_sd is None and not self.free_scale:
            self.settings.append(Setting(-1, "noise", y_sd, (-14, 1), (-1, 2), -np.arange(4.0)))
        self.low, self.high = np.reshape([each.limits for each in self.settings], (-1, 2)).T
        self.matrices: dict[int, tuple[dict, Floats]] = {}
        self.losses: dict[bytes, float] = {}

    def __call__(self, theta: Floats) -> float:
        if (key := theta.tobytes()) not in self.losses:
            self.count_trial()
            try:
                self.losses[key] = self.evaluate(theta)[0]
            except np.linalg.LinAlgError:
                self.losses[key] = IMPOSSIBLE
        return self.losses[key]

    def log_prior(self, theta: Floats) -> float:
        return 0.0

    def values(self, theta: Floats) -> tuple[list[dict[str, Any]], float]:
        """Each leaf's free settings, and the noise SD."""
        values: list[dict[str, Any]] = [{} for _ in range(len(self.leaves) + 1)]
        for (leaf, name, unit, *_), entry in zip(self.settings, theta.tolist()):
            own = values[leaf].setdefault(name, [])
            origin = self.data.rows[0][:, len(own)].mean() if name == "centre" else None
            own.append(unit * math.exp(entry) if origin is None else origin + unit * entry)
        *leaves, noise = ({name: _plain(own[name]) for name in own} for own in values)
        variance = sum(leaves[index]["amplitude"] ** 2 for index in self.in_units_of_y)
        return leaves, (noise.get("noise", self.noise_sd) ** 2 + LEAST_NOISE * variance) ** 0.5

    def model(self, theta: Floats, scale: float | None = None) -> tuple[Kernel, float]:
        """The kernel and the noise SD, both times `scale`, which by default is the best."""
        (values, noise_sd), scale = self.values(theta), scale or self.evaluate(theta)[1]
        for index in self.in_units_of_y:
            values[index]["amplitude"] *= scale
        leaves = (leaf.changed(**own) for leaf, own in zip(self.leaves, values))
        return self.form.combine(lambda _: next(leaves)), noise_sd * scale

    def evaluate(self, theta: Floats) -> tuple[float, float, Floats, Floats]:
        """The loss and the best scale; then L⁻¹y, and L's diagonal with the noise SD appended."""
        if is_long(self.data, self.form):
            solved = solve(self.data, *self.model(theta, scale=1.0))
        else:
            values, noise_sd = self.values(theta)
            matrices = map(self.matrix, range(len(values)), values)
            K = self.form.combine(lambda _: next(matrices))
            solved = Cholesky(self.data, None, noise_sd, K)
        u, log_det_L = solved.terms(self.free_level)
        n, misfit = self.data.total - self.free_level, float(u @ u)
        scale = math.sqrt(misfit / n) if self.free_scale else 1.0
        loss = misfit / scale**2 / 2 + log_det_L + n * math.log(2 * np.pi * scale**2) / 2
        sds = scale * np.concatenate([solved.sds, [solved.noise_sd]])
        return loss - self.log_prior(theta), scale, u / scale, sds

    def matrix(self, leaf: int, values: dict[str, Any]) -> Floats:
        """A leaf's part of K. The last is kept, since most steps change another leaf or a size."""
        amplitude, known = values.pop("amplitude", 1.0), self.matrices.get(leaf)
        if known is None or known[0] != values:
            x = self.data.x
            known = self.matrices[leaf] = values, self.leaves[leaf].changed(**values).matrix(x, x)
        return np.multiply(amplitude**2, known[1], order="C")

    def information(self, theta: Floats) -> Floats:
        """Fisher's information about θ, from how each point's forecast and its SD change with θ."""
        *_, u, sds = self.evaluate(theta)
        counts = np.append(np.ones(len(self.data)), self.data.total - len(self.data)) ** 0.5
        moved = (self.evaluate(theta + step) for step in 1e-4 * np.eye(len(theta)))
        changes = [np.append(v - u, counts * np.log(s / sds)) / 1e-4 for *_, v, s in moved]
        return np.inner(changes, changes)

    def named(self, *names: str) -> list[int]:
        return [index for index, setting in enumerate(self.settings) if setting.name in names]


def _plain(values: Any) -> Any:
    """One float, or a tuple with one for each predictor."""
    if len(values) == 1 and isinstance(values[0], float):
        return float(values[0])
    return tuple(np.ravel(values).tolist())


def _neutral(leaf: Kernel, data: Data) -> Kernel:
    """The leaf with harmless values for the settings that θ may leave out."""
    values: dict[str, Any] = {"amplitude": 1.0}
    if isinstance(leaf, Linear | Polynomial):
        values |= {"centre": _plain(data.x.mean(axis=0)), "lengthscale": _plain(data.x.std(axis=0))}
    elif not isinstance(leaf, BuiltIn) and "amplitude" not in leaf.fixed:
        x = data.x[:: 1 + len(data) // 9]
        one, two = (leaf.changed(amplitude=size).matrix(x, x) for size in (1.0, 2.0))
        if not np.allclose(two, 4 * one, atol=0):  # a user's kernel with no amplitude like ours
            return kernels.Constant() * leaf
    return leaf.changed(**{name: values[name] for name in values if name not in leaf.fixed})


def _amplitude_powers(kernel: Kernel, power: int | None) -> Iterator[tuple[Any, int | None]]:
    """Each leaf, and its amplitude's power of y's units. None: a product needs only one."""
    if not isinstance(kernel, Combination):
        yield kernel, power
        return
    lead = max(range(len(kernel.parts)), key=lambda index: _can_rescale(kernel.parts[index]))
    for index, part in enumerate(kernel.parts):
        leads = isinstance(kernel, Sum) or index == lead
        yield from _amplitude_powers(part, power if leads else 0 if isinstance(part, Sum) else None)


def _can_rescale(kernel: Kernel) -> bool:
    if isinstance(kernel, Combination):
        return (all if isinstance(kernel, Sum) else any)(map(_can_rescale, kernel.parts))
    return "amplitude" not in kernel.fixed


def gaps(x: Floats) -> tuple[float, float]:
    """The median gap between distinct values, and the same or less if some are packed tightly."""
    steps = np.sort(np.diff(np.unique(x)))
    median = float(steps[len(steps) // 2])
    return median, min(median, max(8 * float(steps[len(steps) // 10]), median / 1000))


def _shapes(leaf: Any, data: Data, in_product: bool) -> Iterator[tuple[Any, ...]]:
    """The settings other than the amplitude, for each predictor."""
    (points, predictors), columns = data.x.shape, list(data.x.T)
    if not isinstance(leaf, BuiltIn) and np.ndim(getattr(leaf, "lengthscale", 1)) == 0:
        columns = [max(columns, key=np.ptp)]  # a user's kernel may not expect one for each
    for column, x in enumerate(columns):
        span, (gap, tight_gap) = float(np.ptp(x)), gaps(x)
        if hasattr(leaf, "period") and "period" not in leaf.fixed:
            given = np.broadcast_to(leaf.period, predictors)[column]
            trials = np.log(np.r_[_likely_periods(x, data.y, gap, in_product), given] / span)
            yield "period", span, (min(np.log(2 * gap / span), trials[-1]), 3), (-2, 1), trials
        if isinstance(leaf, kernels.Periodic):
            yield "lengthscale", 1.0, (-4, 6), (0, 0.5), np.linspace(-1, 1, 3)
        elif isinstance(leaf, Linear | Polynomial):
            if predictors > 1 or isinstance(leaf, Polynomial):
                yield "lengthscale", x.std(), (-3, 7), (0, 0.7), np.linspace(-1, 2, 4)
            if in_product:
                yield "centre", x.std(), (-50, 50), (0, 2), np.linspace(-3, 3, 5)
        elif hasattr(leaf, "lengthscale"):
            spacing = tight_gap / span if predictors == 1 else points ** (-1 / predictors) / 2
            shortest = np.log((0.25 if data.scatter.any() else 0.5) * tight_gap / span)
            trials = np.linspace(np.log(0.6 * spacing), 0.5, 3 - int(np.log(spacing) / 0.7))
            prior = np.log(0.2 * predictors**1.5), 0.55
            yield "lengthscale", span, (min(shortest, trials[0]), 8), prior, trials


def _likely_periods(x: Floats, y: Floats, gap: float, fades: bool) -> Floats:
    """The periodogram's highest peaks, after a stiff trend and then a flexible one is removed."""
    position, bins = (x - x.min()) / np.ptp(x), int(min(4 * np.ptp(x) / gap, 2**17))
    found: list[float] = []
    for degree in (1, min(12, len(x) // 4)):
        trend = np.polynomial.legendre.legvander(2 * position - 1, degree)
        residuals = y - trend @ np.linalg.lstsq(trend, y)[0]
        binned = np.bincount(np.rint(position * bins).astype(int), residuals)
        power = np.abs(np.fft.rfft(binned, 8 * bins))[: bins + 1] ** 2
        peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
        highest = peaks[np.argsort(-power[peaks])[:3]]
        # The highest peak may be only the second or third harmonic of the cycle. And a cycle that
        # fades and returns has two peaks, to either side of its own frequency.
        between = (highest + np.roll(highest, 1))[: len(highest) * fades] / 2
        for peak in np.r_[highest, highest[:1] / 2, highest[:1] / 3, between, between / 2]:
            found += [peak] * all(abs(peak - other) > 1.5 for other in found)
    return 8 * np.ptp(x) / np.array([*found, 8])
