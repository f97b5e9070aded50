"""One result as papers print it, such as `Study 2: t(40) = −2.9, p = .006`."""

import functools
import re
import unicodedata
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from helpers import tables

EXAMPLES = "t(88)=2.1, F(1,100)=9.1, r(147)=.246, z=3.45, chi2(1)=9.1 or p=.012"
INEXACT = "enter the test statistic, as in t(88)=2.1, or the exact p value"
SIGNED = ("t", "r", "z")

_CHI = r"(?:chi|χ|x)[ _-]?(?:\^?2\^?|squared?|sq)"
_TESTS = {"chi2": _CHI + "|chi|χ", "t": "t", "F": "f", "r": "r", "z": "z", "p": "p"}
_VALUE = r"[-+]?\s?(?:[1-9]\d{0,2}(?:,\d{3})+\.\d+|\d+(?:[.,]\d+)?|[.,]\d+)(?:e[-+]?\d+)?"
_STATISTIC = re.compile(
    rf"(?<!\w)(?:(?P<test>{_TESTS['chi2']}|[tfr])\s*[(\[](?P<df>[^()\[\]]*)[)\]]|z)"
    rf"\s*=\s*(?P<value>{_VALUE})",
    re.IGNORECASE,
)
_P = re.compile(rf"(?i)(?:(?<!\w)p(?:[ -]value)?\s*=|^=|^(?={_VALUE}\**$))\s*(?P<value>{_VALUE})")
_BOUND = re.compile(r"(?:(?<!\w)p(?:[ -]value)?\s*|^)[<>≤≥]|^n\.?s\.?$", re.IGNORECASE)
_ANY_TEST = re.compile(r"\w\s*[(\[]\s*\d[^()\[\]]*[)\]]\s*[=<>]")
_ONE_SIDED = re.compile(r"\b(?:one|1)[ -]?(?:tail|sided)", re.IGNORECASE)
_RUNS_ON = re.compile(r"\.?\w|[\s,;.]*(?:[-+/x×*^·]\s*)?\.?\d|\s*%")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?")
# Typesetting, undone in this order.
_MARKUP = {
    r"</?(?:i|b|em|su[bp])>|\\(?:math|text)(?:it|rm|bf)|\\left|\\right|\\[,;()]|[$`{}]": "",
    r"\\(?=chi|times|cdot|%)": "",
    r"(?<![\w*])[*_]{1,3}([^\W_]+(?:\^2\^?)?)[*_]{1,3}(?![^\W_])": r"\1",  # *t*
    r"(?<=p)\s*=\s*(?=10\s?\^?[-−–]\d)": "= 1 × ",
    r"(?<=\d)\s*(?:[x×*·⋅]|times|cdot)\s*10\s?\^?(?:[-−–]\s?(\d+)\^?|\([-−–](\d+)\))": r"e-\1\2",
    r"(?<!\w)([tf])[_~]?(\d[\d.]*(?:, ?\d[\d.]*)?)~?\s*=": r"\1(\2) =",  # subscripts
    rf"(?<!\w)(t|{_CHI})(\s*=\s*\S+), df = ([\d.]*\d)": r"\1(\3)\2",  # as R prints
}


class Result(NamedTuple):
    study: str
    test: str
    df1: float
    df2: float
    value: float
    sign: int = 0
    """1 or -1, or 0 if the direction is not known."""

    def checked(self) -> Self:
        """This result with its value's sign dropped, if such a result is possible."""
        _, test, df1, df2, value, _ = self
        if not abs(value) < 1e100:
            raise ValueError(f"{test} is missing or infinite")
        if test == "p" and value == 0:
            raise ValueError(f"p = 0 is rounded, never exact: {INEXACT}")
        if test == "p" and not 0 < value <= 1:
            raise ValueError(f"p must lie between 0 and 1, but is {value:g}")
        if test == "r" and abs(value) >= 1:
            raise ValueError(f"r must lie between -1 and 1, but is {value:g}")
        if test in ("F", "chi2") and value < 0:
            raise ValueError(f"{test} cannot be negative")
        for df in {"z": (), "p": (), "F": (df1, df2)}.get(test, (df1,)):
            if not 1 <= df <= 1e9:
                raise ValueError(f"{test} needs degrees of freedom from 1 to a billion, not {df:g}")
        return self._replace(value=abs(value))


