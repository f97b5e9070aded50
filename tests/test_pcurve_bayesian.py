"""The Bayesian p-curve against enumeration, its own prior, and literatures with a known truth."""

import dataclasses
import functools
import itertools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from helpers import MixingWarning, datasets, pcurve
from helpers._chains import Run
from helpers._posterior import hdi
from helpers.pcurve import _grids, _sampler
from helpers.pcurve._distributions import degrees, noncentrality
from helpers.pcurve.model import density, log_likelihood
from helpers.plots import pcurve_bayesian as figures

pytestmark = pytest.mark.filterwarnings("error")
FEW_P = np.array([0.046, 0.021, 0.004, 0.0006, 2e-6])
BARE = pcurve.parse("p = .01")
QUANTITIES = "null_rate", "alpha", "clusters", "mean_power"


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for i, block in enumerate(rest):
            yield [*rest[:i], [items[0], *block], *rest[i + 1 :]]


def enumerated(likelihood, null, bases, hyperprior, power):
    """Posterior means, summed over every set of nulls, partition of the rest, and candidate G0."""
    n, total, sums = len(null), 0.0, 0.0

    @functools.cache
    def over_alpha(clusters, real, moment):
        def integrand(alpha):
            return alpha ** (clusters + moment) / special.poch(alpha, real)

        return integrate.quad(integrand, 0.5, 7)[0]

    for is_null in map(np.array, itertools.product([False, True], repeat=n)):
        real = np.flatnonzero(~is_null).tolist()
        for blocks in partitions(real):
            k, m = len(blocks), len(real)
            weight = hyperprior * special.beta(n - m + 1, m + 1) * null[is_null].prod()
            weight, powers = weight * over_alpha(k, m, 0), np.full(len(bases), 0.05 * (n - m))
            for block in blocks:
                joint = bases * likelihood[:, block].prod(axis=1)
                weight = weight * special.gamma(len(block)) * joint.sum(axis=1)
                powers += len(block) * (joint @ power) / joint.sum(axis=1)
            alpha = over_alpha(k, m, 1) / over_alpha(k, m, 0)
            mean_power = weight @ powers / weight.sum() / n
            sums += weight.sum() * np.array([(n - m + 1) / (n + 2), alpha, k, mean_power, *is_null])
            total += weight.sum()
    return dict(zip(QUANTITIES, sums / total)), (sums / total)[4:]


def assert_matches(fit, means, null_probability):
    for name, row in fit.summary().iterrows():
        error = float(fit.draws[name].std()) / np.sqrt(row["ess"])
        assert row["mean"] == pytest.approx(means[name], abs=4 * error + 0.003), name
    assert fit.null_probability == pytest.approx(null_probability, abs=0.012)


def test_z_model_matches_enumeration_with_exact_densities():
    z, delta = stats.norm.isf(FEW_P / 2), _grids.deltas(0.25)[:, None]
    power = stats.foldnorm.sf(1.959964, delta)
    hyperprior = np.array([probability for probability, _ in _grids.KINDS.values()])
    likelihood, null = density(z, delta), density(z, 0)
    assert likelihood == pytest.approx(stats.foldnorm.pdf(z, delta) / power, rel=1e-5)
    exact = enumerated(likelihood, null, _grids.kinds(), hyperprior, power.ravel())
    assert_matches(pcurve.fit(pd.DataFrame({"z": z}), rng=1, draws=10_000, thin=2), *exact)


def test_the_binned_likelihood_is_the_stated_one():
    rng, grid = np.random.default_rng(0), _grids.z_grid(pcurve.parse("z = 2"), 0.25)
    z, atoms = rng.uniform(1.96, 4.5, 200), [3, 14, 40]
    chance = grid.chance[:, grid.position(np.log(2 * stats.norm.sf(z))).astype(int)]
    mixtures = [(0.2, np.array([0.5, 0.3, 0.2])), (0.6, np.array([0.1, 0.1, 0.8]))]
    stated = [log_likelihood(z, phi, _grids.deltas(0.25)[atoms], g) for phi, g in mixtures]
    binned = [np.log(phi * chance[-1] + (1 - phi) * g @ chance[atoms]).sum() for phi, g in mixtures]
    assert np.diff(binned) == pytest.approx(np.diff(stated), rel=0.03)


