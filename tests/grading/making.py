"""A small course, and notebooks and downloads for it."""

import csv
import json
import os
import re
import warnings
import zipfile
from datetime import datetime

from helpers.grading.answers import answer
from helpers.grading.repairs import explained

CHECKS = """
import numpy as np
from helpers.grading.exercises import Choice, Function, Slip, Value, Written

EXERCISES = [
    Choice("guess", options=["up", "down"], slips=[Slip("down", "It does not fall.", "down")],
           hints=["Draw it."]),
    Function("spread", points=2, example={"x": np.array([1.0, 3, 5])},
             inputs=lambda rng: {"x": rng.normal(size=6)}, expected=lambda x: np.std(x, ddof=1),
             banned=["statistics"], slips=[Slip("divided by n", "Use n - 1.", lambda x: np.std(x))],
             hints=["Start from the mean.", "The last hint nearly gives it away."]),
    Value("total", points=4, expected=8675.309, hints=["Add them."], slips=[]),
    Written("why", rubric=["Says why.", "Says how."]),
]
"""
OPEN = 'import numpy as np\nfrom helpers.grading import open_sheet\nsheet = open_sheet("stats")'
GUESS = 'guess = "up"'
SPREAD = "def spread(x):\n    return np.sqrt(np.sum((x - x.mean()) ** 2) / (len(x) - 1))"
SLIP = "def spread(x):\n    return np.std(x)"
TOTAL = "total = 8000 + 675.309"
RIGHT = [OPEN, GUESS, SPREAD, TOTAL]
PLACEHOLDER = "*Double-click here and replace this line with your answer.*"


def written(text):
    return ("markdown", f"**Written answer: `why`**\n\n{text}")


BLANK = [
    OPEN,
    "guess = ...",
    "def spread(x):\n    raise NotImplementedError",
    "total = ...",
    ("markdown", "## 4. Explain\n\nWhy does $\\sigma^2$ matter?"),
    written(PLACEHOLDER),
    ("markdown", "## Your points"),
    "sheet.summary()",
]
SOLUTION = [
    ("markdown", "# Sheet 1 · Statistics"),
    *RIGHT[:2],
    ("markdown", "## 2. The spread"),
    *RIGHT[2:],
    BLANK[4],
    written("<!-- BEGIN SOLUTION -->\nThe model's own words.\n<!-- END SOLUTION -->"),
]


def try_exercise(exercise, namespace, rng):
    """Both halves of a check, in this process."""
    question = exercise.question(rng)
    verdict = exercise.judge(question, answer(question, namespace))
    with warnings.catch_warnings(action="ignore"):
        return explained(verdict, exercise, question, namespace)


def notebook(*cells):
    """A notebook with no metadata at all. A cell is code, or a pair of a type and a source."""
    pairs = [("code", cell) if isinstance(cell, str) else cell for cell in cells]
    return json.dumps({"cells": [{"cell_type": kind, "source": text} for kind, text in pairs]})


def sheet(*cells, answer=PLACEHOLDER):
    return notebook(*cells, written(answer))


def answering(text, name="stats", cells=RIGHT):
    """Either sheet of the course, with a written answer."""
    content = sheet(*cells, answer=text)
    if name == "other":
        content = re.sub(r"\b(guess|spread|total|why)\b", r"other_\1", content)
    return content.replace("stats", name)


def moodle(name, number, file="lab.ipynb"):
    return f"{name}_{number}_assignsubmission_file/{file}"


def make_folder(root, files, day=None):
    """`day` dates the files, in January 2026."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        if day:
            os.utime(root / name, (datetime(2026, 1, day).timestamp(),) * 2)
    return root


def make_zip(path, files, day=1):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, (2026, 1, day, 0, 0, 0))
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def make_course(root):
    files = {
        "exercises/checks/stats.py": CHECKS,
        "exercises/stats.ipynb": notebook(*BLANK),
        "solutions/stats.ipynb": notebook(*SOLUTION),
        "exercises/checks/other.py": CHECKS.replace('("', '("other_'),
    }
    return make_folder(root, files)


def read_csv(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def write_csv(path, rows, delimiter=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