def read_result(line: object) -> Result:
    """The one result in a line, or a number as a p value. A ValueError says why there is none."""
    if not isinstance(line, str):
        return Result("", "p", np.nan, np.nan, float(line) if isinstance(line, Real) else np.nan)
    line = _without_markup(line)
    plain = re.sub("[−–‑‐—]", "-", line)
    match = _STATISTIC.search(plain)
    if match is None:
        match = _P.search(plain)
        if match is None and _BOUND.search(plain):
            raise ValueError(f"this is not an exact p value: {INEXACT}")
        # A p that follows a statistic which we cannot read may well be rounded.
        if match is None or "=" in re.sub(r"\([^()]*\)", "", plain[: match.start()]):
            raise ValueError(f"write it like {EXAMPLES}")
    before, after = plain[: match.start()], plain[match.end() :]
    if _RUNS_ON.match(after):
        raise ValueError(f"the number runs on into {after.strip()!r}")
    if _ANY_TEST.search(f"{before} | {after}") or match.re.search(f"| {after}"):
        raise ValueError("give one result a line")
    test = "p" if match.re is _P else test_named(match["test"] or "z")
    if test == "p" and _ONE_SIDED.search(plain):
        raise ValueError("this p is one-sided: enter the test statistic, or the two-sided p")
    df1, df2 = _degrees(test, match.groupdict().get("df"), match["value"])
    label = line[: match.start()].rstrip(' \t:;,(["-–').lstrip('"')
    value = _value(test, match["value"])
    return Result(label, test, df1, df2, value, int(np.sign(value)) if test in SIGNED else 0)


def has_statistic(text: str) -> bool:
    """Whether some text holds a test statistic, readable or not."""
    text = _without_markup(text).replace("−", "-")
    return bool(_STATISTIC.search(text) or _ANY_TEST.search(text))


@functools.lru_cache
def test_named(name: str) -> str:
    """A test's standard name, from any of its usual spellings."""
    plain = re.sub(r"[ _-]?test$", "", unicodedata.normalize("NFKC", name).lower().strip())
    for test, spellings in _TESTS.items():
        if re.fullmatch(spellings, plain):
            return test
    raise ValueError(f"the test must be one of {', '.join(_TESTS)}, not {name!r}")


def _without_markup(text: str) -> str:
    # NFKC turns χ² into χ2, but must not join a footnote's mark to a number.
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¹²³⁰-⁹])", " ", text))
    for markup, plain in _MARKUP.items():
        text = re.sub(markup, plain, text, flags=re.IGNORECASE)
    return text.strip()


def _degrees(test: str, written: str | None, value: str) -> tuple[float, float]:
    """The degrees of freedom in a statistic's brackets, whose commas follow those of its value."""
    if written is None:
        return np.nan, np.nan
    written, *size = re.split(r"(?i)[,;]\s*n\s*=", re.sub(r"(?i)df\s*=", "", written))
    parts, needed = [written], 2 if test == "F" else 1
    if test == "chi2" and re.fullmatch(r"\d+,\d{3}", written) and not size:
        raise ValueError(f"{written} is ambiguous: leave out the comma, or put N = after it")
    if test == "F" or test == "chi2" and not size:  # a bare sample size may follow chi2's
        separator = next((mark for mark in (";", "/", ", ") if mark in written), ",")
        parts = written.split(separator, 1)[:needed]
    degrees = []
    for part in map(str.strip, parts):
        if "," in value and "." not in value and not (test != "F" and part.startswith("1,")):
            part = part.replace(",", ".")
        if _THOUSANDS.fullmatch(part) or re.fullmatch(r"\d+(\.\d+)?", part):
            degrees.append(tables.number(part, "."))
    if len(degrees) != needed:
        raise ValueError(
            f"{test} needs {'two numbers' if needed > 1 else 'one number'} in brackets"
        )
    return degrees[0], degrees[1] if test == "F" else np.nan


def _value(test: str, written: str) -> float:
    written = "".join(written.split())
    if test in ("F", "chi2") and re.fullmatch(r"[1-9]\d{0,2},\d{3}", written):
        raise ValueError(f"{written} is ambiguous: write a decimal point, or leave out the comma")
    return tables.number(written, "." if "." in written else ",")
