"""A study's results as tables: whole in CSV, and rounded for the terminal and LaTeX."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.files import write_text

Row = Mapping[str, Any]

COLUMNS = 4
"""Columns of figures in a table at most, so that it fits a page."""
ROWS = 40

_CSV_FILES = {
    "results": "means",
    "comparisons": "comparisons",
    "seeds": "seeds",
    "search": "search",
}
_TESTS = {"p": "p, seeds", "p_holm": "Holm", "p_episodes": "p, episodes"}
_SYMBOLS = "geq times alpha beta gamma varepsilon lambda sigma tau"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*"}  # They may follow a row's end.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {letter: f"$\\{name}$" for letter, name in zip("≥×αβγελστ", _SYMBOLS.split(), strict=True)}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "−": "$-$", "°": r"$^\circ$", "\n": " "}
)


class Table(NamedTuple):
    """Text to show: a header and rows."""

    caption: str
    rows: list[list[str]]


def write_tables(folder: Path, results: Row) -> None:
    """Write the CSV files that have any rows, and `tables.tex`."""
    for name, key in _CSV_FILES.items():
        if results[key]:
            write_text(folder / f"{name}.csv", _csv(results[key]))
    tables = *mean_tables(results), *comparison_tables(results), *search_tables(results)
    heading = "% \\input this file into a document that has \\usepackage{booktabs,graphicx}.\n"
    write_text(folder / "tables.tex", heading + "".join(map(_latex, tables)))


def distinct(values: Iterable[Any]) -> list[Any]:
    """Each value once, in order of appearance."""
    return list(dict.fromkeys(values))


def case_name(row: Row, results: Row) -> str:
    """A row's condition and scenario; empty in a study that has neither."""
    scenario = row["scenario"] or ("as trained" if results["scenarios"] else "")
    return ", ".join(filter(None, [row["condition"], scenario]))


def pair_name(row: Row, results: Row) -> str:
    """What a comparison subtracts, and in which case."""
    return ": ".join(filter(None, [case_name(row, results), f"{row['method']} − {row['against']}"]))


def mean_tables(results: Row) -> list[Table]:
    """Methods against measures or, if there are several cases, cases against methods."""
    study, rows = results["study"], results["means"]
    note = f"mean ± half the {100 * study['confidence']:g}% interval; seeds: {study['seeds']}"
    cells = {}
    for row in rows:
        few = f" (n={row['seeds']})" if row["seeds"] not in (None, study["seeds"]) else ""
        key = results["measures"][row["measure"]], case_name(row, results), row["method"]
        cells[key] = "≥ " * row["lower_bound"] + _with_reach(row) + few
    if len({case for _, case, _ in cells}) <= 1:
        flat = {(method, label): text for (label, _, method), text in cells.items()}
        return _grids(f"Scores ({note})", flat)
    tables = []
    for label in distinct(key[0] for key in cells):
        part = {(case, method): text for (of, case, method), text in cells.items() if of == label}
        tables += _grids(f"{label} ({note})", part)
    return tables


def comparison_tables(results: Row) -> list[Table]:
    """For each measure, the paired differences."""
    level, tables = f"{100 * results['study']['confidence']:g}% interval", []
    for measure, label in results["measures"].items():
        found, rows = [row for row in results["comparisons"] if row["measure"] == measure], []
        tests = [key for key in _TESTS if any(row[key] is not None for row in found)]
        for row in found:
            places = _places(row["difference"], row["high"])
            mean, low, high = (_number(row[key], places) for key in ("difference", "low", "high"))
            rows.append(
                [
                    pair_name(row, results),
                    mean,
                    f"{low} to {high}" if low else "",
                    _number(row["percent"], 1),
                    *("" if row[key] is None else f"{row[key]:.2g}" for key in tests),
                ]
            )
        caption = f"{label}: paired differences, and Wilcoxon's tests"
        tables += _pages(
            caption, ["", "difference", level, "%", *map(_TESTS.__getitem__, tests)], rows
        )
    return tables


def search_tables(results: Row) -> list[Table]:
    """The settings that each arm's search chose."""
    cells = {}
    for arm in results["arms"]:
        for name, value in arm["selected"].items():
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            cells[", ".join(filter(None, [arm["method"], arm["condition"]])), name] = text
    return _grids("Settings chosen on validation seeds", cells)


def _grids(caption: str, cells: Mapping[tuple[str, str], str]) -> list[Table]:
    names, columns = (distinct(key[side] for key in cells) for side in (0, 1))
    tables = []
    for start in range(0, len(columns), COLUMNS):
        shown = columns[start : start + COLUMNS]
        rows = [[name, *(cells.get((name, column), "") for column in shown)] for name in names]
        tables += _pages(caption, ["", *shown], [row for row in rows if any(row[1:])])
    return tables


def _pages(caption: str, header: list[str], rows: list[list[str]]) -> list[Table]:
    return [Table(caption, [header, *rows[at : at + ROWS]]) for at in range(0, len(rows), ROWS)]


def _with_reach(row: Row) -> str:
    places = _places(row["mean"], row["high"])
    reach = "" if row["high"] is None else f" ± {_number(row['high'] - row['mean'], places)}"
    return _number(row["mean"], places) + reach


def _places(mean: float, high: float | None) -> int:
    """Decimals that show two digits of the interval, or else three of the mean."""
    reach = 0 if high is None or math.isclose(high, mean) else high - mean
    scale = reach or abs(mean) / 10 or 0.1
    return min(8, max(0, 1 - math.floor(math.log10(scale))))


def _number(value: float | None, places: int) -> str:
    return "" if value is None else f"{value:z,.{places}f}".replace("-", "−")


def _csv(rows: Sequence[Row]) -> str:
    """A spreadsheet would take some text for a formula, so that gets an apostrophe first."""

    def cell(value: Any) -> Any:
        if isinstance(value, list):
            return f"[{','.join(map(str, value))}]"
        if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            return value if value[1:].replace(".", "", 1).isdigit() else f"'{value}"
        return value

    text, columns = io.StringIO(), distinct(name for row in rows for name in row)
    lines = [columns, *([row.get(name) for name in columns] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(cell, line) for line in lines)
    return text.getvalue()


def _latex(table: Table) -> str:
    header, *body = (" & ".join(c.translate(_LATEX) for c in row) + r" \\" for row in table.rows)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize",
        rf"\caption{{{table.caption.translate(_LATEX)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n" + "\n".join(lines) + "\n"
