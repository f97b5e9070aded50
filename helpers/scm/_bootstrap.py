"""The test of fit and the intervals: both refit many tables like the one observed."""

import json
import warnings

import numpy as np
import pandas as pd
from scipy import sparse, special

from helpers._inputs import Floats
from helpers._progress import progress_bar
from helpers.scm._search import Solution


def g2_draws(fit: Solution, resamples: int, rng: np.random.Generator) -> Floats:
    """G² of tables that keep the pairs' totals, and split them at random as the fit says.

    Resampling whole rows would empty more pairs, and so make G² too small.
    """
    i, j = np.nonzero(np.triu(fit.confused & fit.linked))
    totals = (fit.N + fit.N.T)[i, j].astype(np.int64)
    N, draws = fit.N.copy(), []
    with progress_bar(resamples, "Bootstrap") as bar:
        for _ in range(resamples):
            N[i, j] = rng.binomial(totals, np.minimum(fit.M[i, j] / totals, 1))
            N[j, i] = totals - N[i, j]
            draws.append(Solution(N).g2())
            bar.update()
    return np.array(draws)


def parameter_draws(
    fit: Solution, people: sparse.csr_array | None, resamples: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """β, and the confused pairs' η, in each repeat of the experiment.

    People get random weights (the Bayesian bootstrap). Without them, the trials are drawn again.
    """
    trials, pairs = fit.N.sum(axis=1).astype(np.int64), np.triu(fit.confused)
    chances = fit.M / np.maximum(fit.M.sum(axis=1), 1)[:, None]
    beta, eta = np.empty((resamples, len(trials))), np.empty((resamples, pairs.sum()))
    with progress_bar(resamples, "Bootstrap") as bar:
        for draw in range(resamples):
            if people is None:
                again = Solution(rng.multinomial(trials, chances).astype(float))
            else:
                weights = rng.exponential(size=people.shape[0])
                again = Solution((weights @ people).reshape(pairs.shape))
            beta[draw], eta[draw] = again.beta(), again.eta(one_way=0)[pairs]
            bar.update()
    estimate = fit.eta()[pairs]
    eta[:, np.isnan(estimate)] = np.nan
    if people is None:
        return beta, eta
    # Few people say little about how people differ. Stretching the logs makes them Student's t.
    stretch = np.sqrt((people.shape[0] + 1) / rng.chisquare(people.shape[0] - 1, (resamples, 1)))
    beta = special.softmax(np.log(fit.beta()) + stretch * np.log(beta / fit.beta()), axis=1)
    with np.errstate(over="ignore"):
        return beta, np.minimum(estimate * (eta / estimate) ** stretch, 1e100)


def limits(fit: Solution, beta: Floats, eta: Floats) -> Floats:
    """The low and high limit of each β, then of each pair's η. NaN for what is not identified."""
    ends = np.zeros((2, *fit.N.shape))
    ends[:, np.triu(fit.confused)] = _percentiles(eta, ceiling=np.inf)
    # Resampling understates the doubt about a rare confusion, and sees none about an absent one.
    # So the high limit is at least that which the exact Poisson limit of the pair's total gives.
    most_confusions = special.gammaincinv(fit.N + fit.N.T + 1, 0.975)
    odds = np.sqrt(np.where(fit.linked, fit.strength[:, None] / fit.strength, 1))
    at_eta_one = (odds + odds.T) * np.sqrt(np.outer(np.diag(fit.N), np.diag(fit.N)))
    with np.errstate(divide="ignore"):
        ends[1] = np.maximum(ends[1], most_confusions / at_eta_one)
    i, j = np.triu_indices(len(fit.N), 1)
    both = np.hstack([_percentiles(beta, ceiling=1), ends[:, i, j]])
    return np.where(np.isnan(np.r_[fit.beta(), fit.eta()[i, j]]), np.nan, both)


def _percentiles(draws: Floats, ceiling: float) -> Floats:
    """A draw that does not identify a value counts against both ends."""
    low = np.quantile(np.nan_to_num(draws, nan=0), 0.025, axis=0, method="lower")
    high = np.quantile(np.nan_to_num(draws, nan=ceiling), 0.975, axis=0, method="higher")
    return np.array([low, high])


def people_as_text(cells: pd.DataFrame, labels: pd.Index) -> str:
    """Each person's counts, for the pooled table's `attrs`: pandas copies and saves text well."""
    people = cells["person"].str.normalize("NFKC").str.casefold()
    summed = cells.groupby([people, "stimulus", "response"])["count"].sum().reset_index()
    return json.dumps([list(labels), summed.query("count > 0").to_numpy().T.tolist()])


def people_tables(stored: str, N: Floats, labels: pd.Index) -> sparse.csr_array | None:
    """Each person's flattened table as a row, unless `N`'s counts have been changed."""
    before, (person, stimulus, response, count) = json.loads(stored)
    now = labels.astype(str)
    order = now if now.isin(before).all() else pd.Index(before[: len(N)])  # renamed in place
    i, j = order.get_indexer(stimulus), order.get_indexer(response)
    kept = (i >= 0) & (j >= 0)
    present, row = np.unique(np.array(person)[kept], return_inverse=True)
    for place in (i * len(N) + j, j * len(N) + i):  # as it was, or transposed
        cells = np.array(count)[kept], (row, place[kept])
        people = sparse.csr_array(cells, (len(present), N.size))
        if np.array_equal(people.sum(axis=0), N.ravel()):
            return people if len(present) > 1 else None
    message = "counts is no longer the sum of its people's tables, so trials are resampled instead"
    warnings.warn(f"{message}: make your changes before scm.tabulate", stacklevel=3)
    return None
