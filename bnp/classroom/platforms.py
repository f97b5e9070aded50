"""How each platform names the files in its download, and so who sent each one."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from bnp.classroom.downloads import Entry, Unreadable
from bnp.classroom.names import name_in, original
from bnp.classroom.records import Sender

# Each pattern is sought in a file's path. `back` is how a name must start for the platform to
# deliver a file, and `number` or `time` orders the attempts.
LAYOUTS = {
    "moodle": r"(?P<back>(?P<name>[^/]+?)_(?P<id>\d+)_assignsubmission_[a-z]+_?/?)",
    "ilias": r"(Abgaben|Submissions)/(?P<last>[^/_]+)_(?P<name>[^/]+)_[^/_]+_(?P<id>\d+)/",
    "blackboard": r"(?P<name>[^/]+)_attempt_(?P<time>\d{4}(-\d\d){5})",
    "brightspace": r"(?P<id>\d+)-\d+ - (?P<name>[^/]+?) - (?P<time>[^/]*?\d{4}[^/]*?)(/| - )",
    "canvas": r"(?P<back>((?P<anonymous_late>LATE_)?(?P<anonymous>anon_[^\W_]+)"
    r"|(?P<name>[^/]+?)(?P<late>_(?i:late))?_(?P<id>[1-9]\d*))"
    r"_((?P<number>[1-9]\d*)_|(?=(link|text)\.html$)))[^/]*\.\w+(/|$)",
}
TIMES = ("%Y-%m-%d-%H-%M-%S", "%b %d, %Y %I:%M %p", "%d %B, %Y %I:%M %p", "%d %B %Y %H:%M")

_PATTERNS = {platform: re.compile(f"/{pattern}") for platform, pattern in LAYOUTS.items()}
_BLIND = re.compile(r"(Participante?|Teilnehmer\W?(in)?|Deelnemer|Partecipante)? ?\d*")
_BESIDE = re.compile(r"index\.html|.*\.(csv|xlsx?)", re.IGNORECASE)
_RECEIPT = re.compile(r"\w+: *(?P<name>.+) \((?P<login>\S+)\)\s")


@dataclass(frozen=True)
class HandedIn:
    sender: Sender
    entry: Entry
    hand_back: str = ""
    late: bool | None = None
    number: int = 0
    date: float = 0
    """As the platform states it."""


def sender_on(platform: str, name: str, id: str) -> Sender:
    """Moodle's numbers, and Canvas's anonymous ones, change with every assignment."""
    if platform == "moodle":
        blind = bool(_BLIND.fullmatch(name))
        return Sender(f"Participant {id}" if blind else name, id, platform, anonymous=blind)
    if id.startswith("anon_"):
        return Sender(name, id, platform, anonymous=True)
    return Sender(name or id, id, platform, f"{platform}:{id}")


def by_sender(entries: list[Entry], sheets: Collection[str]) -> list[list[HandedIn]]:
    """Each sender's files. An entry's first part is the folder, zip or notebook that was given."""
    depth = _wrappers(entries, sheets)
    files = [
        attribute(entry, depth, sheets) or _by_name(entry, depth, sheets)
        for entry in entries
        if len(entry.parts) > depth
    ]
    files = [file for file in files if file.sender.platform or not _is_beside(file.entry, depth)]
    settled: list[HandedIn] = []
    for own in _grouped(files):
        if own[0].sender.platform == "blackboard":
            own = _with_login(own, files)
        elif own[0].sender.platform == "canvas" and _only_looks_like_canvas(own, depth):
            own = [_by_name(file.entry, depth, sheets) for file in own]
        settled += own
    return _grouped(settled)


def attribute(entry: Entry, depth: int, sheets: Collection[str]) -> HandedIn | None:
    """A file as some platform's, if it is named like one."""
    for platform, pattern in _PATTERNS.items():
        if platform != "canvas":
            match = pattern.search(entry.path())
        else:  # so loose a pattern is trusted only at the top, and with a person's name
            match = pattern.match(entry.path(depth))
            if match and match["name"] and not name_in(match["name"], sheets):
                continue
        if match:
            found = defaultdict(str, match.groupdict(""))
            name = found["anonymous"] or f"{found['name']} {found['last']}".strip()
            sender = sender_on(platform, name, found["id"] or name)
            late = bool(found["late"] or found["anonymous_late"]) if platform == "canvas" else None
            time = _time(found["time"])
            back = found["back"] if platform != "canvas" or found["number"] else ""
            return HandedIn(sender, entry, back, late, int(found["number"] or time), time)
    return None


