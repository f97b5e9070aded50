"""The kinds of exercise that a check file is written in: see docs/own-exercises.md."""

import copy
import inspect
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from helpers.grading.answers import Question, Reply, plain
from helpers.grading.compare import as_code, close, shape_of, show
from helpers.grading.diagnoses import diagnose
from helpers.grading.errors import MESSAGES

type Arguments = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    status: Literal["right", "wrong", "not attempted"]
    message: str = ""
    """Why it is wrong. It never holds the expected value, so it can go into feedback."""
    slip: str = ""
    """The name of the known slip, if one was recognised."""
    example: str = ""
    """A failing case with its expected value, as code to paste, for the self-check alone."""


@dataclass(frozen=True)
class Slip:
    """A usual mistake, known by what it gives."""

    name: str
    message: str
    gives: Any = None
    """The wrong result, or a function that works it out as `expected` does the right one."""
    when: Callable[..., Any] | None = None
    """In place of `gives`: a test `when(result, **arguments)` that the wrong result passes."""
    exact: bool = False
    """For a `Value`: a short cut so near the right result that only its exact digits tell."""


@dataclass(frozen=True)
class Exercise:
    """The base of the checked kinds. `name` is what the student's answer is called."""

    name: str
    points: float = field(default=1, kw_only=True)
    hints: Sequence[str] = field(kw_only=True)
    slips: Sequence[Slip] = field(kw_only=True)

    def question(self, rng: np.random.Generator) -> Question:
        return Question(self.name, "value")

    def judge(self, question: Question, reply: Reply) -> Verdict:
        if reply.status == "blank":
            return Verdict("not attempted", reply.reason)
        if reply.status == "failed":
            return Verdict("wrong", reply.reason, example=_pasted(question, len(reply.values)))
        if len(reply.values) != len(question.calls):
            return Verdict("wrong", "Your answer did not give a result for every input.")
        return self._judge(question, reply.values)

    def _judge(self, question: Question, results: Sequence[Any]) -> Verdict:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Choice(Exercise):
    """A choice among words. Each slip `gives` one wrong option; the option left over is right."""

    options: Sequence[str]

    def __post_init__(self) -> None:
        if len(set(self.options) - {slip.gives for slip in self.slips}) != 1:
            raise ValueError(f"{self.name}: every option but one needs a slip that gives it")

    def _judge(self, question: Question, results: Sequence[Any]) -> Verdict:
        for slip in self.slips:
            if close(results[0], slip.gives):
                return Verdict("wrong", slip.message, slip.name)
        if any(close(results[0], option) for option in self.options):
            return Verdict("right")
        return Verdict("wrong", f"Answer with one of {', '.join(map(repr, self.options))}.")


@dataclass(frozen=True, kw_only=True)
class _Computed(Exercise):
    """An answer that is compared with an oracle, or that must have certain properties."""

    expected: Callable[..., Any] | None = None
    """The oracle. It takes, by name, those of the call's arguments that it needs."""
    fault: Callable[..., str | None] | None = None
    """In place of an oracle: `fault(result, **arguments)` says what is wrong, or gives None."""
    rtol: float = 1e-6
    atol: float | Sequence[float] = 0.0

    def __post_init__(self) -> None:
        if (self.expected is None) == (self.fault is None):
            raise ValueError(f"{self.name}: give either `expected` or `fault`")

    def wanted(self, calls: Sequence[Arguments]) -> list[Any]:
        """The oracle's result for each call."""
        return [plain(_apply(self.expected, arguments)) for arguments in calls]

    def fault_in(self, result: Any, wanted: Any, arguments: Arguments) -> str | None:
        """What is wrong with one result, in general terms, or None if it is right."""
        if self.fault is not None:
            try:
                return _apply(self.fault, arguments, result)
            except _WRONG_FORM:
                return f"Your answer is {shape_of(result)}, not what the task describes."
        if close(result, wanted, self.rtol, self.atol):
            return None
        if shape_of(result) != shape_of(wanted):
            return f"Your answer should be {shape_of(wanted)}, but is {shape_of(result)}."
        return "Your answer has the right form, but not the right value."

    def _judge(self, question: Question, results: Sequence[Any]) -> Verdict:
        wanted = self.wanted(question.calls)
        for position, case in enumerate(zip(results, wanted, question.calls)):
            if (fault := self.fault_in(*case)) is None:
                continue
            example = _pasted(question, position, {"gave": case[0], "should give": case[1]})
            if case[0] is None:
                return Verdict("wrong", MESSAGES["none"][question.kind], "no result", example)
            for slip in self.slips:
                if all(self._shows(slip, *each) for each in zip(results, question.calls)):
                    return Verdict("wrong", slip.message, slip.name, example)
            name, message = diagnose(results, wanted, self.rtol, self.atol)
            return Verdict("wrong", message or fault, name, example)
        return Verdict("right")

    def _shows(self, slip: Slip, result: Any, arguments: Arguments) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                if slip.when is not None:
                    return bool(_apply(slip.when, arguments, result))
                return close(result, plain(_apply(slip.gives, arguments)), self.rtol, self.atol)
        except _WRONG_FORM:
            return False


