"""CSV tables as people save them: any delimiter, decimal commas, title rows, a row of units."""

import csv
import itertools
import re
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from dateutil.parser import parse as parse_date

from toolkit.errors import BadInput
from toolkit.ocean.grid import Array
from toolkit.settings.notation import parse_position, parse_time

if TYPE_CHECKING:
    from _csv import Reader

MOST_BYTES = 200_000_000
PLACE_COLUMNS = {
    "time": r"(?:valid|obs)?time(?:stamp)?|datetime",
    "date": r"date",
    "lat": r"lat(?:itude)?",
    "lon": r"lon(?:g|gitude)?|lng",
    "depth": r"depth|z",
}
"""The columns that say where and when, as patterns for `read_table`."""

_TITLE_ROWS = 100
_LONGEST_HEADER = 100_000
_MOST_COLUMNS = 300
_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_UNIT = (
    r"[(\[](.*)[)\]]|[_ ]((?:[cm]?m[_/ ]?s(?:-?1)?|kn(?:ots?)?|kts?|deg\w*|\W?[ck]|f|m|ft|utc))$"
)
_NUMERIC_DATE = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|(?<!-)\d\d)\b(.*)")
_GROUPED = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


@dataclass(frozen=True)
class Table:
    """The wanted columns of a table, as text until they are asked for."""

    name: str
    cells: Mapping[str, Sequence[str]]
    units: dict[str, str]
    """For each column, the unit in its heading or in a row of units; empty if it has none."""
    lines: Sequence[int]
    """The line of the file on which each row stands."""

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def refusal(self, row: int, problem: str) -> BadInput:
        """A refusal that points at a row."""
        return BadInput(f"{self.name}, line {self.lines[row]}: {problem}")

    def numbers(self, column: str, *, blanks: bool = False) -> Array:
        """A column's numbers. Empty cells are NaN with `blanks`, and refused without."""
        values = self._parsed(column, lambda text: self._number(text, column))
        if re.search(r"(?:west|south|(?<![a-z])[ws])$", self.units[column].lower()) and column in (
            "lat",
            "lon",
        ):
            values = -abs(values) if (values >= 0).all() else values
        wrong = np.isinf(values) if blanks else ~np.isfinite(values)
        if wrong.any():
            raise self.refusal(int(wrong.argmax()), f"{column} has no value: fill it in")
        return values

    def stamps(self) -> Array:
        """UTC seconds since 1970, from the column `time`, `date`, or both."""
        columns = [column for column in ("date", "time") if column in self]
        zone = " ".join(self.units[column] for column in columns).lower()
        texts = self.cells[columns[-1]]
        if len(columns) == 2 and not re.search(r"\d{4}[-/.]|[-/.]\d{4} ", texts[0]):
            texts = [f"{day} {hour}" for day, hour in zip(self.cells["date"], texts, strict=True)]
        dates = [found for text in set(texts) if (found := _NUMERIC_DATE.match(text.strip()))]
        firsts = {int(d[1]) > 12 for d in dates if max(int(d[1]), int(d[3])) > 12}
        day_first = firsts.pop() if len(firsts) == 1 else None
        zoned = not re.search(r"local|[+-]\d|\b(?!gmt)[a-z]{1,3}[sde]t\b", zone)
        table = Table(self.name, {"time": texts}, {}, self.lines)
        return table._parsed("time", lambda text: _time(text, day_first, zoned).timestamp())

    def _parsed(self, column: str, parse: Callable[[str], float]) -> Array:
        cells, known = self.cells[column], {}
        for text in dict.fromkeys(cells):
            try:
                known[text] = parse(text.strip())
            except BadInput as problem:
                raise self.refusal(cells.index(text), str(problem)) from None
        return np.array([known[text] for text in cells])

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the table uses for decimals, going by numbers that leave no doubt."""
        text = "\n".join(
            "\n".join(set(c)) for name, c in self.cells.items() if name not in ("time", "date")
        )
        if "," not in text:
            return {"."}
        clear = r"(?m)^\s*[-+]?(?:0?{0}\d|\d{{4,}}{0}\d|\d+{0}(?:\d\d?|\d{{4,}})\s*$)"
        marks = {mark for mark in ".," if re.search(clear.format(re.escape(mark)), text)}
        return marks or ({".", ","} if "." in text else {","})

    def _number(self, text: str, column: str) -> float:
        text = text.replace("\u2212", "-").removeprefix("'")
        if text.lower() in _BLANKS:
            return np.nan
        if column == "depth" and re.fullmatch(_GROUPED, text) and self._decimal_marks != {text[-4]}:
            raise BadInput(
                f"{column} {text} could be thousands or decimals: write it without grouping"
            )
        try:
            return float(text.replace(",", "."))
        except ValueError:
            if column in ("lat", "lon") and re.search("[NSEWnsew°]", text):
                angle = text.replace(",", ".").replace("\ufffd", "°")
                return (
                    parse_position(f"{angle},0").lat
                    if column == "lat"
                    else parse_position(f"0,{angle}").lon
                )
            raise BadInput(f"{column} {text[:40]!r} is not a number: correct it") from None


def read_table(path: Path, columns: Mapping[str, str], required: Sequence[str]) -> Table:
    """Read the columns whose headings match, under the row that has most of them.

    Args:
        path: A text file in UTF-8, separated by commas, semicolons, tabs, bars or spaces.
        columns: For each column's name, a pattern for its heading in lower case, without spaces,
            punctuation or unit.
        required: The names that the header must have.
    """
    try:
        if path.stat().st_size > MOST_BYTES:
            raise BadInput(
                f"{path} is past the limit of {MOST_BYTES // 10**6} MB for a table: "
                "use NetCDF, or split it"
            )
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            head = [stream.readline(_LONGEST_HEADER) for _ in range(_TITLE_ROWS)]
            # A title may mention latitude and longitude too, but the header names more.
            start, delimiter, header = max(_headers(head), key=lambda h: len(_match(h[2], columns)))
            if set(required) <= (found := _match(header, columns)).keys():
                reader = _rows(itertools.chain(head[start:], stream), delimiter)
                return _body(path.name, reader, header, found, start)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    raise NoTable(
        f"{path} is no CSV table in UTF-8 with the columns {', '.join(required)}: check its header"
    )


class NoTable(BadInput):
    """A file has no header row with the columns that are needed."""


def _headers(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number and cells, under each delimiter."""
    for (number, line), delimiter in itertools.product(enumerate(lines, start=1), ",;\t| "):
        text = "" if "\0" in line else line.lstrip("#%")
        yield number, delimiter, next(_rows([text], delimiter), [])[:_MOST_COLUMNS]


