"""People's names: finding one in a file's name, and telling whether two mean the same person."""

import functools
import re
import unicodedata
from collections.abc import Collection
from difflib import SequenceMatcher

# What people call files and folders, in English and German. Such a name is nobody's.
_COMMON = """
    abgabe abgaben analysis answer answers assignment aufgabe blatt bnp class code complete
    completed copy course desktop documents done download downloads draft ex exercise exercises file
    files final fixed graded hausaufgabe homework hw in inbox kopie lab late latest loesung lösung
    mine my mywork new notebook notebooks of old problem ps pset redo resub resubmission resubmitted
    revised set sheet sheets solution solved students submission submissions submitted task temp tmp
    uebung untitled update updated v version week woche work worked worksheet übung
"""
_COMMON_WORDS = frozenset(_COMMON.split())
_NUMBERED = re.compile(rf"(?<![^\W_])({'|'.join(sorted(_COMMON_WORDS))})[ _-]?\d\d?(?![^\W_])")
# Browsers, Jupyter and `bnp lab` mark a copy so. Canvas's bare `-2` may also be part of a name.
_COPY = re.compile(r"(?i)(?: ?\((\d\d?)\)|-Copy(\d+)|-(?P<bare>\d{1,3})|\.update-\w+)$")
_STROKES = str.maketrans("łøđı", "lodi")


def copy_number(stem: str) -> int:
    """2 for `lab (2)`, `lab-Copy2` and `lab-2`, and 0 for `lab`."""
    found = _COPY.search(stem)
    return int(found[found.lastindex]) if found and found.lastindex else 0


def original(stem: str) -> str:
    """`lab` for `lab (2)` and `lab-Copy2`. But `student-2` stays."""
    found = _COPY.search(stem)
    return stem[: found.start()] if found and not found["bare"] else stem


def name_in(stem: str, sheets: Collection[str]) -> str:
    """The person in the name of a file or folder, or nothing, as for `01_linear_regression (2)`."""
    name = original(stem)
    for sheet in sorted(sheets, key=len, reverse=True):
        spelt = "[ _-]".join(map(re.escape, sheet.split("_")))
        name, count = re.subn(rf"(?i)(?<![^\W_]){spelt}(?![^\W_])", " ", name)
        name = name.strip(" _-–.()") if count else name
    common = _COMMON_WORDS.union(re.findall(r"[^\W_]{2,}", " ".join(sheets).casefold()))
    own = [word for word in re.findall(r"[^\W\d_]+|\d{3,}", name.casefold()) if word not in common]
    return name if own or stem.isdecimal() and stem not in common else ""


def same(one: str, other: str) -> bool:
    """`Ann Lee`, `ann_lee_sheet2`, `Lee, Ann` and Canvas's `leeann` are, but `Lee Ann` is not."""
    first, second = _words(one), _words(other)
    if (len(first) == 1) != (len(second) == 1):
        return bool(_run_together(first) & _run_together(second))
    return first == second if first else one == other


def alike(one: str, other: str) -> bool:
    """Whether they could be the same person's: but for order, accents, a part or a letter."""
    if same(one, other) or could_be(one, other) or could_be(other, one):
        return True
    first, second = _words(_bare(one)), _words(_bare(other))
    if first and second and (set(first) <= set(second) or set(second) <= set(first)):
        return True
    return re.findall(r"\d+", "".join(first)) == re.findall(r"\d+", "".join(second)) and any(
        (pair := SequenceMatcher(None, a, "".join(b))).quick_ratio() > 0.9 and pair.ratio() > 0.9
        for words, b in ((first, second), (second, first))
        for a in _run_together(words)
    )


def squeezed(name: str) -> str:
    """Its letters and digits, which are all that platforms keep of a group's name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", name).casefold())


def could_be(saved: str, text: str, lost: str = "?_") -> bool:
    """Whether `saved` is `text`, but for accented letters that an old encoding has `lost`."""
    return len(saved) == len(text) and all(
        a == b or (a in lost and not b.isascii()) for a, b in zip(saved, text)
    )


@functools.lru_cache(1 << 14)
def _words(name: str) -> tuple[str, ...]:
    last, _, first = unicodedata.normalize("NFC", name).casefold().partition(",")
    return tuple(re.findall(r"[^\W_]+", _NUMBERED.sub("", f"{first} {last}")))


@functools.lru_cache(1 << 14)
def _run_together(words: tuple[str, ...]) -> set[str]:
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}


@functools.lru_cache(1 << 14)
def _bare(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold().translate(_STROKES))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
