import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.regression.linear_model import OLS

from helpers import bases, datasets, regression
from helpers.regression import model

TIME, AREA = datasets.pupil_curve()
seeds = st.integers(0, 10**6)


def as_given(rows):
    return rows


def problem(seed, n, p):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)), rng.normal(2, 3, n), rng.uniform(0.3, 4, p), rng.uniform(0.2, 2)


def log_evidence(X, y, prior_sd, noise_sd):
    covariance = (X * prior_sd**2) @ X.T + noise_sd**2 * np.eye(len(y))
    return stats.multivariate_normal.logpdf(y, cov=covariance)


@given(seed=seeds, n=st.integers(1, 12), p=st.integers(1, 12))
def test_a_given_prior_gives_the_textbook_posterior(seed, n, p):
    X, y, prior_sd, noise_sd = problem(seed, n, p)
    fit = regression.fit(X, y, as_given, prior_sd, noise_sd)
    mean, covariance = model.posterior(X, y, np.diag(prior_sd**2), noise_sd)
    assert np.isclose(fit.log_evidence, model.log_evidence(X, y, np.diag(prior_sd**2), noise_sd))
    assert np.allclose(fit.weights, mean) and np.allclose(fit.weight_covariance, covariance)
    assert np.allclose(fit.residuals, y - X @ mean)
    assert np.allclose(fit.leverage, np.diag(X @ covariance @ X.T) / noise_sd**2)
    assert np.isclose(fit.log_evidence, log_evidence(X, y, prior_sd, noise_sd))
    new, found = X + 1, fit.predict(X + 1)
    assert np.allclose(found.mean, new @ mean)
    assert np.allclose(found.curve_sd**2, np.diag(new @ covariance @ new.T))
    assert np.allclose(found.observation_sd**2, found.curve_sd**2 + noise_sd**2)


@pytest.mark.parametrize(("p", "noise_sd"), [(3, 1.0), (20, 1.0), (20, 1e-9)])
def test_leave_one_out_equals_refitting(p, noise_sd):
    X, y, prior_sd, _ = problem(1, 9, p)
    refits = [
        regression.fit(np.delete(X, i, 0), np.delete(y, i), as_given, prior_sd, noise_sd)
        for i in range(9)
    ]
    expected = y - [refit.predict(X[[i]]).mean[0] for i, refit in enumerate(refits)]
    assert np.allclose(regression.fit(X, y, as_given, prior_sd, noise_sd).loo_residuals, expected)


def test_the_noise_sd_has_the_highest_evidence():
    X, y, prior_sd, _ = problem(2, 30, 4)
    best = optimize.minimize_scalar(lambda sd: -log_evidence(X, y, prior_sd, sd), bounds=(0.1, 30))
    assert regression.fit(X, y, as_given, prior_sd).noise_sd == pytest.approx(best.x, rel=1e-4)


def test_the_default_prior_has_the_highest_evidence():
    basis, centred = bases.bumps(12, TIME), AREA - AREA.mean()
    bumps = basis(TIME)[:, 1:]
    X = np.column_stack([np.ones(60), bumps - bumps.mean(axis=0)])

    def loss(logs):
        prior_sd = np.array([100 * AREA.std(), *[np.exp(logs[0])] * 12])
        return -log_evidence(X, centred, prior_sd, np.exp(logs[1]))

    best = optimize.minimize(loss, [7, 4], method="Nelder-Mead")
    fit = regression.fit(TIME, AREA, basis)
    assert fit.log_evidence == pytest.approx(-best.fun, abs=1e-3)
    assert fit.noise_sd == pytest.approx(np.exp(best.x[1]), rel=1e-3)


@pytest.mark.parametrize("correlation", [0, 0.999])
def test_the_default_is_close_to_least_squares_even_for_related_predictors(correlation):
    rng = np.random.default_rng(3)
    z = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 300)
    x, y = z * [1e-6, 1e5] + [0, 1e9], 50 + 4 * (z[:, 0] - z[:, 1]) + rng.normal(size=300)
    peer, fit = OLS(y, np.column_stack([np.ones(300), z])).fit(), regression.fit(x, y)
    slopes = fit.summary()[["mean", "sd"]][1:].to_numpy() * [[1e-6], [1e5]]
    assert np.allclose(slopes, np.column_stack([peer.params, peer.bse])[1:], rtol=0.01)
    assert fit.noise_sd == pytest.approx(np.sqrt(peer.scale), rel=0.01)


