"""The views under the table that draw: charts and the map."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widget import Widget

from toolkit.runs.axes import figure
from toolkit.runs.history import AXIS, History
from toolkit.runs.sources import ACTIVE, HEADLINES, Details, RunView
from toolkit.tui.chart import Chart
from toolkit.tui.rows import Rows
from toolkit.tui.sea import SeaMap
from toolkit.tui.style import FAINT, cell

SMOOTHINGS = (0.0, 0.5, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Subject:
    """A run, with as much as has been read of it."""

    run: RunView
    history: History = field(default_factory=History)
    details: Details = field(default_factory=Details)
    loading: bool = True


class Panel(Widget):
    """One of the views under the table."""

    def show(self, current: Subject, compared: Sequence[Subject]) -> None:
        """Show the run under the cursor; `compared` are the marked runs and that one."""
        raise NotImplementedError


class ChartsPanel(Panel):
    """One metric of the compared runs; on a wide terminal, between all metrics and the map."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.metrics = Rows(self._metric_line, id="metrics")
        self.metrics.can_focus = False
        self.chart, self.sea = Chart(), SeaMap(id="inset")
        self.wish: str | None = None
        """The metric that the user chose, shown for every run that has it."""
        self._shown: tuple[Subject, Sequence[Subject]] | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(self.metrics, self.chart, self.sea)

    def show(self, current: Subject, compared: Sequence[Subject]) -> None:
        self._shown = current, compared
        logged = {name for each in compared for name in each.history.latest} - {AXIS}
        names = sorted(logged, key=_metric_order)
        self.metrics.fill(names, names.index(self.wish) if self.wish in names else 0)
        metric = self.metrics.current or ""
        title = f"{metric} ({self.metrics.cursor + 1}/{len(names)})"
        title += " · reading…" * any(each.loading for each in compared)
        series = [(each.run.name, each.history, metric) for each in compared]
        self.chart.plot(title, series, absence_of(current, "metrics"))
        if not current.loading or current.details.live_map:
            self.sea.set_class(current.details.live_map is None, "absent")
            self.sea.show(current.details.live_map, "")

    def choose(self, metric: str | None) -> None:
        """Chart another metric."""
        self.wish = metric or self.wish
        if self._shown:
            self.show(*self._shown)

    def step(self, places: int) -> None:
        """Chart the next metric, or the one before."""
        if names := self.metrics.items:
            self.choose(names[(self.metrics.cursor + places) % len(names)])

    def smooth(self, places: int) -> None:
        """Smooth more, or less."""
        place = SMOOTHINGS.index(self.chart.smoothing) + places
        self.chart.smoothing = SMOOTHINGS[max(0, min(place, len(SMOOTHINGS) - 1))]
        self.chart.redraw()

    @on(Rows.Moved)
    def _picked(self) -> None:
        self.choose(self.metrics.current)

    def _metric_line(self, name: str, width: int) -> Text:
        latest = self._shown[0].history.latest.get(name) if self._shown else None
        value = "" if latest is None else figure(latest)
        return Text(" ") + cell(name, width - 12) + cell(value, 10, FAINT, right=True)


class MapPanel(Panel):
    def compose(self) -> ComposeResult:
        yield SeaMap()

    def show(self, current: Subject, compared: Sequence[Subject]) -> None:
        self.query_one(SeaMap).show(current.details.live_map, absence_of(current, "map"))


def _metric_order(name: str) -> tuple[int, bool, bool, str]:
    """The headlines; then by name, with clocks and single members' series last."""
    place = HEADLINES.index(name) if name in HEADLINES else len(HEADLINES)
    return place, name[-1:].isdigit(), "/" not in name, name


def absence_of(subject: Subject, thing: str) -> str:
    """Why there is no such thing to show."""
    if subject.loading:
        return "Reading…"
    if subject.run.task == "study":
        return "A study's runs are listed under it; 6 shows its log."
    if subject.run.state == "queued":
        return "Waiting for a free core."
    waiting = subject.run.state in ACTIVE and not (thing == "map" and "gym" in subject.run.task)
    return f"No {thing} yet." if waiting else f"This run has no {thing}."
