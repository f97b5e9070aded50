"""The similarity choice model against a Poisson GLM, published figures and simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import spatial, stats

from benchmarks.studies.scm import people as people_who_differ
from helpers import datasets, scm
from helpers.plots import scm as figures
from helpers.scm.model import choice, parameters

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SMALL = np.array([[30, 6, 4], [2, 25, 9], [7, 3, 28]])


def tables(elements):
    shapes = st.integers(2, 6).map(lambda n: (n, n))
    return arrays(int, shapes, elements=elements, fill=st.nothing()).filter(np.any)


def ring(n, steepness, drift=0.0):
    """Probabilities for stimuli on a circle. A drift around it is outside the model."""
    angle = np.subtract.outer(range(n), range(n)) * 2 * np.pi / n
    weights = np.exp(-steepness * np.abs(np.sin(angle / 2)) + drift * np.sin(angle))
    return choice(weights, np.linspace(1, 2, n))


def test_published_figures():
    assert scm.fit(SMALL).expected.iloc[0, 1] == pytest.approx(3.8725, abs=1e-4)
    assert scm.fit(SMALL).g2 == pytest.approx(5.655, abs=1e-3)
    glass = scm.fit(scm.tabulate(datasets.load("glass_mobility")))
    assert (round(glass.g2, 3), glass.df) == (4.664, 6)


@given(tables(st.integers(1, 500)).filter(lambda counts: len(counts) > 2))
@pytest.mark.filterwarnings("ignore:Perfect separation")
def test_the_fit_is_that_of_a_poisson_glm(counts):
    n = len(counts)
    row, column = np.indices((n, n)).reshape(2, -1)
    pair = np.minimum(row, column) * n + np.maximum(row, column)
    design = np.column_stack([pd.get_dummies(pair), np.eye(n)[column][:, 1:]]).astype(float)
    glm = sm.GLM(counts.ravel(), design, sm.families.Poisson()).fit(tol=1e-12)
    fit = scm.fit(counts)
    np.testing.assert_allclose(fit.expected.to_numpy().ravel(), glm.mu, rtol=1e-6)
    np.testing.assert_allclose(fit.residuals.to_numpy().ravel(), glm.resid_pearson, atol=1e-5)
    assert (fit.g2, fit.df) == pytest.approx((glm.deviance, glm.df_resid), abs=1e-6)
    fitted = choice(fit.similarity.to_numpy(), fit.bias.to_numpy())
    np.testing.assert_allclose(fitted * counts.sum(axis=1)[:, None], fit.expected, rtol=1e-7)


@given(tables(st.sampled_from([0, 0, 0, 1, 2, 40, 10**6])), st.randoms())
def test_sparse_tables_match_their_margins_in_any_order(counts, random):
    fit = scm.fit(counts)
    expected = fit.expected.to_numpy()
    np.testing.assert_allclose(expected.sum(axis=0), counts.sum(axis=0), rtol=1e-8, atol=1e-3)
    np.testing.assert_allclose(expected + expected.T, counts + counts.T, rtol=1e-8)
    has_gaps = fit.bias.isna().any() or fit.similarity.isna().any(axis=None)
    assert has_gaps == bool(fit.unidentified) == ("Not identified" in repr(fit))

    rows, columns = (random.sample(range(len(counts)), len(counts)) for _ in range(2))
    other = scm.fit(pd.DataFrame(counts).iloc[rows, columns])
    np.testing.assert_allclose(other.similarity, fit.similarity.loc[rows, rows], rtol=1e-3)
    np.testing.assert_allclose(other.bias, fit.bias[rows], rtol=1e-3)
    assert (other.g2, other.df) == pytest.approx((fit.g2, fit.df), abs=1e-3)


def test_a_long_chain_of_lopsided_pairs_converges():
    counts = np.diag([50] * 200) + np.diag([9] * 199, 1) + np.diag([1] * 199, -1)
    np.testing.assert_allclose(scm.fit(counts).expected, counts, atol=1e-5)


def test_a_pair_never_confused_has_similarity_zero_and_the_biases_are_still_right():
    similarity, bias = np.array([[1, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 1]]), np.array([2, 3, 5]) / 10
    fit = scm.fit(np.round(1e9 * choice(similarity, bias)))
    np.testing.assert_allclose(fit.similarity, similarity, atol=1e-7)
    np.testing.assert_allclose(fit.bias, bias, atol=1e-7)
    assert fit.df == 0 and np.isnan(fit.p_value) and not fit.unidentified


@pytest.mark.parametrize(
    ("counts", "note", "unknown_similarities"),
    [
        ([[10, 5], [0, 10]], "0 → 1", 2),
        (np.kron(np.eye(2), [[9, 2], [1, 9]]), "{0, 1}, {2, 3}", 0),
        ([[9, 1, 2], [0, 0, 0], [3, 1, 9]], "of 1: no trials", 4),
        ([[9, 1, 2], [4, 0, 3], [3, 1, 9]], "of 1: never named correctly", 4),
    ],
)
def test_what_is_not_identified_is_named(counts, note, unknown_similarities):
    fit = scm.fit(counts)
    assert note in fit.unidentified[0] and fit.bias.isna().all()
    assert fit.similarity.isna().sum(axis=None) == unknown_similarities
    found = fit.intervals(99, rng=1)
    assert found.bias.isna().all(axis=None) and found.draws["bias"].isnull().all()
    assert found.draws["similarity"].isnull().all(["chain", "draw"]).sum() == unknown_similarities


def test_biases_within_a_group_are_those_of_the_group_alone():
    groups = scm.fit(np.kron(np.eye(2), SMALL)).bias_by_group
    assert groups["group"].tolist() == [1, 1, 1, 2, 2, 2]
    np.testing.assert_allclose(groups["bias"], np.tile(scm.fit(SMALL).bias, 2))


def test_a_full_table_is_tested_by_chi_square():
    fit = scm.fit(10 * SMALL)
    assert fit.p_value == pytest.approx(stats.chi2.sf(fit.g2, 1)) and not len(fit.test().simulated)


def test_a_sparse_misfit_is_found_where_the_plain_df_would_hide_it():
    fit = scm.fit(np.random.default_rng(1).multinomial(100, ring(16, 10, drift=0.8)))
    assert stats.chi2.sf(fit.g2, 15 * 14 / 2) > 0.5 and fit.p_value < 0.01
    assert fit.df == np.count_nonzero(np.triu(fit.counts + fit.counts.T, 1)) - 15


def test_the_bootstrap_test_keeps_about_its_size():
    rng = np.random.default_rng(1)
    p = np.array(
        [scm.fit(rng.multinomial(60, ring(7, 4))).test(99, rng).p_value for _ in range(80)]
    )
    assert np.mean(p <= 0.05) < 0.11 and 0.4 < p.mean() < 0.6


def test_intervals_have_the_width_that_theory_gives():
    # With two stimuli, log η is minus half the log odds ratio, whose standard error is known.
    counts = np.array([[800, 200], [300, 700]])
    row = scm.fit(counts).intervals(4000, rng=1).similarity.iloc[0]
    reach = 1.96 * np.sqrt(np.sum(1 / counts)) / 2
    assert np.log(row[["low95", "high95"]] / row.estimate).tolist() == pytest.approx(
        [-reach, reach], rel=0.08
    )


def long_form(counts):
    cells = pd.MultiIndex.from_product(map(range, counts.shape), names=["id", "stim", "resp"])
    return pd.Series(counts.ravel(), cells, name="n").reset_index()


@pytest.mark.parametrize("people", [4, 25])
def test_intervals_and_contrasts_hold_the_truth_for_people_who_differ(people):
    rng, held = np.random.default_rng(2), []
    truth = scm.fit(people_who_differ(rng, 100_000, 0.6).sum(axis=0)).summary()["estimate"]
    for _ in range(30):
        rows = long_form(people_who_differ(rng, people, 0.6))
        found = scm.fit(scm.tabulate(rows, pool=True)).intervals(99, rng)
        table, eta = found.summary(), found.draws["similarity"].sel(response="2")
        low, high = (eta.sel(stimulus="0") - eta.sel(stimulus="1")).quantile([0.025, 0.975])
        held.append([*truth.between(table["low95"], table["high95"]), low < 0 < high])
    assert 0.91 < np.mean(held) < 0.99 and np.mean(held, axis=0).min() >= 0.83


@pytest.fixture(scope="module")
def memory():
    return datasets.load("source_monitoring").query("sources == 'think-say'")


def test_people_give_the_intervals_of_a_plain_bootstrap_of_people(memory):
    each = memory.sort_values(["id", "stimulus", "response"])["count"].to_numpy().reshape(-1, 3, 3)
    chosen = np.random.default_rng(3).integers(64, size=(1000, 64))
    plain = [scm.fit(table).bias for table in each[chosen].sum(axis=1)]
    found = scm.fit(scm.tabulate(memory, pool=True)).intervals(rng=1)
    widths = np.ptp(np.quantile(plain, [0.025, 0.975], axis=0), axis=0)
    np.testing.assert_allclose(found.bias["high95"] - found.bias["low95"], widths, rtol=0.13)
    assert "64 people" in repr(found) and repr(pickle.loads(pickle.dumps(found))) == repr(found)
    assert np.allclose(found.draws["bias"].sum("response"), 1)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.set_axis(list("xyz")).set_axis(list("xyz"), axis=1),
        lambda table: table.iloc[::-1],
        lambda table: table.iloc[1:, 1:],
        lambda table: table.T,
        lambda table: pickle.loads(pickle.dumps(table)),
    ],
)
def test_a_rearranged_table_keeps_its_people(memory, change):
    assert scm.fit(change(scm.tabulate(memory, pool=True))).intervals(99).people == 64


def test_people_are_found_by_name_and_never_lost_in_silence(memory, tmp_path):
    def people(table):
        return scm.fit(table).intervals(99).people

    trials = memory.loc[memory.index.repeat(memory["count"])].drop(columns="count")
    trials.rename(columns={"id": "Subject_Nr"}).assign(id=range(3840)).to_csv(tmp_path / "t.csv")
    assert people(scm.read(tmp_path / "t.csv")) == 64
    renamed = memory.rename(columns={"id": "who"})
    assert people(scm.tabulate(renamed, person="who", pool=True)) == 64
    assert "person=" in repr(scm.fit(scm.tabulate(renamed, pool=True)).intervals(99))
    assert people(scm.tabulate(memory, where={"id": memory["id"].iloc[0]})) is None
    with pytest.warns(UserWarning, match="no longer the sum"):
        assert people(scm.tabulate(memory, pool=True) + 1) is None


def test_a_pair_never_confused_has_a_finite_upper_limit_above_zero():
    table = scm.fit([[50, 5, 0], [5, 50, 1], [0, 1, 50]]).intervals(rng=1).similarity
    assert table.loc[(0, 2)].tolist() == pytest.approx([0, 0, -np.log(0.025) / 100])
    assert np.isfinite(table).all(axis=None)


def test_proportions_are_fitted_but_not_tested():
    fit = scm.fit(SMALL / SMALL.sum(axis=1, keepdims=True))
    assert fit.bias.sum() == pytest.approx(1) and "No test of fit" in repr(fit)
    for ask in (lambda: fit.g2, lambda: fit.p_value, fit.intervals):
        with pytest.raises(ValueError, match="how many trials"):
            ask()


def test_the_map_recovers_true_distances():
    distances = spatial.distance.pdist(np.random.default_rng(1).normal(size=(7, 2)))
    similarity = np.exp(-spatial.distance.squareform(distances))
    places = scm.fit(np.round(1e9 * choice(similarity, np.arange(1, 8)))).map()
    np.testing.assert_allclose(spatial.distance.pdist(places), distances, atol=1e-5)


def test_ipf_ends_at_the_fit_and_every_sweep_is_in_the_model():
    sweeps = scm.ipf(SMALL)
    np.testing.assert_allclose(sweeps[-1], scm.fit(SMALL).expected, rtol=1e-7)
    for found, expected in zip(
        parameters(sweeps[-1]), [scm.fit(SMALL).similarity, scm.fit(SMALL).bias]
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-6)
    one_way, other_way = sweeps[:, [0, 1, 2], [1, 2, 0]], sweeps[:, [1, 2, 0], [0, 1, 2]]
    np.testing.assert_allclose(one_way.prod(axis=1), other_way.prod(axis=1))


def test_ipf_is_not_fooled_by_small_steps():
    with pytest.warns(scm.ConvergenceWarning, match="still off"):
        sweeps = scm.ipf([[10, 5], [0, 10]], tolerance=1e-6)
    assert np.abs(sweeps[-1] - sweeps[-2]).max() < 1e-6


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ([[1, 2, 3], [4, 5, 6]], "square"),
        ([[1, -2], [4, 5]], "negative"),
        ([[1, np.nan], [4, 5]], "missing"),
        (np.zeros((2, 2)), "zeros"),
        ("letters.csv", "scm.read"),
        (np.ones((2100, 2)), "limit"),
        (pd.DataFrame(SMALL, list("abc"), list("abx")), r"\(rows\): c; .*\(columns\): x"),
        (pd.DataFrame(SMALL, list("aab"), list("aab")), "repeats"),
    ],
)
def test_bad_input_is_named(counts, cause):
    with pytest.raises(ValueError, match=cause):
        scm.fit(counts)


def test_figures_keep_labels_as_text():
    labels = ["$x^$", "b", "c"]
    fit = scm.fit(pd.DataFrame(SMALL, labels, labels))
    for ax, texts in ((figures.stimulus_map(fit), 3), (figures.residuals(fit), 9)):
        ax.figure.canvas.draw()
        assert len(ax.texts) == texts
