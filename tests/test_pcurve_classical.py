import itertools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.power import TTestIndPower

from helpers import datasets, pcurve
from helpers.plots import pcurve as figures

APP_EXAMPLE = [
    "t(88)=2.1",
    "r(147)=.246",
    "F(1,100)=9.1",
    "f(2,210)=4.45",
    "Z=3.45",
    "chi2(1)=9.1",
    "r(77)=.47",
    "chi2(2)=8.74",
]


def test_the_apps_example():
    curve = pcurve.classical(APP_EXAMPLE)
    found = curve.z_full, curve.z_half, curve.flat_z_full, curve.flat_z_half, curve.power
    assert found == pytest.approx((-3.938, -3.376, 1.830, 1.580, 0.726), abs=6e-4)
    assert curve.verdict == "evidence present"
    assert curve.binomial_p == pytest.approx(9 / 256)
    np.testing.assert_allclose(curve.shares().sum(), 1, rtol=1e-4)


def test_the_apps_floor_on_p_is_reported_where_it_matters():
    curve = pcurve.classical("z=9\nz=2.1\nz=2.05")
    assert (curve.z_full, curve.app_z[0]) == pytest.approx((-3.86, -3.65), abs=0.005)
    assert "Z = -3.65" in " ".join(repr(curve).split())
    assert "app" not in repr(pcurve.classical(APP_EXAMPLE))


def test_a_printed_result_pickles():
    printed = repr(curve := pcurve.classical(APP_EXAMPLE))
    assert repr(pickle.loads(pickle.dumps(curve))) == printed


def test_flatness_and_power_against_the_noncentral_t():
    t, df = np.array([2.9, 2.1, 2.6, 2.2]), np.array([8, 30, 55, 200])
    curve = pcurve.classical([f"t({d})={value}" for value, d in zip(t, df)])

    def beyond(limits, power):
        def tail(limit, d, shift):
            return stats.nct.sf(limit, d, shift) + stats.nct.sf(limit, d, -shift)

        def shift(d):
            return optimize.brentq(lambda s: tail(stats.t.isf(0.025, d), d, s) - power, 0, 5)

        return np.array([tail(limit, d, shift(d)) for limit, d in zip(limits, df)]) / power

    def flat_z(power):
        return stats.norm.isf(beyond(t, power)).sum() / 2

    assert curve.flat_z_full == pytest.approx(flat_z(1 / 3), abs=1e-3)
    assert flat_z(curve.power_interval[1]) == pytest.approx(-1.645, abs=2e-3)
    chance = beyond(stats.t.isf(0.0125, df), 1 / 3)
    outcomes = [hits for hits in itertools.product([0, 1], repeat=4) if sum(hits) <= 2]
    at_most_two = sum(np.where(hits, chance, 1 - chance).prod() for hits in outcomes)
    assert curve.flat_binomial_p == pytest.approx(at_most_two, abs=1e-4)


def test_flatness_of_z_tests_has_the_digits_of_the_folded_normal():
    z, critical = np.array([2.0, 2.3, 2.9]), stats.norm.isf(0.025)
    delta = optimize.brentq(lambda delta: stats.foldnorm.sf(critical, delta) - 1 / 3, 0, 5)
    expected = stats.norm.isf(3 * stats.foldnorm.sf(z, delta)).sum() / np.sqrt(3)
    assert pcurve.classical(2 * stats.norm.sf(z)).flat_z_full == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("p", "verdict"),
    [
        ([0.0001] * 3, "evidence present"),
        ([0.04] * 10, "evidence inadequate"),
        ([0.02], "inconclusive"),
        ([0.045] * 30 + [1e-5] * 3, "present but weak"),
    ],
)
def test_verdicts(p, verdict):
    curve = pcurve.classical(p)
    assert curve.verdict == verdict and verdict in repr(curve) and "nan" not in repr(curve)


