"""The loop that every sampler shares, on chains whose autocorrelation is known."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from helpers import MixingWarning, _chains
from helpers._chains import Run
from helpers._posterior import is_poor, mixing

pytestmark = pytest.mark.filterwarnings("error")


class Autoregressive:
    def __init__(self, rng, correlation, centre=0.0, sweep_cost=1000):
        self.rng, self.correlation, self.centre = rng, correlation, centre
        self.sweep_cost, self.state, self.done = sweep_cost, [0.0], 0

    def advance(self, sweeps):
        noise = self.rng.normal(size=sweeps)
        x, self.state = signal.lfilter([1], [1, -self.correlation], noise, zi=self.state)
        self.done += sweeps
        numbers = np.arange(self.done - sweeps, self.done) + 1
        return {"x": self.centre + x, "_sweep": numbers, "_ragged": np.ones((sweeps, sweeps % 3))}


def sample(correlation, chains=4, draws=None, thin=None, **settings):
    run = Run(1, chains, draws, False, thin)
    return run.sample([Autoregressive(g, correlation, **settings) for g in run.generators], 50)


@pytest.mark.parametrize(("correlation", "thins"), [(0, [1]), (0.99, range(24, 257))])
def test_chains_are_thinned_as_far_as_they_need(correlation, thins):
    kept, thin = sample(correlation)
    assert thin in thins and kept["x"].shape == (4, 1000) and not is_poor(*mixing(kept["x"]))
    assert (np.diff(kept["_sweep"]) == thin).all() and kept["_sweep"].min() > 50


@pytest.mark.parametrize(("chains", "draws"), [(4, 200), (4, 300), (2, 500), (20, 250)])
def test_short_chains_are_thinned_until_arviz_passes_them(chains, draws):
    assert not is_poor(*mixing(sample(0.6, chains, draws)[0]["x"]))


@given(st.integers(2, 5), st.integers(10, 30), st.integers(1, 9), st.integers(1, 40))
def test_the_length_of_a_burst_changes_no_draw(chains, draws, thin, burst):
    with pytest.warns(MixingWarning, match=f"thin={4 * thin}"):
        whole, _ = sample(0.5, chains, draws, thin)
        pieces, _ = sample(0.5, chains, draws, thin, sweep_cost=_chains.BURST_COST // burst)
    assert whole["x"].shape == (chains, draws) and np.allclose(whole["x"], pieces["x"])
    assert (pieces["_sweep"] == thin * np.arange(51, 51 + draws)).all()


def test_chains_that_disagree_stop_at_the_budget_and_warn_at_the_callers_line():
    run = Run(1, 4, 500, False)
    chains = [Autoregressive(g, 0, c, 4_000_000) for g, c in zip(run.generators, [0, 0, 0, 3])]
    with pytest.warns(MixingWarning, match=r"x \(ESS") as caught:
        run.sample(chains, 0)
    assert caught[0].filename == __file__
    assert sum(chain.done * chain.sweep_cost for chain in chains) <= _chains.MOST_COST


def test_the_quick_test_passes_nothing_that_arviz_fails():
    rng, passed = np.random.default_rng(1), 0
    for correlation in rng.uniform(0, 0.9, 150):
        x = signal.lfilter([1], [1, -correlation], rng.normal(size=(4, 1000)))
        x = np.sinh(rng.uniform(0.1, 3) * (x + rng.normal(0, 0.1, (4, 1))))
        if _chains._shortfall(x) <= 1:
            passed += 1
            assert not is_poor(*mixing(x))
    assert passed > 20


def test_the_warning_is_public_and_costs_no_import():
    program = "import sys; from helpers import MixingWarning; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("flags", "expected"), [("", "''"), ("cxx=mine", "'mine'")])
def test_pytensor_looks_for_no_compiler_unless_the_user_names_one(flags, expected):
    program = "import helpers; from pytensor import config; print(repr(config.cxx))"
    environment = os.environ | {"PYTENSOR_FLAGS": flags}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.stdout.strip() == expected and "g++" not in done.stderr
