"""The one loop behind every sampler: it runs chains side by side until they have mixed."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller
from pathlib import Path
from typing import Protocol

import numpy as np
from tqdm import tqdm

from helpers import MixingWarning, _inputs
from helpers._inputs import Floats, Seed
from helpers._posterior import is_poor, mixing, quantities
from helpers._progress import progress_bar

MOST_DRAWS = 4_000_000
# Thinning cannot make few draws pass ArviZ's tests. With many, `_shortfall` alone is trusted.
FEW_DRAWS, MANY_DRAWS = 800, 2000
# In nanoseconds, roughly. Counting costs, and not reading the clock, keeps a seeded fit repeatable.
THREAD_COST, BURST_COST, MOST_COST = 4_000_000, 20_000_000, 60_000_000_000

type Arrays = dict[str, np.ndarray]


class Chain(Protocol):
    @property
    def sweep_cost(self) -> int:
        """About how many nanoseconds a sweep takes."""

    def advance(self, sweeps: int) -> Arrays:
        """Run on. Each array has a row for each sweep. A name like `_this` need not mix."""


class Run:
    """The arguments that every sampler takes, checked, and the loop that obeys them.

    Each of the `chains` keeps `draws` draws (1,000 if None), one every `thin` sweeps. If `thin` is
    None, it grows until the chains have mixed. `progress` shows a bar once the job proves slow.
    """

    def __init__(
        self, rng: Seed, chains: int, draws: int | None, progress: bool, thin: int | None = None
    ) -> None:
        most = MOST_DRAWS // _inputs.count(chains, "chains", at_least=2, at_most=100)
        self.draws = _inputs.count(1000 if draws is None else draws, "draws", 10, most)
        self.thin = None if thin is None else _inputs.count(thin, "thin", at_most=100_000)
        self.progress = progress
        seeds = _inputs.generator(rng).integers(2**63, size=chains)
        self.generators = [np.random.default_rng(seed) for seed in seeds]

    def sample(
        self, chains: Sequence[Chain], warm_up: int, first_thin: int = 1
    ) -> tuple[Arrays, int]:
        """The kept draws, each shaped (chain, draw, ...), and the thinning that they needed.

        `warm_up` draws are dropped first. Poor mixing gives a warning.
        """
        thin, length = self.thin or first_thin, self.draws * min(len(chains), 4)
        with progress_bar(0, "Sampling", self.progress) as bar:
            _advance(chains, warm_up, thin, bar)
            kept = _joined(_advance(chains, self.draws, thin, bar), axis=1)
            while True:
                shortfall = max(_shortfall(x) for _, x in quantities(kept))
                if shortfall <= 1 and length < FEW_DRAWS:
                    break
                if shortfall <= 1 and (length >= MANY_DRAWS or not _poorly_mixed(kept)):
                    return kept, thin
                affordable = MOST_COST // (self.draws * thin * sum(c.sweep_cost for c in chains))
                if self.thin or affordable < 2:
                    break
                factor = min(max(round(shortfall), 2), 4, affordable)
                thin *= factor
                old = np.arange((self.draws - 1) % factor, self.draws, factor)
                thinned = {name: array[:, old] for name, array in kept.items()}
                new = _advance(chains, self.draws - len(old), thin, bar)
                kept = _joined([thinned, *new], axis=1)
        if poor := _poorly_mixed(kept):
            longer = f"more draws or thin={4 * thin}" if self.thin else "more draws"
            message = f"The chains mixed poorly for {', '.join(poor)}. Ask for {longer}."
            warnings.warn(message, MixingWarning, skip_file_prefixes=(str(Path(__file__).parent),))
        return kept, thin


def _advance(chains: Sequence[Chain], draws: int, thin: int, bar: tqdm) -> list[Arrays]:
    """The draws of each short burst, since compiled code cannot be interrupted."""
    bursts, done = [], 0
    bar.total = bar.n + draws * thin
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while done < draws * thin:
            cost = max(chain.sweep_cost for chain in chains)
            sweeps = min(max(BURST_COST // cost, 1), draws * thin - done)
            each = pool.map if sweeps * cost > THREAD_COST else map
            swept = each(methodcaller("advance", sweeps), chains)
            rows = slice(thin - 1 - done % thin, None, thin)
            bursts.append(_joined([{name: s[name][None, rows] for name in s} for s in swept], 0))
            done += sweeps
            bar.update(sweeps)
    return bursts


def _joined(parts: list[Arrays], axis: int) -> Arrays:
    """One part after another. Where a third axis differs in length, zeros fill it out."""
    joined = {}
    for name in parts[0]:
        arrays = [part[name] for part in parts]
        if len({array.shape[2:] for array in arrays}) > 1:
            width = max(array.shape[2] for array in arrays)
            arrays = [np.insert(a, [a.shape[2]] * (width - a.shape[2]), 0, axis=2) for a in arrays]
        joined[name] = np.concatenate(arrays, axis)
    return joined


def _shortfall(chains: Floats) -> float:
    """About how many times as long the chains should be, for an ESS of 800 and R-hat below 1.01.

    It compares the variance between pieces of chain with that of the draws, as ArviZ's diagnostics
    can cost more than the sampling. Less is asked of few draws, which could never show as much.
    """
    count, draws = chains.shape
    some = np.sort(chains[:, ::4], axis=None)
    low, high = some[len(some) // 50], some[-1 - len(some) // 50]
    clipped = chains.clip(low, high) if low < high else chains  # a long tail would hide the rest
    scaled = (clipped[:, draws % 8 :] - low) / (np.ptp(clipped) or 1)
    eighths = scaled.reshape(8 * count, -1).mean(axis=1) / (scaled.std() or 1)
    halves = eighths.reshape(2 * count, -1).mean(axis=1)
    # The eighths' variance is about their number over the ESS, and the halves' about R-hat² - 1.
    for_ess = eighths.var() / max(len(eighths) / 800, 32 / draws)
    for_r_hat = halves.var() / max(0.009, 8 / draws)
    return max(for_ess, for_r_hat)


def _poorly_mixed(kept: Arrays) -> list[str]:
    found = [(name, *mixing(chains)) for name, chains in quantities(kept)]
    return ["{} (ESS {:.0f}, R-hat {:.3f})".format(*row) for row in found if is_poor(*row[1:])]
