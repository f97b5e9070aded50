"""Checks for sheet 02. Reading them will spoil the exercises."""

import functools

import numpy as np
from scipy import linalg, stats

from helpers import bases, datasets, regression
from helpers.grading.exercises import Choice, Function, Slip, Value, Written

REBUILT = ["helpers.bases", "helpers.regression"]


def bump_inputs(rng):
    centres = rng.uniform(0, 10, rng.integers(2, 5))
    return {"x": rng.uniform(0, 10, 6), "centres": centres, "width": rng.uniform(1.5, 3)}


def bells(x, centres, width):
    heights = stats.norm.pdf(x[:, None], centres, width) / stats.norm.pdf(0, 0, width)
    return np.insert(heights, 0, 1, axis=1)


def group_inputs(rng):
    X = rng.normal(size=(7, rng.integers(2, 5)))
    return {"X": X, "patient": rng.permutation([0, 0, 0, 1, 1, 1, 1])}


def coded(X, controls, patients, patient):
    """Each row of X, once for each number in its group's code."""
    return linalg.khatri_rao(np.array([controls, patients])[patient].T, X.T).T


def regression_inputs(rng):
    return {"X": rng.normal(1, 1, (9, rng.integers(2, 4))), "y": rng.normal(5, 3, 9)}


def without_prior(X, y):
    return regression.fit(X, y, lambda rows: rows, prior_sd=1e8, noise_sd=1)


def rms(misses):
    return np.linalg.norm(misses) / np.sqrt(len(misses))


def evidence_inputs(rng):
    given = regression_inputs(rng)
    prior_sd = rng.uniform(1.5, 3, given["X"].shape[1])
    return given | {"prior_sd": prior_sd, "noise_sd": rng.uniform(1.5, 3)}


def evidence(X, y, prior_sd, noise_sd):
    return regression.fit(X, y, lambda rows: rows, prior_sd, noise_sd).log_evidence


def as_independent(X, y, prior_sd, noise_sd):
    return stats.norm.logpdf(y, 0, np.hypot(np.linalg.norm(X * prior_sd, axis=1), noise_sd)).sum()


@functools.cache
def bend_scores(degrees=(2, 1), prior_sd=10_000, noise_sd=9):
    person = datasets.load("serial_position").query("subject == 63")
    x, y = person["position"], 100 * person["n_recalled"] / person["n_lists"]
    fits = (regression.fit(x, y, bases.polynomial(d, x), prior_sd, noise_sd) for d in degrees)
    return [fit.log_evidence for fit in fits]


@functools.cache
def crash_fits():
    x, y = datasets.load("mcycle").to_numpy().T
    return {count: regression.fit(x, y, bases.bsplines(count, x)) for count in range(4, 31)}


def counts_by(score):
    return sorted(crash_fits(), key=lambda count: score(crash_fits()[count]))


def by_evidence():
    return counts_by(lambda fit: fit.log_evidence)


