"""Checks for sheet 04. Reading them will spoil the exercises."""

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from helpers import datasets, gp, kernels
from helpers.grading.compare import close, shape_of
from helpers.grading.exercises import Choice, Function, Slip, Value, Written


def has_kernel(features, x, coefficients):
    """Whether the features' inner products are this polynomial in x x′."""
    features = np.asarray(features, dtype=float)
    kernel = np.polyval(coefficients, np.outer(x, x))
    return close(features @ features.T, kernel, atol=2e-3 * kernel.max())  # √3 may be 1.73


def cubic_fault(features, x):
    if np.shape(features) != (len(x), 4):
        return f"Return a row for each x and 4 columns. Your answer is {shape_of(features)}."
    if not has_kernel(features, x, np.poly([-1, -1, -1])):
        return "The inner products of your rows are not (1 + xx′)³."
    return None


def bump_inputs(rng):
    lengthscale, amplitude = rng.uniform(2, 5, 2)
    return {"lengthscale": lengthscale, "amplitude": amplitude, "gap": rng.uniform(0.05, 0.3)}


def matching_bumps(lengthscale, amplitude, gap, ratio=0.5**0.5):
    """Scales closely packed bumps, numerically, until the curve has the right prior SD."""
    width = ratio * lengthscale
    unit_bumps = stats.norm.pdf(np.arange(-5000, 5001) * gap / width) / stats.norm.pdf(0)
    return width, amplitude / np.linalg.norm(unit_bumps)


def height_without_root(amplitude, **rest):
    width, height = matching_bumps(amplitude=1, **rest)
    return width, amplitude * height**2


def row_inputs(rng):
    predictors = rng.integers(2, 5)
    return {
        "rows1": rng.normal(size=(6, predictors)),
        "rows2": rng.normal(size=(5, predictors)),
        "lengthscale": rng.uniform(1.5, 3),
        "amplitude": rng.uniform(1.5, 3),
    }


def rbf(rows1, rows2, lengthscale, amplitude):
    return kernels.RBF(lengthscale, amplitude)(rows1, rows2)


def rbf_of(squared, lengthscale, amplitude):
    """The kernel at given squared distances."""
    values = kernels.RBF(lengthscale, amplitude)(np.sqrt(squared).ravel(), [0.0])
    return values.reshape(squared.shape)


def inner_product_inputs(rng):
    features = rng.normal(0.5, 1, (rng.integers(5, 8), 9))
    products = features @ features.T
    return {
        "K": products[1:, 1:],
        "k_new": products[0, 1:],
        "k_self": products[0, 0],
        "y": rng.normal(2, 3, len(features) - 1),
        "noise_sd": rng.uniform(1.5, 3),
    }


def conditional(K, k_new, k_self, y, noise_sd):
    """The curve given the data, read from the first row of their joint precision matrix."""
    joint = np.block([[k_self, k_new], [k_new[:, None], K + np.diag(np.full(len(y), noise_sd**2))]])
    own, *others = np.linalg.inv(joint)[0]
    return np.array([-np.dot(others, y) / own, 1 / own])


def dome_parts(answer):
    moments, coefficients = np.asarray(answer, dtype=float).reshape(2, -1)
    if len(moments) > 100:
        raise ValueError("too many moments")
    return np.clip(1 - (moments[:, None] - moments) ** 2, 0, None), coefficients


def dome_fault(answer):
    if len(answer) != 2 or np.size(answer[0]) != np.size(answer[1]) or np.size(answer) > 200:
        return "Give a pair: at most 100 moments, and as many coefficients."
    matrix, c = dome_parts(answer)
    if c @ matrix @ c < -1e-12 * (c @ c):
        return None
    return "This weighted sum does not have a negative variance. Try other moments or coefficients."


def all_unrelated(answer):
    matrix, c = dome_parts(answer)
    return len(c) > 2 and np.allclose(matrix, np.eye(len(c)))


def one_sign(answer):
    _, c = dome_parts(answer)
    return len(c) > 2 and (c.min() >= 0 or c.max() <= 0)


def forecast(seen=12, level=0.65, lengthscale=3, amplitude=0.2, noise_sd=0.02, position=16):
    totals = datasets.load("serial_position").groupby("position").sum().iloc[:seen]
    centred = totals["n_recalled"] / totals["n_lists"] - level
    kernel = kernels.RBF(lengthscale, amplitude)
    last = gp.condition(totals.index, centred, kernel, noise_sd).predict(position)
    return np.array([last.mean[0] + level, last.curve_sd[0]])