def test_z_model_matches_enumeration_for_bare_p_values(monkeypatch):
    """With as many moments kept as thousands of results would have."""
    monkeypatch.setattr(_sampler, "FEWEST_MOMENTS", _sampler.MOST_MOMENTS)
    model = _grids.z_grid(BARE, 0.25)
    chance = model.chance[:, model.position(np.log(FEW_P)).astype(int)]
    exact = enumerated(chance[:-1], chance[-1], model.bases, model.hyperprior, model.power[:-1])
    assert_matches(pcurve.fit(FEW_P, rng=2, draws=10_000, thin=5), *exact)


def test_probit_model_matches_enumeration_on_a_grid_of_its_own():
    edges, cut = -special.ndtri_exp(_grids.probit_grid().edges), stats.norm.ppf(0.05)
    q = -np.sqrt(edges[:-1] * edges[1:])[[1, 10, 23, 33, 51]]  # mid-bin, so binning costs nothing
    mu_cuts, cuts = np.linspace(-6, 0, 41), np.append(0, np.geomspace(1e-12, 1, 250))
    mu, precision = np.meshgrid(*((ends[1:] + ends[:-1]) / 2 for ends in (mu_cuts, cuts)))
    precision[0] = 1e-40
    base = np.outer(np.diff(special.gammainc(0.001, cuts / 1000)), np.diff(special.ndtr(mu_cuts)))
    cluster = stats.norm(mu.reshape(-1, 1), precision.reshape(-1, 1) ** -0.5)
    likelihood, null = cluster.pdf(q) / cluster.cdf(cut), stats.norm.pdf(q) / 0.05
    bases = base.reshape(1, -1) / base.sum()
    exact = enumerated(likelihood, null, bases, np.ones(1), np.ones(base.size))
    assert_matches(pcurve.fit(stats.norm.cdf(q), "probit", rng=3, draws=10_000, thin=2), *exact)


def test_crowded_bins_match_importance_sampling():
    """Mixtures drawn from the prior, weighted by their likelihood of 320 results."""
    rng, model, draws, sticks = np.random.default_rng(15), _grids.z_grid(BARE, 0.25), 30_000, 40
    z = stats.truncnorm.ppf((np.arange(160) + 0.5) / 160, 1.96 - 1.7, np.inf, loc=1.7)
    p = np.append(2 * stats.norm.sf(z), (np.arange(160) + 0.5) / 3200)
    counts = np.bincount(model.position(np.log(p)).astype(int), minlength=len(model.edges))
    null_rate, alpha = rng.random(draws), rng.uniform(0.5, 7, draws)
    base = rng.choice(len(model.bases), draws, p=model.hyperprior)
    density, rest = np.outer(null_rate, model.chance[-1]), 1 - null_rate
    for stick in range(sticks):
        piece = rest * (rng.beta(1, alpha) if stick < sticks - 1 else 1)
        atom = np.searchsorted(model.bases.cumsum(), base + rng.random(draws)) % len(model.bases.T)
        density, rest = density + piece[:, None] * model.chance[atom], rest - piece
    weight = special.softmax(np.log(density) @ counts)
    fit = pcurve.fit(p, rng=15)
    for name, values in ("null_rate", null_rate), ("alpha", alpha):
        sd = np.sqrt(np.cov(values, aweights=weight))
        assert float(fit.draws[name].mean()) == pytest.approx(weight @ values, abs=0.1 * sd)
        assert float(fit.draws[name].std()) == pytest.approx(sd, rel=0.1)


def test_thousands_of_bare_p_values_mix():
    """Small t tests and z tests with other powers explain these about equally well."""
    rng = np.random.default_rng(16)
    p = 2 * stats.t.sf(np.abs(stats.nct.rvs(18, rng.uniform(1, 4, 5000), random_state=rng)), 18)
    assert pcurve.fit(p, rng=16).summary()["r_hat"].max() <= 1.01


