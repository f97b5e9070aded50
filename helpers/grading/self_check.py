"""The self-check that a student calls from a sheet."""

import difflib
import html
import re
import subprocess
import sys
import time
import warnings
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.display import display
from IPython.utils.capture import capture_output

from helpers.grading import kernel, sheets
from helpers.grading.answers import MOST_SECONDS, Printed, Reply
from helpers.grading.attempts import History, settle
from helpers.grading.errors import MESSAGES, place_of
from helpers.grading.exercises import Exercise, Verdict
from helpers.grading.repairs import explained

MARKS = {"right": "✓", "wrong": "✗", "not attempted": "○"}
COLOURS = {"right": "#009E73", "wrong": "#D55E00", "not attempted": "#8C8C8C", "note": "#0072B2"}
SAY = MESSAGES["self_check"]


class SelfCheck:
    """`check`, `hint`, `summary` and `check_saved` for the answers in a notebook."""

    def __init__(self, sheet: sheets.Sheet, namespace: dict[str, Any]) -> None:
        shell, names = get_ipython(), tuple(sheet.exercises)
        if shell is not None and shell.user_ns is namespace:
            self._history, self._runs = kernel.watch(shell, names)
        else:
            self._history, self._runs = History(names, namespace), {}
        self._sheet, self._namespace = sheet, namespace
        self._hints_given: Counter[str] = Counter()
        self._once_right: set[str] = set()
        self.inputs: dict[str, tuple[dict[str, Any], ...]] = {}
        """The arguments of each call in an exercise's latest check."""

    def check(self, name: Any = ...) -> None:
        """Say whether an answer is right, wrong or not attempted, and why."""
        if (exercise := self._exercise(name)) is None:
            return
        verdict, printed = self._verdict(exercise, sheets.find_saved(self._sheet), explain=True)
        heading = SAY[verdict.status].format(points=_points(exercise.points))
        text, details = verdict.message, verdict.example
        if verdict.status == "right":
            self._once_right.add(name)
        elif verdict.status == "wrong":
            text += f' For a hint, run `sheet.hint("{name}")`.'
        elif verdict.status == "not attempted":
            heading, text = (SAY["unreachable"], text) if text else (heading, SAY["blank"])
        if lines := printed.start.splitlines()[:8]:
            details += "\n# ".join(["\n\n# Your code's printing begins:", *lines])
        title = f"{MARKS[verdict.status]} `{name}` {heading}"
        _Notice(verdict.status, title, text, details.strip()).show()

    def hint(self, name: Any = ...) -> None:
        """Show one more hint each time."""
        if exercise := self._exercise(name):
            self._hints_given[name] += 1
            for number, hint in enumerate(exercise.hints[: self._hints_given[name]], start=1):
                _Notice("note", f"Hint {number} of {len(exercise.hints)}.", hint).show()

    def summary(self) -> None:
        """Show every exercise's state, the sheet's points, and what the saved file lacks."""
        exercises, written = self._sheet.exercises, self._sheet.written
        not_run = exercises.keys() - self._namespace.keys() - self._runs.keys()
        if exercises and not_run == exercises.keys():
            _Notice("note", "Run the notebook first.", SAY["run all"]).show()
            return
        saved = sheets.find_saved(self._sheet)
        width, lines, earned = max(map(len, [*exercises, *written])), [], 0.0
        for name, exercise in exercises.items():
            status = self._verdict(exercise, saved)[0].status
            run = self._runs.get(name)
            note: str = status
            if name in not_run:
                note = "not run yet"
            elif run and run.trouble(saved):
                note = "its cell is broken, changed or gone"
            elif status != "right" and name in self._once_right:
                note += SAY["set again"]
            elif status == "right" and run and saved and run.source not in saved.cells:
                note += ", but not saved yet"
            points = exercise.points if status == "right" else 0
            earned += points
            score = f"{points:g} / {exercise.points:g}"
            lines.append(f"{MARKS[status]} {name:{width}}  {score}  {note}")
        for name, prose in written.items():
            note = SAY["rubric"]
            if saved:
                note = SAY["there" if saved.has_writing(name) else "missing"]
            lines.append(f"✎ {name:{width}}  ? / {prose.points}  written: {note}")
        title = f"{earned:g} of {_points(self._sheet.checked_points)} from the checked exercises."
        advice = SAY["some not run" if not_run else "hand in"]
        _Notice("note", title, advice, "\n".join(lines)).show()

    def check_saved(self) -> None:
        """Run the saved file afresh, as a grader will, and show what it earns."""
        report = SAY["no file"]
        if saved := sheets.find_saved(self._sheet):
            print(f"Running {saved.file} afresh, as it was last saved...")
            command = [sys.executable, "-X", "utf8", "-m", "helpers", "check", f"./{saved.file}"]
            run = subprocess.run(command, capture_output=True, encoding="utf-8")
            report = run.stdout or run.stderr
        title, _, details = report.strip().partition("\n")
        _Notice("note", title, "", details).show()

    def _verdict(
        self, exercise: Exercise, saved: sheets.Saved | None, explain: bool = False
    ) -> tuple[Verdict, Printed]:
        name, printed = exercise.name, Printed()
        if name in self._runs and (trouble := self._runs[name].trouble(saved)):
            return Verdict("wrong", trouble), printed
        question = exercise.question(np.random.default_rng())

        def reply(attempt: int, state: int) -> Reply | None:
            screen: Any = Printed() if attempt or state else printed
            with redirect_stdout(screen), kernel.time_limit(MOST_SECONDS):
                return self._history.reply(question, attempt, state)

        self._history.note()
        start = time.process_time()
        try:
            with capture_output(), warnings.catch_warnings(action="ignore"):
                verdict = settle(exercise, question, reply)
                if explain:
                    self.inputs[name] = question.calls
                    verdict = explained(verdict, exercise, question, self._namespace)
        except (KeyboardInterrupt, TimeoutError) as stop:
            message = SAY["too slow" if isinstance(stop, TimeoutError) else "interrupted"]
            verdict = Verdict("wrong", message.format(place=place_of(stop), seconds=MOST_SECONDS))
        if verdict.status == "right" and time.process_time() - start > MOST_SECONDS / 2:
            verdict = Verdict("right", SAY["slow"].format(seconds=MOST_SECONDS))
        if verdict == Verdict("not attempted"):
            verdict = Verdict("not attempted", self._why_missing(name))
        return verdict, printed

    def _why_missing(self, name: str) -> str:
        others = {key.lower(): key for key in self._namespace.keys() - self._sheet.exercises.keys()}
        for near in difflib.get_close_matches(name.lower(), others, 1, 0.82):
            return SAY["misspelt"].format(near=others[near], name=name)
        return "" if name in self._namespace else SAY["not run"]

    def _exercise(self, name: Any) -> Exercise | None:
        """The exercise of that name, or else None and a notice that says what to type."""
        typed, known = str(getattr(name, "__name__", name)), list(self._sheet.exercises)
        if typed in self._sheet.written:
            _Notice("note", f"`{typed}` is a written answer.", SAY["written"]).show()
        elif not isinstance(name, str) or name not in known:
            names = (f'`"{n}"`' for n in difflib.get_close_matches(typed, known, 1) or known)
            _Notice("note", "Give the exercise's name, in quotes:", " or ".join(names) + ".").show()
        return self._sheet.exercises.get(name) if isinstance(name, str) else None

    def __repr__(self) -> str:
        return f"Self-check for {self._sheet.name}: use .check(name), .hint(name) and .summary()"


def _points(points: float) -> str:
    return f"{points:g} point{'' if points == 1 else 's'}"


def inline_html(text: str) -> str:
    """Text as safe HTML, in which `backticks` mark code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))


@dataclass(frozen=True, repr=False)
class _Notice:
    kind: str
    title: str
    text: str = ""
    details: str = ""

    def show(self) -> None:
        display(self)

    def __repr__(self) -> str:
        return f"{self.title} {self.text}\n{self.details}".strip()

    def _repr_html_(self) -> str:
        style, colour = "color:inherit;background:none", COLOURS[self.kind]  # for dark themes
        words = f"<b>{inline_html(self.title)}</b> {inline_html(self.text)}"
        details = f'<pre style="margin:.6em 0 0;{style}">{html.escape(self.details)}</pre>'
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="border-left:4px solid {colour};'
            f'background:{colour}14;padding:.5em .8em">{words}{self.details and details}</div>'
        ).replace("<code>", f'<code style="{style}">')
