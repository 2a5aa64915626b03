"""Text for a terminal. What came from a user or a file stays text."""

import logging
import re
import sys
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """The text with its control characters spelt out."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def print_rows(rows: Iterable[tuple[str, str]]) -> None:
    """Labels and their lines."""
    for label, text in rows:
        print(f"{label:<13}{printable(text).replace(chr(10), ' ')}".rstrip())


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, and figures set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print(printable("  ".join([name.ljust(widths[0]), *figures]).rstrip()))


def show_notes() -> None:
    """Print what the toolkit logs to standard error, as plain sentences."""

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            print(printable(record.getMessage()), file=sys.stderr)

    logger = logging.getLogger("toolkit")
    logger.handlers, logger.propagate = [Notes()], False
    logger.setLevel(logging.INFO)