def test_non_significant_results_are_counted_and_change_nothing():
    curve = pcurve.classical([0.01, 0.03, 0.05, 0.7])
    assert "2 non-significant left out" in repr(curve)
    assert curve.z_full == pcurve.classical([0.01, 0.03]).z_full
    with pytest.raises(ValueError, match="no significant result"):
        pcurve.classical([0.05, 0.7])


@pytest.mark.filterwarnings("error")
def test_extreme_results_are_finite():
    curve = pcurve.classical("z=40\nt(1)=1e9\nF(3,2)=1e80\nr(100000)=.99\nchi2(900)=1e7")
    assert np.isfinite(curve.tests().loc[["full", "half"]]).all(axis=None)
    assert curve.power == 0.99


def test_simulated_nulls_are_uniform_and_hacking_bends_them():
    honest = pcurve.simulate(20_000, true_share=0, publication_bias=0, group_size=(2, 9), rng=1)
    assert len(honest.published) == 20_000
    assert stats.kstest(honest.studies["p"], "uniform").pvalue > 0.001
    hacked = pcurve.simulate(5000, true_share=0, p_hacking=1, rng=1)
    assert pcurve.classical(hacked.published).z_full > 5
    assert (hacked.null_rate, hacked.mean_power) == pytest.approx((1, 0.05))


def test_optional_stopping_matches_raw_scores():
    scores = np.random.default_rng(2).normal(size=(2, 10_000, 30))
    looks = [
        stats.ttest_ind(*scores[:, :, :n], axis=1, alternative="greater") for n in range(10, 31)
    ]
    expected = np.any([look.pvalue < 0.025 for look in looks], axis=0).mean()
    literature = pcurve.simulate(10_000, true_share=0, p_hacking=1, group_size=10, rng=3)
    assert literature.studies["published"].mean() == pytest.approx(expected, abs=0.015)


def test_simulated_power_is_as_asked_and_is_recovered():
    literature = pcurve.simulate(20_000, 1, power=0.6, publication_bias=0.75, group_size=12, rng=4)
    studies = literature.studies
    assert TTestIndPower().power(literature.mean_effect, 12, 0.05) == pytest.approx(0.6, abs=1e-5)
    assert (studies["p"] < 0.05).mean() == pytest.approx(0.6, abs=0.015)
    assert studies.query("p > .05")["published"].mean() == pytest.approx(0.25, abs=0.02)
    assert studies["effect"].mean() == pytest.approx(literature.mean_effect, abs=0.012)
    assert pcurve.classical(literature.published).power == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(
    "bad",
    [
        {"studies": 10**7},
        {"true_share": 50},
        {"power": 1},
        {"p_hacking": -1},
        {"group_size": (9, 3)},
    ],
)
def test_the_simulator_names_a_bad_argument(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        pcurve.simulate(**bad)


def test_a_literature_with_no_significant_result_prints():
    literature = pcurve.simulate(1, true_share=0, rng=0)
    assert "0 published" in repr(literature) and "nan" not in repr(literature)


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_meta_analysis_against_statsmodels(unit):
    red = datasets.load("p_red_romance")
    ours = pcurve.meta_analysis(red["yi"] * unit, red["vi"] ** 0.5 * unit)
    theirs = combine_effects(red["yi"].to_numpy(), red["vi"].to_numpy(), method_re="dl")
    found = np.array([ours.effect, ours.se, ours.between_sd]) / unit
    np.testing.assert_allclose(found, [theirs.mean_effect_re, theirs.sd_eff_w_re, theirs.tau2**0.5])


def test_figures_show_the_results():
    bars = figures.classical(pcurve.classical([0.001, 0.005, 0.015, 0.045])).patches
    assert [bar.get_height() for bar in bars] == [50, 25, 0, 0, 25]
    assert figures.funnel([0.1, 0.5], [0.1, 0.2]).get_ylim() == pytest.approx((0.22, 0))
    plt.close("all")
