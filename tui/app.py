"""The dashboard: a table of runs over a view of the one under the cursor."""

import asyncio
import importlib
import time
from collections import Counter
from types import ModuleType
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events, on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Footer, Input, Static

from toolkit.errors import Refusal
from toolkit.runs.axes import figure
from toolkit.runs.sources import Source, Unreachable
from toolkit.tui.dialogs import Help, Pick
from toolkit.tui.pages import LogPage, ResultsPage, SettingsPage, log_lines
from toolkit.tui.panels import ChartsPanel, MapPanel, Panel, Subject
from toolkit.tui.population import PopulationPanel
from toolkit.tui.rows import Rows
from toolkit.tui.run_table import STATES, RunTable
from toolkit.tui.style import ACCENT, BAD, FAINT, PAPER, THEME, cell, plain
from toolkit.tui.watcher import Followed, Forgotten, Listed, Troubled, Watcher

VIEWS: dict[str, type[Panel]] = {
    "charts": ChartsPanel,
    "map": MapPanel,
    "population": PopulationPanel,
    "results": ResultsPage,
    "settings": SettingsPage,
    "log": LogPage,
}
MOST_MARKS = 100


class Overview(Screen[None]):
    """The main screen."""

    AUTO_FOCUS = "#runs"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "steer('new')", "New"),
        Binding("c", "steer('clone')", show=False),
        Binding("s", "steer('stop')", "Stop"),
        Binding("r", "steer('resume')", "Resume"),
        Binding("space", "mark", "Mark", key_display="spc"),
        Binding("a", "mark_all", show=False),
        Binding("left", "metric(-1)", show=False),
        Binding("right", "metric(1)", "Metric", key_display="←→"),
        Binding("m", "pick_metric", show=False),
        Binding("plus,equals_sign", "smooth(1)", show=False),
        Binding("minus", "smooth(-1)", show=False),
        Binding("l", "logarithm", show=False),
        Binding("z", "zoom", show=False),
        Binding("d", "differences", show=False),
        Binding("e", "steer('report')", "Report"),
        Binding("slash", "find", "Find"),
        Binding("escape", "clear", show=False),
        *(Binding(str(n), f"view('{name}')", show=False) for n, name in enumerate(VIEWS, 1)),
        Binding("question_mark", "help", "Keys"),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source, self.table, self.finder = source, RunTable(), Input(id="find", compact=True)
        self.panels = {name: kind(id=name) for name, kind in VIEWS.items()}
        self.view = "charts"
        self.known: dict[str, Followed] = {}
        self.trouble: Troubled | None = None
        self.listed = self.zoomed = False

    @property
    def charts(self) -> ChartsPanel:
        return self.query_one(ChartsPanel)

    def compose(self) -> ComposeResult:
        yield Static(id="heading", classes="bar")
        yield Static(id="notice")
        yield self.finder
        yield self.table
        yield Static(id="views", classes="bar")
        yield Static(id="failure")
        yield ContentSwitcher(Static(id="empty"), *self.panels.values(), initial="empty")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.finder.placeholder = "find runs by name, state, recipe or task"
        self.query_one("#views").auto_links = False
        self.watcher = Watcher(self.source, self.post_message)
        self.set_timer(1, lambda: self.run_worker(self._load_steering()))
        self.set_interval(1, self._show_notice)
        self._show_all()

    def on_unmount(self) -> None:
        self.watcher.close()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= 120, "wide")
        self.set_class(event.size.width >= 160, "widest")
        self.call_later(self._show_all)

    def on_key(self) -> None:
        self.watcher.give_way()

    def on_listed(self, message: Listed) -> None:
        self.listed, self.trouble = True, None
        self.table.list_runs(message.runs)
        self._show_all()

    def on_followed(self, message: Followed) -> None:
        self.known[message.key] = message
        self._show_run()

    def on_forgotten(self, message: Forgotten) -> None:
        self.known.pop(message.key, None)

    def on_troubled(self, message: Troubled) -> None:
        self.trouble = message
        self._show_notice()

    @on(Rows.Moved, "#runs")
    def _moved(self) -> None:
        self._show_run()

    @on(Input.Changed, "#find")
    def _sought(self) -> None:
        self.table.sought = self.finder.value
        self.table.list_runs(self.table.runs)
        self._show_all()

    @on(Input.Submitted, "#find")
    def _found(self) -> None:
        self.finder.display = bool(self.finder.value)
        self.table.focus()

    def action_view(self, name: str) -> None:
        self.view = name
        self.table.focus()
        self._show_all()

    def action_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self._show_all()

    def action_mark(self) -> None:
        self.table.toggle_mark()
        self._show_all()

    def action_mark_all(self) -> None:
        self.table.marked = [run.key for run in self.table.items[:MOST_MARKS]]
        self.table.refresh()
        self._show_all()

    def action_differences(self) -> None:
        if len(self.table.chosen) < 2:
            self.notify("Mark a run with space, then move to another.", timeout=3)
        self.action_view("settings")

    def action_metric(self, places: int) -> None:
        if self.view == "charts":
            self.charts.step(places)
        else:
            self.action_view("charts")

    def action_pick_metric(self) -> None:
        self.action_view("charts")
        known = self.known.get(self.table.current and self.table.current.key)
        latest = known.history.latest if known else {}
        options = {n: figure(latest[n]) if n in latest else "" for n in self.charts.metrics.items}
        self.app.push_screen(Pick("Metric", options), self.charts.choose)

    def action_smooth(self, places: int) -> None:
        self.charts.smooth(places)

    def action_logarithm(self) -> None:
        self.charts.chart.logarithmic ^= True
        self.charts.chart.redraw()

    def action_find(self) -> None:
        self.finder.display = True
        self.finder.focus()

    def action_clear(self) -> None:
        """Escape ends a search first, and then drops the marks."""
        if not self.finder.display:
            self.table.marked = []
        self.finder.value = ""
        self._found()
        self._sought()

    def action_help(self) -> None:
        self.app.push_screen(Help())

    @work
    async def action_steer(self, action: str) -> None:
        steering = (await self._load_steering()).Steering(self.app, self.source)
        table, act = self.table, getattr(steering, action)
        if action != "new" and not table.current:
            return
        marked = [run for run in table.chosen if run.key in table.marked]
        given = {"new": [], "report": [marked or [table.current]]}.get(action, [table.current])
        try:
            table.awaited = await act(*given) or table.awaited
        except Exception as error:  # A user's own recipe may raise anything.
            text = str(error) if isinstance(error, Refusal | Unreachable) else repr(error)
            self.app.clear_notifications()
            self.notify(plain(text), severity="error", markup=False, timeout=8)
        if action != "report":
            self.watcher.look_now()

    async def _load_steering(self) -> ModuleType:
        """It brings the recipes, the studies and the report's libraries, so it comes late."""
        return await asyncio.to_thread(importlib.import_module, "toolkit.tui.steering")

    def _show_all(self) -> None:
        table, (width, height) = self.table, self.app.size
        table.styles.height = 1 + max(1, min(len(table.items), 1 if self.zoomed else height // 4))
        self.query_one("#heading", Static).update(self._heading(width), layout=False)
        self.query_one("#views", Static).update(self._tabs(), layout=False)
        self._show_notice()
        self._show_run()

    def _heading(self, width: int) -> Text:
        counts = Counter(run.state for run in self.table.runs)
        tallies = (Text(f"{counts[s]} {s}", tint) for s, (_, tint) in STATES.items() if counts[s])
        tally = Text("  ").join(tallies)
        place = cell(self.source.title, width - tally.cell_len - 10, FAINT)
        return Text.assemble((" toolkit ", f"bold {ACCENT}"), place, tally)

    def _tabs(self) -> Text:
        tabs = Text()
        for number, name in enumerate(VIEWS, 1):
            look = Style.parse(f"bold {PAPER} on {ACCENT}") if name == self.view else Style()
            click = Style(meta={"@click": f"screen.view('{name}')"})
            tabs.append(f" {number} {name.title()} ", look + click)
        return tabs.append(f"  {len(self.table.marked)} marked" * bool(self.table.marked), FAINT)

    def _show_notice(self) -> None:
        notice = self.query_one("#notice", Static)
        notice.display = self.trouble is not None
        if self.trouble:
            left = self.trouble.retry_at - time.monotonic()
            retry = f"Trying again in {left:.0f} s." if left >= 1 else "Trying again…"
            notice.update(Text(f"{plain(self.trouble.text)[:120]}. {retry}"))

    def _show_run(self) -> None:
        chosen, current = self.table.chosen, self.table.current
        self.watcher.want([run.key for run in chosen])
        subjects = {run.key: Subject(run) for run in chosen}
        for key, subject in subjects.items():
            if known := self.known.get(key):
                subjects[key] = Subject(subject.run, known.history, known.details, known.loading)
        self.query_one(ContentSwitcher).current = self.view if current else "empty"
        self._show_failure(subjects[current.key] if current else None)
        if current:
            self.panels[self.view].show(subjects[current.key], list(subjects.values()))
            return
        words = "No run matches; esc ends the search." if self.table.runs else "No runs yet."
        words += " Press n to launch one." * (not self.table.runs and self.source.steerable)
        self.query_one("#empty", Static).update(words if self.listed else "Looking for runs…")

    def _show_failure(self, subject: Subject | None) -> None:
        """Why a run failed, with the end of its log."""
        box = self.query_one("#failure", Static)
        box.display = bool(subject and subject.run.state == "failed" and self.view != "log")
        if subject and box.display:
            width, height = self.app.size
            lines = log_lines(subject.details.log, width - 4, height // 8)
            reason = Text(f"Failed: {plain(subject.run.error[:300])}", BAD)
            box.update(Text("\n").join([reason, *(Text(line, FAINT) for line in lines)]))


class Dashboard(App[None]):
    """`toolkit tui`."""

    TITLE = "toolkit"
    CSS_PATH = "dashboard.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.overview = Overview(source)
        self.animation_level = "none"
        self.register_theme(THEME)
        self.theme = THEME.name

    def get_default_screen(self) -> Overview:
        return self.overview