@dataclass(frozen=True, kw_only=True)
class Value(_Computed):
    """A named result, as from an analysis of real data."""

    also: Sequence[Any] = ()
    """Other results that the task's wording allows, each given as `expected` is."""

    def _judge(self, question: Question, results: Sequence[Any]) -> Verdict:
        for slip in self.slips:
            if slip.exact and close(results[0], plain(_apply(slip.gives, {})), rtol=2e-5):
                return Verdict("wrong", slip.message, slip.name)
        for other in self.also:
            if close(results[0], plain(_apply(other, {})), self.rtol, self.atol):
                return Verdict("right")
        return super()._judge(question, results)


@dataclass(frozen=True, kw_only=True)
class Function(_Computed):
    """A function, called on a small example and then on fresh random inputs."""

    inputs: Callable[[np.random.Generator], Arguments]
    """Makes one call's arguments, in the function's order."""
    example: Arguments | None = None
    """Arguments simple enough to follow by hand. They are tried first."""
    repeats: int = 3
    edge_cases: Sequence[Arguments] = ()
    """Arguments that random inputs could miss, such as an empty array. They are tried last."""
    banned: Sequence[str] = ()
    """Dotted names of the modules, classes or functions that the exercise rebuilds."""

    def question(self, rng: np.random.Generator) -> Question:
        calls = [] if self.example is None else [self.example]
        calls += [self.inputs(rng) for _ in range(self.repeats)] + list(self.edge_cases)
        return Question(self.name, "function", tuple(calls), banned=tuple(self.banned))


@dataclass(frozen=True, kw_only=True)
class Model(Exercise):
    """A function that builds a PyMC model, judged by its log density, term by term.

    `expected`, and each slip's `gives`, take the arguments and the unknowns by name. They return
    the log density of each unknown, and under "observed" that of the data; a slip returns only the
    terms that it changes.
    """

    inputs: Callable[[np.random.Generator], Arguments]
    unknowns: Callable[[np.random.Generator], Arguments]
    """Makes a value for each of the model's free variables."""
    expected: Callable[..., dict[str, Any]]

    def question(self, rng: np.random.Generator) -> Question:
        points = tuple(self.unknowns(rng) for _ in range(3))
        return Question(self.name, "model", (self.inputs(rng),), points)

    def _judge(self, question: Question, results: Sequence[Any]) -> Verdict:
        def agreement(oracle: Any) -> dict[str, bool]:
            """For each of an oracle's terms, whether the model has it at every point."""
            rows = [_apply(oracle, question.calls[0] | point) for point in question.points]
            wanted = {name: [np.sum(row[name]) for row in rows] for name in rows[0]}
            given = results[0] if isinstance(results[0], dict) else {}
            return {name: close(given.get(name), wanted[name], atol=1e-5) for name in wanted}

        if not (wrong := [name for name, agrees in agreement(self.expected).items() if not agrees]):
            return Verdict("right")
        for slip in self.slips:
            terms = agreement(slip.gives)
            if all(terms.values()) and terms.keys() & wrong:
                return Verdict("wrong", slip.message, slip.name)
        if wrong == ["observed"] and re.search("inf|nan", str(results[0])):
            return Verdict("wrong", MESSAGES["model"]["impossible"], "impossible data")
        parts = ["the likelihood" if n == "observed" else f"the prior of `{n}`" for n in wrong]
        message = f"Your model differs from the task in {' and '.join(parts)}."
        advice = MESSAGES["model"]["likelihood" if wrong == ["observed"] else "prior"]
        return Verdict("wrong", f"{message} {advice}", "one part")


@dataclass(frozen=True)
class Written:
    """A question answered in words and marked by a person."""

    name: str
    rubric: Sequence[str]
    """What earns each point."""

    @property
    def points(self) -> int:
        return len(self.rubric)


# What a check's own code raises when it meets a result of an unforeseen form.
_WRONG_FORM = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)


def _apply(oracle: Any, arguments: Arguments, *leading: Any) -> Any:
    """Call an oracle with copies of the arguments that it names. A constant stands for itself."""
    if not callable(oracle):
        return oracle
    parameters = inspect.signature(oracle).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    chosen = {name: value for name, value in arguments.items() if takes_all or name in parameters}
    return oracle(*leading, **copy.deepcopy(chosen))


def _pasted(question: Question, position: int, results: Arguments | None = None) -> str:
    """One call as code that a student can run, with its results as comments."""
    if question.kind == "value" or position >= len(question.calls):
        return ""
    call, lines = question.calls[position], []
    for name, value in call.items():
        stored = f'sheet.inputs["{question.name}"][{position}]["{name}"]'
        lines.append(f"{name} = {as_code(value) or stored}")
    lines.append(f"{question.name}({', '.join(call)})")
    for label, result in (results or {}).items():
        if result is not None:
            lines.append(f"\n# {label}:\n" + textwrap.indent(show(result), "# "))
    return "\n".join(lines)
