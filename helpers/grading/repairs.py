"""Finding the line at fault in a wrong function, by trying small edits until one makes it right."""

import ast
import contextlib
import inspect
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from helpers.grading.answers import Question, answer
from helpers.grading.errors import MESSAGES
from helpers.grading.exercises import Exercise, Function, Verdict
from helpers.grading.kernel import time_limit

SEARCH_SECONDS = 3


def explained(verdict: Verdict, exercise: Exercise, question: Question, scope: Mapping) -> Verdict:
    """The verdict with the line at fault added, unless it names one of the exercise's own slips."""
    is_known = verdict.slip in {slip.name for slip in exercise.slips}
    # An edit of a simulation's sizes could fill the memory.
    simulates = any(isinstance(v, np.random.Generator) for v in question.calls[-1].values())
    if not isinstance(exercise, Function) or not verdict.example or is_known or simulates:
        return verdict
    try:
        tree = ast.parse(source := inspect.getsource(function := scope[exercise.name]))
    except (OSError, LookupError, TypeError, SyntaxError):
        return verdict
    wanted = exercise.wanted(question.calls)

    def is_right(code: str) -> bool:
        edited = function.__globals__ | {"_np": np}
        limit: Any = time_limit(0.1) if "while" in code else contextlib.nullcontext()
        with contextlib.suppress(Exception), limit:
            exec(f"from __future__ import annotations\n{code}", edited)
            for call, right in zip(question.calls, wanted):
                (result,) = answer(Question(exercise.name, "function", (call,)), edited).values
                if exercise.fault_in(result, right, call):
                    return False
            return True
        return False

    with contextlib.suppress(TimeoutError), time_limit(SEARCH_SECONDS):
        for rule, nodes, code in () if is_right(source) else _edits(source, tree):
            if is_right(code):
                place = _place(nodes, tree, function.__code__.co_firstlineno)
                message = f"{verdict.message} Look at {place}. {rule['message']}"
                return replace(verdict, message=message, slip=rule["name"])
    return verdict


def _edits(source: str, tree: ast.AST) -> Iterator[tuple[dict[str, Any], tuple, str]]:
    """Each rule of messages.toml, the places where it is applied, and the source that results."""
    names = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    pieces: dict[tuple[bool, str], list] = {}
    for node in reversed(list(ast.walk(tree))):  # the smallest piece first
        if isinstance(getattr(node, "ctx", None), ast.Store):
            names.add(ast.unparse(node))
        elif isinstance(node, ast.expr | ast.stmt):
            pieces.setdefault((isinstance(node, ast.stmt), ast.unparse(node)), []).append(node)
    for rule in MESSAGES["repair"]:
        edits = [edit.replace("NAME", name) for edit in rule["edits"] for name in sorted(names)]
        for (is_statement, text), nodes in pieces.items():
            if is_statement != ("statement" in rule):
                continue
            if found := re.fullmatch(rule["pattern"], text):
                # A slip may be in one piece, or repeated in all that are the same.
                groups = dict.fromkeys([*zip(nodes), tuple(nodes)])
                for places, edit in itertools.product(groups, dict.fromkeys(edits)):
                    yield rule, places, _spliced(source, places, found.expand(edit))


def _spliced(source: str, nodes: tuple, new: str) -> str:
    """The source with new code in place of each of these nodes."""
    lines = source.encode().splitlines(keepends=True)  # a node's columns count bytes
    for node in sorted(nodes, key=lambda node: (-node.lineno, -node.col_offset)):
        first, last = node.lineno - 1, node.end_lineno - 1
        code = new if isinstance(node, ast.stmt) else f"({new})"
        piece = code.replace("\n", "\n" + " " * node.col_offset).encode()
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + piece + after]
    return b"".join(lines).decode()


def _place(nodes: tuple, tree: ast.AST, first_line: int) -> str:
    """The first piece of code, with what surrounds it if it is short, and its line."""
    node = min(nodes, key=lambda node: node.lineno)
    parent = next(n for n in ast.walk(tree) if node in ast.iter_child_nodes(n))
    code, around = (ast.unparse(n).partition("\n")[0][:80] for n in (node, parent))
    within = f" in `{around}`" if len(code) < 10 and isinstance(node, ast.expr) else ""
    others = ", and wherever you do the same" if len(nodes) > 1 else ""
    return f"`{code}`{within} in line {first_line + node.lineno - 1}{others}"
