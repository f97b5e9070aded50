"""BEST against JAGS: speed, agreement in the hard cases, and a whole error-rate study."""

import numpy as np
from scipy import stats

from benchmarks.harness import in_fresh_process, run_r, table, timed
from helpers import best
from helpers._posterior import hdi, mixing

QUANTITIES = ["mean_difference", "sd_difference", "effect_size", "nu"]
LEVELS = np.array([0.001, 0.005, 0.025, 0.25, 0.5, 0.75, 0.975, 0.995, 0.999])
RATINGS, HIGHER = [0.03, 0.1, 0.27, 0.45, 0.15], [0.02, 0.06, 0.24, 0.48, 0.2]
# Each world simulates one study of 30 a group, and has a true difference of means.
WORLDS = {
    "Normal, no effect": (lambda rng: rng.normal(size=(2, 30)), 0),
    "Normal pairs, 0.2 SD": (lambda rng: [rng.normal(0.2, 1, 30)], 0.2),
    "Five-point ratings, no effect": (lambda rng: rng.choice(5, (2, 30), p=RATINGS), 0),
    "Five-point ratings, 0.2 SD": (
        lambda rng: [rng.choice(5, 30, p=chances) for chances in (HIGHER, RATINGS)],
        0.19,
    ),
    "One group of ratings, 55% at the top": (
        lambda rng: [rng.choice(5, 30, p=[0.05, 0.05, 0.1, 0.25, 0.55])],
        3.2,
    ),
    "Paired ratings, 70% zeros, no effect": (
        lambda rng: [rng.choice(5, 30, p=[0.03, 0.12, 0.7, 0.12, 0.03]) - 2],
        0,
    ),
    "Paired ratings, 70% zeros, 0.3 SD": (
        lambda rng: [rng.choice(5, 30, p=[0.01, 0.06, 0.7, 0.18, 0.05]) - 2],
        0.2,
    ),
}
STUDY = """
from helpers import best, decisions
def decide(data, rng):
    return decisions.hdi_rope(best.fit(*data, rng=rng).draws["effect_size"], (-0.1, 0.1))
decisions.error_rates(lambda rng: rng.normal(size=(2, 30)), decide, 1000, 1, progress=False)
"""


def run() -> str:
    rng = np.random.default_rng(2013)
    return f"""## BEST and error rates

Effective draws per CPU second on simulated normal scores, by ArviZ's bulk ESS on both sides, for
the mean difference and for the slowest of the four reported quantities. JAGS runs Kruschke's model,
and only its kept draws are timed. `best.fit` is timed whole, at its defaults, over 20 fits.

{speed(rng)}

Agreement with a JAGS run of 600,000 iterations. For each of the four quantities we take JAGS's
quantiles from 0.1% to 99.9% and count the share of 400,000 draws of ours below each. The tail
shares are those of the mean difference, and should be 0.5%.

{agreement(rng)}

How often the 95% HDI holds the true difference of means, in 1,000 studies of 30 a group. Its width
is the mean ratio to that of the t interval.

{coverage(rng)}

In a new process, 1,000 replications of `best.fit` at its defaults with the HDI and ROPE rule, at 30
a group, take {in_fresh_process("", STUDY)[0]:.1f} s, imports included.
"""


def speed(rng: np.random.Generator) -> str:
    rows = []
    for n, jags_draws in ((5, 20_000), (30, 10_000), (300, 2000)):
        y1, y2 = rng.normal(0.5, 1, n), rng.normal(0, 1, n)
        best.fit(y1, y2, rng=rng)
        fits, seconds = timed(lambda y1=y1, y2=y2: [best.fit(y1, y2, rng=rng) for _ in range(20)])
        ours = sum(effective_draws(fit.draws) for fit in fits) / seconds
        draws, jags_seconds = jags(y1, y2, jags_draws, thinning=1)
        theirs = effective_draws(draws) / jags_seconds
        ratios = ours[0] / theirs[0], ours.min() / theirs.min()
        rows.append([n, 1000 * seconds / 20, ours[0], theirs[0], *ratios])
    header = ["n a group", "ms a fit", "Ours, ESS/s", "JAGS, ESS/s", "Ratio", "Ratio, slowest"]
    return table(header, rows)


def agreement(rng: np.random.Generator) -> str:
    cases = {
        "5 a group": (rng.normal(1, 1, 5), rng.normal(0, 1, 5)),
        "5 a group, one at 100 SDs": (np.r_[rng.normal(1, 1, 4), 100], rng.normal(0, 1, 5)),
        "15 a group, two at 50 and -200 SDs": (
            np.r_[rng.normal(1, 1, 13), 50, -200],
            rng.normal(0, 1, 15),
        ),
    }
    rows = []
    for name, (y1, y2) in cases.items():
        ours, (theirs, _) = best.fit(y1, y2, rng=rng, draws=100_000).draws, jags(y1, y2, 50_000, 3)
        shares = (
            np.array(
                [
                    np.searchsorted(np.sort(ours[q], axis=None), np.quantile(theirs[q], LEVELS))
                    for q in QUANTITIES
                ]
            )
            / ours["nu"].size
        )
        intervals = ["{:.2f} to {:.2f}".format(*hdi(d["mean_difference"])) for d in (ours, theirs)]
        tails = f"{shares[0, 1]:.2%}, {1 - shares[0, -2]:.2%}"
        rows.append([name, *intervals, tails, f"{np.abs(shares - LEVELS).max():.2%}"])
    return table(["Data", "Our 95% HDI", "JAGS's", "Tail shares", "Largest gap in share"], rows)


def coverage(rng: np.random.Generator) -> str:
    rows = []
    for name, (simulate, truth) in WORLDS.items():
        held, widths = [], []
        for groups in (simulate(rng) for _ in range(1000)):
            low, high = hdi(best.fit(*groups, rng=rng, draws=1000).draws["mean_difference"])
            error = np.sqrt(sum(y.var(ddof=1) / len(y) for y in groups))
            held.append(low <= truth <= high)
            widths.append((high - low) / (2 * error * stats.t.isf(0.025, 29 * len(groups))))
        rows.append([name, f"{np.mean(held):.1%}", float(np.mean(widths))])
    return table(["Scores", "Held", "Width"], rows)


def jags(y1: np.ndarray, y2: np.ndarray, draws: int, thinning: int) -> tuple[dict, float]:
    output = run_r("best.R", ["rjags"], y1=y1, y2=y2, draws=draws, thinning=thinning)
    mean_1, mean_2, sd_1, sd_2, nu = (
        np.array(output[name]) for name in ("mean_1", "mean_2", "sd_1", "sd_2", "nu")
    )
    effect_size = (mean_1 - mean_2) / np.sqrt((sd_1**2 + sd_2**2) / 2)
    return dict(zip(QUANTITIES, [mean_1 - mean_2, sd_1 - sd_2, effect_size, nu])), output["seconds"]


def effective_draws(draws: dict) -> np.ndarray:
    return np.array([mixing(np.asarray(draws[name]))[0] for name in QUANTITIES])
