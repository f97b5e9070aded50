"""`gp.fit`: the best optimum, in any units, from any starting values."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

from helpers import datasets, gp
from helpers.kernels import RBF, Constant, Kernel, Linear, Matern, Periodic, Polynomial

TIME, AREA = datasets.pupil_curve()


def best_on_a_fine_grid(x, y):
    """The highest log evidence of an RBF kernel, with the amplitude solved for."""
    n, best, ratios = len(y), -np.inf, np.geomspace(1e-10, 1e4, 300)[:, None]
    for lengthscale in np.geomspace(np.ptp(x) / n, 3 * np.ptp(x), 120):
        values, vectors = np.linalg.eigh(RBF(lengthscale)(x))
        variances = np.maximum(values, 0) + ratios
        scale = np.mean(((y - y.mean()) @ vectors) ** 2 / variances, axis=1)
        evidence = -n / 2 * np.log(2 * np.pi * np.e * scale) - np.log(variances).sum(axis=1) / 2
        best = max(best, evidence.max())
    return best


@pytest.mark.parametrize("points", [30, 33, 45, 50, 60])
def test_the_best_of_the_pupil_curves_close_optima_is_found(points):
    x, y = TIME[:points], AREA[:points]
    assert gp.fit(x, y).log_evidence > best_on_a_fine_grid(x, y) - 0.01


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("points", [70, 110])
def test_the_best_optimum_is_found_for_a_curve_with_two_scales(points, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, points)
    y = rng.normal(np.sin(x / 2) + 0.3 * np.sin(rng.uniform(3, 8) * x), 0.2)
    assert gp.fit(x, y).log_evidence > best_on_a_fine_grid(x, y) - 0.01


@pytest.mark.parametrize(
    ("points", "cycles", "noise_sd"), [(8, 1, 0), (300, 50, 0), (300, 50, 0.1), (1500, 300, 0.1)]
)
def test_a_sine_is_neither_collapsed_nor_flat(points, cycles, noise_sd):
    x = np.linspace(0, 2 * np.pi * cycles, points)
    fit = gp.fit(x, np.random.default_rng(0).normal(np.sin(x), noise_sd))
    between = (x[1:] + x[:-1]) / 2
    assert np.std(fit.predict(between).mean - np.sin(between)) < 0.01 + noise_sd


@pytest.mark.parametrize("seed", range(8))
def test_noise_is_not_taken_for_a_curve(seed):
    fit = gp.fit(np.arange(60), np.random.default_rng(seed).normal(size=60))
    assert fit.noise_sd > 0.65
    assert fit.predict(30).curve_sd > 0.9 * fit.noise_sd / np.sqrt(60)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.floats(-9, 9), st.floats(-9, 9), st.sampled_from([RBF(1), Matern(5, 2.5), RBF(1) + Linear()])
)
def test_units_change_nothing(x_power, y_power, kernel):
    x_unit, y_unit, new = 10**x_power, 10**y_power, np.array([2.0, 6.3])
    plain = gp.fit(TIME, AREA, kernel).predict(new)
    scaled = gp.fit((TIME + 99) * x_unit, AREA * y_unit, kernel).predict((new + 99) * x_unit)
    np.testing.assert_allclose(scaled.mean / y_unit, plain.mean, rtol=1e-3)
    np.testing.assert_allclose(scaled.observation_sd / y_unit, plain.observation_sd, rtol=1e-2)


def test_timestamps_and_columns_give_settings_in_the_users_units():
    small = gp.fit(np.arange(60), AREA / 1000)
    large = gp.fit(pd.Series(1.7e12 + 20 * np.arange(60)), AREA[:, None])
    assert large.kernel.lengthscale == pytest.approx(20 * small.kernel.lengthscale, rel=1e-3)
    assert large.noise_sd == pytest.approx(1000 * small.noise_sd, rel=1e-3)
    assert large.predict([[1.7e12], [1.8e12]]).mean.shape == (2,)
    assert large.predict(1.8e12).mean == pytest.approx(AREA.mean())


def test_repeated_x_count_as_observations():
    crash = datasets.load("mcycle")
    x, y = crash["times"].to_numpy(), crash["accel"].to_numpy()
    assert gp.fit(x, y).log_evidence == pytest.approx(best_on_a_fine_grid(x, y), abs=0.05)


def test_co2_needs_no_starting_values_and_keeps_its_period():
    weekly = datasets.load("mauna_loa_co2").dropna()
    date = pd.to_datetime(weekly["date"])
    co2 = weekly["co2"].groupby(date.dt.year + (date.dt.month - 0.5) / 12).mean().loc[:1997]
    kernel = RBF(1e-4, 1e5) + RBF(1e-3) * Periodic(1, 50, fixed="period") + Matern(1e6)
    fit = gp.fit(co2.index, co2, kernel, progress=False)
    by_hand = RBF(50, 45) + RBF(90, 2.7) * Periodic(1, 1.5) + Matern(0.8, amplitude=0.5)
    assert fit.log_evidence > gp.condition(co2.index, co2 - co2.mean(), by_hand, 0.21).log_evidence
    assert fit.kernel.leaves[2].period == 1
    assert fit.predict(2000 + 4.5 / 12).mean == pytest.approx(371.6, abs=4)


@pytest.mark.parametrize("period", [0.7, 1.3, 2.9])
def test_an_unknown_period_is_found_under_a_trend(period):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 100)
    y = rng.normal(3 * np.sin(x / 2) + np.exp(np.sin(2 * np.pi * x / period)), 0.2)
    found = gp.fit(x, y, RBF(1) + Periodic(100)).kernel.leaves[1]
    assert found.period == pytest.approx(period, rel=0.02)


def test_each_predictor_gets_its_own_lengthscale_from_a_sample_first():
    rng = np.random.default_rng(2)
    x = rng.uniform(0, [1, 1e6], (400, 2))
    fit = gp.fit(x, rng.normal(np.sin(20 * x[:, 0]), 0.1))
    assert fit.kernel.lengthscale[0] < 0.3 and fit.kernel.lengthscale[1] > 2e6
    assert fit.noise_sd == pytest.approx(0.1, rel=0.1)


def test_a_rhythm_that_fades_and_returns_keeps_its_period():
    rng = np.random.default_rng(8)
    for period in rng.uniform(1, 3, 4):
        x = np.linspace(0, 10, 57)
        cycle = np.sin(2 * np.pi * x / period) + np.sin(4 * np.pi * x / period + 1)
        fit = gp.fit(x, rng.normal(cycle * np.cos(x / 4), 0.2), RBF(1) * Periodic(1))
        assert fit.kernel.leaves[1].period == pytest.approx(period, rel=0.1)


def test_a_faint_curve_is_found_in_a_long_recording():
    rng = np.random.default_rng(9)
    x = rng.uniform(0, 100, 20_000)
    fit = gp.fit(x, rng.normal(0.06 * np.sin(x / 2), 1), progress=False)
    assert np.corrcoef(fit.predict(x).mean, np.sin(x / 2))[0, 1] > 0.7


@pytest.mark.parametrize("model", [gp.fit, gp.fit_bayes, lambda *d: gp.condition(*d, RBF(1), 0.1)])
def test_predictors_in_a_data_frame_are_matched_by_name(model):
    table = pd.DataFrame(np.random.default_rng(9).normal(size=(15, 3)), columns=["a", "b", "y"])
    fit = model(table[["a", "b"]], np.sin(table["a"]) + 0.1 * table["y"])
    by_position = fit.predict(table[["a", "b"]].to_numpy())
    np.testing.assert_allclose(fit.predict(table[["y", "b", "a"]]).mean, by_position.mean)
    with pytest.raises(ValueError, match="lacks the column.*'b'"):
        fit.predict(table[["a", "y"]])


def test_a_linear_kernel_gives_the_bands_of_least_squares():
    x, new = 1e9 + np.arange(40.0), 1e9 + np.array([0, 19.5, 25, 60])
    y = np.random.default_rng(3).normal(2 * (x - 1e9), 3)
    fit = gp.fit(x, y, Linear())
    line = stats.linregress(x - 1e9, y)
    sd = line.stderr * np.sqrt(x.var() + (new - x.mean()) ** 2)
    band = stats.t.interval(0.95, 38, line.intercept + line.slope * (new - 1e9), sd)
    np.testing.assert_allclose((fit.predict(new).curve_band - np.array(band)) / sd, 0, atol=0.1)


@pytest.mark.parametrize("points", [60, 400])
@pytest.mark.parametrize("fixed", ["lengthscale", "amplitude", ("lengthscale", "amplitude"), ()])
@pytest.mark.parametrize("noise_sd", [None, 0.25])
def test_fixed_settings_stay_and_the_rest_are_best(points, fixed, noise_sd):
    x = np.linspace(0, 10, points)
    y = np.random.default_rng(4).normal(np.sin(x), 0.2)
    kernel = Matern(2, amplitude=3, fixed=fixed)
    fit = gp.fit(x, y, kernel, noise_sd)
    assert fit.noise_sd == (noise_sd or fit.noise_sd)
    for name in ("lengthscale", "amplitude"):
        value = fit.kernel.settings[name]
        if name in kernel.fixed:
            assert value == kernel.settings[name]
            continue
        for other in (fit.kernel.changed(**{name: value * factor}) for factor in (0.9, 1.1)):
            rival = gp.condition(x, y - y.mean(), other, fit.noise_sd)
            assert rival.log_evidence < fit.log_evidence


@pytest.mark.parametrize("kernel", [RBF(1), Matern(1), Matern(1, nu=2)], ids=repr)
def test_a_long_uneven_recording_is_fitted(kernel):
    rng = np.random.default_rng(5)
    x = np.r_[rng.uniform(0, 40, 12_000), rng.uniform(60, 100, 8_000)]
    fit = gp.fit(x, rng.normal(np.sin(30 * x), 0.3), kernel, progress=False)
    low, high = fit.predict(x).curve_band
    assert fit.approximate and fit.noise_sd == pytest.approx(0.3, rel=0.03)
    assert np.mean((low < np.sin(30 * x)) & (np.sin(30 * x) < high)) > 0.93


@pytest.mark.parametrize(
    "kernel",
    [
        (RBF(1) + Matern(1, 0.5)) * (Constant() + Linear()),
        Polynomial(2) * RBF(1, 0.5, fixed="amplitude") + Constant(),
    ],
    ids=["product of sums", "fixed factor"],
)
def test_a_composed_kernel_ends_where_no_setting_can_gain(kernel):
    rng = np.random.default_rng(6)
    x = rng.uniform(0, 5, 40)
    y = rng.normal(x * np.sin(2 * x), 0.3)
    fit = gp.fit(x, y, kernel)
    stated = gp.model.log_evidence(x, y - y.mean(), fit.kernel, fit.noise_sd)
    assert fit.log_evidence == pytest.approx(stated)
    for leaf in fit.kernel.leaves:
        for name in {"amplitude", "lengthscale"} & set(leaf.settings) - set(leaf.fixed):
            for factor in (0.9, 1.1):
                new = leaf.changed(**{name: factor * leaf.settings[name]})
                other = fit.kernel.combine(lambda each, a=leaf, b=new: b if each is a else each)
                gain = gp.condition(x, y - y.mean(), other, fit.noise_sd).log_evidence
                assert gain < fit.log_evidence + 0.02


class Exponential(Kernel):
    lengthscale = 1.0

    def matrix(self, x1, x2):
        return np.exp(-np.abs(x1 - x2.T) / self.lengthscale)


@dataclass
class ScaledExponential(Kernel):
    lengthscale: float
    amplitude: float = 1.0

    def matrix(self, x1, x2):
        return self.amplitude**2 * np.exp(-np.abs(x1 - x2.T) / self.lengthscale)


@pytest.mark.parametrize("own", [Exponential(), ScaledExponential(7, 2)], ids=repr)
@pytest.mark.parametrize("compose", [lambda k: k, lambda k: Linear() + k], ids=["alone", "sum"])
def test_a_users_kernel_fits_like_its_built_in_twin(own, compose):
    x, y = TIME[::2] * 1000, AREA[::2] + np.random.default_rng(0).normal(0, 200, 30)
    ours, theirs = (gp.fit(x, y, compose(kernel)) for kernel in (Matern(1, nu=0.5), own))
    assert theirs.log_evidence == pytest.approx(ours.log_evidence, abs=0.01)
    np.testing.assert_allclose(theirs.predict(x).mean, ours.predict(x).mean, rtol=1e-3)
    # The evidence is flat in the line's amplitude, so the bands average over other draws of it.
    np.testing.assert_allclose(theirs.predict(x).curve_sd, ours.predict(x).curve_sd, rtol=0.2)
    assert "Exponential(lengthscale=" in repr(theirs)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [(lambda a, b: np.abs(a - b.T), "not a covariance"), (lambda a, b: np.eye(len(a)), "shape")],
)
def test_a_users_faulty_kernel_names_its_fault(matrix, message):
    kernel = type("Faulty", (Kernel,), {"matrix": staticmethod(matrix)})()
    with pytest.raises(ValueError, match=message):
        gp.fit(TIME, AREA, kernel)


@pytest.mark.parametrize("model", [gp.fit, gp.fit_bayes, lambda *d: gp.condition(*d, RBF(1), 0.3)])
def test_every_fit_is_ready_for_a_write_up(model):
    rng = np.random.default_rng(0)
    x = pd.Series(rng.uniform(0, 5, 20), index=list("abcdefghijklmnopqrst"))
    y = np.sin(x) + rng.normal(0, 0.3, 20)
    fit, new = model(x, y[::-1]), [1.0, 2.5, 5.5]
    printed, table = repr(fit), fit.predict(new).to_frame()
    np.testing.assert_allclose(fit.residuals, y - fit.predict(x).mean, atol=1e-9)
    assert fit.residuals.std() < 0.4 and table["x"].tolist() == new
    errors = (fit.draw(new, 4000, rng=0) - table["mean"].to_numpy()) / table["curve_sd"].to_numpy()
    np.testing.assert_allclose([errors.mean(axis=0), errors.std(axis=0) - 1], 0, atol=0.07)
    again = pickle.loads(pickle.dumps(fit))
    assert repr(again) == printed and again.predict(new).to_frame().equals(table)
    assert "noise_sd" in fit.summary().to_string()


def test_the_printed_fit_names_noise_that_is_not_normal():
    crash = datasets.load("mcycle")
    assert "fan out" in repr(gp.fit(crash["times"], crash["accel"]))
    assert "two values" in repr(gp.fit(TIME, np.random.default_rng(0).integers(2, size=60)))
    assert "Note" not in repr(gp.fit(TIME, np.random.default_rng(0).normal(TIME)))


@pytest.mark.parametrize("fit", [gp.fit, gp.fit_bayes])
@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2, 3], [5, 5, 5], "y is constant"),
        ([1, 2, 3], [0, 1e200, 0], "change its units"),
        ([1, 2], [1, 2], "y needs at least 3"),
        ([1, 1, 1], [1, 2, 3], "x never varies"),
        ([[1, 0], [2, 0], [3, 0]], [1, 2, 3], "in column 1"),
        ([1, np.nan, 3], [1, 2, 3], "x has 1 missing"),
        (np.arange(2e5).reshape(-1, 2), np.arange(1e5), "above the limit"),
    ],
)
def test_bad_input_names_its_cause(fit, x, y, message):
    with pytest.raises(ValueError, match=message):
        fit(x, y)


@pytest.mark.parametrize("x", [np.geomspace(1e-3, 1e4, 90), np.r_[np.arange(89), 1e9]])
def test_detail_is_found_where_x_is_packed_far_more_tightly_than_elsewhere(x):
    y = np.random.default_rng(7).normal(np.sin(np.arange(90) / 4), 0.02)
    assert np.std(gp.fit(x, y).predict(x).mean - y) < 0.1


def test_a_fit_runs_on_one_thread_and_then_gives_the_others_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    during, solve = [], gp.model.search
    monkeypatch.setattr(
        gp.model, "search", lambda *a, **k: during.append(threads()) or solve(*a, **k)
    )
    with threadpool_limits(2, "blas"):
        gp.fit(np.arange(9), np.sin(np.arange(9)))
        assert during[0] == {1} and threads() == {2}
