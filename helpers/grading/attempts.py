"""Which version of an answer counts, in the self-check and the class grader alike.

The last attempt counts. It is right if it is right with the notebook's variables as they are now,
or as they were when it was made or soon after. So reusing a variable further down costs nothing,
and check cells play no part. A blank stub is no attempt, and nor is storing a function's result
under the function's own name.
"""

import inspect
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from helpers.grading.answers import MOST_VALUES, Question, Reply, answer
from helpers.grading.exercises import Exercise, Verdict

MOST_ATTEMPTS = 8
MOST_STATES = 8

type ReplyOf = Callable[[int, int], Reply | None]


def settle(exercise: Exercise, question: Question, reply_of: ReplyOf) -> Verdict:
    """The verdict that counts. `reply_of(attempt, state)` is `History.reply`, here or elsewhere."""
    unfinished = ""
    for attempt in range(MOST_ATTEMPTS):
        verdicts = []
        for state in range(MOST_STATES + 1):
            if (reply := reply_of(attempt, state)) is None:
                break
            verdicts.append(exercise.judge(question, reply))
            if verdicts[-1].status == "right":
                return verdicts[-1]
        if not verdicts:
            break
        if verdicts[0].status == "wrong":
            return verdicts[0]
        unfinished = unfinished or verdicts[0].message
    return Verdict("not attempted", unfinished)


class _State(NamedTuple):
    """An answer at one moment, with copies of the variables that it reads, and their cells."""

    answer: Any
    values: dict[str, Any]
    origins: set[tuple[str, str | None]]


class History:
    """Each answer's attempts, and each attempt's states. Call `note` after every cell."""

    def __init__(self, names: Iterable[str], namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self._attempts: dict[str, list[list[_State]]] = {name: [] for name in names}
        self._values: dict[str, Any] = {}
        self._cell_of: dict[str, str | None] = {}

    def note(self, cell: str | None = None) -> None:
        """Remember what has changed. A cell that is run again replaces what it did before."""
        before, now = self._values, dict(self.namespace)
        changed = {key for key in now if key not in before or before[key] is not now[key]}
        self._values = now
        self._cell_of |= dict.fromkeys(changed, cell)
        replaced = {(key, cell) for key in changed if cell is not None}
        for name, attempts in self._attempts.items():
            kept = ([one for one in states if not one.origins & replaced] for states in attempts)
            attempts[:] = filter(None, kept)
            if name not in now or not (read := _names_read(name, self.namespace)) & changed:
                continue
            if name in changed or not attempts or attempts[-1][0].answer is not now[name]:
                attempts.append([])
                del attempts[:-MOST_ATTEMPTS]
            if len(attempts[-1]) < MOST_STATES:
                origins = {(key, self._cell_of[key]) for key in read}
                attempts[-1].append(_State(now[name], {k: _copied(now[k]) for k in read}, origins))

    def reply(self, question: Question, attempt: int, state: int) -> Reply | None:
        """What an attempt gives in one of its states, both counted back from the latest."""
        name, attempts = question.name, self._attempts[question.name]
        if question.kind != "value":
            attempts = [states for states in attempts if callable(states[0].answer)] or attempts
        if attempt >= len(attempts):
            return None
        states = attempts[-1 - attempt]
        versions = [earlier.values for earlier in reversed(states)]
        present = self.namespace | {name: states[0].answer}
        if any(value is not present.get(key) for key, value in versions[0].items()):
            versions.insert(0, {name: states[0].answer})
        return self._answer_with(versions[state], question) if state < len(versions) else None

    def _answer_with(self, values: dict[str, Any], question: Question) -> Reply:
        """A function reads the notebook's own namespace, so the values go there for a moment."""
        present = {key: self.namespace[key] for key in values.keys() & self.namespace.keys()}
        self.namespace.update(values)
        try:
            return answer(question, self.namespace)
        finally:
            for key in values.keys() - present.keys():
                self.namespace.pop(key, None)
            self.namespace.update(present)


def _names_read(name: str, namespace: dict[str, Any]) -> set[str]:
    """A name and, if it is a function from the notebook, every variable that it may read."""
    found, waiting = set(), {name}
    while waiting:
        found.add(next_name := waiting.pop())
        value = namespace[next_name]
        if inspect.isfunction(value) and value.__globals__ is namespace:
            waiting |= (_names_in(value.__code__) & namespace.keys()) - found
    return found


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _copied(value: Any) -> Any:
    """A copy of a list, array or table, which a later cell may change in place."""
    if isinstance(value, list | dict | set):
        return value.copy() if len(value) <= MOST_VALUES else value
    is_table = isinstance(value, np.ndarray) or hasattr(type(value), "iloc")
    return value.copy() if is_table and value.size <= MOST_VALUES else value
