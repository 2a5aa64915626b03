"""The table of runs."""

import time
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from toolkit.runs.axes import colour, figure, short
from toolkit.runs.sources import RunView
from toolkit.tui.rows import Rows
from toolkit.tui.style import ACCENT, BAD, FAINT, GOOD, WARNING, bar, cell

STATES = {
    "running": ("▶", ACCENT),
    "starting": ("▷", ACCENT),
    "closing": ("▷", ACCENT),
    "queued": ("◌", FAINT),
    "stopped": ("■", WARNING),
    "failed": ("✗", BAD),
    "finished": ("✓", GOOD),
}

_COLUMNS = {
    "state": (10, 0),
    "recipe": (10, 70),
    "task": (16, 110),
    "seed": (5, 110),
    "progress": (15, 0),
    "steps": (13, 130),
    "left": (7, 0),
    "return": (8, 0),
    "updated": (11, 150),
}
"""Each one's width, and the table's width from which it is shown."""
_TO_THE_RIGHT = ("seed", "steps", "left", "return", "updated")


class RunTable(Rows):
    """The cursor stays on its run as others come and go."""

    def __init__(self) -> None:
        super().__init__(self._line, id="runs")
        self.heading = self._heading
        self.runs: Sequence[RunView] = ()
        self.marked: list[str] = []
        """Keys of the runs that are compared, in the order of their colours."""
        self.sought = ""
        self.awaited: str | None = None
        """The key of a run just launched, to which the cursor goes when it appears."""

    @property
    def chosen(self) -> list[RunView]:
        """The marked runs, and then the one under the cursor."""
        by_key = {run.key: run for run in self.runs}
        keys = [*self.marked, *([self.current.key] if self.current else [])]
        return [by_key[key] for key in dict.fromkeys(keys)]

    def list_runs(self, runs: Sequence[RunView]) -> None:
        """Show those of the runs that hold every word that is sought."""
        keys = {run.key for run in runs}
        self.runs, self.marked = runs, [key for key in self.marked if key in keys]
        words = self.sought.lower().split()
        shown = [run for run in runs if all(word in _haystack(run) for word in words)]
        places = {run.key: place for place, run in enumerate(shown)}
        key = self.current and self.current.key
        if self.awaited in places:
            key, self.awaited = self.awaited, None
        self.fill(shown, places.get(key))

    def toggle_mark(self) -> None:
        """Add the run under the cursor to those compared, or take it out."""
        if self.current:
            key = self.current.key
            self.marked.remove(key) if key in self.marked else self.marked.append(key)
            self.refresh()

    def _heading(self, width: int) -> Text:
        return _laid_out(Text("  "), "run", {name: name for name in _COLUMNS}, width)

    def _line(self, run: RunView, width: int) -> Text:
        symbol, tint = STATES.get(run.state, ("?", FAINT))
        progress = Text()
        if run.progress is not None:
            progress = bar(run.progress, 10, tint) + Text(f"{int(100 * run.progress):4}%")
        values: dict[str, str | Text] = {
            "state": Text(f"{symbol} {run.state if run.state in STATES else ''}", tint),
            "recipe": run.recipe,
            "task": run.task,
            "seed": run.seed,
            "progress": progress,
            "steps": f"{short(run.env_steps)}/{short(run.steps)}" if run.steps else "",
            "left": "" if run.seconds_left is None else duration(run.seconds_left),
            "return": "" if run.score is None else figure(run.score),
            "updated": f"{duration(time.time() - run.changed).split()[0]} ago",
        }
        place = self.marked.index(run.key) if run.key in self.marked else None
        mark = Text("  ") if place is None else Text("● ", colour(place))
        return _laid_out(mark, run.name, values, width)


def duration(seconds: float) -> str:
    """As 42s, 3m 05s, 2h 10m or 3d 04h."""
    whole = max(0, round(seconds))
    for large, small, units in ((86400, 3600, "dh"), (3600, 60, "hm"), (60, 1, "ms")):
        if whole >= large:
            return f"{whole // large}{units[0]} {whole % large // small:02}{units[1]}"
    return f"{whole}s"


def _haystack(run: RunView) -> str:
    return f"{run.name} {run.state} {run.recipe} {run.task}".lower()


def _laid_out(mark: Text, name: str, values: "dict[str, str | Text]", width: int) -> Text:
    columns = {key: size for key, (size, least) in _COLUMNS.items() if width >= least}
    columns |= {"recipe": 19} if width >= 170 else {}
    gap = " " if width < 110 else "   "
    room = min(70, max(6, width - 3 - sum(columns.values()) - len(gap) * len(columns)))
    if cell_len(name) > room:  # Names differ at their ends, in a time or a seed.
        name = f"{name[: room // 3]}…{name[room // 3 + 1 - room :]}"
    cells = [Text.assemble(mark, cell(name, room))]
    for key, size in columns.items():
        value = values[key]
        if isinstance(value, Text):
            value.align("left", size)
        else:
            value = cell(value, size, right=key in _TO_THE_RIGHT)
        cells.append(value)
    return Text(gap).join(cells)
