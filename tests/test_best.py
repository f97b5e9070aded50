"""BEST against numerical integration of the same posterior, written without the sampler's code."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from benchmarks.studies.best import WORLDS
from helpers import MixingWarning, _chains, best, datasets, decisions
from helpers.best._reading import Standardised
from helpers.plots import best as figures

pytestmark = pytest.mark.filterwarnings("error::helpers.MixingWarning")

RNG = np.random.default_rng(0)
A, B = RNG.normal(0.4, 1, 30), RNG.normal(0, 1.5, 30)
CASES = {
    "five a group": (A[:5], B[:5]),
    "five with a gross outlier": (np.r_[A[:4], 100], B[:5]),
    "thirty with gross outliers": (np.r_[A[:28], 50, -200], B),
    "a clump of outliers": (np.r_[A[:11], 30 + A[11:15]], B[:15]),
    "a clump that may be outliers or not": (np.r_[A[:20], 25 + A[20:]],),
    "mostly tied ratings": (np.r_[[4.0] * 9, 3, 3, 2, 5, 5], np.round(B[:14])),
    "one group": (A[:8],),
    "one group with an outlier": (np.r_[A[:15], 40],),
}


def integrate(groups, step, lowest_nu):
    """Cell edges and posterior masses for ν, and for group 1's SD and mean."""
    pooled = np.concatenate(groups)
    unit = pooled.std(ddof=1)
    edges = {
        "nu": lowest_nu + np.linspace(0, 4.5, 91) ** 4,
        "sd_1": unit * np.geomspace(1e-3, 1e3, 161),
        "mean_1": unit * 1e-4 * np.sinh(np.linspace(-15, 15, 302)),  # about the group's median
    }
    nu, sd, shift = np.ix_(*((e[1:] + e[:-1]) / 2 for e in edges.values()))
    volume = np.outer(np.diff(edges["sd_1"]), np.diff(edges["mean_1"]))
    masses = []
    for y in groups:
        log_mass = len(y) * (stats.t.logpdf(0, nu) - np.log(sd)) + np.log(volume)
        log_mass += stats.norm.logpdf(np.median(y) + shift, pooled.mean(), 1000 * unit)
        for score in y - np.median(y):
            log_mass -= (nu + 1) / 2 * np.log1p(((score - shift) ** 2 + step**2 / 12) / sd**2 / nu)
        masses.append(special.softmax(log_mass))
    other = np.diff(stats.expon.cdf(edges["nu"], lowest_nu, 29))
    if len(groups) == 2:
        other *= masses[1].sum(axis=(1, 2))
    joint = masses[0] * other[:, None, None]
    edges["mean_1"] += np.median(groups[0])
    for axis, name in enumerate(edges):
        yield name, edges[name], joint.sum(axis=tuple({0, 1, 2} - {axis})) / joint.sum()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.filterwarnings("ignore::helpers.best.PriorLimitWarning")
def test_the_posterior_is_right_into_its_tails(case):
    fit = best.fit(*CASES[case], rng=1, draws=50_000)
    draws = fit.draws.rename(sd="sd_1", mean_difference="mean_1") if fit.y2 is None else fit.draws
    for name, edges, mass in integrate(CASES[case], fit.resolution, fit.lowest_nu):
        exact = np.cumsum(mass)
        sampled = np.searchsorted(np.sort(draws[name], axis=None), edges[1:]) / 200_000
        tail = np.minimum(exact, 1 - exact)
        assert (np.abs(sampled - exact) < np.minimum(0.015, 0.0006 + 0.15 * tail)).all(), name


def test_the_density_is_kruschkes():
    rng, data = np.random.default_rng(1), Standardised([A, B], best.Prior(width=3))
    mu, sigma, nu = rng.normal(size=(2, 9)), rng.uniform(0.5, 2, (2, 9)), rng.uniform(1, 60, 9)
    plain = stats.norm.logpdf(mu, 0, 3).sum(axis=0) + stats.expon.logpdf(nu, 1, 29)
    for y, mu_g, sigma_g in zip(data.groups, mu, sigma):
        plain += stats.t.logpdf(y[:, None], nu, mu_g, sigma_g).sum(axis=0)
    assert np.ptp(best.model.log_posterior(data, mu, sigma, nu) - plain) < 1e-9