def probit_without_its_widest_atoms():
    """Draws from the whole prior would nearly all have p below 1e-300, and so test little."""
    model = _grids.probit_grid()
    bases = model.bases * (model.chance[:-1, -1] < 0.5)
    return dataclasses.replace(model, bases=bases / bases.sum())


@pytest.mark.parametrize(
    "make_model",
    [lambda: _grids.z_grid(BARE, 0.25), probit_without_its_widest_atoms],
    ids=["z", "probit"],
)
def test_simulation_based_calibration(make_model, monkeypatch):
    """A truth drawn from the prior has a uniform rank among the posterior draws."""
    monkeypatch.setattr("helpers._chains._poorly_mixed", lambda kept: [])
    model, rng, n, ranks = make_model(), np.random.default_rng(4), 60, []
    middles = (model.edges + np.append(model.edges[1:], 2 * model.edges[-1])) / 2
    for _ in range(150):
        null_rate, alpha, base = (
            rng.random(),
            rng.uniform(0.5, 7),
            rng.choice(model.bases, p=model.hyperprior),
        )
        atoms, clusters = [], 0
        for seated in range(rng.binomial(n, 1 - null_rate)):
            is_new = rng.random() < alpha / (alpha + seated)
            atoms.append(rng.choice(len(base), p=base) if is_new else atoms[rng.integers(seated)])
            clusters += is_new
        atoms += [-1] * (n - len(atoms))
        log_p = middles[rng.multinomial(1, model.chance[atoms]).argmax(axis=1)]
        found = _sampler.sample(model, log_p, Run(rng, 2, 250, False, thin=1))[0]
        draws = np.column_stack([chains.ravel() for chains in found.values()])
        truth = np.array([null_rate, alpha, clusters, model.power[atoms].mean()])[: len(found)]
        ties = np.isclose(draws, truth, rtol=1e-9)
        ranks.append(((draws < truth) & ~ties).mean(axis=0) + rng.random() * ties.mean(axis=0))
    for name, rank in zip(QUANTITIES, np.transpose(ranks)):
        assert stats.kstest(rank, "uniform").pvalue > 0.003, name


@pytest.mark.parametrize("test", ["t(8)=3", "F(3, 24)=4", "chi2(6)=15", "r(60)=.4"])
def test_an_atom_predicts_the_stated_test_at_its_own_power(test):
    results, rng = pcurve.parse(test), np.random.default_rng(5)
    model = _grids.z_grid(results, 0.25)
    df1, df2 = np.ravel(degrees(results, infinity=1e7))
    for atom in 0, 12, 35:
        f = rng.noncentral_f(df1, df2, noncentrality(model.power[atom], df1, df2), 40_000)
        p = stats.f.sf(f, df1, df2)
        bins = model.position(np.log(p[p < 0.05])).astype(int)
        simulated = np.bincount(bins, minlength=len(model.edges)) / len(bins)
        assert simulated.cumsum() == pytest.approx(model.chance[atom].cumsum(), abs=0.02)


def test_powerful_small_studies_do_not_hide_the_nulls():
    rng = np.random.default_rng(6)
    real = stats.nct.rvs(10, 4.77, size=500, random_state=rng)  # 99% power
    t = np.append(real[real > 2.229], stats.t.isf(rng.uniform(0, 0.025, 500), 10))
    fit = pcurve.fit([f"t(10)={value}" for value in t], rng=6)
    for name, truth in ("null_rate", 0.5), ("mean_power", 0.52):
        low, high = hdi(fit.draws[name])
        assert low < truth < high < low + 0.4


def test_ten_thousand_results_mix_and_find_the_truth():
    rng = np.random.default_rng(7)
    real = np.abs(rng.normal(2.8, 1, 7500))
    z = np.append(real[real > 1.96][:6000], stats.norm.isf(rng.uniform(0, 0.025, 4000)))
    fit = pcurve.fit(pd.DataFrame({"z": z}), rng=7)
    low, high = hdi(fit.draws["null_rate"])
    assert low < 0.4 < high < low + 0.1
    assert fit.null_probability.mean() == pytest.approx(
        float(fit.draws["null_rate"].mean()), abs=0.003
    )
    assert fit.shares()["fitted"].to_numpy() == pytest.approx(fit.shares()["observed"], abs=0.012)


