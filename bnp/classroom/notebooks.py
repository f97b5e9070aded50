"""What a notebook holds, judged by its visible text alone."""

import ast
import contextlib
import functools
import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from bnp.classroom.downloads import Unreadable
from bnp.markers import WRITTEN
from helpers.grading.sheets import SHEET_MARKER, WRITTEN_PLACEHOLDER, sets

MOST_SOURCE = 1_000_000
MOST_CELLS = 2_000

_NOT_AN_ANSWER = re.compile(
    rf"\*?{re.escape(WRITTEN_PLACEHOLDER.strip('*'))}\*?|(### |<!-- )(BEGIN|END) SOLUTION( -->)?"
)
_IMPORT = ast.Import | ast.ImportFrom
_SHEETS_OWN = re.compile(r"## Your points|sheet\.\w+\(")


@dataclass(frozen=True)
class Notebook:
    cells: list[tuple[str, str]]
    """Each cell's type and source."""

    @property
    def code(self) -> list[str]:
        return [source for kind, source in self.cells if kind == "code"]

    @property
    def sheet_names(self) -> list[str]:
        return list(dict.fromkeys(SHEET_MARKER.findall("\n".join(s for _, s in self.cells))))

    @functools.cached_property
    def imports(self) -> list[str]:
        """The import statements at the top level of its cells."""
        found = []
        for source in self.code:
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # a magic
                found += [s for s in ast.parse(source).body if isinstance(s, _IMPORT)]
        return list(map(ast.unparse, found))

    def defines(self, name: str) -> bool:
        return any(sets(source, name) for source in self.code)

    def is_blank(self, names: Collection[str]) -> bool:
        """Whether nothing is answered. That does not depend on the version of the sheet."""
        marked = (text for _, source in self.cells for text in WRITTEN.split(source)[2::2])
        return not _joined(list(marked)) and not any(setting(self.code, name) for name in names)

    def writing(self, given: Collection[str]) -> tuple[dict[str, str], str]:
        """The written answers by name, and any other prose that is not in the `given` cells.

        An answer runs from its marker, through any cells added below, to the sheet's next cell.
        """
        given_lines = {line.strip() for source in given for line in source.splitlines()}
        answers: dict[str, list[str]] = {}
        other: list[str] = []
        current = other
        for kind, source in self.cells:
            before, *marked = WRITTEN.split(source)
            if (source in given or _SHEETS_OWN.match(source)) and not marked:
                current = other
                continue
            if kind != "code":
                lines = [line for line in before.splitlines() if line.strip() not in given_lines]
                current.append("\n".join(lines) if current is other else before)
            elif current is not other and not marked:
                current.append(source)  # words typed into a new cell, which starts as code
            for name, text in zip(marked[::2], marked[1::2]):
                current = answers.setdefault(name, [])
                current.append(text)
        return {name: _joined(texts) for name, texts in answers.items()}, _joined(other)


def attempts(source: str, name: str) -> bool:
    """Whether a cell seems to set this answer, to something other than its blank stub."""
    if not sets(source, name):
        return False
    if re.search(rf"\bdef +{name}\b", source):
        return "raise NotImplementedError" not in source
    return sets(re.sub(r"= *\.\.\.", "", source), name)


def setting(code: list[str], name: str) -> str:
    """The cells that set an answer."""
    return "\n".join(source for source in code if attempts(source, name))


def parse(content: bytes, name: str) -> Notebook:
    try:
        cells = [(cell["cell_type"], _source(cell)) for cell in json.loads(content)["cells"]]
    except (ValueError, RecursionError):
        starts_well = content.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{")
        fault = "is damaged or cut short" if starts_well else "is not a notebook"
        raise Unreadable(f"{name} {fault if content else 'is empty'}") from None
    except (LookupError, TypeError, AttributeError):
        raise Unreadable(f"{name} is not a notebook") from None
    cells = [(kind, source) for kind, source in cells if source.strip()]
    if len(cells) > MOST_CELLS or sum(len(source) for _, source in cells) > MOST_SOURCE:
        limits = f"{MOST_CELLS:,} cells and {MOST_SOURCE:,} characters of code and text"
        raise Unreadable(f"{name} is above the limit of {limits}")
    return Notebook(cells)


def _source(cell: dict) -> str:
    text = "".join(cell.get("source") or "").replace("\r\n", "\n").rstrip()
    return text.encode(errors="replace").decode()  # JSON can hold half a character


def _joined(texts: list[str]) -> str:
    cleaned = (_NOT_AN_ANSWER.sub("", text).strip() for text in texts)
    return "\n\n".join(dict.fromkeys(filter(None, cleaned)))
