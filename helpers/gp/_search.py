"""The peaks of the evidence: a scan finds where they are, and SciPy climbs them."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import optimize

from helpers._inputs import Floats
from helpers._progress import progress_bar
from helpers.gp._evidence import IMPOSSIBLE, Evidence, gaps
from helpers.gp._solvers import is_long

SAMPLE_SIZES = (200, 600)
CLEAR_GAIN = 3.0  # a difference in log evidence that luck seldom gives
LOSS = attrgetter("loss")


class Peak(NamedTuple):
    loss: float
    theta: Floats


def search(evidence: Evidence, progress: bool) -> list[Peak]:
    """The peaks, best first. Many points are explored on samples, unless they can be filtered."""
    data, peaks, explore = evidence.data, list[Peak](), True
    sizes = [size for size in SAMPLE_SIZES if len(data) > 1.5 * size]
    with progress_bar(0, "Trying settings", progress) as bar:
        evidence.count_trial = bar.update
        stages = [_sample(evidence, size) for size in sizes if not is_long(data, evidence.form)]
        for stage in [*stages, evidence]:
            starts = [theta for loss, theta in peaks[:3] if loss < peaks[0].loss + 5 * CLEAR_GAIN]
            peaks = climb_from(stage, starts)
            peaks = _explore(stage, peaks) if explore else peaks
            # A pattern that a sample barely shows may look quite different in more data.
            explore = is_faint(stage, peaks[0])
        return _unless_noise(evidence, peaks)


def _explore(evidence: Evidence, peaks: list[Peak]) -> list[Peak]:
    """Scan all lengthscales together, or a composed kernel at random; then each setting alone."""
    settings, shapes = evidence.settings, evidence.named("lengthscale", "period", "centre")
    if len({settings[i].leaf for i in shapes}) < 2 and shapes == evidence.named("lengthscale"):
        peaks = climb_from(evidence, _scan(evidence, np.zeros(len(settings)), shapes), peaks)
        best = peaks[0].theta
        if len(shapes) < 2 or not (is_faint(evidence, peaks[0]) or max(best[shapes]) > 1):
            return peaks
    else:
        rng, each_setting = np.random.default_rng(0), 80 if len(evidence.data) <= 100 else 30
        count = min(each_setting * len(settings), 600)
        thetas = np.unique([rng.choice(each.trials, count) for each in settings], axis=1).T
        ranked = np.array(sorted(thetas, key=evidence))
        starts = list(ranked[: 2 + len(settings)])
        for index in evidence.named("period"):  # no climb leads from one period to another
            for period in settings[index].trials:
                starts += list(ranked[ranked[:, index] == period][:2])
        peaks = climb_from(evidence, starts, peaks)
    for _ in range(4):
        loss, best = peaks[0]
        for index in shapes:
            starts = _scan(evidence, best, [index])
            here = min(best[index], max(settings[index].trials))
            elsewhere = [theta for theta in starts if abs(theta[index] - here) > 0.7]
            peaks = climb_from(evidence, elsewhere[:2], peaks)
        if peaks[0].loss > loss - 0.2:
            break
    return peaks


def _scan(evidence: Evidence, theta: Floats, shapes: list[int]) -> list[Floats]:
    """The hopeful peaks along some settings' trial values, with the best amplitude for each."""
    if not shapes:
        return [theta]
    setting, sizes = evidence.settings[shapes[0]], evidence.named("amplitude", "noise")
    sizes = [i for i in sizes if evidence.settings[i].leaf == setting.leaf] or sizes

    def profile(theta: Floats, trials: Floats) -> Iterator[Peak]:
        for trial in trials:
            theta = theta.copy()
            theta[shapes] = trial
            yield _best_size(evidence, theta, sizes[0]) if sizes else Peak(evidence(theta), theta)

    grid = list(profile(theta, setting.trials))
    best = min(loss for loss, _ in grid)
    if setting.name == "lengthscale" and len(shapes) == 1 and len(evidence.data) <= 100:
        for a, b in itertools.pairwise(list(grid)):  # with few points, peaks can be close together
            if min(a.loss, b.loss) < best + CLEAR_GAIN / 2:
                grid += profile(
                    a.theta, a.theta[shapes] + (b.theta - a.theta)[shapes] * [1 / 3, 2 / 3]
                )
    grid.sort(key=lambda peak: peak.theta[shapes[0]])
    losses = [np.inf, *(loss for loss, _ in grid), np.inf]
    tops = [peak for i, peak in enumerate(grid) if peak.loss <= min(losses[i], losses[i + 2])]
    # The grid is coarse, so a peak may rise well above its best grid point.
    margin = CLEAR_GAIN + 0.1 * min(len(evidence.data), 1000)
    return [theta for loss, theta in sorted(tops, key=LOSS)[:4] if loss <= best + margin]