def _by_name(entry: Entry, depth: int, sheets: Collection[str]) -> HandedIn:
    stem = entry.stem(depth)
    name = name_in(stem, sheets)
    return HandedIn(Sender(name or stem, anonymous=not name), entry)


def _wrappers(entries: list[Entry], sheets: Collection[str]) -> int:
    """How many folders hold the whole class. One that holds a single student's is not counted."""
    work = [entry for entry in entries if entry.is_notebook or entry.is_zip]
    entries = [e for e in entries if e.read is None or not _BESIDE.fullmatch(e.parts[-1])]
    depth = 0
    while len({entry.parts[depth] for entry in entries if entry.parts[depth:]}) == 1:
        inside = [entry for entry in entries if entry.parts[depth + 1 :]]
        on_platform = any(attribute(entry, depth + 1, sheets) for entry in inside)
        if not inside or (not on_platform and _is_one_students(work or inside, depth, sheets)):
            break
        depth += 1
    return depth


def _is_one_students(work: list[Entry], depth: int, sheets: Collection[str]) -> bool:
    """Whether the folder at this depth is, going by its name and the names in it."""
    stems = [entry.stem(depth + 1) for entry in work if entry.parts[depth + 1 :]]
    if _is_work_folder(work, depth, sheets):
        return True
    if not name_in(work[0].stem(depth), sheets):
        return False
    in_files = all(len(entry.parts) == depth + 2 and entry.read for entry in work)
    if any(name_in(stem, sheets) for stem in stems):
        return in_files and len(work) == 1 and depth > 0
    if in_files:  # `lab` beside `lab (1)`, as a browser saves them, may well be two people's
        return depth > 0 or len(set(map(original, stems))) == len(stems)
    return len(work) == 1 or len(set(stems)) == 1 and _is_work_folder(work, depth + 1, sheets)


def _is_work_folder(work: list[Entry], depth: int, sheets: Collection[str]) -> bool:
    """Whether it is laid out as `bnp lab` leaves it, with sheets under their own names."""
    own = [entry for entry in work if entry.parts[depth + 1 : -1] == ("exercises",)]
    return 2 * sum(not name_in(entry.stem(), sheets) for entry in own) > len(own)


def _is_beside(entry: Entry, depth: int) -> bool:
    """Whether it is a list that lies beside the students' work."""
    return len(entry.parts) <= depth + 1 and bool(_BESIDE.fullmatch(entry.parts[-1]))


def _only_looks_like_canvas(files: list[HandedIn], depth: int) -> bool:
    """Names with a date or a sheet's number in them can, and would merge students."""
    repeated = len({f.number for f in files}) < len({f.entry.parts[depth] for f in files})
    return repeated or len({file.sender for file in files}) > 1


def _with_login(own: list[HandedIn], everyone: list[HandedIn]) -> list[HandedIn]:
    """Blackboard joins the title to the login with `_`, which both may hold. Receipts settle it."""
    joined = own[0].sender.name
    name = login = joined.rpartition("_")[2]
    if any(f.sender.name != joined and f.sender.name.endswith(f"_{login}") for f in everyone):
        name = login = joined.partition("_")[2]
    for entry in (file.entry for file in own):
        if entry.read and re.search(r"_attempt_[\d-]+\.txt$", entry.parts[-1]):
            with contextlib.suppress(Unreadable):
                receipt = _RECEIPT.match(entry.read().decode("utf-8-sig", "replace"))
                if receipt and joined.endswith(f"_{receipt['login']}"):
                    name, login = receipt["name"], receipt["login"]
    return [replace(file, sender=sender_on("blackboard", name, login)) for file in own]


def _grouped(files: Iterable[HandedIn]) -> list[list[HandedIn]]:
    senders: dict[object, list[HandedIn]] = {}
    for file in files:
        sender = file.sender
        senders.setdefault(sender.account if sender.account else sender, []).append(file)
    return list(senders.values())


def _time(text: str) -> float:
    """Seconds since 1970, or 0 for a form that is not known."""
    text = re.sub(r" (\d\d?)[:_]?(\d\d)( [AP]M)?$", r" \1:\2\3", " ".join(text.split()))
    for form in TIMES:
        with contextlib.suppress(ValueError, OSError):
            return datetime.strptime(text, form).timestamp()
    return 0
