"""`hierarchical.fit` against mgcv's `bam` and a sign-flip test: coverage, power and speed."""

import tempfile

import numpy as np
import pandas as pd

from benchmarks import harness
from helpers import datasets, hierarchical

STUDIES, PEER_STUDIES = 600, 20
DESIGNS = [
    ("within", 8),
    ("within fanning", 8),
    ("within fanning", 100),
    ("within gaps", 8),
    ("within visits", 8),
    ("between visits fanning", 40),
    ("between unlike", 8),
    ("between unlike", 20),
    ("mixed three trials", 12),
    ("pupil", 8),
    ("pupil", 10),
]
EFFECTS = [  # the design, the people, and a bump's height and width
    ("within", 8, 1.2, 0.2),
    ("within", 8, 1.8, 0.025),
    ("within fanning", 30, 0.55, 0.2),
    ("within fanning", 30, 0.8, 0.025),
    ("pupil", 10, 0.75, 0.2),
    ("pupil", 10, 1.5, 0.02),
    ("within", 20, 1.0, 0.01),
    ("within white", 8, 1.2, 0.01),
    ("within white", 40, 0.4, 0.025),
    ("within white", 40, 0.4, 0.01),
]
COVERAGE = f"""## Many people

`hierarchical.fit` on {STUDIES} simulated studies a row, with no true difference. A rate of 5% is
then known to within 2 points. The mean curve is a sine with a narrow peak, at 40 points.
People's own curves have SD 1, those of a person in one condition 0.5, and the noise 0.5.

- *Fanning* people all start alike and differ ever more. *Unlike* groups differ twofold in SD.
- *Gaps* remove a third of each curve. *Visits* are four random x a person.
- *Mixed three trials* has three conditions, people in two or three of them, and 1 to 6 trials each.
- *Pupil* is random pairs of the real `pupil_epochs`, each less its baseline.

The figures are percentages: of points that the band holds, and of studies in which the
simultaneous band holds the whole mean curve, or shows a false difference."""
POWER = """Power is the percentage of studies that find a bump added to one condition. The peer is a
paired t test at each point, corrected by the largest |t| under sign flips. A bump of width (SD)
0.01 touches only one of the 40 points. In a *white* design, only
noise parts a person's conditions."""
PEER = f"""mgcv's `bam(discrete = TRUE)` with `s(x, person, bs = "fs", m = 1)`, and then with such a
smooth for each person in each condition as well, on {PEER_STUDIES} null studies of 8 people. Its
simultaneous band is simulated from the fit's covariance."""
SPEED = """Speed, with 2 conditions, in CPU seconds. Ours includes one difference
and its bands. mgcv has only the smooth for each person, the quicker of its two models."""


def run():
    rates = ["Mean held", "Whole mean held", "Difference held", "False difference"]
    return "\n\n".join(
        [
            COVERAGE,
            harness.table(["Design", "People", *rates], (coverage(*row) for row in DESIGNS)),
            POWER,
            harness.table(
                ["Design", "People", "Height", "Width", "Ours", "Sign flips", "Difference held"],
                (power(*row) for row in EFFECTS),
            ),
            PEER,
            harness.table(["Design", "Smooths", *rates], peer_coverage()),
            SPEED,
            harness.table(
                ["People", "Rows", "Seconds", "Peak memory (MB)", "mgcv's", "Times as fast"],
                speed(),
            ),
        ]
    )


def fitted(design, people, effect=np.zeros_like):
    rng, x = np.random.default_rng(people), np.linspace(0, 1, 60 if design == "pupil" else 40)
    for _ in range(STUDIES):
        real = design == "pupil"
        table = pupil_study(people, rng, effect) if real else study(design, people, rng, effect)
        yield x, table, hierarchical.fit(**table, rng=rng), rng


def coverage(design, people):
    rows = []
    for x, _, fit, _ in fitted(design, people):
        curves = fit.predict(x, 1), fit.difference(x, 0, 1)
        rows.append(scores(x, *[(each.curve_band, each.simultaneous_band) for each in curves]))
    rates = (100 * np.mean(rows, axis=0)).tolist()
    return [design, people, *(["", ""] if design == "pupil" else rates[:2]), *rates[2:]]


def scores(x, mean_bands, difference_bands):
    mean = [holds(band, mean_curve(x)) for band in mean_bands]
    difference = [holds(band, 0) for band in difference_bands]
    return mean[0].mean(), mean[1].all(), difference[0].mean(), not difference[1].all()


def power(design, people, height, width):
    def effect(x):
        return height * bump(x, 24 / 39, width) * (x > 0.1)

    rows = []
    for x, table, fit, rng in fitted(design, people, effect):
        curve = fit.difference(x, 0, 1)
        found = not holds(curve.simultaneous_band, 0).all()
        rows.append([found, sign_flip_finds(table, rng), holds(curve.curve_band, effect(x)).mean()])
    return [design, people, height, width, *(100 * np.mean(rows, axis=0)).tolist()]


def bam(tables, x, cells):
    data = pd.concat(table.assign(study=number) for number, table in enumerate(tables))
    return harness.run_r("hierarchical.R", ["mgcv"], data=data.to_dict("list"), at=x, cells=cells)


