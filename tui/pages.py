"""The views under the table that are text: results, settings and the log."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult

from toolkit.runs.axes import colour, figure
from toolkit.runs.history import number
from toolkit.runs.sources import differing, results_table
from toolkit.tui.panels import Panel, Subject
from toolkit.tui.rows import Rows
from toolkit.tui.run_table import duration
from toolkit.tui.style import ACCENT, BAD, FAINT, cell, plain


class Page(Panel):
    """Lines of text, which scroll once Tab has moved the focus there."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.rows = Rows(lambda line, _: Text(" ") + line, id=f"{id}-lines", pointing=False)

    def compose(self) -> ComposeResult:
        yield self.rows

    @property
    def room(self) -> int:
        """Columns for a line."""
        return max(20, self.screen.size.width - 3)

    def show(self, current: Subject, compared: Sequence[Subject]) -> None:
        self.rows.fill(self.lines(current, compared))

    def lines(self, current: Subject, compared: Sequence[Subject]) -> list[Text]:
        raise NotImplementedError


class ResultsPage(Page):
    def lines(self, current: Subject, compared: Sequence[Subject]) -> list[Text]:
        lines = []
        for place, run in enumerate(each.run for each in compared):
            seconds = number(run.summary.get("train_seconds"))
            took = f" in {duration(seconds)}" if seconds else ""
            about = f"  {run.state}, {figure(run.env_steps)} steps{took}"
            lines.append(Text.assemble((plain(run.name), colour(place)), (plain(about), FAINT)))
            table = results_table(run.summary) if run.state == "finished" else []
            lines += _table(table) or [Text("It is evaluated when it finishes.", FAINT)]
            lines.append(Text())
        versions = current.run.summary.get("circumstances")
        if isinstance(versions, Mapping):
            said = ", ".join(f"{name} {value}" for name, value in versions.items())
            lines += [Text(line, FAINT) for line in wrapped(said, self.room)]
        return lines


class SettingsPage(Page):
    """One run's settings; of several, those in which they differ."""

    def lines(self, current: Subject, compared: Sequence[Subject]) -> list[Text]:
        settings = [each.details.settings for each in compared]
        names = differing(settings) if len(compared) > 1 else list(settings[0])
        first = min(self.room // 2, max([14, *map(cell_len, names)]) + 2)
        width = max(8, (self.room - first) // len(compared))
        width = min(width, 44) if len(compared) > 1 else width
        heading = cell(f"{len(names)} differ" if len(compared) > 1 else "setting", first, ACCENT)
        for place, each in enumerate(compared):
            heading += cell(each.run.name[2 - width :], width, colour(place))
        self.rows.heading = lambda _: Text(" ") + heading
        return [
            Text.assemble(
                cell(name, first, FAINT),
                *(cell(each.get(name, "—"), width - 1) + Text(" ") for each in settings),
            )
            for name in names
        ]


class LogPage(Page):
    """It keeps to the log's end, unless the user has scrolled up."""

    def show(self, current: Subject, compared: Sequence[Subject]) -> None:
        at_end = self.rows.scroll_y >= self.rows.max_scroll_y or not self.rows.has_focus
        super().show(current, compared)
        if at_end:
            self.rows.scroll_end(animate=False)

    def lines(self, current: Subject, compared: Sequence[Subject]) -> list[Text]:
        lines = [Text(line) for line in log_lines(current.details.log, self.room, 300)]
        if not lines and not current.loading:
            lines = [Text("Nothing is logged. Runs launched from here keep a log.", FAINT)]
        return lines + [Text(line, BAD) for line in wrapped(current.run.error, self.room)]


def log_lines(log: str, width: int, most: int) -> list[str]:
    """The last lines of a log, wrapped, without its colours."""
    lines = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", log).rstrip().expandtabs().splitlines()[-most:]
    return [part for line in lines for part in wrapped(line, width) or [""]][-most:]


def wrapped(text: str, width: int) -> list[str]:
    """Text as safe lines of a width."""
    text = plain(text)
    return [text] * bool(text) if len(text) <= width else textwrap.wrap(text, width)


def _table(rows: Sequence[Sequence[str]]) -> list[Text]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        Text("  ", FAINT if place == 0 else "").join(
            cell(text, width, right=column > 0)
            for column, (text, width) in enumerate(zip(row, widths, strict=True))
        )
        for place, row in enumerate(rows)
    ]
