"""The half of a check that runs beside the student's code. It knows no right answers."""

import copy
import inspect
import io
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType
from typing import Any, Literal

import numpy as np

from helpers.grading.errors import MESSAGES, Unusable, reason_for, unfinished

type Plain = None | bool | int | float | str | list[Plain] | dict[str, Plain]

MOST_VALUES = 2_000_000
MOST_PRINTED = 20_000_000
MOST_SECONDS = 30
"""What one answer may take, in the self-check and by default in the grader."""


@dataclass(frozen=True)
class Question:
    """What to ask of one answer. It holds inputs only."""

    name: str
    kind: Literal["value", "function", "model"]
    calls: tuple[dict[str, Any], ...] = ({},)
    """The arguments of each call, passed by position. A value counts as one call with none."""
    points: tuple[dict[str, Any], ...] = ()
    """For a PyMC model: the values at which to evaluate its log density."""
    banned: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reply:
    """What came back, as data that JSON can carry."""

    status: Literal["answered", "blank", "failed"]
    values: tuple[Plain, ...] = ()
    """A result for each call, or for each call before the one that failed."""
    reason: str = ""


class Printed(io.TextIOBase):
    """Stands in for the screen. It keeps the start of what is printed, and stops a flood."""

    encoding, start, size = "utf-8", "", 0

    def write(self, text: str) -> int:
        self.start += text[: 600 - len(self.start)]
        self.size += len(text) + 10  # so that endless short lines end soon too
        if self.size > MOST_PRINTED:
            raise Unusable("Your code printed too much, and was stopped.")
        return len(text)


def answer(question: Question, namespace: Mapping[str, Any]) -> Reply:
    """Put a question to the answer of that name in a notebook's namespace."""
    given = namespace.get(question.name, ...)
    if given is ...:
        return Reply("blank")
    values: list[Plain] = []
    try:
        if question.kind == "value":
            return Reply("answered", (plain(given),))
        if not callable(given):
            raise Unusable(f"`{question.name}` should be a function, but is {_kind_of(given)}.")
        with _banning(question.banned):
            for arguments in question.calls:
                result = _call(given, copy.deepcopy(list(arguments.values())))
                if question.kind == "model":
                    result = _log_densities(result, question.points)
                values.append(plain(result))
    except NotImplementedError as error:
        return Reply("blank", reason=unfinished(error))
    except (Exception, SystemExit) as error:
        return Reply("failed", tuple(values), reason_for(error))
    return Reply("answered", tuple(values))


def _call(function: Any, arguments: list[Any]) -> Any:
    """One call's result. A function that is given a generator must not repeat itself."""
    generators = [rng.bit_generator for rng in arguments if isinstance(rng, np.random.Generator)]
    states, result = [generator.state for generator in generators], function(*arguments)
    unused = generators and states == [generator.state for generator in generators]
    if unused and result is not None and plain(result) == plain(function(*arguments)):
        raise Unusable(MESSAGES["reseeded"])
    return result


def plain(value: Any) -> Plain:
    """Numbers, text, arrays, tables and nests of them, as the built-in types that JSON has."""
    if isinstance(value, np.generic):
        value = float(value) if isinstance(value, np.floating) else value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        _limit(array.size)
        if array.dtype.kind == "f":  # the widest floats do not become Python's by themselves
            array = array.astype(float)
        return array.tolist() if array.dtype.kind in "biufU" else plain(array.tolist())
    if isinstance(value, list | tuple | range):
        _limit(len(value))
        return [plain(item) for item in value]
    if hasattr(value, "__float__"):  # a Fraction or a Decimal
        return float(value)
    advice = "Are the brackets of a call missing?" if callable(value) else "Take them out of it."
    raise Unusable(f"Your answer gave {_kind_of(value)}, where numbers are needed. {advice}")


def _limit(size: int) -> None:
    if size > MOST_VALUES:
        raise Unusable(f"Your answer holds {size:,} values, far more than it should.")


def _kind_of(value: object) -> str:
    return f"an object of type {type(value).__name__}"


def _log_densities(model: Any, points: tuple[dict[str, Any], ...]) -> dict[str, np.ndarray]:
    """Every free variable's log density at each point, and under "observed" that of the data."""
    import pymc as pm
    from pymc.model.transform.conditioning import remove_value_transforms

    if not isinstance(model, pm.Model):
        raise Unusable(f"Return the `pm.Model` itself: your function gave {_kind_of(model)}.")
    model = remove_value_transforms(model)
    names, wanted = [variable.name for variable in model.free_RVs], list(points[0])
    if sorted(names) != sorted(wanted):
        raise Unusable(
            f"The model's unknowns should be {', '.join(wanted)}, but are {', '.join(names)}. "
            "Check the names, and that the data go in through `observed=`."
        )
    for name, shape in model.eval_rv_shapes().items():
        if name in wanted and shape != (size := np.shape(points[0][name])):
            raise Unusable(f"`{name}` should have `shape={size}`, but has the shape {shape}.")
    terms = model.logp(model.free_RVs + model.observed_RVs + model.potentials, sum=False)
    evaluate = model.compile_fn(
        terms, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
    )
    sums = np.array([[np.sum(term) for term in evaluate(point)] for point in points]).T
    return dict(zip(names, sums)) | {"observed": sums[len(names) :].sum(axis=0)}


@contextmanager
def _banning(names: tuple[str, ...]) -> Iterator[None]:
    """Refuse calls to these functions, classes or modules, under whatever alias they are made."""
    banned = {code: name for name in names for code in _code_of(pkgutil.resolve_name(name))}
    used: list[str] = []
    monitor = sys.monitoring
    tool = next(tool for tool in (4, 3, 2, 1) if monitor.get_tool(tool) is None)

    def refuse(code: CodeType, _offset: int) -> None:
        used.append(f"This exercise rebuilds `{banned[code]}`, so your answer may not use it.")
        raise Unusable(used[0])

    monitor.use_tool_id(tool, "bnp")
    monitor.register_callback(tool, monitor.events.PY_START, refuse)
    try:
        for code in banned:
            monitor.set_local_events(tool, code, monitor.events.PY_START)
        yield
    finally:
        for code in banned:
            monitor.set_local_events(tool, code, 0)
        monitor.free_tool_id(tool)
    if used:  # the answer caught the refusal
        raise Unusable(used[0])


def _code_of(thing: Any) -> Iterator[CodeType]:
    if inspect.ismodule(thing) or inspect.isclass(thing):
        home = thing.__name__ if inspect.ismodule(thing) else thing.__module__
        for member in vars(thing).values():
            if (getattr(member, "__module__", None) or "").startswith(home):
                yield from _code_of(member)
    elif inspect.isfunction(function := inspect.unwrap(thing)):
        yield function.__code__
