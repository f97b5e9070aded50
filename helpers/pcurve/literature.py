"""A simulated literature, in which the truth behind every study is known."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import optimize

from helpers import _inputs
from helpers._inputs import Floats, Seed
from helpers.pcurve import _distributions as tests
from helpers.pcurve._distributions import SIGNIFICANCE, with_p_values

MOST_STUDIES = 200_000
EXTRA_LOOKS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Literature:
    """The studies that were run, and the truth that an analysis of them should recover."""

    studies: pd.DataFrame
    """Every study. Beside the columns of `parse`: `group_size`, the estimated `effect` (Hedges' g)
    and its `se`, `true_effect`, `power`, and the flags `real`, `hacked` and `published`."""

    @property
    def published(self) -> pd.DataFrame:
        """What a reviewer gets to see. `classical` and `fit` take it as it is."""
        return self.studies[self.studies["published"]]

    @property
    def mean_effect(self) -> float:
        """The mean true effect of all the studies run: what a meta-analysis aims at."""
        return float(self.studies["true_effect"].mean())

    @property
    def null_rate(self) -> float:
        """The share of the successes (significant, in the predicted direction) with no effect."""
        return float(1 - self._successes["real"].mean())

    @property
    def mean_power(self) -> float:
        """The chance that an exact replication of a success is significant."""
        return float(self._successes["power"].mean())

    @property
    def _successes(self) -> pd.DataFrame:
        return self.studies[(self.studies["p"] < SIGNIFICANCE) & (self.studies["sign"] > 0)]

    def __repr__(self) -> str:
        summary = (
            f"Simulated literature: {len(self.studies):,} studies run, {len(self.published):,} "
            f"published, {len(self._successes):,} of those successes\n"
            f"Truth: mean effect {self.mean_effect:.2f}"
        )
        if self._successes.empty:
            return summary
        return (
            f"{summary}; among the successes, "
            f"{self.null_rate:.0%} null and mean power {self.mean_power:.0%}"
        )


def simulate(
    studies: int = 500,
    true_share: float = 0.5,
    power: float = 0.5,
    publication_bias: float = 1.0,
    p_hacking: float = 0.0,
    group_size: int | tuple[int, int] = (15, 80),
    rng: Seed = None,
) -> Literature:
    """Run two-group experiments, each with a t test, and publish some of them.

    A share `true_share` study a real effect, whose size gives them a mean power of `power`. A
    success is p < .05 in the predicted direction, and is always published. Any other result stays
    in the file drawer with probability `publication_bias`. A share `p_hacking` of the researchers
    answer a failure by adding a tenth of the planned sample and testing again, up to 20 times.
    `group_size` is one size or a range. With the same `rng` seed, the same people take part
    whatever the four shares are, so a slider changes one thing at a time.
    """
    studies = _inputs.count(studies, "studies", at_most=MOST_STUDIES)
    shares = {
        "true_share": true_share,
        "p_hacking": p_hacking,
        "publication_bias": publication_bias,
    }
    for name, share in shares.items():
        if _inputs.positive(share, name, or_zero=True) > 1:
            raise ValueError(f"{name} must lie between 0 and 1, not {share!r}")
    if not SIGNIFICANCE < _inputs.positive(power, "power") < 1:
        raise ValueError(f"power must lie above .05 and below 1, not {power!r}")
    sizes = [_inputs.count(size, "group_size", 2, 10_000) for size in np.ravel(group_size).tolist()]
    if len(sizes) not in (1, 2) or sizes[0] > sizes[-1]:
        raise ValueError(f"group_size must be one size or (smallest, largest), not {group_size!r}")
    rng = _inputs.generator(rng)

    real, hacker, in_drawer = (rng.random(studies) < share for share in shares.values())
    true_effect = np.where(real, _effect_with_power(float(power), sizes[0], sizes[-1]), 0)
    n, d = _looks(rng.integers(sizes[0], sizes[-1] + 1, studies), true_effect, rng)
    every_n = np.arange(2, n.max() + 1)
    critical_d = np.sqrt(tests.critical(SIGNIFICANCE, 1, 2 * every_n - 2) * 2 / every_n)
    success = d > critical_d[n - 2]
    first_success = np.where(success.any(axis=1), success.argmax(axis=1), EXTRA_LOOKS)
    last_look = np.where(hacker, first_success, 0)
    n, d, success = (looks[np.arange(studies), last_look] for looks in (n, d, success))

    effect = d * (1 - 3 / (8 * n - 9))  # Hedges' correction for small samples
    t = {"test": "t", "df1": 2.0 * n - 2, "df2": np.nan, "value": np.abs(d) * np.sqrt(n / 2)}
    labels = [f"study {number}" for number in range(1, studies + 1)]
    results = pd.DataFrame({"study": labels} | t | {"sign": np.sign(d).astype(int)})
    results.attrs["direction"] = "positive"
    return Literature(
        with_p_values(results).assign(
            group_size=n,
            effect=effect,
            se=np.sqrt(2 / n + effect**2 / (4 * n)),
            true_effect=true_effect,
            power=np.where(real, _power(every_n, true_effect.max())[n - 2], SIGNIFICANCE),
            real=real,
            hacked=last_look > 0,
            published=success | ~in_drawer,
        )
    )


def _looks(planned: np.ndarray, effect: Floats, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each study's group size and Cohen's d at every look, from sums over batches of people."""
    batch = np.column_stack([planned] + [-(-planned // 10)] * EXTRA_LOOKS)
    sums = np.sqrt(batch) * rng.standard_normal((2, *batch.shape))
    squares = np.sum(sums**2 / batch, axis=0) + rng.gamma(batch - 1, 2)  # χ² within the batches
    n, totals = batch.cumsum(axis=1), sums.cumsum(axis=2)
    variance = (squares.cumsum(axis=1) - np.sum(totals**2 / n, axis=0)) / (2 * n - 2)
    return n, (effect[:, None] + (totals[0] - totals[1]) / n) / np.sqrt(variance)


@lru_cache(maxsize=256)
def _effect_with_power(power: float, smallest: int, largest: int) -> float:
    n = np.arange(smallest, largest + 1)
    enough = np.sqrt(2 * tests.noncentrality(power, 1, 2 * smallest - 2) / smallest)
    return optimize.brentq(lambda d: _power(n, d).mean() - power, 1e-9, 1.01 * enough, xtol=1e-8)


def _power(n: np.ndarray, effect: float) -> Floats:
    return tests.chance_below(SIGNIFICANCE, 1, 2 * n - 2, n * effect**2 / 2)