def peer_coverage():
    rng, x = np.random.default_rng(8), np.linspace(0, 1, 40)

    def bands(mean, covariance):
        sd, draws = np.sqrt(np.diag(covariance)), rng.multivariate_normal(0 * x, covariance, 5000)
        limits = 1.96, np.quantile(np.abs(draws / sd).max(axis=1), 0.95)
        return [(mean - limit * sd, mean + limit * sd) for limit in limits]

    for design in ["within", "within fanning"]:
        tables = [study(design, 8, rng) for _ in range(PEER_STUDIES)]
        for cells, name in [(False, "person"), (True, "and condition")]:
            fits = bam(tables, x, cells)
            rows = [scores(x, bands(**fit["mean"]), bands(**fit["difference"])) for fit in fits]
            yield [design, name, *(100 * np.mean(rows, axis=0)).tolist()]


def speed():
    at = np.linspace(0, 1, 200)
    for people, points in [(40, 200), (250, 200), (2500, 200), (10, 50_000), (100_000, 5)]:
        table = study("within", people, np.random.default_rng(1), points=points)
        with tempfile.TemporaryDirectory() as folder:
            table.to_pickle(path := f"{folder}/table")
            setup = (
                f"import pandas; from helpers import hierarchical; t = pandas.read_pickle({path!r})"
            )
            job = "hierarchical.fit(**t).difference([i / 199 for i in range(200)], 0, 1)"
            peak = harness.in_fresh_process(setup, job)[1]
        _, ours = harness.timed(lambda t=table: hierarchical.fit(**t).difference(at, 0, 1))
        theirs = bam([table], [0, 1], False)[0]["seconds"] if people == 40 else None
        yield [people, len(table), ours, peak, *([theirs, theirs / ours] if theirs else ["", ""])]


def bump(x, centre, width):
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def mean_curve(x):
    return np.sin(2 * np.pi * x) + bump(x, 0.3, 0.05)


def own_curves(x, rng, fanning):
    """A random curve for each row of x, with SD about 1. Fanning curves all start at 0."""
    frequency, phase = rng.normal(0, 5, (len(x), 1, 8)), rng.uniform(0, 2 * np.pi, (len(x), 1, 8))
    curves = np.cos(frequency * x[..., None] + phase).sum(axis=2) / 2
    return 2 * x * curves if fanning else curves


def study(design, people, rng, effect=np.zeros_like, points=40):
    """A simulated study. Condition 1 has the mean curve, and condition 0 has `effect` added."""
    x = np.tile(np.linspace(0, 1, points), (people, 1))
    if "visits" in design:
        x = rng.random((people, 4))
    conditions, fanning = 3 if "three" in design else 2, "fanning" in design
    own, tables = own_curves(x, rng, fanning), []
    for condition in range(conditions):
        truth = mean_curve(x) + (condition == 0) * effect(x)
        curves = own.copy() if "white" in design else own + 0.5 * own_curves(x, rng, fanning)
        if "unlike" in design and condition == 0:
            curves *= 2
        person = np.repeat(np.arange(people), x.shape[1])
        y = truth + curves
        table = pd.DataFrame({"x": x.ravel(), "y": y.ravel(), "person": person})
        if "trials" in design:  # 1 to 6 trials, each with a slow error of its own
            counts = rng.integers(1, 7, people)
            table = pd.concat(
                table.assign(y=(y + 0.5 * own_curves(x, rng, False)).ravel())[
                    counts[person] > trial
                ]
                for trial in range(6)
            )
        if "gaps" in design:  # everyone lacks a different third, in each condition
            table = table[(table["x"] + rng.random(people)[table["person"]]) % 1 > 1 / 3]
        if "between" in design:
            table = table[table["person"] % 2 == condition]
        if "mixed" in design:  # half of the people are in both conditions
            table = table[table["person"] % 4 != condition]
        tables.append(table.assign(condition=condition))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(y=rng.normal(table["y"], 0.5))


def pupil_study(people, rng, effect=np.zeros_like):
    """Random pairs of real epochs, blinks and all, in thousands of units from their baselines."""
    epochs = datasets.load("pupil_epochs").dropna()
    place = rng.permutation(20)[epochs["epoch"] - 1]
    x, area = (epochs["time_ms"] - 50) / 5900, epochs["pupil_area"]
    y = area / 1000 + (place % 2 == 0) * effect(x)
    y -= y.where(x < 0.1).groupby(place).transform("mean")
    table = pd.DataFrame({"x": x, "y": y, "person": place // 2, "condition": place % 2})
    return table[place < 2 * people]


def sign_flip_finds(table, rng):
    """Whether the largest paired |t| is among the top 5% when people's signs are flipped."""
    wide = table.pivot_table("y", ["condition", "person"], "x")
    differences = (wide.loc[0] - wide.loc[1]).fillna(0).to_numpy()
    signs = np.vstack([np.ones(len(differences)), rng.choice([-1, 1], (999, len(differences)))])
    sizes = np.abs(signs @ differences) / (np.linalg.norm(differences, axis=0) + 1e-12)
    return np.mean(sizes.max(axis=1) >= sizes[0].max() - 1e-12) <= 0.05


def holds(band, truth):
    return (band[0] <= truth) & (truth <= band[1])
