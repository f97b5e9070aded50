"""A user's CSV, TSV or xlsx file, as spreadsheets in any locale save it: see docs/data.md."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pandas as pd

from helpers._inputs import Floats

MOST_BYTES = 50_000_000
MOST_CELLS = 5_000_000

# What spreadsheets write. Rarer encodings would only be wrong guesses for short files.
_ENCODINGS = [
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1250", "cp1251", "cp1252",
    "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5",
]  # fmt: skip
_SEPARATOR_LINE = re.compile(r"\Asep=(.)(?=[\r\n])", re.IGNORECASE)
_MISSING = re.compile(r"|\.|--|None|(?i:na|<na>|#?n/a|nan|null|#null!)")
_FIGURE = re.compile(r"\W*\d[\W\d]*([eE][-+]?\d+)?")  # a number, a date, 5% or <.001
_IDENTIFIER = re.compile(r"0\d+|[-+]?\d{16,}")  # a float would lose some of its digits
_PLAIN = str.maketrans("−–－．，\xa0\u202f\u2009’", "---.,   '")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)"
        rf"([{mark}]\d*)?(?<!,)([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def read(
    path: str | Path, sheet: str | None = None, decimal: str | None = None, **layout: Any
) -> pd.DataFrame:
    """The table in a file, without the titles above it or its empty rows and columns.

    If it has two readings, an error asks for the work`sheet`, the `decimal` mark, `delimiter=` or
    `header=` (a row number from 1, or 0 for none). Pass `encoding=` if accents come out wrong.
    """
    return numbered(path, sheet, decimal, **layout).reset_index(drop=True)


def numbered(
    path: str | Path,
    sheet: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    delimiter: str = "",
    encoding: str | None = None,
) -> pd.DataFrame:
    """As `read`, but indexed by the file's row numbers, for messages that point to a row."""
    if is_workbook(path):
        return _table(_worksheet(path, sheet), "", decimal, header)
    return _table(*_split(text(path, encoding), decimal, delimiter), decimal, header)


def pasted(content: str, decimal: str | None = None) -> pd.DataFrame:
    """As `numbered`, for a table that was copied into a string."""
    return _table(*_split(content, decimal), decimal, None)


def cells(
    path: str | Path, sheet: str | None = None, encoding: str | None = None, delimiter: str = ""
) -> list[list[str]]:
    """Every row of a file as text, titles and empty rows too. A `sep=;` line comes back empty."""
    if is_workbook(path):
        return [[_as_text(cell) for cell in row] for row in _worksheet(path, sheet)]
    return _split(text(path, encoding), None, delimiter)[0]


def text(path: str | Path, encoding: str | None = None) -> str:
    """A text file's content, with its line endings as they are."""
    return _bytes(path).decode(encoding or _encoding(path)).removeprefix("\ufeff")


@dataclass(frozen=True)
class Format:
    """How a text table was saved, so that it can be written back the same way."""

    encoding: str
    """A name for `str.encode`, which writes a byte-order mark if the file had one."""
    delimiter: str
    newline: str


def format_of(path: str | Path) -> Format:
    """The encoding, delimiter and line ending of a CSV or TSV file."""
    content = text(path, encoding := _encoding(path))
    ending = re.search(r"\r\n|\r|\n", content)
    return Format(encoding, _delimiter(content, "."), ending.group() if ending else "\n")


def is_workbook(path: str | Path) -> bool:
    """Whether a file is an xlsx workbook, judged by its content and not its name."""
    return zipfile.is_zipfile(path)


def number(cell: object, decimal: str | None = None) -> float:
    """One cell as a number, or NaN if it is none. See `numbers`."""
    return float(numbers([cell], decimal)[0])