def test_an_effect_prior_reweights_the_vague_posterior():
    vague = best.fit(A[:10], B[:10], rng=1, draws=50_000).draws
    informed = best.fit(A[:10], B[:10], best.Prior(effect_mean=0.5, effect_sd=0.3), 2).draws
    weights = stats.norm.pdf(vague.effect_size, 0.5, 0.3) / np.hypot(vague.sd_1, vague.sd_2)
    for name in ("effect_size", "sd_1", "mean_2"):
        expected = np.average(vague[name], weights=weights)
        assert abs(informed[name].mean() - expected) < 0.05 * informed[name].std()


def test_laptop_notes_agree_with_jags():
    scores = datasets.load("laptop_notes").groupby("condition")["overall"]
    fit = best.fit(scores.get_group("longhand"), scores.get_group("laptop"), rng=1)
    row = fit.summary().loc["mean_difference"]
    assert row["mean"] == pytest.approx(-1.7, abs=0.15)
    assert [row.hdi95_low, row.hdi95_high] == pytest.approx([-7.1, 3.9], abs=0.35)
    assert row.ess > 8000 and "n = 68" in repr(fit)


@given(st.integers(-150, 150), st.floats(-1e6, 1e6))
def test_units_change_nothing(power, offset):
    scale = 10.0**power
    plain = best.fit(A, B, rng=1, draws=500).draws
    scaled = best.fit(scale * (A + offset), scale * (B + offset), rng=1, draws=500).draws
    np.testing.assert_allclose(scaled.mean_difference / scale, plain.mean_difference, atol=1e-5)
    np.testing.assert_allclose(scaled.effect_size, plain.effect_size, atol=1e-5)


def test_derived_quantities_are_group_1_minus_group_2():
    d = best.fit(list(A + 5), B[:, None], rng=1).draws
    np.testing.assert_allclose(d.sd_difference, d.sd_1 - d.sd_2, atol=1e-12)
    np.testing.assert_allclose(d.effect_size, 2**0.5 * d.mean_difference / np.hypot(d.sd_1, d.sd_2))
    assert d.mean_difference.min() > 0


def test_large_groups_recover_the_truth():
    rng = np.random.default_rng(1)
    d = best.fit(
        1 + 2 * rng.standard_t(3, 10_000), rng.standard_t(3, 10_000), rng=1, draws=500
    ).draws
    for name, truth in {"mean_difference": 1, "sd_difference": 1, "nu": 3}.items():
        assert abs(d[name].mean() - truth) < 4 * d[name].std() < 0.4


@pytest.mark.parametrize("seed", range(3))
def test_both_ways_to_reconcile_far_groups_with_a_prior_are_found(seed):
    d = best.fit(A + 50, A, best.Prior(effect_mean=0.5, effect_sd=0.3), seed).draws
    assert (d.sd_1 > d.sd_2).mean() == pytest.approx(0.5, abs=0.05)


def test_an_outlier_that_lifts_the_lower_limit_is_named_and_a_wider_prior_mends_it():
    with pytest.warns(best.PriorLimitWarning, match="lower limit"):
        best.fit(np.r_[A, 1e6], B, rng=1)
    fit = best.fit(np.r_[A, 1e6], B, best.Prior(width=1e9), rng=1)
    assert np.ptp(decisions.hdi(fit.draws.mean_difference)) < 2


@pytest.mark.parametrize("world", WORLDS)
def test_intervals_hold_null_and_weak_effects(world):
    simulate, truth = WORLDS[world]
    rng = np.random.default_rng(1)
    fits = [best.fit(*simulate(rng), rng=rng, draws=500) for _ in range(100)]
    low, high = np.transpose([decisions.hdi(fit.draws.mean_difference) for fit in fits])
    assert np.mean((low <= truth) & (truth <= high)) >= 0.88  # 95%, less three standard errors