@pytest.mark.parametrize("model", ["z", "probit"])
def test_extreme_results_are_real_and_finite(model):
    fit = pcurve.fit("z=40\nz=1e6\nz=1.96\nz=2.2\nz=1.2", model, rng=8)
    assert np.isfinite(fit.summary()[["mean", "hdi95_low", "hdi95_high"]]).all(axis=None)
    assert fit.null_probability[:2].max() < 1e-4 < 0.3 < fit.null_probability[2:].min()
    assert "4 significant, 1 left out" in repr(fit)
    assert ("mean_power" in fit.draws) == (model == "z")


@settings(max_examples=5)
@given(st.lists(st.floats(1e-300, 0.05, exclude_max=True), min_size=1, max_size=12))
def test_order_is_irrelevant_and_a_smaller_p_is_less_often_null(p):
    forward, backward = (pcurve.fit(values, rng=9) for values in (p, p[::-1]))
    assert np.array_equal(forward.null_probability, backward.null_probability[::-1])
    rising = forward.null_probability[np.argsort(p)]
    assert rising.min() >= 0 and rising.max() <= 1 and (np.diff(rising) > -1e-9).all()
    assert forward.shares(7).sum().tolist() == pytest.approx([1, 1])


def test_the_table_keeps_labels_and_order():
    table = pcurve.fit("Ann: t(30)=2.1\nBo: t(30)=1\nCy: t(30)=5", rng=10).table()
    assert table["study"].tolist() == ["Ann", "Cy"]
    assert table["null_probability"].iloc[0] > 0.4 > 0.1 > table["null_probability"].iloc[1]


def test_a_higher_bar_for_real_effects_makes_more_nulls():
    p = datasets.load("p_red_romance")["p"]
    fits = [pcurve.fit(p, rng=11, min_power=power) for power in (0.06, 0.25, 0.9)]
    assert (np.diff([fit.draws["null_rate"].mean() for fit in fits]) > 0.05).all()
    assert "less than 25% power" in fits[1].reading
    assert repr(pickle.loads(pickle.dumps(fits[1]))) == repr(fits[1])


def test_the_reading_names_hacking_and_too_few_results():
    hacked = pcurve.simulate(1500, true_share=0, p_hacking=1, rng=12).published
    assert "p-hacking" in pcurve.fit(hacked, rng=12).reading
    reading = pcurve.fit([0.01, 0.03], rng=12).reading
    assert "cannot settle" in reading and "p-hacking" not in reading


def test_short_chains_warn():
    with pytest.warns(MixingWarning, match="null_rate"):
        pcurve.fit(FEW_P, rng=13, draws=20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"results_or_p": [0.2, 0.05]}, "no significant result"),
        ({"results_or_p": [0.01, np.nan]}, "missing"),
        ({"results_or_p": [0.01, 0.0]}, "p = 0"),
        ({"results_or_p": "p < .001"}, "line 1"),
        ({"model": "logit"}, "model must be"),
        ({"min_power": 0.05}, "min_power must lie"),
        ({"min_power": 30}, "min_power must lie"),
        ({"model": "probit", "min_power": 0.3}, "min_power belongs"),
        ({"draws": 10**9}, "draws"),
        ({"chains": 1}, "chains"),
        ({"rng": "seed"}, "rng"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        pcurve.fit(**{"results_or_p": FEW_P} | arguments)


def test_the_figures_show_the_fit():
    fit = pcurve.fit(FEW_P, "probit", rng=14)
    mixture, posterior, studies = figures.overview(fit).axes
    assert sum(bar.get_height() for bar in mixture.patches) == pytest.approx(100)
    assert tuple(posterior.lines[0].get_xdata()) == hdi(fit.draws["null_rate"])
    assert np.array_equal(studies.lines[0].get_ydata(), fit.null_probability)
    with pytest.raises(ValueError, match="quantity"):
        figures.posterior(fit, quantity="mean_power")
    plt.close("all")