def numbers(
    values: Sequence | np.ndarray, decimal: str | None = None, delimiter: str = ""
) -> Floats:
    """Cells as numbers, with NaN for those that are none.

    0,5 and 1,234.5 show their own decimal mark. 1,234 and 1.234 follow `decimal`, or else the
    other cells. Failing both they are an error, but for 1.234 where the `delimiter` is not ";".
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    found = {cell: _readings(cell) for cell in dict.fromkeys(values)}
    shown = {mark for by_mark in found.values() if len(by_mark) == 1 for mark in by_mark}
    decimal = decimal or (shown.pop() if len(shown) == 1 else None)
    for cell, by_mark in found.items():
        if not decimal and len(set(by_mark.values())) > 1 and ("," in cell or delimiter == ";"):
            raise ValueError(
                f"{cell!r} could be {by_mark['.']:g} or {by_mark[',']:g}: "
                "name the decimal mark with decimal='.' or decimal=','"
            )
    own, other = ",." if decimal == "," else ".,"
    return np.array([found[cell].get(own, found[cell].get(other, np.nan)) for cell in values])


def _readings(cell: object) -> dict[str, float]:
    """What a cell is worth under each decimal mark that it fits."""
    if not isinstance(cell, str):
        return dict.fromkeys(".,", float(cell)) if isinstance(cell, int | float) else {}
    plain = cell.translate(_PLAIN).strip()
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", plain).replace(mark, "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(plain)
    }


def grid(rows: list[list]) -> pd.DataFrame:
    """Cells by row number and position, with no spaces around them and no empty row or column."""
    width = max(map(len, rows), default=0)
    _limit(len(rows) * width, MOST_CELLS, "cells")
    padded = [[*map(_tidy, row), *[""] * (width - len(row))] for row in rows]
    table = pd.DataFrame(padded, range(1, len(rows) + 1), dtype=object)
    filled = table != ""
    if not filled.any(axis=None):
        raise ValueError("the table is empty")
    return table.loc[filled.any(axis=1), filled.any()]


def _table(
    rows: list[list], delimiter: str, decimal: str | None, header: int | None
) -> pd.DataFrame:
    table = grid(rows)
    header = _header(table) if header is None else header
    if header not in (0, *table.index):
        raise ValueError(f"header must be 0 or the number of a row that is not empty: {header!r}")
    body = table.loc[header + 1 :, table.loc[header:].ne("").any()]
    if len(body) > 1 and str(body.iat[1, 0]).startswith('{"ImportId":'):
        body = body.iloc[2:]  # Qualtrics describes its columns in two more rows
    if body.empty:
        raise ValueError("the table has a header but no rows")
    if not header:
        return _typed(body.set_axis(range(body.shape[1]), axis=1), decimal, delimiter)
    spilled = body.loc[:, len(rows[header - 1]) :].ne("").any(axis=1)
    if delimiter and spilled.any():
        raise ValueError(
            f"row {spilled.idxmax()}: there are more cells than in the header, row {header}. Put "
            f"quotation marks around any cell that holds {delimiter!r}, or pass header="
        )
    names = _distinct([_as_text(cell) for cell in table.loc[header, body.columns]])
    return _typed(body.set_axis(names, axis=1), decimal, delimiter)


def _header(table: pd.DataFrame) -> int:
    """The row of words that names the most columns of numbers, or 0 if the first row is data."""
    top = table.head(100).map(_as_text)
    figures, widths = top.map(_FIGURE.fullmatch).notna(), top.ne("").sum(axis=1)
    words = top.map(_MISSING.fullmatch).isna() & ~figures
    typical = widths.ge(widths.quantile(0.75)).idxmax()  # titles are narrower, so they end here
    numeric = figures.loc[typical:].any()
    named = (words & numeric).sum(axis=1)
    # A lone cell comes last. In a tie, a row wins over those that an empty row sets off above it.
    merit = {at: (widths[at] > 1, named[at], at - kept) for kept, at in enumerate(top.index)}
    rows = top[words.any(axis=1) & ~figures.any(axis=1)].loc[:typical].index
    header = max(rows, key=merit.__getitem__, default=top.index[0])
    if not words.loc[header].any():
        return 0
    numeric.iloc[0] &= top.loc[header].iloc[0] != ""  # R and pandas give row numbers no name
    below_data = header - 1 in top.index and any(figures[named == 0].loc[:header].any())
    if header not in rows or below_data or (numeric.any() and not named[header]):
        raise ValueError(
            f"row {header} ({', '.join(top.loc[header].head(4))}) could be a header or data: "
            f"pass the header's row number, as in header={header}, or header=0 for none"
        )
    return header


def _typed(body: pd.DataFrame, decimal: str | None, delimiter: str) -> pd.DataFrame:
    """Numbers in each column that holds nothing else, and text in the others."""
    written = body.map(_as_text)
    numeric = body.loc[:, [all(map(_is_value, set(written[name]))) for name in body]]
    values = numbers(numeric.to_numpy().ravel(), decimal, delimiter).reshape(numeric.shape)
    columns = dict(written.mask(written == ""))
    for name, column in zip(numeric, values.T):
        whole = np.all((np.abs(column) < 2**53) & (column == np.round(column)))
        columns[name] = column.astype(int) if whole else column
    return pd.DataFrame(columns, body.index)


def _is_value(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell) or (_readings(cell) and not _IDENTIFIER.fullmatch(cell)))


def _tidy(cell: object) -> object:
    return cell if type(cell) in (int, float) else unicodedata.normalize("NFC", str(cell)).strip()


def _distinct(names: list[str]) -> list[str]:
    """Column names, with blank and repeated ones told apart by their position."""
    distinct = [
        name if name and names.count(name) == 1 else f"{name or 'column'} {position}"
        for position, name in enumerate(names, 1)
    ]
    return distinct if len(set(distinct)) == len(names) else _distinct(distinct)


def _split(content: str, decimal: str | None, delimiter: str = "") -> tuple[list[list], str]:
    """The rows of a text, and the delimiter that separates their cells."""
    delimiter = delimiter or _delimiter(content, decimal)
    lines = io.StringIO(_SEPARATOR_LINE.sub("", content), newline="")
    reader = csv.reader([*lines, ""], delimiter=delimiter, skipinitialspace=True)
    try:
        *rows, last = reader
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None
    if last:  # the added empty line was swallowed
        raise ValueError(f"row {len(rows) + 1}: a quotation mark is never closed")
    return rows, delimiter


def _worksheet(path: str | Path, sheet: str | None) -> list[list]:
    """The rows of a workbook's one sheet in use, or of the one named. Numbers stay numbers."""
    import openpyxl  # slow to import, so only when needed

    name, content, used = Path(path).name, io.BytesIO(_bytes(path)), {}
    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(content).infolist())
        _limit(unpacked, 4 * MOST_BYTES, "bytes when unpacked")
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        for page in book.worksheets:
            if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
                page.reset_dimensions()  # some programs state them wrongly
                rows = []
                for row in page.values:
                    rows.append(["" if cell is None else cell for cell in row])
                    _limit(len(rows) * len(row), MOST_CELLS, "cells")
                if any(cell != "" for row in rows for cell in row):
                    used[page.title] = rows
    except (KeyError, OSError, SyntaxError, zipfile.BadZipFile):
        raise ValueError(f"path {name!r} is not a workbook: save it as CSV or xlsx") from None
    if len(used) > 1 or sheet not in (None, *book.sheetnames):
        raise ValueError(f"sheet must name a worksheet of {name!r}: one of {book.sheetnames}")
    return next(iter(used.values()), [])


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _delimiter(content: str, decimal: str | None) -> str:
    """The character that splits most lines into equally many cells, without splitting numbers."""
    if declared := _SEPARATOR_LINE.match(content):
        return declared[1]
    lines = [line.strip(" ") for line in content[:100_000].splitlines() if line.strip()] or [""]

    def evenly_split(delimiter: str) -> int:
        widths = Counter(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    row = lines[len(lines) // 2]
    spaced = any(map(_readings, row.split())) and not re.search(r"[\t;|]|[^\d ],|,\D", row)
    best = max("\t;,| " if spaced else "\t;,|", key=evenly_split)  # commas and spaces lose a tie
    if not evenly_split(best):
        return ","
    # A header shows that commas separate columns. It can hold a space and still be one name.
    divided = [line for line in lines if best in line and (best != " " or line != lines[0])]
    if not divided or not all(map(_readings, divided)):
        return best
    if any(best not in line for line in lines) or (best, decimal) == (",", ","):
        return "\t"  # one column
    if (best, decimal) == (",", "."):
        return best
    raise ValueError(
        f"{divided[0]!r} could be one number or several: "
        f"pass delimiter={best!r} for several columns, or delimiter=';' for one"
    )


def _encoding(path: str | Path) -> str:
    found = chardet.detect(_bytes(path), include_encodings=_ENCODINGS, max_bytes=MOST_BYTES)
    if found["encoding"] is None:
        raise ValueError(f"path {Path(path).name!r} is not text: save it as CSV or xlsx")
    return found["encoding"].lower()


def _bytes(path: str | Path) -> bytes:
    if not Path(path).is_file():
        raise ValueError(f"path {str(path)!r} is not a file")
    _limit(Path(path).stat().st_size, MOST_BYTES, "bytes")
    return Path(path).read_bytes()


def _limit(size: int, most: int, unit: str) -> None:
    if size > most:
        raise ValueError(f"the table is above the limit of {most:,} {unit}")
