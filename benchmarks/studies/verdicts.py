"""How often the self-check refuses a right answer, passes a wrong one, and names the slip.

`python -m benchmarks.studies.verdicts FOLDER` runs another corpus, and lists what went amiss.
"""

import argparse
import contextlib
import io
import linecache
import os
import tomllib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import FOLDER, table
from bnp.building import notebooks
from bnp.markers import SOLUTION
from helpers import course
from helpers.grading.answers import MOST_SECONDS, answer
from helpers.grading.errors import MESSAGES, reason_for
from helpers.grading.exercises import Exercise, Verdict
from helpers.grading.kernel import time_limit
from helpers.grading.repairs import explained
from helpers.grading.sheets import load_sheet

CORPUS = FOLDER / "verdicts"


@dataclass(frozen=True)
class Trial:
    sheet: str
    entry: dict[str, str]
    verdict: Verdict

    @property
    def outcome(self) -> str:
        if self.entry["label"] == "right":
            return "passed" if self.verdict.status == "right" else "refused"
        if self.verdict.status == "right":
            return "false pass"
        if self.verdict.slip == "one part":
            return "part named"
        return "cause named" if self.verdict.slip else "unexplained"


def run(corpus: Path = CORPUS) -> str:
    return report(list(trials(corpus)), corpus)


def report(done: list[Trial], corpus: Path) -> str:
    outcomes = [trial.outcome for trial in done]
    right = sum(trial.entry["label"] == "right" for trial in done)
    wrong, cause, part = len(done) - right, *map(outcomes.count, ["cause named", "part named"])
    rows = [
        ("Right answers refused", outcomes.count("refused"), right),
        ("Wrong answers passed", outcomes.count("false pass"), wrong),
        ("Wrong answers explained", cause + part, wrong),
        ("Of those, told only which number or which part of a model is wrong", part, wrong),
    ]
    shares = [(*row, f"{row[1] / max(row[2], 1):.0%}") for row in rows]
    origin = (corpus / "ORIGIN.md").read_text("utf-8") if (corpus / "ORIGIN.md").exists() else ""
    return f"""## The self-check's verdicts

{len(done)} model-labelled answers to {len({trial.sheet for trial in done})} sheets.
{origin.strip()}

{table(["", "Answers", "Out of", "Share"], shares)}

Each answer runs after the solution's cells above it, and is checked once. A wrong one counts as
explained if its message names a known slip, a general mistake, the piece of code at fault, the
meaning of an error, or the part that is wrong. A bare error, shape or "not the right value" does
not count. Whether the cause that is named is the one that the label gives is not tested.
"""


def trials(corpus: Path) -> Iterator[Trial]:
    """Each file is named after its sheet, and lists `[[answer]]` tables."""
    for file in sorted(corpus.glob("*.toml")):
        entries = tomllib.loads(file.read_text("utf-8"))["answer"]
        sheet = load_sheet(course.checks_folder(course.ROOT) / f"{file.stem}.py")
        for entry in entries:
            if entry["exercise"] not in sheet.exercises or entry["label"] not in ("right", "wrong"):
                raise ValueError(f"{file.name}: unknown exercise or label in {entry}")
        for name, given in _before_each_answer(file.stem, list(sheet.exercises)):
            for seed, entry in enumerate(entries):
                if entry["exercise"] == name:
                    with _quietly():
                        verdict = _verdict(sheet.exercises[name], entry["code"], dict(given), seed)
                    yield Trial(file.stem, entry, verdict)


def _before_each_answer(sheet: str, names: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each exercise's name, and the variables that a student has when they come to answer it."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    for cell in notebooks.read(course.ROOT / "solutions" / f"{sheet}.ipynb").cells:
        if cell.cell_type == "code" and not cell.source.startswith("sheet."):
            given = dict(namespace)
            with _quietly():
                exec(cell.source, namespace)
            for name in (name for name in names if name in namespace and name not in given):
                with _quietly():
                    exec(SOLUTION.sub(r"\g<indent>pass", cell.source), given)
                yield name, {key: value for key, value in given.items() if key != name}


def _verdict(exercise: Exercise, code: str, namespace: dict[str, Any], seed: int) -> Verdict:
    """The self-check's verdict. An error that is put in plain words counts as a named slip."""
    linecache.cache["<answer>"] = (len(code), None, code.splitlines(keepends=True), "<answer>")
    namespace |= {k: v.copy() for k, v in namespace.items() if isinstance(v, np.ndarray | list)}
    question = exercise.question(np.random.default_rng(seed))
    try:
        with time_limit(MOST_SECONDS):
            exec(compile(code, "<answer>", "exec"), namespace)
        with time_limit(MOST_SECONDS):
            reply = answer(question, namespace)
    except Exception as error:
        verdict = Verdict("wrong", reason_for(error))
    else:
        verdict = explained(exercise.judge(question, reply), exercise, question, namespace)
        if reply.status == "answered" or not verdict.message:
            return verdict
    is_bare = verdict.message.startswith("Your code raised") and not any(
        meaning["message"] in verdict.message for meaning in MESSAGES["error"]
    )
    return Verdict(verdict.status, verdict.message, verdict.slip or ("" if is_bare else "error"))


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true", help="list the explained answers too")
    options, done = parser.parse_args(), []
    os.environ["MPLBACKEND"] = "agg"
    for trial in trials(options.folder):
        done.append(trial)
        if trial.outcome not in (("passed",) if options.all else ("passed", "cause named")):
            print(f"{trial.outcome.upper()}: {trial.sheet} {trial.entry['exercise']}")
            print(f"  label: {trial.entry.get('slip', 'right')}\n  check: {trial.verdict.message}")
    print(report(done, options.folder))


if __name__ == "__main__":
    main()
