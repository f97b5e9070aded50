"""The fitted model, labelled, with a plain account of what the table cannot identify.

A group is a set of stimuli that chains of confusions link in both directions. Usually there is one.
"""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from helpers import _inputs
from helpers._inputs import Floats, Seed
from helpers.scm import _scaling
from helpers.scm._bootstrap import g2_draws, limits, parameter_draws, people_tables
from helpers.scm._matrix import listed
from helpers.scm._search import Solution

MOST_RESAMPLES, MOST_STORED = 1_000_000, 100_000_000
NOT_COUNTS = (
    "counts holds fractions, such as proportions or percentages. They do not say how many trials "
    "there were, on which G², residuals and intervals depend: fit the raw counts"
)


@dataclass(frozen=True, eq=False, repr=False)
class ChoiceFit:
    """The similarity choice model for one table. What is NaN is explained in `unidentified`."""

    labels: pd.Index
    _fit: Solution
    _people: str | None  # from `_bootstrap.people_as_text`

    @property
    def counts(self) -> pd.DataFrame:
        """N, the table that was fitted."""
        return self._table(self._fit.N)

    @property
    def expected(self) -> pd.DataFrame:
        """M, the fitted counts."""
        return self._table(self._fit.M)

    @property
    def similarity(self) -> pd.DataFrame:
        """η: symmetric, 1 on the diagonal, and 0 for a pair that was never confused."""
        return self._table(self._fit.eta())

    @property
    def bias(self) -> pd.Series:
        """β, which sums to 1. If any is not identified all are NaN: see `bias_by_group`."""
        return pd.Series(self._fit.beta(), self.labels, name="bias")

    @property
    def bias_by_group(self) -> pd.DataFrame:
        """Each response's group, and its share of the bias among those that can be compared."""
        group = pd.factorize(self._fit.group)[0] + 1
        return pd.DataFrame({"group": group, "bias": self._fit.beta(in_groups=True)}, self.labels)

    @property
    def g2(self) -> float:
        """G² = 2 Σ N log(N / M): the likelihood ratio against a model that fits every cell."""
        return self._counted().g2()

    @property
    def df(self) -> int:
        """Of G². With one group, (n - 1)(n - 2) / 2 less the pairs that were never confused."""
        pairs = np.triu(self._fit.confused & self._fit.linked).sum()
        free_biases = len(self.labels) - len(set(self._fit.group))
        return int(pairs) - free_biases

    @cached_property
    def p_value(self) -> float:
        """The p value of `test`, with a fixed seed. NaN if there are no degrees of freedom."""
        return self.test(rng=0).p_value

    @property
    def residuals(self) -> pd.DataFrame:
        """Pearson residuals, (N - M) / √M, and 0 where both are 0."""
        N, M = self._counted().N, self._fit.M
        return self._table((N - M) / np.sqrt(np.where(M > 0, M, 1)))

    def test(self, resamples: int = 1999, rng: Seed = None) -> "FitTest":
        """The test of fit: by χ², or by bootstrap if a tested cell expects fewer than 5."""
        resamples = _inputs.count(resamples, "resamples", 99, MOST_RESAMPLES)
        rng, g2, df = _inputs.generator(rng), self.g2, self.df
        if not self._is_sparse():
            return FitTest(g2, df, float(special.chdtrc(df, g2)) if df else np.nan, np.empty(0))
        simulated = g2_draws(self._fit, resamples, rng)
        as_large = np.sum(simulated >= g2 - 1e-6)  # small tables tie, up to rounding
        return FitTest(g2, df, float(as_large + 1) / (resamples + 1), simulated)

    def intervals(self, resamples: int = 1000, rng: Seed = None) -> "ChoiceIntervals":
        """95% bootstrap intervals: over people if `tabulate` or `read` found any, else trials."""
        fit, n = self._counted(), len(self.labels)
        most = min(MOST_STORED // (n + int(fit.confused.sum()) // 2), MOST_RESAMPLES)
        resamples = _inputs.count(resamples, "resamples", 99, most)
        people = people_tables(self._people, fit.N, self.labels) if self._people else None
        beta, eta = parameter_draws(fit, people, resamples, _inputs.generator(rng))
        low, high = limits(fit, beta, eta)
        table = self.summary().assign(low95=low, high95=high)
        bias = table[:n].set_axis(self.labels)
        similarity = table[n:].set_axis(pd.MultiIndex.from_tuples(combinations(self.labels, 2)))
        count = None if people is None else people.shape[0]
        return ChoiceIntervals(bias, similarity, count, table, fit, beta, eta)

    def summary(self) -> pd.DataFrame:
        """A row for each bias and each pair's similarity. `intervals` adds their limits."""
        names = [f"bias[{r}]" for r in self.labels]
        names += [f"similarity[{s}, {r}]" for s, r in combinations(self.labels, 2)]
        eta = self._fit.eta()[np.triu_indices(len(self.labels), 1)]
        return pd.DataFrame({"estimate": np.r_[self._fit.beta(), eta]}, names)

    def map(self, dimensions: int = 2) -> pd.DataFrame:
        """Places for the stimuli, about -log η apart. Often confused pairs count for most.

        An empty cell would put a pair infinitely far apart, so here it gets half a confusion.
        """
        N = self._fit.N
        dimensions = _inputs.count(dimensions, "dimensions", at_most=len(N))
        if len(never_right := self.labels[np.diag(N) == 0]):
            raise ValueError(f"counts has no correct answer for {listed(never_right)}, so no map")
        N = np.where(N > 0, N, N[N > 0].min() / 2 if self._is_fractional() else 0.5)
        distances = -np.log(np.minimum(Solution(N).eta(), 1))
        variances = 1 / (N + N.T) + np.add.outer(1 / np.diag(N), 1 / np.diag(N)) / 4  # roughly
        places = _scaling.places(distances, 1 / variances, dimensions)
        return pd.DataFrame(places, self.labels, [f"dimension {i + 1}" for i in range(dimensions)])

    @property
    def unidentified(self) -> list[str]:
        """A sentence for each kind of thing that this table cannot estimate."""
        N, group, labels = self._fit.N, self._fit.group, self.labels
        shown, correct = N.any(axis=1), np.diag(N) > 0
        reasons = {"no trials in the row": ~shown, "never named correctly": shown & ~correct}
        notes = []
        for reason, which in reasons.items():
            if which.any():
                notes.append(f"Bias and similarities of {listed(labels[which])}: {reason}.")
        if len(one_way := np.argwhere((N > 0) & ~self._fit.linked & np.outer(correct, correct))):
            pairs = listed(f"{labels[i]} → {labels[j]}" for i, j in one_way)
            notes.append(f"Similarity of {pairs}: no chain of confusions leads back.")
        if len(groups := pd.unique(group[correct])) > 1:
            members = listed(f"{{{listed(labels[correct & (group == g)])}}}" for g in groups)
            notes.append(f"Bias between the groups {members}: they are not confused both ways.")
        return notes

    def __repr__(self) -> str:
        lines = [f"Similarity choice model for {len(self.labels)} stimuli"]
        if self._is_fractional():
            lines.append(f"No test of fit: {NOT_COUNTS}.")
        elif self._is_sparse():
            lines.append(f"G² = {self.g2:.3f} on {self.df} df. Sparse: .p_value bootstraps it.")
        else:
            lines.append(repr(self.test()))
        if np.allclose(self._fit.N.sum(axis=1), 100, atol=2):
            lines.append("Each row sums to about 100. If these are percentages, G² does not apply.")
        lines += [f"Not identified. {note}" for note in self.unidentified]
        in_groups = self.bias_by_group.rename(columns={"bias": "bias in group"})
        table = pd.concat([in_groups if self.unidentified else self.bias, self.similarity], axis=1)
        wrapped = "\n".join(textwrap.fill(line, 100) for line in lines)
        return f"{wrapped}\nBiases, then similarities:\n{_printed(table)}"

    def _is_sparse(self) -> bool:
        return self.df > 0 and self._fit.M[self._fit.confused & self._fit.linked].min() < 5

    def _is_fractional(self) -> bool:
        return not np.array_equal(self._fit.N, np.rint(self._fit.N))

    def _counted(self) -> Solution:
        """The solution, for uses that need the number of trials."""
        if self._is_fractional():
            raise ValueError(NOT_COUNTS)
        return self._fit

    def _table(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.labels, self.labels, copy=True)


@dataclass(frozen=True, eq=False, repr=False)
class FitTest:
    """A test of the model's fit. A small p value says that the model misfits."""

    g2: float
    df: int
    p_value: float
    simulated: Floats
    """G² of each bootstrap table. Empty if χ² was used."""

    def summary(self) -> pd.DataFrame:
        return pd.DataFrame({"g2": [self.g2], "df": self.df, "p_value": self.p_value})

    def __repr__(self) -> str:
        if self.df == 0:
            return "No test of fit: with 0 df the model reproduces any such table."
        method = f"bootstrap of {len(self.simulated):,} tables" if len(self.simulated) else "χ²"
        return f"G² = {self.g2:.3f} on {self.df} df, p = {self.p_value:.3g} ({method})"


@dataclass(frozen=True, eq=False, repr=False)
class ChoiceIntervals:
    """Estimates with their 95% percentile intervals, in the columns estimate, low95 and high95."""

    bias: pd.DataFrame
    similarity: pd.DataFrame
    """One row for each pair."""
    people: int | None
    """How many people were resampled. None if trials were."""
    _summary: pd.DataFrame
    _fit: Solution
    _beta: Floats
    _eta: Floats  # of the pairs that were ever confused

    @property
    def draws(self) -> xr.Dataset:
        """Each resample's `bias` by response, and `similarity` by stimulus and response."""
        _inputs.count(len(self._eta), "for draws, resamples", 1, MOST_STORED // self._fit.N.size)
        i, j = np.nonzero(np.triu(self._fit.confused))
        eta = np.tile(self._fit.eta(), (len(self._eta), 1, 1))
        eta[:, i, j] = eta[:, j, i] = self._eta
        bias = ("chain", "draw", "response"), self._beta[None]
        similarity = ("chain", "draw", "stimulus", "response"), eta[None]
        labels = {"stimulus": self.bias.index, "response": self.bias.index}
        return xr.Dataset({"bias": bias, "similarity": similarity}, labels)

    def summary(self) -> pd.DataFrame:
        """Both tables as one."""
        return self._summary.copy()

    def __repr__(self) -> str:
        trials = "independent trials. If the table pools people, see scm.tabulate's person="
        resampled = f"{self.people:,} people" if self.people else trials
        method = f"95% intervals from resampling {resampled}"
        return f"{method}\nBias\n{_printed(self.bias)}\nSimilarity\n{_printed(self.similarity)}"


def _printed(table: pd.DataFrame) -> str:
    return table.to_string(float_format="{:.3f}".format, na_rep="-", max_rows=30, max_cols=14)
