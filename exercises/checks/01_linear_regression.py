"""Checks for sheet 01. Reading them will spoil the exercises."""

import numpy as np
from scipy import stats

from helpers import datasets, regression
from helpers.grading.compare import close
from helpers.grading.exercises import Choice, Function, Model, Slip, Value, Written


def line_inputs(rng):
    x = rng.uniform(0, 5, rng.integers(4, 9))
    y = rng.normal(3 + x, 2)
    return {"x": x, "y": y, "intercept": rng.uniform(1, 2), "slope": rng.uniform(-2, -1)}


def squared_distance(x, y, intercept, slope):
    return np.linalg.norm(np.polyval([slope, intercept], x) - y) ** 2


def posterior_inputs(rng):
    columns = rng.integers(2, 5)
    return {
        "X": rng.normal(1, 1, (7, columns)),
        "y": rng.normal(5, 3, 7),
        "prior_mean": rng.normal(2, 2, columns),
        "prior_sd": rng.uniform(1.5, 3, columns),
        "noise_sd": rng.uniform(1.5, 3),
    }


def posterior(X, y, prior_mean, prior_sd, noise_sd):
    fit = regression.fit(X, y - X @ prior_mean, lambda rows: rows, prior_sd, noise_sd)
    return fit.weights + prior_mean, fit.weight_covariance


def precision_returned(**given):
    mean, covariance = posterior(**given)
    return mean, np.linalg.inv(covariance)


def precision_everywhere(X, prior_sd, noise_sd, y, prior_mean):
    covariance = np.linalg.inv(X.T @ X / noise_sd**2 + prior_sd**-2)
    right_mean, right_covariance = posterior(X, y, prior_mean, prior_sd, noise_sd)
    return covariance @ np.linalg.solve(right_covariance, right_mean), covariance


def band_inputs(rng):
    columns = rng.integers(2, 4)
    root = rng.normal(size=(columns, 5))
    X_new = rng.normal(1, 2, (5, columns))
    return {"X_new": X_new, "covariance": root @ root.T, "noise_sd": rng.uniform(1.5, 3)}


def spread(X_new, covariance, noise_sd):
    return np.hypot(np.linalg.norm(X_new @ np.linalg.cholesky(covariance), axis=1), noise_sd)


def pupil_weights(**settings):
    return regression.fit(*datasets.pupil_curve(), **settings).weights


def day_12(prior_sd=(500, 20), noise_sd=25, day=12):
    person = datasets.load("sleepstudy").query("Subject == 337")
    return regression.fit(person["Days"], person["Reaction"], None, prior_sd, noise_sd).predict(day)


def normal_band(prediction):
    return stats.norm.interval(0.95, prediction.mean, prediction.observation_sd)


def is_band_of(result, *predictions):
    return any(close(result, prediction.observation_band, atol=1.5) for prediction in predictions)


def reaction_terms(days, reaction, baseline, daily_change, sigma):
    return {
        "baseline": stats.norm.logpdf(baseline, 250, 50),
        "daily_change": stats.norm.logpdf(daily_change, 0, 20),
        "sigma": stats.halfnorm.logpdf(sigma, scale=40),
        "observed": stats.norm.logpdf(reaction - daily_change * days, baseline, sigma),
    }


