"""The samplers draw from the right posterior, and the checks would notice if they did not."""

import numpy as np
import pytest

from benchmarks.studies import mixture_calibration as checks
from helpers import dp
from helpers.mixtures import _sampler
from helpers.mixtures._reading import Standardised

both_samplers = pytest.mark.parametrize("sampler", ["dp", "finite"])


def test_every_partition_is_enumerated():
    assert len(checks.exact_posterior("dp")) == 203  # the sixth Bell number
    assert len(checks.exact_posterior("finite")) == 1 + 31 + 90  # Stirling numbers


@both_samplers
def test_partitions_come_up_with_their_exact_probabilities(sampler):
    distance, p_value = checks.enumeration(sampler, draws=10_000, thin=15)
    assert p_value > 0.001 and distance < 0.05


@both_samplers
def test_the_move_for_whole_clusters_is_right_by_itself(sampler):
    """Between Gibbs sweeps, a fault in it would be largely washed out."""
    data, rng = Standardised(checks.SIX, checks.PRIOR, resolution=1), np.random.default_rng(3)
    exact = checks.exact_posterior(sampler, 1.7 if sampler == "dp" else None)
    alpha = 1.7 if sampler == "dp" else checks.K * checks.WEIGHT_PRIOR
    model, labels = checks.start(sampler, data, rng).model, []
    for z in rng.choice(list(exact), 3000, p=list(exact.values())):  # exact draws must stay exact
        for _ in range(5):
            _sampler._split_or_merge(z, _sampler._tally(model.y, z), alpha, model, rng)
        labels.append(z.tolist())
    assert checks.compare(labels, exact)[1] > 0.001


@both_samplers
def test_true_values_have_uniform_ranks(sampler):
    assert checks.calibration(sampler, replications=400, n=10, thin=20) > 0.01


@pytest.mark.parametrize(
    "bug", ["Clusters attract equally, whatever their size", "Assignments ignore the weights"]
)
def test_enumeration_finds_a_planted_bug(bug):
    with checks.planted(bug, compiled=False):
        assert checks.enumeration(checks.BUGS[bug][0], draws=400, thin=4)[1] < 1e-4


@pytest.mark.parametrize(
    "bug",
    ["Clusters attract equally, whatever their size", "Assignments ignore the weights"],
)
def test_calibration_finds_a_planted_bug(bug):
    with checks.planted(bug, compiled=False):
        assert checks.calibration(checks.BUGS[bug][0], replications=40, n=16, thin=1) < 0.01


@both_samplers
def test_reseating_is_right_by_itself(sampler):
    chain = checks.start(
        sampler, Standardised(checks.SIX, checks.PRIOR, 1), np.random.default_rng(4)
    )
    chain.moves = 0.0
    labels = chain.advance(300_000)["_z"][100::30]
    assert checks.compare(labels.tolist(), checks.exact_posterior(sampler))[1] > 0.001


@pytest.mark.parametrize("far", [[1e15], [-1e12, 1e9, 1e6, 1e3], 1e10 + np.arange(40)])
def test_clusters_lose_no_digits_when_far_values_leave_them(far):
    rng = np.random.default_rng(1)
    model = _sampler.model_of(Standardised(np.r_[rng.normal(size=80), far], None, None), 0.0)
    chain = _sampler.Chain(model, 1, 1.0, rng)
    chain.moves = 0.0
    swept = chain.advance(200)
    for table, z in zip(swept["_tables"], swept["_z"]):
        members = [model.y[z == j] for j in range(z.max() + 1)]
        exact = np.array([[len(y), y.mean(), len(y) * y.var()] for y in members])
        assert table[: len(exact)] == pytest.approx(exact, rel=1e-3, abs=1e-3)


def test_the_dp_sampler_follows_the_model_as_it_is_stated():
    y, g0 = np.array([0.3, 1.4, 3.1]), dp.Prior(centre=1, between_sd=2, within_sd=0.7, df=3)

    data = Standardised(y, g0, resolution=0)

    def weight(z):
        total = 1.0
        for i in (1, 2):
            seated = [data.y[:i][np.equal(z[:i], j)] for j in range(max(z[:i]) + 1)]
            tables = np.array([[len(v), v.mean(), len(v) * v.var()] for v in seated])
            total *= dp.model.seat_weights(data.y[i], tables, 0.8, data)[z[i]]
        return total

    seatings = [[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [0, 1, 2]]
    exact = np.array([weight(z) for z in seatings])
    fit = dp.fit(y, rng=1, prior=g0, alpha=0.8, resolution=0, draws=4000)
    together = np.average([np.equal.outer(z, z) for z in seatings], axis=0, weights=exact)
    assert np.allclose(fit.coclustering, together, atol=0.02)