@pytest.mark.parametrize("counts", [[3, 22, 5], [0, 27, 3], [1, 28, 1]])
def test_paired_ratings_with_many_zeros_keep_a_t_tests_interval(counts):
    differences = np.repeat([-1, 0, 1], counts)
    fit = best.fit(differences, rng=1)
    t_interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert decisions.hdi(fit.draws.mean_difference) == pytest.approx(t_interval, abs=0.07)
    assert "rounded to 1" in repr(fit)


def test_a_ceiling_does_not_collapse_a_group():
    scores = np.minimum(103 + 10 * A, 100)
    assert (scores == 100).mean() > 0.6
    low, high = decisions.hdi(best.fit(scores, rng=1).draws.mean_difference)
    assert low < scores.mean() < high


def test_rounding_error_does_not_part_tied_ratings():
    pre, post = np.random.default_rng(1).binomial(4, 0.5, (2, 30))
    dusty, clean = (best.fit(y, rng=1).draws for y in (post / 5 - pre / 5, (post - pre) / 5))
    np.testing.assert_allclose(dusty.effect_size, clean.effect_size, atol=1e-6)


def test_plain_means_are_shown_where_they_part_from_the_centres():
    rng = np.random.default_rng(1)
    skewed, normal = rng.lognormal(0, 1, 200), rng.normal(np.exp(0.5), 1, 200)
    fit = best.fit(skewed, normal, rng=1)
    low, high = stats.ttest_ind(skewed, normal, equal_var=False).confidence_interval()
    assert f"{skewed.mean():.5g} and {normal.mean():.5g}" in repr(fit)
    assert f"{low:.5g} to {high:.5g}" in repr(pickle.loads(pickle.dumps(fit)))
    plain = repr(best.fit(A, B, rng=1))
    assert "centre" in plain and "Plain means" not in plain


def test_one_group_has_an_effect_size_and_takes_a_prior_on_it():
    vague = best.fit(A[:10], rng=1, draws=50_000).draws
    np.testing.assert_allclose(vague.effect_size, vague.mean_difference / vague.sd)
    informed = best.fit(A[:10], prior=best.Prior(effect_mean=0.5, effect_sd=0.3), rng=2).draws
    weights = stats.norm.pdf(vague.effect_size, 0.5, 0.3) / vague.sd
    for name in ("effect_size", "sd"):
        expected = np.average(vague[name], weights=weights)
        assert abs(informed[name].mean() - expected) < 0.05 * informed[name].std()


def test_fits_do_not_share_their_draws():
    first, second = (best.fit(A, B, rng=seed, draws=250).draws for seed in (1, 2))
    first.attrs["note"] = "mine"
    assert not second.attrs and not np.shares_memory(first.nu.values, second.nu.values)


def test_poor_mixing_warns(monkeypatch):
    monkeypatch.setattr(_chains, "MOST_COST", 0)
    with pytest.warns(MixingWarning):
        best.fit(A[:3], B[:3] + 50, best.Prior(effect_mean=1, effect_sd=1e-6), rng=1, draws=250)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: best.fit([1, 2, np.nan], B), "y1 has 1 missing"),
        (lambda: best.fit(A, [1]), "y2 needs at least 2"),
        (lambda: best.fit([3, 3], [3, 3]), "one value"),
        (lambda: best.fit(A, B, prior=0.5), "best.Prior"),
        (lambda: best.fit(A, B, draws=10**9), "limit"),
        (lambda: best.Prior(effect_mean=0.5), "needs an effect_sd"),
        (lambda: best.Prior(effect_sd=0), "effect_sd"),
        (lambda: best.Prior(nu_mean=1), "nu_mean"),
        (lambda: best.fit(A, B, best.Prior(effect_sd=1e-200)), "too extreme"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_figures_show_the_decision_and_both_groups():
    fit = best.fit(A + 5, B, rng=1, draws=500)
    assert figures.posterior(fit, "effect_size", (-0.1, 0.1)).get_title() == "Decision: reject"
    assert [len(ax.lines) for ax in figures.predictive(fit)] == [30, 30]
    assert len(figures.predictive(best.fit(A, rng=1, draws=500))) == 1
