"""Small windows over the dashboard: a choice, a question, and the help."""

from collections.abc import Mapping
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from toolkit.tui.rows import Rows
from toolkit.tui.style import ACCENT, FAINT, cell, plain

KEYS = {
    "↑ ↓  PgUp PgDn": "move through the runs",
    "/": "find runs by name, state, recipe or task",
    "space": "mark a run, to overlay and compare it",
    "a  esc": "mark all that are listed; clear marks and search",
    "1 … 6  tab": "choose a view; move into it, to scroll",
    "z": "zoom: give the view the whole screen",
    "← →  m": "previous or next metric; pick one by name",
    "+ -  l": "smooth more or less; logarithmic scale",
    "d": "differences in settings of the marked runs",
    "n  c": "launch a recipe or study; start from this run",
    "s  r": "stop with a checkpoint; resume or extend",
    "e": "report on the marked runs, or on this one",
    "q": "quit; runs go on, and so does the queue",
}


class Dialog(ModalScreen[str | None]):
    """It answers with text, or with None on Escape."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "Cancel")]

    def box(self, title: str, hint: str) -> Vertical:
        """The frame. Its title and hint are our own words, never a user's."""
        frame = Vertical(classes="dialog")
        frame.border_title, frame.border_subtitle = title, hint
        return frame


class Pick(Dialog):
    """One of some options, each with a note, narrowed by typing.

    Args:
        suffixes: What is typed counts as an option too if it ends in one of these.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
    ]

    def __init__(
        self, title: str, options: Mapping[str, str], suffixes: tuple[str, ...] = ()
    ) -> None:
        super().__init__()
        self.heading, self.options, self.suffixes = title, options, suffixes
        self.rows = Rows(self._line, id="options")
        self.rows.can_focus = False
        self.rows.styles.height = min(14, max(1, len(options)))
        self.rows.fill(list(options))
        self._widest = min(40, max(map(len, options), default=0))

    def compose(self) -> ComposeResult:
        files = "".join(f", or FILE{suffix}" for suffix in self.suffixes[:2])
        with self.box(self.heading, "↑↓ move · enter choose · esc cancel"):
            yield Input(placeholder=f"type to narrow{files}", compact=True)
            yield self.rows

    def action_step(self, lines: int) -> None:
        self.rows.action_step(lines)

    @on(Input.Changed)
    def _narrow(self, event: Input.Changed) -> None:
        typed = event.value.strip()
        found = [
            name for name in self.options if all(w in name.lower() for w in typed.lower().split())
        ]
        found.sort(key=lambda name: name != typed)
        self.rows.fill([typed] if typed.endswith(self.suffixes) else found, 0)

    @on(Input.Submitted)
    @on(Rows.Moved)
    def _choose(self, event: Input.Submitted | Rows.Moved) -> None:
        if self.rows.current and getattr(event, "clicked", True):
            self.dismiss(self.rows.current)

    def _line(self, name: str, width: int) -> Text:
        if name not in self.options:
            return cell(name, width)
        return cell(name, self._widest + 2) + cell(
            self.options[name], width - self._widest - 2, FAINT
        )


class Ask(Dialog):
    """A question that Enter answers: with the text in its box, if it has one."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,y", "dismiss('')", "Yes")]

    def __init__(self, title: str, *lines: str, answer: str | None = None, verb: str = "") -> None:
        super().__init__()
        self.heading, self.lines, self.answer, self.verb = title, lines, answer, verb

    def compose(self) -> ComposeResult:
        with self.box(self.heading, f"enter {self.verb or self.heading.lower()} · esc close"):
            yield Static(Text("\n".join(map(plain, self.lines))))
            if self.answer is not None:
                yield Input(self.answer, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class Help(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q,enter", "dismiss(None)")]

    def compose(self) -> ComposeResult:
        lines = (Text.assemble(cell(keys, 17, ACCENT), text) for keys, text in KEYS.items())
        with self.box("Keys", "esc close"), VerticalScroll():
            yield Static(Text("\n").join(lines))