@pytest.mark.parametrize("make", [None, bases.polynomial, bases.bumps, bases.bsplines])
@pytest.mark.parametrize(("scale", "shift"), [(1e3, 1e9), (1e-9, 0)])
def test_units_do_not_matter(make, scale, shift):
    def fitted(x, y):
        return regression.fit(x, y, make and make(8, x))

    clock = 1.7e12 + 20 * np.arange(60)
    small, large = fitted(TIME, AREA), fitted(clock, scale * AREA + shift)
    assert np.allclose((large.predict(clock).mean - shift) / scale, small.predict(TIME).mean)
    assert np.allclose(large.predict(clock).curve_sd / scale, small.predict(TIME).curve_sd)
    assert np.isclose(large.log_evidence + 60 * np.log(scale), small.log_evidence)


@given(exponents=st.lists(st.integers(-12, 12), min_size=4, max_size=4))
def test_the_units_of_a_custom_basis_do_not_matter(exponents):
    plain = regression.fit(TIME, AREA, lambda x: np.vander(x, 4))
    scaled = regression.fit(TIME, AREA, lambda x: np.vander(x, 4) * 10.0 ** np.array(exponents))
    assert np.allclose(scaled.weights * 10.0 ** np.array(exponents), plain.weights, rtol=1e-4)


def test_powers_of_a_calendar_year_find_a_modest_bend():
    year = np.linspace(2000, 2020, 100)
    y = ((year - 2010) / 10) ** 2 + np.random.default_rng(4).normal(0, 0.6, 100)
    expected = np.polynomial.Polynomial.fit(year, y, 2)(year)
    found = regression.fit(year, y, lambda x: np.vander(x, 3)).predict(year).mean
    assert np.allclose(found, expected, atol=0.02)


@pytest.mark.parametrize("increasing", [True, False])
def test_a_wide_given_prior_on_columns_of_wildly_different_size_is_least_squares(increasing):
    fit = regression.fit(1000 * TIME, AREA, lambda x: np.vander(x, 7, increasing), prior_sd=1e7)
    residuals = AREA - np.polynomial.Polynomial.fit(TIME, AREA, 6)(TIME)
    assert np.allclose(fit.residuals, residuals, atol=1e-3)
    assert fit.noise_sd == pytest.approx(np.sqrt(residuals @ residuals / 53), rel=1e-3)


def test_a_repeated_predictor_shares_the_effect():
    once, twice = regression.fit(TIME, AREA), regression.fit(np.outer(TIME, [1, 1]), AREA)
    assert np.allclose(twice.weights[1:], once.weights[1] / 2)


def test_dummy_codes_give_group_means_at_any_level():
    group = np.repeat([0, 1, 2], 200)
    y = 1e8 + group + np.random.default_rng(5).normal(size=600)
    fit = regression.fit(group, y, lambda x: 7.0 * (x[:, None] == [0, 1, 2]))
    assert np.allclose(7 * fit.weights, y.reshape(3, -1).mean(axis=1), rtol=0, atol=0.02)


def test_a_basis_without_a_constant_stays_without_one():
    fit = regression.fit(TIME, 3 * TIME + np.sin(40 * TIME), as_given)
    assert fit.predict(0).mean == 0 and fit.weights == pytest.approx([3], abs=0.03)


def test_a_basis_that_rescales_each_batch_is_refused():
    fit = regression.fit(TIME, AREA, lambda x: np.vander(x - x.mean(), 3))
    with pytest.raises(ValueError, match="outside the function"):
        fit.predict([1, 2])


@pytest.mark.parametrize("x", [[1, 1, 2], [0, 1, 2], np.arange(50)])
def test_an_exact_line_is_recovered(x):
    fit = regression.fit(x, 3 + 2 * np.array(x))
    assert np.allclose(fit.weights, [3, 2]) and fit.noise_sd < 1e-6
    assert np.isfinite(fit.predict(9).curve_sd).all()


def test_conflicting_repeats_are_averaged_however_small_the_noise():
    fit = regression.fit([1, 1, 2], [0, 2, 5], bases.bumps(9, (0, 3)), 10, noise_sd=1e-9)
    assert np.allclose(fit.predict([1, 2]).mean, [1, 5]) and np.abs(fit.weights).max() < 5