EXERCISES = [
    Choice(
        "band_with_more_data",
        options=["quarters", "halves", "barely changes"],
        slips=[
            Slip(
                "curve's variance",
                "It is the variance of the curve that quarters. What else is in this band?",
                "quarters",
            ),
            Slip(
                "curve's band",
                "That is what the band for the curve does. A new observation also has noise.",
                "halves",
            ),
        ],
        hints=[
            "The variance of a new observation has two parts. Which of them do more data reduce?",
            "With 100 points, which of the two parts is by far the larger?",
        ],
    ),
    Function(
        "line_rss",
        example={"x": np.arange(3.0), "y": np.array([1.0, 5, 4]), "intercept": 1.0, "slope": 2.0},
        inputs=line_inputs,
        expected=squared_distance,
        slips=[
            Slip(
                "mean",
                "That is the mean of the squared residuals. The RSS is their sum.",
                lambda **given: squared_distance(**given) / len(given["x"]),
            ),
            Slip(
                "summed first",
                "You summed the residuals and then squared, so they cancel. Square each one first.",
                lambda x, y, intercept, slope: np.sum(y - np.polyval([slope, intercept], x)) ** 2,
            ),
            Slip(
                "missing brackets",
                "The slope's term is added to y, not subtracted. Put brackets around the line.",
                lambda x, y, intercept, slope: squared_distance(x, y, intercept, -slope),
            ),
        ],
        hints=[
            "First work out the line's value at every x. With arrays, that needs no loop.",
            "Subtract those values from y, square with `**2`, and add up with `np.sum`.",
        ],
    ),
    Function(
        "weight_posterior",
        points=2,
        example={
            "X": np.array([[1.0, 0], [1, 1], [1, 2]]),
            "y": np.array([1.0, 5, 4]),
            "prior_mean": np.array([1.0, 0]),
            "prior_sd": np.array([2.0, 3]),
            "noise_sd": 2.0,
        },
        inputs=posterior_inputs,
        expected=posterior,
        banned=["helpers.regression"],
        slips=[
            Slip(
                "noise SD not squared",
                "You used the noise SD where its variance belongs: divide by σ².",
                lambda noise_sd, **rest: posterior(noise_sd=np.sqrt(noise_sd), **rest),
            ),
            Slip(
                "prior SD not squared",
                "You used the prior SDs where their variances belong: Σ holds `prior_sd**2`.",
                lambda prior_sd, **rest: posterior(prior_sd=np.sqrt(prior_sd), **rest),
            ),
            Slip(
                "prior not inverted",
                "You added the prior's covariance Σ. It is the precision, its inverse, that adds.",
                lambda prior_sd, **rest: posterior(prior_sd=1 / prior_sd, **rest),
            ),
            Slip(
                "prior mean left out",
                "The covariance is right, but the mean lacks the prior's term, Σ⁻¹m₀.",
                lambda prior_mean, **rest: posterior(prior_mean=0 * prior_mean, **rest),
            ),
            Slip(
                "no diagonal",
                "You added the prior precisions to every row of A. They belong on its diagonal.",
                precision_everywhere,
            ),
            Slip(
                "precision returned",
                "The mean is right, but you returned the precision A. Return its inverse.",
                precision_returned,
            ),
            Slip(
                "data term not divided",
                "In the mean, Xᵀy must be divided by σ² too.",
                lambda y, noise_sd, **rest: posterior(y=y * noise_sd**2, noise_sd=noise_sd, **rest),
            ),
        ],
        hints=[
            "Start with Σ⁻¹: a diagonal matrix of one over each prior variance. See `np.diag`.",
            "Matrix products need `@`, as in `X.T @ X`. A `*` multiplies cell by cell.",
            "`np.linalg.solve(A, b)` gives A⁻¹b, and `np.linalg.inv(A)` gives A⁻¹.",
        ],
    ),
    Function(
        "new_observation_sd",
        points=2,
        example={
            "X_new": np.array([[1.0, 0], [1, 1], [1, 2]]),
            "covariance": np.array([[5.0, -2], [-2, 1]]),
            "noise_sd": 2.0,
        },
        inputs=band_inputs,
        expected=spread,
        banned=["helpers.regression"],
        slips=[
            Slip(
                "no noise",
                "That is the SD of the curve. A new observation has noise as well.",
                lambda X_new, covariance: spread(X_new, covariance, 0),
            ),
            Slip(
                "SDs added",
                "You added two SDs. Add the variances, then take the square root.",
                lambda X_new, covariance, noise_sd: spread(X_new, covariance, 0) + noise_sd,
            ),
            Slip(
                "variance returned",
                "That is the variance. Take its square root.",
                lambda **given: spread(**given) ** 2,
            ),
            Slip(
                "noise SD not squared",
                "You added the noise SD to a variance. Square it first.",
                lambda noise_sd, **rest: spread(noise_sd=np.sqrt(noise_sd), **rest),
            ),
        ],
        hints=[
            "The lecture does this for one row, under 'Two bands for two questions'.",
            "`for row in X_new` visits the rows. Each gives one variance for the curve.",
            "Add the noise variance to each, and take `np.sqrt` last.",
        ],
    ),
    Value(
        "slope_under_unit_prior",
        expected=lambda: pupil_weights(prior_sd=1, noise_sd=450)[1],
        rtol=0.005,
        slips=[
            Slip(
                "intercept",
                "That is the intercept. The slope is the second weight.",
                lambda: pupil_weights(prior_sd=1, noise_sd=450)[0],
            ),
            Slip(
                "default prior",
                "That is the slope under a wide prior, as in the lecture. Pass `prior_sd=1`.",
                when=lambda result: 220 < result < 245,
            ),
            Slip(
                "noise estimated",
                "You let the fit estimate the noise. Fix `noise_sd` at 450.",
                lambda: pupil_weights(prior_sd=1)[1],
            ),
            Slip(
                "x and y swapped",
                "You predicted the time from the area. `regression.fit` takes x first.",
                lambda: regression.fit(
                    *datasets.pupil_curve()[::-1], prior_sd=1, noise_sd=450
                ).weights[1],
                exact=True,
            ),
        ],
        hints=[
            "N(0, 1) on every weight means a prior SD of 1. Leave `time` and `area` as they are.",
            "Python counts from 0, so the slope is `.weights[1]`.",
        ],
    ),
    Value(
        "day_12_interval",
        points=2,
        expected=lambda: day_12().observation_band,
        atol=1.5,
        slips=[
            Slip(
                "curve's band",
                "That is the interval for the line. A measured value has noise as well.",
                lambda: day_12().curve_band,
            ),
            Slip(
                "one SD",
                "That reaches one SD to each side, which holds 68%. How many SDs hold 95%?",
                lambda: day_12().mean + np.array([-1, 1]) * day_12().observation_sd,
            ),
            Slip(
                "noise estimated",
                "You let the fit estimate the noise. Fix `noise_sd` at 25.",
                lambda: normal_band(day_12(noise_sd=None)),
            ),
            Slip(
                "noise estimated, t band",
                "That band allows for an unknown noise SD. Fix `noise_sd` at 25.",
                lambda: day_12(noise_sd=None).observation_band,
            ),
            Slip(
                "priors swapped",
                "The intercept's prior SD comes first, and the slope's second.",
                lambda: day_12(prior_sd=(20, 500)).observation_band,
            ),
            Slip(
                "one prior",
                "Each weight has a prior SD of its own. Pass the two as a list, in `prior_sd=`.",
                when=lambda result: is_band_of(result, *map(day_12, [None, 20, 500])),
            ),
            Slip(
                "another day",
                "That is the interval for another day. Predict at 12 itself.",
                when=lambda result: is_band_of(result, *(day_12(day=d) for d in (9, 10, 11, 13))),
            ),
        ],
        hints=[
            "`prior_sd` takes a list: the intercept's SD, then the slope's.",
            "Predict at 12. Which of the two SDs describes a value that is yet to be measured?",
            "Go 1.96 of those SDs below and above the mean.",
        ],
    ),
    Model(
        "reaction_model",
        points=2,
        inputs=lambda rng: {"days": rng.uniform(0, 9, 8), "reaction": rng.normal(300, 40, 8)},
        unknowns=lambda rng: {
            "baseline": rng.normal(270, 30),
            "daily_change": rng.uniform(3, 15),
            "sigma": rng.uniform(15, 50),
        },
        expected=reaction_terms,
        slips=[
            Slip(
                "variance in the likelihood",
                "You gave the likelihood a variance. PyMC's `sigma=` takes the SD itself.",
                lambda sigma, **rest: {
                    "observed": reaction_terms(sigma=sigma**2, **rest)["observed"]
                },
            ),
            Slip(
                "variance in a prior",
                "You gave the prior of `baseline` a variance. PyMC's `sigma=` takes the SD itself.",
                lambda baseline: {"baseline": stats.norm.logpdf(baseline, 250, 50**2)},
            ),
            Slip(
                "whole normal",
                "Your prior lets `sigma` be negative. Use `pm.HalfNormal`.",
                lambda sigma: {"sigma": stats.norm.logpdf(sigma, 0, 40)},
            ),
        ],
        hints=[
            "Open `with pm.Model() as model:`, and write one line for each row of the table.",
            "Keep the three priors in variables, so that the last line can use them.",
            "The last line needs `observed=reaction`. After the `with` block, `return model`.",
        ],
    ),
    Written(
        "review_of_the_line",
        rubric=[
            "Says what the interval and R-hat do and do not establish.",
            "Names a check that would test 'steadily', and what it would show here.",
            "Explains why the interval's width cannot be trusted for these data.",
        ],
    ),
]
