"""Decision rules, and how often any rule reaches each of its decisions in simulated studies."""

import io
import pickle
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from helpers import _inputs
from helpers._inputs import Seed
from helpers._posterior import hdi
from helpers._progress import progress_bar

__all__ = ["FAILED", "FailureWarning", "Rates", "error_rates", "hdi", "hdi_rope", "rope_decision"]

type Label = str | bool | int
type Simulate = Callable[[np.random.Generator], Any]
type Decide = Callable[[Any, np.random.Generator], Label]
type Outcome = tuple[Label, str]  # a replication's label, and its error if it had one

FAILED = "(failed)"
MOST_REPLICATIONS = 10_000_000
WORTH_WORKERS = 4.0  # seconds of work left, above which starting other processes pays


class FailureWarning(UserWarning):
    """Some replications raised an error. They are counted under the label "(failed)"."""


def hdi_rope(draws: ArrayLike, rope: ArrayLike, probability: float = 0.95) -> str:
    """Kruschke's rule for one quantity's draws: "reject", "accept" or "withhold".

    `rope` is the (low, high) region of practical equivalence to the null value, in the units of
    the draws. It has no default, because only you know what is too small to matter.
    """
    if not _inputs.positive(probability, "probability") < 1:
        raise ValueError(f"probability must be below 1, as in 0.95, not {probability!r}")
    values = _inputs.numbers(draws, "draws")
    if values.ndim > 2 or values.size < 100:
        raise ValueError(f"need at least 100 draws of one quantity, not shape {values.shape}")
    return rope_decision(hdi(values, probability), rope)


def rope_decision(interval: ArrayLike, rope: ArrayLike) -> str:
    """Reject the null if an interval is wholly outside the ROPE, accept if inside, or withhold."""
    (low, high), (rope_low, rope_high) = _ends(interval, "interval"), _ends(rope, "rope")
    if low > rope_high or high < rope_low:
        return "reject"
    return "accept" if rope_low <= low and high <= rope_high else "withhold"


@dataclass(frozen=True, eq=False, repr=False)
class Rates:
    """What a rule decided in each simulated study, and how often."""

    decisions: tuple[Label, ...]
    """Each replication's label, in order."""
    failures: dict[int, str]
    """The error of each replication that failed, by its number (from 0)."""
    entropy: int
    """The number from which every replication's generator is derived."""

    def summary(self) -> pd.DataFrame:
        """Each label's count, rate, and exact 95% Monte Carlo interval."""
        counts = sorted(Counter(self.decisions).items(), key=lambda item: str(item[0]))
        return pd.DataFrame(
            [(count, self.rate(label), *self.interval(label)) for label, count in counts],
            index=pd.Index([label for label, _ in counts], name="decision"),
            columns=["count", "rate", "low95", "high95"],
        )

    table = property(summary)

    def rate(self, label: Label) -> float:
        """The share of all replications with this label: 0 if it never came up."""
        return self._count(label) / len(self.decisions)

    def interval(self, label: Label) -> tuple[float, float]:
        """The Clopper-Pearson 95% interval for a label's long-run rate."""
        hits = self._count(label)
        misses = len(self.decisions) - hits
        low = special.betaincinv(hits, misses + 1, 0.025) if hits else 0
        high = special.betaincinv(hits + 1, misses, 0.975) if misses else 1
        return float(low), float(high)

    def generator(self, replication: int) -> np.random.Generator:
        """One replication's generator as it started, to make its data or its error again."""
        last = len(self.decisions) - 1
        return _generator(self.entropy, _inputs.count(replication, "replication", 0, last))

    def _count(self, label: Label) -> int:
        """A label that the rule plainly spells another way is a slip, and not a rate of 0."""
        hits = self.decisions.count(label)
        if hits or label == FAILED:
            return hits
        given = sorted(set(self.decisions) - {FAILED}, key=str)
        other_kind = all(isinstance(seen, str) != isinstance(label, str) for seen in given)
        if other_kind or str(label).casefold() in (str(seen).casefold() for seen in given):
            raise ValueError(f"label is {label!r}, but the rule's labels are {given!r:.200}")
        return 0

    def __repr__(self) -> str:
        table = self.summary().rename_axis(None).to_string(float_format="{:.4f}".format)
        lines = [f"{len(self.decisions):,} replications, with 95% Monte Carlo intervals", table]
        return "\n".join([*lines, _failure_report(self)] if self.failures else lines)