@pytest.mark.parametrize("y", [[300, 300], [300, 300.01]])
def test_with_known_noise_nearly_constant_data_keep_honest_bands(y):
    found = regression.fit([0, 1], y, noise_sd=25).predict([0, 1])
    assert np.allclose(found.mean, 300, atol=0.01) and np.all(found.curve_sd > 0.9 * 25)


def test_more_weights_than_points_do_not_collapse_the_noise():
    fit = regression.fit(TIME, AREA, bases.bumps(200, TIME))
    assert fit.edf <= 59.001 and fit.noise_sd > 1


@pytest.mark.parametrize(("n", "cycles", "count", "noise_sd"), [(8, 1, 8, 0), (300, 15, 70, 0.1)])
def test_a_sine_is_neither_flattened_nor_collapsed(n, cycles, count, noise_sd):
    x, grid = np.linspace(0, 2 * np.pi * cycles, n), np.linspace(0, 2 * np.pi * cycles, 500)
    y = np.random.default_rng(6).normal(np.sin(x), noise_sd)
    errors = regression.fit(x, y, bases.bumps(count, x)).predict(grid).mean - np.sin(grid)
    assert np.sqrt(np.mean(errors**2)) < 0.07


@pytest.mark.parametrize(
    ("truth", "basis"),
    [
        (np.zeros_like, None),
        (lambda x: x / 20, None),
        (np.sin, bases.bsplines(9, (0, 6))),
        (lambda x: np.sin(x) / 4, bases.bumps(12, (0, 6))),
        (lambda x: (x - 3) ** 2 / 20, lambda x: np.vander(x + 2000, 3)),
    ],
)
def test_bands_hold_the_truth_about_95_times_in_100(truth, basis):
    rng, x, held = np.random.default_rng(7), np.linspace(0, 6, 40), []
    for _ in range(150):
        found = regression.fit(x, rng.normal(truth(x), 0.5), basis).predict(x)
        pairs = (truth(x), found.curve_band), (rng.normal(truth(x), 0.5), found.observation_band)
        held.append([np.mean((low < value) & (value < high)) for value, (low, high) in pairs])
    assert np.allclose(np.mean(held, axis=0), 0.955, atol=0.035)


def test_the_default_bands_average_the_plain_posterior_over_the_prior_scale():
    x = np.linspace(0, 6, 25)
    y, basis = np.random.default_rng(12).normal(np.sin(2 * x), 0.4), bases.bumps(9, x)
    X = basis(x) - np.append(0, basis(x).mean(axis=0)[1:])
    fit, least = regression.fit(x, y, basis, noise_sd=0.4), y.std() / np.linalg.norm(X.std(axis=0))
    priors = [np.diag([1e6] + [sd**2] * 9) for sd in least * np.exp(np.arange(0.01, 6, 0.02))]
    evidence = [model.log_evidence(X, y - y.mean(), prior, 0.4) for prior in priors]
    posteriors = [model.posterior(X, y, prior, 0.4) for prior in priors]
    squares = [np.diag(X @ V @ X.T) + (X @ m - fit.predict(x).mean) ** 2 for m, V in posteriors]
    expected = np.sqrt(np.average(squares, axis=0, weights=np.exp(evidence)))
    assert np.allclose(fit.predict(x).curve_sd, expected, rtol=0.01)


def test_bands_allow_for_noise_estimated_from_few_points():
    x = np.arange(6.0)
    y = np.random.default_rng(8).normal(20 * x)
    peer, fit = OLS(y, np.column_stack([np.ones(6), x])).fit(), regression.fit(x, y)
    interval = peer.get_prediction([1, 9]).conf_int(obs=True)
    assert np.allclose(np.ravel(fit.predict(9).observation_band), interval, atol=0.6)
    assert np.allclose(fit.summary()[["hdi95_low", "hdi95_high"]], peer.conf_int(), atol=0.3)
    known = regression.fit(x, y, noise_sd=1).predict(9)
    assert np.allclose(known.curve_band[1] - known.mean, stats.norm.ppf(0.975) * known.curve_sd)


@pytest.mark.parametrize("seed", range(8))
def test_a_given_prior_with_more_weights_than_points_leaves_some_noise(seed):
    x = np.linspace(0, 6, 8)
    y = np.random.default_rng(seed).normal(np.sin(x), 0.3)
    fit = regression.fit(x, y, bases.bumps(12, x), prior_sd=0.5)
    assert fit.edf <= 7.001 and 0.1 < fit.noise_sd < 0.7