EXERCISES = [
    Choice(
        "kernel_matrix_shape",
        options=["5 by 5", "40 by 40", "40 by 56", "56 by 56"],
        slips=[
            Slip(
                "predictors",
                "That would compare the tests with each other. What does k(x, x′) compare?",
                "5 by 5",
            ),
            Slip(
                "design matrix",
                "That is the design matrix X, which the kernel lets you do without.",
                "40 by 56",
            ),
            Slip("weight view", "That is XᵀX, the matrix of the weight view.", "56 by 56"),
        ],
        hints=[
            "Each entry of K is k(xᵢ, xⱼ). What is one xᵢ in this study?",
            "See the figure under 'Two matrices from one design'.",
        ],
    ),
    Function(
        "cubic_kernel_features",
        points=2,
        example={"x": np.array([0.0, 1, 2])},
        inputs=lambda rng: {"x": rng.uniform(-2, 2, rng.integers(5, 9))},
        fault=cubic_fault,
        banned=["helpers.kernels"],
        slips=[
            Slip(
                "plain powers",
                "Those are the right powers, but the cube gives some terms a factor. Multiply out.",
                when=lambda features, x: has_kernel(features, x, [1, 1, 1, 1]),
            ),
            Slip(
                "factor not shared",
                "Your factors count twice, once for x and once for x′. Share each between them.",
                when=lambda features, x: has_kernel(features, x, [1, 9, 9, 1]),
            ),
            Slip(
                "factors of the square",
                "√2 came from a square. A cube has other factors: multiply it out.",
                when=lambda features, x: has_kernel(features, x, [1, 2, 2, 1]),
            ),
            Slip(
                "transposed",
                "Your features are in rows. Put each in a column, as `np.column_stack` does.",
                when=lambda features, x: cubic_fault(np.transpose(features), x) is None,
            ),
            Slip(
                "a power missing",
                "The cube has four terms, with the powers 0 to 3. Give each a column.",
                when=lambda features, x: len(features) == len(x) and len(features[0]) != 4,
            ),
        ],
        hints=[
            "Write u for xx′, and multiply (1 + 2u + u²) by (1 + u).",
            "Split each of the four terms into something about x times the same thing about x′.",
            "`np.column_stack` joins columns, and `np.ones(len(x))` is the constant one.",
        ],
    ),
    Function(
        "bumps_behind_rbf",
        example={"lengthscale": 2.0, "amplitude": 3.0, "gap": 0.1},
        inputs=bump_inputs,
        expected=matching_bumps,
        rtol=6e-3,  # √2 may be 1.41
        slips=[
            Slip(
                "same width",
                "You made the bumps as wide as the kernel. Their overlap is wider than they are.",
                lambda **given: matching_bumps(**given, ratio=1),
            ),
            Slip(
                "factor the wrong way",
                "Your bumps are wider than the kernel. They should be narrower.",
                lambda **given: matching_bumps(**given, ratio=2**0.5),
            ),
            Slip(
                "lengthscale in the height",
                "The width is right, but the height depends on that width, not on the lengthscale.",
                lambda **given: (matching_bumps(**given)[0], matching_bumps(**given, ratio=1)[1]),
            ),
            Slip(
                "height in step with the gap",
                "The width is right, but it is the squared height that goes in step with the gap.",
                height_without_root,
            ),
        ],
        hints=[
            "'Infinitely many bumps' gives the lengthscale from the width. Turn that round.",
            "The lecture's `packed_kernel` works out a height, for an amplitude of 600.",
        ],
    ),
    Function(
        "rbf_of_rows",
        points=2,
        example={
            "rows1": np.array([[0.0, 0], [3, 4]]),
            "rows2": np.array([[0.0, 0], [3, 0], [4, 3]]),
            "lengthscale": 5.0,
            "amplitude": 2.0,
        },
        inputs=row_inputs,
        expected=rbf,
        banned=["helpers.kernels"],
        slips=[
            Slip(
                "amplitude not squared",
                "A kernel is a covariance, and the amplitude is an SD. Square it.",
                lambda amplitude, **rest: rbf(amplitude=amplitude**0.5, **rest),
            ),
            Slip(
                "no 2",
                "Your kernel falls off too fast: the 2 below the line is missing.",
                lambda lengthscale, **rest: rbf(lengthscale=lengthscale / 2**0.5, **rest),
            ),
            Slip(
                "summed first",
                "You summed the differences and then squared, so they cancel. Square each first.",
                lambda rows1, rows2, **rest: rbf(rows1.sum(axis=1), rows2.sum(axis=1), **rest),
            ),
            Slip(
                "distance not squared",
                "You used the distance where its square belongs.",
                lambda rows1, rows2, **rest: rbf_of(cdist(rows1, rows2), **rest),
            ),
            Slip(
                "transposed",
                "Rows and columns are swapped. Each person in `rows1` should have a row.",
                lambda **given: rbf(**given).T,
            ),
        ],
        hints=[
            "Start with one row from each array. Their squared distance is one number.",
            "Two nested loops fill a matrix of squared distances, with `rows1` in the outer loop.",
            "`np.exp` works on the whole matrix at once. Put brackets around 2ℓ².",
        ],
    ),
    Function(
        "predict_without_features",
        points=2,
        example={
            "K": np.array([[4.0, 2], [2, 4]]),
            "k_new": np.array([3.0, 1]),
            "k_self": 4.0,
            "y": np.array([5.0, 2]),
            "noise_sd": 2.0,
        },
        inputs=inner_product_inputs,
        expected=conditional,
        rtol=1e-4,  # jitter does no harm
        atol=1e-4,
        banned=["helpers.gp"],
        slips=[
            Slip(
                "noise SD not squared",
                "You added the noise SD to K, which holds variances. Square it first.",
                lambda noise_sd, **rest: conditional(noise_sd=noise_sd**0.5, **rest),
            ),
            Slip(
                "noise everywhere",
                "You added σ² to every entry of K. It belongs on the diagonal: see `np.eye`.",
                lambda K, noise_sd, **rest: conditional(K=K + noise_sd**2, noise_sd=0, **rest),
            ),
            Slip(
                "new observation",
                "That is the variance of a new observation. The curve's has no noise added.",
                lambda **given: conditional(**given) + [0, given["noise_sd"] ** 2],
            ),
            Slip(
                "SD returned",
                "The mean is right, but you returned an SD. The task asks for the variance.",
                lambda **given: conditional(**given) ** [1, 0.5],
            ),
        ],
        hints=[
            "Both formulas are under 'The kernel view'. First build K + σ²I.",
            "`np.linalg.solve(C, v)` gives C⁻¹v. You need it for two different vectors.",
            "`k_new` is a plain vector, so `k_new @ ...` gives one number with no transpose.",
        ],
    ),
    Value(
        "dome_counterexample",
        points=2,
        fault=dome_fault,
        slips=[
            Slip(
                "the other way round",
                "Give the moments first, and the coefficients second.",
                when=lambda answer: dome_fault(answer[::-1]) is None,
            ),
            Slip(
                "two moments",
                "Any correlation up to 1 is possible between two heights. You need more moments.",
                when=lambda answer: np.shape(answer) == (2, 2),
            ),
            Slip(
                "far apart",
                "Your moments are so far apart that all are unrelated. Bring them closer.",
                when=all_unrelated,
            ),
            Slip(
                "one sign",
                "No similarity is negative, so coefficients of one sign cannot do it. Mix signs.",
                when=one_sign,
            ),
            Slip(
                "other coefficients",
                "Those moments can do it, but not with these coefficients. "
                "Try other sizes and signs.",
                when=lambda answer: np.linalg.eigvalsh(dome_parts(answer)[0])[0] < -1e-9,
            ),
            Slip(
                "other moments",
                "No coefficients can do it for those moments. Try other gaps between them.",
                when=lambda answer: np.linalg.eigvalsh(dome_parts(answer)[0])[0] >= -1e-9,
            ),
        ],
        hints=[
            "As with the box, look for a moment that is very like two others that are unrelated.",
            "Print `c @ dome(moments, moments) @ c`, and vary the middle coefficient.",
            "Or take many close moments. Column 0 of `np.linalg.eigh(K)[1]` is the worst c.",
        ],
    ),
    Value(
        "last_word_forecast",
        points=2,
        expected=forecast,
        atol=0.0006,
        slips=[
            Slip(
                "prior mean not added back",
                "That is the distance from the prior mean. Add back what you subtracted.",
                lambda: forecast() - [0.65, 0],
            ),
            Slip(
                "not centred",
                "Your forecast sinks towards zero. Subtract the prior mean before you fit.",
                lambda: forecast(level=0),
            ),
            Slip(
                "nothing hidden",
                "Your model has seen the last word. Fit the first 12 positions only.",
                lambda: forecast(seen=16),
            ),
            Slip(
                "variance",
                "The rate is right, but the second number is a variance. Give the SD.",
                lambda: forecast() ** [1, 2],
            ),
            Slip(
                "new observation",
                "The rate is right, but that SD is a new observation's. Use `.curve_sd`.",
                lambda: np.hypot(forecast(), [0, 0.02]),
            ),
            Slip(
                "SD shifted too",
                "The prior mean moves the forecast, but not its SD.",
                lambda: forecast() + [0, 0.65],
            ),
            Slip(
                "eleven positions",
                "You fitted 11 positions. `[:12]` gives the first 12.",
                lambda: forecast(seen=11),
            ),
            Slip(
                "thirteen positions",
                "You fitted 13 positions. `[:12]` gives the first 12.",
                lambda: forecast(seen=13),
            ),
            Slip(
                "position 15",
                "That is position 15. `predict` takes the position itself, not an index.",
                lambda: forecast(position=15),
            ),
        ],
        hints=[
            "`position[:12]` and `recall[:12]` are the first 12 of each.",
            "Make the kernel with `kernels.RBF(lengthscale=..., amplitude=...)`.",
            "The prior mean comes off before the fit and goes back on the mean, but not on the SD.",
        ],
    ),
    Written(
        "reply_on_infinite_parameters",
        rubric=[
            "Explains how the fit is computed exactly with a finite amount of work.",
            "Says what keeps infinitely many weights from overfitting.",
            "Names an assumption that the kernel makes, and a case where it matters.",
        ],
    ),
]
