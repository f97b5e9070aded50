"""Mistakes that are named in any exercise, although its check file lists no slip."""

import linecache

import numpy as np
import pytest

from helpers.grading.exercises import Choice, Function, Slip, Value
from tests.grading.making import try_exercise

RIDGE = """\
def ridge(X, y, prior_sd, noise_sd):
    A = X.T @ X / noise_sd**2 + np.eye(4) / prior_sd**2
    weights = np.linalg.inv(A) @ X.T @ y / noise_sd**2
    shares = X / X.sum(axis=1, keepdims=True)
    return weights, shares
"""


def run(code):
    linecache.cache["<cell>"] = (len(code), None, code.splitlines(keepends=True), "<cell>")
    exec(compile(code, "<cell>", "exec"), namespace := {"__name__": "__main__", "np": np})
    return namespace


def verdict(exercise, code):
    return try_exercise(exercise, run(code), np.random.default_rng(0))


def ridge_inputs(rng):
    sds = {"prior_sd": rng.uniform(2, 3), "noise_sd": rng.uniform(4, 5)}
    return {"X": rng.uniform(1, 2, (6, 4)), "y": rng.normal(size=6)} | sds


@pytest.mark.parametrize(
    "old, new, advice",
    [
        ("return weights", "return 3 * weights", "first part is 3 times"),
        ("weights, shares", "weights, shares.T", "second part has its rows and columns swapped"),
        ("weights, shares", "weights * np.nan, shares", "first part holds NaN"),
        ("weights, shares", "weights", "should be 2 parts"),
        ("axis=1, keepdims=True", "", "`X.sum()` in"),
        (", keepdims=True", "", "shapes do not fit"),
        ("np.linalg.inv(A)", "A**-1", "The inverse of a matrix is `np.linalg.inv`"),
        ("noise_sd**2", "noise_sd", "`noise_sd` in `X.T @ X / noise_sd` in line 2, and wherever"),
        ("np.eye(4)", "1", "diagonal"),
        ("return", "print", "returned None"),
    ],
)
def test_a_common_mistake_in_a_function_is_named(old, new, advice):
    ridge = Function("ridge", inputs=ridge_inputs, expected=run(RIDGE)["ridge"], hints=[], slips=[])
    assert verdict(ridge, RIDGE).status == "right"
    found = verdict(ridge, RIDGE.replace(old, new).replace("print weights, shares", "pass"))
    assert found.status == "wrong" and advice in found.message


def test_a_reseeded_generator_is_named():
    draw = Function(
        "draw", inputs=lambda rng: {"rng": rng}, fault=lambda result: None, hints=[], slips=[]
    )
    assert verdict(draw, "def draw(rng): return rng.random()").status == "right"
    reseeded = verdict(draw, "def draw(rng): return np.random.default_rng(1).random()")
    assert "set no seed" in reseeded.message


@pytest.mark.parametrize(
    "answer, advice",
    [
        ("(8.05, 12)", ""),
        ("(__import__('fractions').Fraction(8), 12)", ""),
        ("(7, 13)", ""),
        ("(8.01, 12.01)", "A short cut."),
        ("(8.5, 11.5)", "too narrow"),
        ("(12, 8)", "reverse order"),
        ("(8, 15.5)", "The second part is wrong. The first is right."),
        ("'8 to 12'", "is text"),
    ],
)
def test_a_value_is_judged_as_its_wording_allows(answer, advice):
    slips = [Slip("short cut", "A short cut.", [8.01, 12.01], exact=True)]
    band = Value("band", expected=[8, 12], also=[[7, 13]], atol=0.1, hints=[], slips=slips)
    found = verdict(band, f"band = {answer}")
    assert found.status == ("wrong" if advice else "right") and advice in found.message


@pytest.mark.parametrize(
    "typed", ["It's right-skewed", "it’s right skewed.", " IT'S RIGHT-SKEWED "]
)
def test_a_choice_is_read_as_people_type_it(typed):
    options, slips = ["It's right-skewed", "flat"], [Slip("flat", "No.", "flat")]
    shape = Choice("shape", options=options, hints=[], slips=slips)
    assert verdict(shape, f"shape = {typed!r}").status == "right"


@pytest.mark.parametrize(
    "answer, slip",
    [
        ("np.log(right)", "logged"),
        ("np.diag(right) + 1 - np.eye(4)", "no diagonal"),
        ("right.sum()", "all summed"),
        ("right.cumsum()", "cumulative"),
        ("np.append(0, right)", "first extra"),
        ("np.append(right, 0)", "last extra"),
        ("right[-1]", "last only"),
        ("right.round(1)", "rounded"),
    ],
)
def test_a_common_mistake_in_a_value_is_named(answer, slip):
    right = [1.234, 5.678, 2.468, 9.753]
    value = Value("value", expected=lambda: right, hints=[], slips=[])
    assert verdict(value, f"right = np.array({right})\nvalue = {answer}").slip == slip
