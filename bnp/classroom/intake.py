"""From a download to attempts: for each sender and sheet, the best of the files in it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bnp.classroom.downloads import Entry, Unreadable, inside_zip, open_download
from bnp.classroom.names import copy_number
from bnp.classroom.notebooks import Notebook, parse
from bnp.classroom.platforms import HandedIn, by_sender
from bnp.classroom.records import Attempt, Sender, fingerprint
from bnp.classroom.teacher import Course

_HANDED_OUT = {"solutions", "lectures"}


@dataclass(frozen=True)
class Parcel:
    """What one sender has in a download."""

    sender: Sender
    attempts: dict[str, Attempt]
    """By sheet."""
    paths: list[str]


@dataclass
class _Survey:
    """What one sender's files turned out to be."""

    files: list[HandedIn]
    attempts: dict[str, list[Attempt]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @property
    def is_work_folder(self) -> bool:
        return any("exercises/" in one.file for own in self.attempts.values() for one in own)

    @property
    def sheets(self) -> list[str]:
        """Those that were meant. A whole work folder stands for the last one with work in it."""
        worked = [name for name, own in self.attempts.items() if not all(a.blank for a in own)]
        if self.is_work_folder:
            return sorted(worked)[-1:] or list(self.attempts) * (len(self.attempts) == 1)
        return worked or list(self.attempts)


def read_download(
    submissions: Path, out: Path, course: Course, stated: Sequence[str]
) -> tuple[list[Parcel], list[str]]:
    """Each sender's attempts, and the sheets that were set."""
    with open_download(submissions, out) as entries:
        surveys = [_survey(files, course) for files in by_sender(entries, course.names)]
    if not surveys:
        raise ValueError(f"SUBMISSIONS {str(submissions)!r} holds nobody's work")
    expected = list(stated) or _usual_sheets(surveys)
    return [_parcel(survey, expected, bool(stated), submissions) for survey in surveys], expected


def attempt_from(file: HandedIn, path: str) -> Attempt:
    """An attempt as far as its file's name and date describe it."""
    date = file.date or file.entry.modified
    copy = copy_number(path.lower().rpartition(".ipynb")[0])
    return Attempt(file.sender, path, date, file.number, copy, file.late, file.hand_back)


def _survey(files: list[HandedIn], course: Course) -> _Survey:
    survey = _Survey(files)
    found = [(file, entry) for file in files for entry in _notebooks(file, course, survey.faults)]
    if any("exercises" in entry.parts[:-1] for _, entry in found):  # a whole work folder
        found = [
            (file, entry)
            for file, entry in found
            if not _HANDED_OUT & {*entry.parts[-2:-1]} and entry.parts[-1] != "contents.ipynb"
        ]
    for file, entry in sorted(found, key=lambda pair: (pair[1].modified, pair[1].parts)):
        assert entry.read
        try:
            notebook = parse(entry.read(), entry.parts[-1])
        except Unreadable as error:
            survey.faults.append(str(error))
            continue
        if not (sheets := course.sheets_in(notebook)):
            opens = "".join(f" (it opens {name})" for name in notebook.sheet_names[:1])
            survey.faults.append(f"{entry.parts[-1]} is no sheet of this course{opens}")
        for sheet in sheets:
            attempt = attempt_from(file, "/".join(entry.parts[1:] or entry.parts))
            survey.attempts.setdefault(sheet, []).append(_filled(attempt, notebook, course, sheet))
    return survey


def _notebooks(file: HandedIn, course: Course, faults: list[str]) -> Iterator[Entry]:
    entries = [file.entry]
    try:
        if file.entry.is_zip:
            inner = inside_zip(file.entry)
            if sum(bool(own[0].sender.platform) for own in by_sender(inner, course.names)) > 1:
                name = file.entry.parts[-1]
                raise Unreadable(f"{name} is a whole class's download: grade it by itself")
            entries = [replace(one, parts=file.entry.parts + one.parts[1:]) for one in inner]
    except Unreadable as error:
        faults.append(str(error))
    return (entry for entry in entries if entry.is_notebook)


def _filled(attempt: Attempt, notebook: Notebook, course: Course, sheet: str) -> Attempt:
    given = {source for _, source in course.notebook("exercises", sheet).cells}
    attempt.written, attempt.other_text = notebook.writing(given)
    attempt.cells, attempt.code = fingerprint(notebook.cells), notebook.code
    attempt.blank = notebook.is_blank(course.sheet(sheet).exercises)
    return attempt


def _usual_sheets(surveys: list[_Survey]) -> list[str]:
    """The sheets that most of the class handed in."""
    counts = Counter(sheet for survey in surveys for sheet in survey.sheets)
    students = sum(bool(survey.sheets) for survey in surveys)
    return sorted(sheet for sheet, count in counts.items() if 2 * count > students)


def _parcel(survey: _Survey, expected: list[str], stated: bool, source: Path) -> Parcel:
    sender = survey.files[0].sender
    graded = [name for name in expected if name in survey.attempts]
    # A platform's download is one assignment. A plain folder may mix sheets on purpose.
    misses = sender.platform and expected and not graded
    if not (stated or misses or (survey.is_work_folder and graded)):
        graded += [name for name in survey.sheets if name not in expected]
    attempts = {name: _best(survey.attempts[name], survey.faults) for name in graded}
    for name in graded:
        if expected and name not in expected:
            attempts[name].hand_back = ""  # that is for this assignment, not the sheet's own
            attempts[name].notes.append(f"most of the class handed in {', '.join(expected)}")
    if stated or not graded:
        missing = [name for name in expected or [""] if name not in graded]
        attempts |= {name: _without_work(survey, bool(graded)) for name in missing}
    if not sender.id:
        work = [one.cells or one.problem for one in attempts.values()]
        sender = replace(sender, files=fingerprint(work, str(source) * sender.anonymous))
    for attempt in attempts.values():
        attempt.sender = sender
    return Parcel(sender, attempts, [file.entry.path() for file in survey.files])


def _best(attempts: list[Attempt], faults: list[str]) -> Attempt:
    *others, best = sorted(attempts, key=lambda one: (not one.blank, one.number, one.copy))
    best.date = max(one.date for one in attempts if one.blank == best.blank)
    if others:
        counted, *rest = (one.file.rpartition("/")[2] for one in (best, *others))
        best.notes.append(f"{len(attempts)} attempts: {counted} counted, not {_listed(rest)}")
    if faults:
        best.notes.append(_listed(faults))
    return best


def _without_work(survey: _Survey, has_other_sheets: bool) -> Attempt:
    names = [file.entry.parts[-1] for file in survey.files if file.entry.read]
    last = max(survey.files, key=lambda file: (file.number, "_file" in file.hand_back))
    attempt = attempt_from(last, _listed(names))
    if survey.faults:
        attempt.problem = _listed(survey.faults)
    elif has_other_sheets:
        attempt.problem = "not handed in"
    elif survey.sheets:
        attempt.problem = f"wrong sheet ({_listed(survey.sheets)})"
    elif survey.attempts:
        attempt.problem = "only blank sheets"
    else:
        attempt.problem = f"no notebook, only {_listed(names)}" if names else "no notebook"
    return attempt


def _listed(items: list[str]) -> str:
    return "; ".join(items[:5]) + (f"; and {len(items) - 5} more" if len(items) > 5 else "")