EXERCISES = [
    Choice(
        "far_from_the_bumps",
        options=[
            "keeps rising",
            "stays at the last score",
            "equals the constant's weight",
            "equals zero",
        ],
        slips=[
            Slip(
                "trend",
                "To keep rising, the curve needs a column that keeps rising. Is there one?",
                "keeps rising",
            ),
            Slip(
                "last score",
                "The last score is held up by the last bump. How high is that bump at session 50?",
                "stays at the last score",
            ),
            Slip(
                "zero",
                "The bumps do fall to zero. Are they the only columns?",
                "equals zero",
            ),
        ],
        hints=[
            "Write down the row of the design matrix for session 50.",
            "The curve there is that row times the weights. Which entries are not zero?",
        ],
    ),
    Function(
        "bump_design",
        example={"x": np.array([0.0, 1]), "centres": np.array([0.0, 2]), "width": 2.0},
        inputs=bump_inputs,
        expected=bells,
        atol=1e-4,
        banned=REBUILT,
        slips=[
            Slip(
                "no constant",
                "The bumps are right, but the first column, of ones, is missing.",
                lambda **given: bells(**given)[:, 1:],
            ),
            Slip(
                "width not squared",
                "You divided by 2w. The width is an SD, so it is squared.",
                lambda width, **rest: bells(width=np.sqrt(width), **rest),
            ),
            Slip(
                "no 2",
                "Your bumps are too narrow: the 2 below the fraction line is missing.",
                lambda width, **rest: bells(width=width / np.sqrt(2), **rest),
            ),
            Slip(
                "missing brackets",
                "`/ 2 * width**2` multiplies by the squared width. Bracket the denominator.",
                lambda width, **rest: bells(width=1 / width, **rest),
            ),
            Slip(
                "transposed",
                "Rows and columns are swapped. A design matrix has a row for each x.",
                lambda **given: bells(**given).T,
            ),
            Slip(
                "normal density",
                "Your bumps are normal densities. They should have a height of 1.",
                lambda x, centres, width: np.insert(
                    stats.norm.pdf(x[:, None], centres, width), 0, 1, 1
                ),
            ),
        ],
        hints=[
            "For one centre, the formula applied to the whole array `x` gives one column.",
            "Collect the columns in a list that starts with `np.ones(len(x))`.",
            "`np.column_stack` turns a list of columns into a matrix.",
        ],
    ),
    Function(
        "two_group_design",
        example={"X": np.array([[1.0, 2], [1, 3], [1, 4]]), "patient": np.array([0, 1, 1])},
        inputs=group_inputs,
        expected=lambda X, patient: coded(X, [1, 0], [1, 1], patient),
        slips=[
            Slip(
                "a curve each",
                "Your last weights describe the patients' own curve, not the difference. "
                "A patient's row needs the controls' curve as well.",
                lambda X, patient: coded(X, [1, 0], [0, 1], patient),
            ),
            Slip(
                "shift only",
                "One extra column can only shift the curve up or down. Every weight must be able "
                "to differ.",
                lambda X, patient: np.column_stack([X, patient]),
            ),
            Slip(
                "groups swapped",
                "Your extra columns act on the controls. They should act on the patients.",
                lambda X, patient: coded(X, [1, 1], [1, 0], patient),
            ),
        ],
        hints=[
            "A patient's curve is the controls' curve plus the difference. What is a control's?",
            "So which half of a row is the same for everyone, and which is zero for a control?",
            "`patient[:, None]` is a column, which can multiply every column of a matrix. "
            "`np.hstack` joins matrices side by side.",
        ],
    ),
    Function(
        "leave_one_out_rmse",
        points=2,
        example={"X": np.ones((3, 1)), "y": np.array([0.0, 3, 6])},
        inputs=regression_inputs,
        expected=lambda X, y: rms(without_prior(X, y).loo_residuals),
        banned=REBUILT,
        slips=[
            Slip(
                "nothing left out",
                "That is the error on the fitted data. Each fit must do without the hidden row.",
                lambda X, y: rms(without_prior(X, y).residuals),
            ),
            Slip(
                "no root",
                "That is the mean square. Take its root.",
                lambda X, y: rms(without_prior(X, y).loo_residuals) ** 2,
            ),
            Slip(
                "sum",
                "You summed the squared misses. Average them before you take the root.",
                lambda X, y: np.linalg.norm(without_prior(X, y).loo_residuals),
            ),
            Slip(
                "absolute misses",
                "That is the mean absolute miss. Square, then average, and take the root last.",
                lambda X, y: np.abs(without_prior(X, y).loo_residuals).mean(),
            ),
            Slip(
                "SD of the misses",
                "That is the SD of the misses, which removes their mean first. "
                "Square them as they are.",
                lambda X, y: np.std(without_prior(X, y).loo_residuals),
            ),
        ],
        hints=[
            "Loop over the rows, and fit anew inside the loop.",
            "`np.delete(X, i, axis=0)` is X without row i. Without `axis=0` it flattens X.",
            "The prediction for the hidden point is its row of X times the weights.",
        ],
    ),
    Function(
        "basis_log_evidence",
        points=2,
        example={
            "X": np.array([[1.0, 0], [1, 1], [1, 2]]),
            "y": np.array([1.0, 5, 4]),
            "prior_sd": np.array([2.0, 3]),
            "noise_sd": 2.0,
        },
        inputs=evidence_inputs,
        expected=evidence,
        rtol=3e-4,  # for π as 3.14
        banned=REBUILT,
        slips=[
            Slip(
                "prior SD not squared",
                "You put the prior SDs into Σ. It holds their squares.",
                lambda prior_sd, **rest: evidence(prior_sd=np.sqrt(prior_sd), **rest),
            ),
            Slip(
                "noise SD not squared",
                "You added the noise SD to a covariance. Square it first.",
                lambda noise_sd, **rest: evidence(noise_sd=np.sqrt(noise_sd), **rest),
            ),
            Slip(
                "no log",
                "That is the evidence itself. Return its log.",
                lambda **given: np.exp(evidence(**given)),
            ),
            Slip(
                "independent points",
                "You scored each point by itself. They share their weights, so you need the "
                "whole covariance matrix, in one multivariate normal.",
                as_independent,
            ),
        ],
        hints=[
            "Build the covariance first. It has a row and a column for each observation.",
            "`np.diag` makes Σ from the variances, and `np.eye(len(y))` is I.",
            "See `stats.multivariate_normal.logpdf`, and its argument `cov`.",
        ],
    ),
    Value(
        "vague_log_bayes_factor",
        expected=lambda: np.subtract(*bend_scores()),
        atol=0.06,
        slips=[
            Slip(
                "reversed",
                "That is the line's score minus the parabola's. Subtract the other way round.",
                lambda: -np.subtract(*bend_scores()),
            ),
            Slip(
                "default prior",
                "That is the result under a prior scaled to the data. Pass `prior_sd` yourself.",
                lambda: np.subtract(*bend_scores(prior_sd=None)),
            ),
            Slip(
                "ratio of logs",
                "You divided the logs. A ratio of evidences is a difference of their logs.",
                lambda: np.divide(*bend_scores()),
            ),
            Slip(
                "degrees too high",
                "You compared a cubic with a parabola. The degree is the highest power of x.",
                lambda: np.subtract(*bend_scores(degrees=(3, 2))),
            ),
            Slip(
                "noise estimated",
                "You let the fits estimate the noise. Fix `noise_sd` at 9.",
                lambda: np.subtract(*bend_scores(noise_sd=None)),
            ),
            Slip(
                "no difference",
                "That is a log evidence, or a sum of two. Subtract the line's from the parabola's.",
                when=lambda result: result < max(bend_scores()) + 0.1,
            ),
            Slip(
                "degrees too low",
                "You compared a line with a constant. A parabola has degree 2.",
                lambda: np.subtract(*bend_scores(degrees=(1, 0))),
            ),
            Slip(
                "no log",
                "That is the Bayes factor itself. Give its log.",
                lambda: np.exp(np.subtract(*bend_scores())),
                exact=True,
            ),
        ],
        hints=[
            "You need two fits, which differ only in the degree of their basis.",
            "A line has degree 1. One number as `prior_sd` serves for every weight.",
        ],
    ),
    Value(
        "best_bspline_count",
        points=2,
        expected=lambda: by_evidence()[-1],
        slips=[
            Slip(
                "position in the list",
                "That is the winner's position in your list. Which count stands there?",
                lambda: by_evidence()[-1] - 4,
            ),
            Slip(
                "lowest evidence",
                "That count has the lowest evidence. Higher, or less negative, is better.",
                when=lambda result: result in by_evidence()[:2],
            ),
            Slip(
                "closest fit",
                "That count fits the data most closely, noise and all. Compare `.log_evidence`.",
                lambda: counts_by(lambda fit: rms(fit.residuals))[0],
            ),
            Slip(
                "evidence returned",
                "That is a log evidence. Give the count that earns it.",
                when=lambda result: result < 0,
            ),
            Slip(
                "an end of the range",
                "That is where the loop starts or ends. Do you keep the best count so far?",
                when=lambda result: result in (0, 4, 29, 30),
            ),
            Slip(
                "position plus one",
                "That counts from 1 in your list, but the list starts at a count of 4.",
                lambda: by_evidence()[-1] - 3,
            ),
        ],
        hints=[
            "Loop over `range(4, 31)`, and keep each fit's `.log_evidence` in a list.",
            "`np.argmax` gives a position in that list, and the list does not start at count 0.",
        ],
    ),
    Written(
        "advice_on_degree_nine",
        rubric=[
            "Explains why R² cannot choose the degree.",
            "Proposes a better way to choose, and says how it guards against overfitting.",
            "Explains why the forecast would be unsafe even with a well-chosen degree.",
        ],
    ),
]
