"""From four columns to numbered people and conditions."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from helpers import _inputs

FEWEST_PEOPLE, FEWEST_IN_A_CONDITION, MOST_CONDITIONS = 6, 4, 12
MOST_BATCHES = 200


def read(
    x: ArrayLike, y: ArrayLike, person: ArrayLike, condition: ArrayLike | None
) -> tuple[pd.DataFrame, list[Any]]:
    """A table with people and conditions as numbers, and the conditions' labels."""
    x, y, person, condition = _inputs.aligned(x=x, y=y, person=person, condition=condition)
    columns: dict[str, Any] = {"x": _inputs.vector(x, "x"), "y": _inputs.vector(y, "y")}
    columns["person"], people = _numbered(person, "person")
    given = ["all"] * len(columns["x"]) if condition is None else condition
    columns["condition"], labels = _numbered(given, "condition")
    for name, column in columns.items():
        if len(column) != len(columns["x"]):
            raise ValueError(f"x has {len(columns['x'])} values but {name} has {len(column)}")
    if len(people) < FEWEST_PEOPLE:
        raise ValueError(
            f"person names {len(people)} people, too few to show how people differ: an honest band "
            f"needs {FEWEST_PEOPLE}. To describe one person, pass their trials as person"
        )
    if len(labels) > MOST_CONDITIONS:
        raise ValueError(
            f"condition has {len(labels)} labels, above the limit of {MOST_CONDITIONS}"
        )
    data = pd.DataFrame(columns)
    for label, seen in zip(labels, data.groupby("condition").nunique().itertuples()):
        if seen.person < FEWEST_IN_A_CONDITION:
            raise ValueError(
                f"condition {label!r} has {seen.person} people, and an honest band needs "
                f"{FEWEST_IN_A_CONDITION} in each"
            )
        if 1 in (seen.x, seen.y):
            where = "" if condition is None else f" in condition {label!r}"
            raise ValueError(
                f"{'x' if seen.x == 1 else 'y'} never varies{where}: there is no curve"
            )
    # Hundreds of people are dealt into batches, which are as independent as people are.
    first_condition = data.groupby("person")["condition"].min()
    rank = first_condition.argsort(kind="stable").argsort().to_numpy()[data["person"]]
    data["batch"] = rank % MOST_BATCHES
    return data, labels


def independent_groups(data: pd.DataFrame) -> np.ndarray:
    """Each batch's group. Two conditions are in one group if somebody took part in both."""
    took_part = data.groupby(["batch", "condition"]).size().unstack(fill_value=0).to_numpy()
    return connected_components(took_part.T @ took_part)[1][took_part.argmax(axis=1)]


def _numbered(values: ArrayLike, name: str) -> tuple[Any, list[Any]]:
    column = np.asarray(values, dtype=object)
    if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column, with a label for each row")
    numbers, labels = pd.factorize(column.ravel(), sort=True)
    if np.any(numbers < 0):
        raise ValueError(f"{name} has a missing label at position {numbers.argmin()}")
    return numbers, labels.tolist()
