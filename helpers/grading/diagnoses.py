"""Mistakes that any exercise can have, known by how the results differ from the right ones."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from helpers.grading.compare import as_numbers, close, shape_of
from helpers.grading.errors import MESSAGES

type Relation = Callable[[Any, Any], tuple[Any, Any]]
"""Takes a result and the right one, and gives two arrays that agree if that is the mistake."""

RELATIONS: dict[str, Relation] = {
    "transposed": lambda got, right: (got.T, right),
    "reversed": lambda got, right: (got[::-1], right),
    "sign": lambda got, right: (-got, right),
    "percentage": lambda got, right: (got / 100, right),
    "complement": lambda got, right: (1 - got, right),
    "squared": lambda got, right: (got**0.5, right),
    "rooted": lambda got, right: (got**2, right),
    "inverted": lambda got, right: (1 / got, right),
    "no log": lambda got, right: (np.log(got), right),
    "doubled": lambda got, right: (got / 2, right),
    "halved": lambda got, right: (got * 2, right),
    "off by one": lambda got, right: (np.where(abs(got - right) == 1, right, np.nan), right),
    "not summed": lambda got, right: (got.sum(axis=-1), right),
    "first missing": lambda got, right: (got, right[..., 1:]),
    "last missing": lambda got, right: (got, right[..., :-1]),
    "logged": lambda got, right: (np.exp(got), right),
    "not averaged": lambda got, right: (got.sum(axis=-1) / got.shape[-1], right),
    "no diagonal": lambda got, right: (np.diagonal(got), right),
    "all summed": lambda got, right: (got, right.sum()),
    "first extra": lambda got, right: (got[1:], right),
    "last extra": lambda got, right: (got[:-1], right),
    "cumulative": lambda got, right: (got, right.cumsum(axis=-1)),
    "last only": lambda got, right: (got, right[-1]),
    "first only": lambda got, right: (got, right[0]),
    "not normalised": lambda got, right: (got / got.sum(axis=-1, keepdims=True), right),
    "other order": lambda got, right: (np.sort(got), np.sort(right)),
    "last wrong": lambda got, right: (got[..., :-1], right[..., :-1]),
    "diagonal wrong": lambda got, right: (np.where(np.eye(got.shape[1]), right, got), right),
    "wrong width": lambda got, right: (got.reshape(2).mean(), right.reshape(2).mean()),
}


def diagnose(results: Sequence, wanted: Sequence, rtol: float, atol: Any) -> tuple[str, str]:
    """The name and message of a mistake that explains every result, or two empty strings."""
    name, how = _mistake(results, wanted, rtol, atol)
    size, *others = {len(value) if isinstance(value, list) else 0 for value in [*results, *wanted]}
    if size in (2, 3) and not others and name != "reversed":
        wrong, right = [], []
        tolerances = np.broadcast_to(atol, size)
        parts = zip(("first", "second", "third"), zip(*results), zip(*wanted), tolerances)
        for nth, given, expected, tolerance in parts:
            if all(close(*pair, rtol, tolerance) for pair in zip(given, expected)):
                right.append(f"The {nth} is right.")
            else:
                cause, words = _mistake(given, expected, rtol, tolerance)
                wrong.append(f"The {nth} part {words or 'is wrong.'}")
        if right and wrong:
            return cause or "one part", " ".join(wrong + right)
    return (name, f"Your answer {how}") if name else ("", "")


def _mistake(results: Sequence, wanted: Sequence, rtol: float, atol: Any) -> tuple[str, str]:
    cases: list[Any] = [(as_numbers(got), as_numbers(right)) for got, right in zip(results, wanted)]

    def holds(relation: Relation, rtol: float = rtol) -> bool:
        with contextlib.suppress(TypeError, ValueError, LookupError), np.errstate(all="ignore"):
            pairs = (relation(*case) for case in cases)
            return all(np.size(a) and close(a, b, rtol, atol) for a, b in pairs)
        return False

    def named(name: str, **facts: Any) -> tuple[str, str]:
        return name, MESSAGES["diagnosis"][name].format(**facts)

    if any(part is None for case in cases for part in case):
        is_quoted = isinstance(results[0], str) and cases[0][1] is not None
        return named("text") if is_quoted else ("", "")
    for name, relation in RELATIONS.items():
        if holds(relation):
            return named(name)
    for got, right in cases:
        if got.ndim != right.ndim:
            name = "too few axes" if got.ndim < right.ndim else "too many axes"
            return named(name, got=shape_of(got), right=shape_of(right))
        if got.shape != right.shape:
            return "", ""
        if not np.isfinite(got).all():
            return named("not a number")
    got, right = (np.concatenate(side, axis=None) for side in zip(*cases))
    if got.any() and any(np.array_equal(got, right.round(digits)) for digits in range(5)):
        return named("rounded")
    factor = got @ right / (right @ right or 1)
    if len(right) > 1 and holds(lambda got, right: (got / factor, right)):
        # With no fresh inputs, the factor would give the right result away.
        return named("constant factor" if len(cases) > 1 else "in proportion", factor=factor)
    if right_ones := sum(close(a, b, rtol, atol) for a, b in cases):
        return named("some inputs", right=right_ones, tried=len(cases))
    return named("nearly right") if holds(lambda *case: case, rtol + 0.01) else ("", "")
