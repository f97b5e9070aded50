"""`hierarchical.fit` against its plain statement, t tests, and simulated truths."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.studies.hierarchical import (
    bump,
    holds,
    mean_curve,
    pupil_study,
    sign_flip_finds,
    study,
)
from helpers import datasets, hierarchical
from helpers.hierarchical import _design, _reading, _search, model
from helpers.plots import hierarchical as figures

GRID = np.linspace(0, 1, 20)


def simulated(design="within", people=10, seed=0, **settings):
    return study(design, people, np.random.default_rng(seed), **{"points": 20} | settings)


def long_form(y):
    """The arguments for an array of people by conditions by x."""
    person, condition, x = np.indices(y.shape).reshape(3, -1)
    return {"x": x, "y": y.ravel(), "person": person, "condition": condition}


@pytest.mark.parametrize("design", ["within", "gaps mixed three", "visits"])
def test_the_fit_is_the_plain_statement(design, monkeypatch):
    table = simulated(design, 16)
    layout = _design.Design.of(_reading.read(**table)[0])
    ratios = np.random.default_rng(1).uniform(0.1, 1, layout.own_columns)
    monkeypatch.setattr(_search, "_variances", lambda *_: (ratios, 0.5))
    weights, people = hierarchical.fit(**table)._curves.weights, []
    for _, rows in table.groupby("person"):
        X = layout.matrix(rows["x"].to_numpy(), layout.contrasts[rows["condition"]])
        Z = X[:, : len(ratios)]
        C = 0.5**2 * (Z * ratios @ Z.T + np.eye(len(X)))
        people.append((X[:, weights.used], rows["y"].to_numpy() - layout.level, C))
    assert np.allclose(weights.beta, model.posterior_mean(people, weights.smoothing))
    expected = model.covariance(people, weights.smoothing)
    assert np.allclose(weights.influence.T @ weights.influence, expected)


def test_with_two_values_of_x_the_bands_are_those_of_t_tests():
    y = np.random.default_rng(2).normal(size=(12, 2, 2)) * [1, 5]
    paired = hierarchical.fit(**long_form(y))
    expected = stats.ttest_rel(y[:, 0], y[:, 1]).confidence_interval()
    assert np.allclose(paired.difference([0, 1], 0, 1).curve_band, expected)
    expected = stats.ttest_1samp(y[:, 1], 0).confidence_interval()
    assert np.allclose(paired.predict([0, 1], 1).curve_band, expected)

    data = long_form(y)
    apart = hierarchical.fit(**data | {"person": 2 * data["person"] + data["condition"]})
    expected = stats.ttest_ind(y[:, 0], y[:, 1], equal_var=False).confidence_interval()
    assert np.allclose(apart.difference([0, 1], 0, 1).curve_band, expected)


def test_the_simultaneous_band_of_two_independent_points_is_sidaks():
    y = np.random.default_rng(3).normal(size=(100, 1, 2))
    curve = hierarchical.fit(**long_form(y), rng=0).predict([0, 1])
    limit = (curve.simultaneous_band[1] - curve.mean) / curve.curve_sd
    assert np.allclose(limit, stats.t.isf((1 - 0.95**0.5) / 2, 99), atol=0.1)


def test_the_spread_of_the_coma_patients_is_that_of_nlme():
    coma = datasets.load("wong_coma_iq")
    fit = hierarchical.fit(np.log10(coma["days"]), coma["piq"], coma["id"])
    # lme(piq ~ ns(log10(days), 4), random = ~ 1 | id)
    assert np.allclose([fit.person_sd, fit.noise_sd], [13.82, 6.93], atol=0.4)
    curve = fit.predict(np.log10([50, 100, 300]))
    assert np.all(np.abs(curve.mean - [80.4, 84.4, 91.7]) < curve.curve_sd)


@pytest.mark.parametrize("design", ["fanning gaps", "visits between", "pupil"])
def test_bands_hold_the_truth(design):
    rng, held, false = np.random.default_rng(4), [], 0
    for _ in range(25):
        table = pupil_study(8, rng) if design == "pupil" else study(design, 12, rng, points=20)
        fit = hierarchical.fit(**table, rng=rng)
        difference = fit.difference(GRID, 0, 1)
        held.append(holds(difference.curve_band, 0))
        if design != "pupil":
            held.append(holds(fit.predict(GRID, 1).curve_band, mean_curve(GRID)))
        false += not holds(difference.simultaneous_band, 0).all()
    assert np.mean(held) > 0.91 and false <= 4


@pytest.mark.parametrize("height, width", [(0.8, 0.2), (1.3, 0.025), (1.6, 0.005)])
def test_it_finds_as_much_as_a_sign_flip_test(height, width):
    rng, ours, theirs = np.random.default_rng(5), 0, 0
    for _ in range(30):
        table = study("within", 12, rng, lambda x: height * bump(x, 24 / 39, width))
        difference = hierarchical.fit(**table, rng=rng).difference(np.unique(table["x"]), 0, 1)
        ours += not holds(difference.simultaneous_band, 0).all()
        theirs += sign_flip_finds(table, rng)
    assert ours >= theirs >= 8


def test_a_sharp_peak_is_not_smoothed_away():
    table = simulated(people=30, points=200, effect=lambda x: 4 * bump(x, 0.5, 0.01))
    assert holds(hierarchical.fit(**table).difference([0.5], 0, 1).simultaneous_band, 4).all()


def test_dropping_out_after_a_low_score_does_not_lift_the_curve():
    rng = np.random.default_rng(6)
    y = rng.normal(size=(150, 1, 1)) + rng.normal(0, 0.2, (150, 1, 8))
    table = pd.DataFrame(long_form(y))
    stayed = table[(table["x"] < 3) | (y[table["person"], 0, 0] > 0)]
    assert abs(hierarchical.fit(**stayed).predict([7]).mean - y[..., 7].mean()) < 0.15


def test_a_person_with_many_trials_counts_as_one_person():
    table = simulated()
    keen = table.query("person == 0")
    table = pd.concat([table, *[keen] * 50], ignore_index=True)
    table["y"] += 10 * (table["person"] == 0)
    shift = hierarchical.fit(**table).predict(GRID).mean - mean_curve(GRID)
    assert shift.mean() < 2


def test_batches_of_people_give_the_standard_error_of_all():
    y = np.random.default_rng(7).normal(size=(1500, 1, 2)) + np.arange(1500)[:, None, None] % 7
    curve = hierarchical.fit(**long_form(y[np.random.default_rng(8).permutation(1500)])).predict(
        [0]
    )
    assert np.allclose(curve.mean, y[..., 0].mean())
    assert np.allclose(curve.curve_sd, stats.sem(y[:, 0, 0]), rtol=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_units_labels_and_the_order_of_rows_change_nothing(seed):
    table = simulated("gaps three", seed=seed)
    other = table.sample(frac=1, random_state=seed)
    other = other.assign(
        x=1.7e12 + 1900 * other["x"],
        y=1e6 + 1e-3 * other["y"],
        person="p" + other["person"].astype(str),
        condition=other["condition"].map({0: "z", 1: "a", 2: 7}),
    )
    first, second = hierarchical.fit(**table), hierarchical.fit(**other)
    expected = 1e-3 * np.array(first.difference(GRID, 0, 2).curve_band)
    assert np.allclose(
        second.difference(1.7e12 + 1900 * GRID, "z", 7).curve_band, expected, 0, 1e-6
    )
    assert np.allclose(second.residuals, 1e-3 * first.residuals[other.index], 0, 1e-6)


def test_bands_widen_away_from_the_data():
    table = simulated(points=60).query("x < 0.3 or x > 0.7 or condition == 1")
    fit = hierarchical.fit(**table)
    inside, gap, beyond = fit.predict([0.1, 0.5, 1.5], 0).curve_sd
    assert min(gap, beyond) > 3 * inside and fit.predict([0.5], 1).curve_sd < 2 * inside


def test_people_without_noise_give_finite_bands():
    y = np.arange(8.0)[:, None, None] * np.arange(5) + np.zeros((2, 1))
    fit = hierarchical.fit(**long_form(y))
    assert np.allclose(fit.predict([0, 4]).mean, [0, 14], atol=1e-4)
    assert np.isfinite(fit.predict([0, 4]).simultaneous_band).all()
    assert "no clear difference" in repr(fit)


def test_rounding_error_is_no_difference():
    table = simulated(points=30)
    assert "no clear difference" in repr(hierarchical.fit(**table.assign(y=np.sin(table["x"]))))


def test_the_result_prints_pickles_draws_and_plots():
    table = simulated("three", 30, effect=lambda x: 3.0 * (x > 0.5))
    table["condition"] = np.array(["hard", "easy", "rest"])[table["condition"]]
    fit = hierarchical.fit(**table, rng=1)
    assert "easy is below hard at x = 0.526316 to 1" in repr(fit)
    assert "no clear difference between easy and rest" in repr(fit) and "3 comparisons" in repr(fit)
    assert fit.summary().loc["hard"].tolist() == [30, 600, 0, 1]

    curve = fit.predict(GRID, "hard")
    assert pickle.loads(pickle.dumps(fit)).predict(GRID, "hard").to_frame().equals(curve.to_frame())
    hard = table["condition"] == "hard"
    assert np.allclose(fit.residuals[hard], table["y"][hard] - np.tile(curve.mean, 30))
    draws = fit.draw(GRID, 4000, rng=0, condition="hard")
    assert abs(holds(curve.curve_band, draws).mean() - 0.95) < 0.01

    assert len(figures.curves(fit, GRID).lines) == 3
    marked = figures.difference(fit, GRID, "hard", "easy").lines[-1].get_xdata()
    assert np.array_equal(marked, GRID[10:])
    plt.close("all")


def test_a_yes_or_no_outcome_is_named():
    table = simulated()
    assert "binomial" in repr(hierarchical.fit(**table.assign(y=table["y"] > 0)))


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda t: t.query("person < 5"), "5 people, too few"),
        (lambda t: t.query("person < 3 or condition == 0"), "condition 1 has 3 people"),
        (lambda t: t.assign(person=t["person"].where(t.index != 4)), "missing label at position 4"),
        (lambda t: t.assign(y=t["y"].where(t.index != 4)), "y has 1 missing"),
        (lambda t: t.assign(condition=t["x"]), "20 labels"),
        (lambda t: t.assign(x=1), "x never varies"),
        (lambda t: t.assign(y=1), "y never varies"),
        (lambda t: dict(t) | {"person": [1, 2]}, "person has 2"),
        (lambda t: dict(t) | {"person": "subject"}, "person must be one column"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        hierarchical.fit(**change(simulated()))


def test_an_unknown_condition_lists_the_known_ones():
    fit = hierarchical.fit(**simulated())
    with pytest.raises(ValueError, match=r"one of \(0, 1\), not 'easy'"):
        fit.predict(GRID, "easy")
    with pytest.raises(ValueError, match="two different conditions"):
        fit.difference(GRID, 1, 1)