def test_a_wide_given_prior_with_estimated_noise_gives_the_t_interval():
    x = np.arange(5.0)
    y = np.random.default_rng(9).normal(x)
    peer = OLS(y, np.column_stack([np.ones(5), x])).fit()
    found = regression.fit(x, y, prior_sd=1e4).summary()[["hdi95_low", "hdi95_high"]]
    assert np.allclose(found, peer.conf_int(), atol=1e-4)


@pytest.mark.parametrize("height", [1e-6, 1, 500])
@pytest.mark.parametrize(("count", "powers"), [(10, 0), (37, 1), (37, 2), (150, 1)])
def test_bumps_of_your_own_stay_tame_in_a_gap_and_beyond_the_data(height, count, powers):
    x, grid = np.r_[np.linspace(0, 2, 30), np.linspace(4, 6, 30)], np.linspace(0, 9, 91)
    y, bumps = np.random.default_rng(10).normal(np.sin(x), 0.3), bases.bumps(count, grid)
    fit = regression.fit(x, y, lambda x: np.c_[np.vander(x, powers), height * bumps(x)[:, 1:]])
    assert np.sqrt(np.mean((fit.predict(x).mean - np.sin(x)) ** 2)) < 0.25
    assert np.abs(fit.predict(grid).mean).max() < 2 and fit.predict(grid).curve_sd.max() < 2


def test_squares_of_skewed_predictors_are_not_taken_for_tails():
    coma = datasets.load("wong_coma_iq")
    x = coma[["days", "duration"]].to_numpy(float)

    def fitted(units):
        return regression.fit(x * units, coma["piq"], lambda x: np.c_[np.ones(len(x)), x, x**2])

    assert np.allclose(fitted([1, 1]).residuals, fitted([1 / 7, 24]).residuals, atol=1e-3)


def test_dummy_codes_beside_large_interactions_are_close_to_least_squares():
    rng = np.random.default_rng(11)
    group, income = np.arange(400) % 4, rng.uniform(1e4, 9e4, 400)
    dummies = group[:, None] == np.arange(4)
    X, y = np.hstack([dummies, dummies * income[:, None]]), rng.normal(5 * group + income / 1e4)
    assert np.allclose(regression.fit(X, y, as_given).residuals, OLS(y, X).fit().resid, atol=0.1)


def test_containers_and_named_columns():
    fit = regression.fit(pd.Series(TIME), AREA[:, None])
    assert fit.predict([[1], [2]]).mean.shape == (2,) and "slope" in repr(fit)
    assert pickle.loads(pickle.dumps(fit)).predict(1).mean == fit.predict(1).mean
    coma = datasets.load("wong_coma_iq")
    fit = regression.fit(coma[["age", "duration"]], coma["piq"])
    assert np.allclose(fit.predict(coma).mean, coma["piq"] - fit.residuals)
    assert list(fit.summary().index) == ["intercept", "slope[age]", "slope[duration]"]
    with pytest.raises(ValueError, match="lacks.*age"):
        fit.predict(coma[["days", "duration"]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": [5, 5, 5, 5]}, "y is constant"),
        ({"x": [1, 2], "y": [1, 3]}, "too few to estimate noise"),
        ({"y": [1, np.nan, 2, 3]}, "y has 1 missing"),
        ({"x": [1, 2, 3]}, "x has 3 rows but y has 4"),
        ({"x": [0.1] * 4}, "x has a column that never varies"),
        ({"x": np.full(10**5, 0.1), "y": np.arange(10**5)}, "x has a column that never varies"),
        ({"noise_sd": 0}, "noise_sd must be a positive"),
        ({"prior_sd": [1, 2, 3]}, "prior_sd must be one positive number, or 2"),
        ({"prior_sd": -1}, "prior_sd must be"),
        ({"basis": bases.bumps(9, (1, 4)), "prior_sd": 1e3}, "pass through every point"),
        ({"basis": bases.bumps(9, (500, 900))}, "wholly outside the span"),
        ({"basis": "cubic"}, "basis must be a function"),
        ({"basis": lambda x: [x, x]}, "a row for each point"),
        ({"basis": lambda x: np.ones((4, 3000))}, "above the limit"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        regression.fit(**{"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]} | changes)


def test_the_curve_models_import_nothing_heavy():
    code = (
        "import sys, helpers.regression, helpers.splines;"
        "assert not {'matplotlib', 'pymc', 'numba'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