def _best_size(evidence: Evidence, theta: Floats, index: int) -> Peak:
    """Walk an amplitude downhill in whole steps, then to the bottom of the valley, in place."""
    size = round(theta[index])

    def loss(size: int) -> float:
        theta[index] = size
        return evidence(theta)

    lowest = -int(math.log(evidence.data.total) / 2) - 1 if evidence.free_scale else -11
    for way in (1, -1):
        while lowest <= size + way <= 12 and loss(size + way) < loss(size) - 0.01:
            size += way
    below, here, above = loss(size - 1), loss(size), loss(size + 1)
    theta[index] = size
    if here >= min(below, above):
        return Peak(here, theta)
    # A step t costs simplicity in proportion to t, and changes the misfit by the factor exp(-2t).
    misfit = (below + above - 2 * here) / (2 * math.cosh(2) - 2)
    slope = (above - below) / 2 + misfit * math.sinh(2)
    step = math.log(2 * misfit / slope) / 2
    theta[index] += step
    return Peak(here + slope * (step + 0.5) - misfit, theta)


def climb_from(evidence: Evidence, starts: list[Floats], known: Iterable[Peak] = ()) -> list[Peak]:
    """The distinct peaks, best first."""
    peaks = sorted([*known, *(_climb(evidence, start) for start in starts)], key=LOSS)
    return peaks[:1] + [b for a, b in zip(peaks, peaks[1:]) if b.loss - a.loss > 0.01]


def _climb(evidence: Evidence, start: Floats) -> Peak:
    """Quasi-Newton steps, along axes on which Fisher's information makes the peak round."""
    start = np.clip(start, evidence.low, evidence.high)
    if not len(start) or evidence(start) >= IMPOSSIBLE:
        return Peak(evidence(start), start)
    values, vectors = np.linalg.eigh(evidence.information(start))
    axes = vectors / np.sqrt(np.abs(values) + 0.3)
    both = np.vstack([axes, -axes])
    room = np.concatenate([start - evidence.low, evidence.high - start])
    lowest, highest = evidence.low - 1, evidence.high + 1  # a trial step may overshoot the limits
    steps = 1e-3 * np.eye(len(start))

    def loss(z: Floats) -> float:
        return evidence(np.minimum(np.maximum(start + axes @ z, lowest), highest))

    def gradient(z: Floats) -> Floats:
        return (np.array([loss(moved) for moved in z + steps]) - loss(z)) / 1e-3

    found = optimize.minimize(
        loss,
        np.zeros(len(start)),
        method="SLSQP",
        jac=gradient,
        constraints={"type": "ineq", "fun": lambda z: room + both @ z, "jac": lambda _: both},
        options={"ftol": 3e-4},
    )
    return Peak(found.fun, start + axes @ found.x)


def is_faint(evidence: Evidence, peak: Peak, margin: float = 5 * CLEAR_GAIN) -> bool:
    """Whether noise alone would explain the data nearly as well."""
    data = evidence.data
    variance = (data.counts @ data.y**2 + data.scatter.sum()) / data.total
    return peak.loss > data.total * (np.log(2 * np.pi * variance) + 1) / 2 - margin


def _sample(evidence: Evidence, size: int) -> Evidence:
    """On scattered points, which show slow change, and a few tight clusters, which show fast."""
    rng, x = np.random.default_rng(0), evidence.data.x / evidence.data.x.std(axis=0)
    priority = rng.random(len(x))
    for centre in rng.choice(len(x), 4):
        distance = np.round(np.sum((x - x[centre]) ** 2, axis=1), 8)
        priority[np.argsort(distance, kind="stable")[: size // 10]] = 1
    smaller, rows = copy.copy(evidence), np.sort(np.argsort(-priority, kind="stable")[:size])
    smaller.data, smaller.matrices, smaller.losses = evidence.data[rows], {}, {}
    return smaller


def _unless_noise(evidence: Evidence, peaks: list[Peak]) -> list[Peak]:
    """A curve that changes between neighbouring x can pass for noise, so it must clearly win."""
    data, smoother = evidence.data, copy.copy(evidence)
    smoother.low = evidence.low.copy()
    if data.scatter.any() or not (evidence.free_scale or evidence.named("noise")):
        return peaks
    spans = {float(np.ptp(x)): gaps(x)[0] for x in data.x.T}
    for index in evidence.named("lengthscale"):
        if (span := evidence.settings[index].unit) in spans:
            smoother.low[index] = np.log(spans[span] / span)
    if np.all(peaks[0].theta >= smoother.low - 1e-6):
        return peaks
    rival = climb_from(smoother, [theta for _, theta in peaks[:4]])[0]
    return [rival, *peaks] if rival.loss < peaks[0].loss + CLEAR_GAIN else peaks
