"""The maximum-likelihood fit, on plain arrays.

The fit keeps the diagonal and each pair's total, so all that is left to find is how each total
splits between its two cells. Cell (i, j) gets the share strength[j] / (strength[i] + strength[j]),
as in the Bradley-Terry model: one unknown a stimulus, which Newton's method finds in a few steps.
"""

import numpy as np

from helpers._inputs import Floats

MOST_STEPS = 500
TOLERANCE = 1e-9  # of each margin, relative to its confusions


class Solution:
    """The fit M of the counts N. What they do not identify is NaN.

    Two stimuli are `linked`, and so in one group, if chains of confusions lead from each to the
    other. Each group is fitted by itself: between groups the likelihood is highest at the counts.
    """

    def __init__(self, N: Floats) -> None:
        self.N, self.M, self.linked = N, N.copy(), _linked(N)
        self.confused = (N + N.T > 0) & ~np.eye(len(N), dtype=bool)
        self.group = self.linked.argmax(axis=1)  # its first member
        self.strength = np.ones(len(N))  # β² / correct answers, up to a factor for each group
        for first in np.flatnonzero(np.bincount(self.group) > 1):
            block = np.ix_(self.linked[first], self.linked[first])
            self.M[block], self.strength[self.linked[first]] = _split_pairs(N[block])

    def g2(self) -> float:
        N, M = self.N[self.N > 0], self.M[self.N > 0]
        return max(0.0, 2 * float(N @ np.log(N / M)))

    def eta(self, one_way: float = np.nan) -> Floats:
        """η by its formula. Between groups that is 0, a limit which no finite bias attains."""
        correct = np.diag(self.N)
        relative = self.M / np.where(correct > 0, correct, np.nan)[:, None]
        eta = np.sqrt(relative * relative.T) + np.where(self.confused & ~self.linked, one_way, 0)
        np.fill_diagonal(eta, 1)
        return eta

    def beta(self, in_groups: bool = False) -> Floats:
        """β, which sums to 1: over all, or `in_groups` over those that can be compared."""
        weights = np.sqrt(np.diag(self.N) * self.strength)
        comparable = self.linked & (np.outer(weights, weights) > 0)
        known = comparable.sum(axis=1) > 1 if in_groups else comparable.all()
        return weights / np.where(known, comparable @ weights, np.nan)


def _linked(N: Floats) -> np.ndarray:
    leads = (N + np.eye(len(N)) > 0).astype(np.float32)  # 1 where a chain leads from row to column
    while not leads.all() and ((twice_as_far := np.sign(leads @ leads)) > leads).any():
        leads = twice_as_far
    return leads * leads.T > 0


def _split_pairs(N: Floats) -> tuple[Floats, Floats]:
    """The expected counts and the strengths of one group."""
    correct = np.diag(np.diag(N))
    errors = N - correct
    given, received, totals = errors.sum(axis=1), errors.sum(axis=0), errors + errors.T
    anchor = np.argmax(given + received)
    strength = (received / given) ** (1 - 1 / len(N))  # nearly right if all pairs are alike
    for _ in range(MOST_STEPS):
        shares = strength / (strength[:, None] + strength)
        expected = totals * shares
        gradient = received - expected.sum(axis=0)  # of the log-likelihood, in log strength
        if np.abs(gradient / (given + received)).max() <= TOLERANCE:  # the margins, not the steps
            return expected + correct, strength
        variances = expected * shares.T
        curvature = np.diag(variances.sum(axis=0)) - variances
        curvature[anchor, anchor] *= 2  # only ratios of strengths matter, so pin one down
        step = np.linalg.solve(curvature, gradient)
        # A step that changes no pair's log odds by more than 1 cannot overshoot.
        longest = np.abs(step[:, None] - step)[totals > 0].max()
        strength = strength * np.exp((step - step.mean()) / max(longest, 1))
    raise ValueError("counts imply response biases too unequal for the fit to converge")