def _rows(lines: Iterable[str], delimiter: str) -> "Reader":
    source = (line.strip() for line in lines) if delimiter == " " else lines
    return csv.reader(source, delimiter=delimiter, skipinitialspace=True)


def _split(heading: str) -> tuple[str, str]:
    """A heading's name in bare lower-case letters, and its unit."""
    heading = heading.strip().lower()
    unit = re.search(_UNIT, heading) if len(heading) < 200 else None
    name = heading[: unit.start()] if unit else heading
    return re.sub(r"[\W_]", "", name), (unit[1] or unit[2] or "") if unit else ""


def _match(header: list[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for at, heading in enumerate(header):
        forms = _split(heading)[0], re.sub(r"[\W_]", "", heading.lower())
        for name, pattern in columns.items():
            if any(re.fullmatch(pattern, form) for form in forms):
                found.setdefault(name, []).append(at)
                break
    return found


def _body(
    name: str, reader: "Reader", header: list[str], found: dict[str, list[int]], start: int
) -> Table:
    """The rows under a header that stands on line `start`."""
    for column, places in found.items():
        if len(places) > 1:
            rivals = " and ".join(header[at] for at in places)
            raise BadInput(f"in {name}, both {rivals} could be {column}: rename or remove one")
    places = [at for (at,) in found.values()]
    width = max(at for at, heading in enumerate(header) if heading.strip()) + 1
    cells: list[str] = []  # Row after row; interned, since positions and times repeat.
    lines = array("l")
    try:
        for row in reader:
            if not "".join(row).strip() or row[0].startswith("#") or row == header:
                continue
            if len(row) < width or any(row[len(header) :]):
                raise csv.Error(
                    f"{len(row)} cells stand under {width} headings; mend the row, and quote "
                    "numbers with decimal commas"
                )
            cells += [sys.intern(row[at]) for at in places]
            lines.append(start + reader.line_num)
    except csv.Error as error:
        raise BadInput(f"{name}, line {start + reader.line_num}: {error}") from None
    units = [_split(header[at])[1] for at in places]
    if cells and _is_unit_row(first := cells[: len(places)]):
        units = [unit or cell.strip(" ()[]") for unit, cell in zip(units, first, strict=True)]
        del cells[: len(places)], lines[0]
    if not cells:
        raise BadInput(f"{name} has a header but no rows")
    by_column = {column: cells[at :: len(places)] for at, column in enumerate(found)}
    return Table(name, by_column, dict(zip(found, units, strict=True)), lines)


def _is_unit_row(cells: list[str]) -> bool:
    """Whether a first row holds units, as ERDDAP's does: no cell starts like a number."""
    return not any(re.match(r"\s*[-+\u2212']?[.,]?\d", cell) for cell in cells)


def _time(text: str, day_first: bool | None, utc_by_default: bool) -> datetime:
    written = re.sub(r"\s*(?:UTC|GMT)$", "Z", text, flags=re.IGNORECASE)
    if date := _NUMERIC_DATE.match(written):
        day_first = True if date[2] == "." else day_first
        if day_first is None and int(date[1]) != int(date[3]):
            raise BadInput(f"the date {text!r} could be day or month first: write it as 2024-01-31")
    elif not re.search(r"(?:19|2\d)\d\d", written) or not re.search(r"[-/ T]|^\d{8}$", written):
        raise BadInput(
            f"cannot read the time {text[:40]!r}: write it in ISO 8601, as 2024-01-31T06:00Z"
        )
    if re.search(r"\d\s*(?![AP]M\b)[A-Z]{2,5}$|(?:UTC|GMT)\s*[+-]", written) and ":" in written:
        raise BadInput(
            f"the time {text!r} names its zone: write an offset, as 2024-01-31T06:00+01:00"
        )
    try:
        # Two defaults that differ show up a date that is only partly given.
        time, again = (
            parse_date(written, default=datetime(2000 + n, n, n), dayfirst=bool(date and day_first))
            for n in (1, 3)
        )
    except (ValueError, OverflowError):
        return parse_time(text[:40])
    if time != again:
        return parse_time(text[:40])
    if time.tzinfo is None and not utc_by_default:
        raise BadInput("the heading says that times are not UTC: give each its offset, as +01:00")
    return parse_time(time)