def error_rates(
    simulate: Simulate,
    decide: Decide,
    replications: int,
    rng: Seed = None,
    *,
    workers: int | None = None,
    progress: bool = True,
) -> Rates:
    """Simulate a study many times, and count a rule's decisions.

    `simulate(rng)` gives one study's data and `decide(data, rng)` a label: a word, a whole number,
    or True or False. If both draw only from the generator that they are given, a seed fixes the
    result for any number of workers, and two rules run with one seed see the same data.

    By default a slow job moves to all the cores, or any job to the backend that
    `joblib.parallel_config` names, such as a Dask cluster.
    """
    for name, function in (("simulate", simulate), ("decide", decide)):
        if not callable(function):
            raise ValueError(f"{name} must be a function, not {type(function).__name__}")
    replications = _inputs.count(replications, "replications", at_most=MOST_REPLICATIONS)
    workers = None if workers is None else _inputs.count(workers, "workers")
    entropy = int.from_bytes(_inputs.generator(rng).bytes(16))

    replicate, outcomes = partial(_replicate, simulate, decide, entropy), []
    with progress_bar(replications, "Replications", progress) as bar:
        for outcome in _outcomes(replicate, replications, workers):
            outcomes.append(outcome)
            bar.update()
    failures = {number: error for number, (_, error) in enumerate(outcomes) if error}
    rates = Rates(tuple(label for label, _ in outcomes), failures, entropy)
    if len(failures) == replications:
        raise ValueError(f"Every replication failed, the first in {failures[0]}")
    if failures:
        warnings.warn(_failure_report(rates), FailureWarning, stacklevel=2)
    return rates


def _outcomes(replicate: partial[Outcome], total: int, workers: int | None) -> Iterator[Outcome]:
    """Every replication's outcome, in order. Unless told where to run, it starts here."""
    backend, configured_workers = joblib.parallel.get_active_backend()
    jobs, done = workers or configured_workers or -1, 0
    is_told = workers or configured_workers or not isinstance(backend, joblib.parallel.LokyBackend)
    if not is_told:
        yield replicate(0)  # which pays for imports and compiling, so it is not timed
        done, start = 1, time.perf_counter()
        while done < total:
            yield replicate(done)
            done, elapsed = done + 1, time.perf_counter() - start
            if elapsed > 0.2 and elapsed / (done - 1) * (total - done) > WORTH_WORKERS:
                break
    if done == total:
        return
    if joblib.effective_n_jobs(jobs) > 1 and (why := _must_stay(replicate)):
        if is_told:
            raise ValueError(f"simulate and decide cannot be shared among workers: {why}")
        jobs = 1
    rest = map(joblib.delayed(replicate), range(done, total))
    yield from joblib.Parallel(jobs, return_as="generator")(rest)


def _must_stay(replicate: partial[Outcome]) -> str:
    """Why copies of this function would go wrong in other processes, or "" if they would not.

    A notebook's own generator is copied with a function that uses it, so every batch would
    repeat the same studies.
    """
    pickler = cloudpickle.Pickler(io.BytesIO())
    try:
        pickler.dump(replicate)
    except (TypeError, pickle.PicklingError) as error:
        return str(error)
    copied = [value for _, value in pickler.memo.copy().values()]
    generators = [x for x in copied if isinstance(x, np.random.Generator | np.random.RandomState)]
    if generators:
        before = joblib.hash(generators)
        replicate(0)
        if joblib.hash(generators) != before:
            return "they draw from a generator other than the one that they are given"
    return ""


def _replicate(simulate: Simulate, decide: Decide, entropy: int, number: int) -> Outcome:
    rng, stage = _generator(entropy, number), "simulate(rng)"
    try:
        data = simulate(rng)
        stage = "decide(data, rng)"
        return _label(decide(data, rng)), ""
    except Exception as error:
        return FAILED, f"{stage}: {type(error).__name__}: {error}"


def _generator(entropy: int, replication: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(replication,)))


def _label(decision: object) -> Label:
    if getattr(decision, "ndim", None) == 0:  # from NumPy, or from a fit's xarray draws
        decision = np.asarray(decision).item()
    if not isinstance(decision, str | int):
        kinds = "a word, a whole number, True or False"
        raise TypeError(f"it must return a label ({kinds}), not {decision!r:.60}")
    return decision


def _failure_report(rates: Rates) -> str:
    number, error = next(iter(rates.failures.items()))
    return (
        f"{len(rates.failures):,} of {len(rates.decisions):,} replications failed, and count as "
        f"{FAILED!r}. The first was number {number}, in {error}"
    )


def _ends(pair: ArrayLike, name: str) -> tuple[float, float]:
    ends = _inputs.numbers(pair, name)
    if ends.shape != (2,) or ends[0] > ends[1]:
        raise ValueError(f"{name} must be a pair (low, high), as in (-0.1, 0.1), not {pair!r}")
    return float(ends[0]), float(ends[1])
