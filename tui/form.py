"""The form in which a launch's settings are edited."""

import re
from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.suggester import SuggestFromList
from textual.timer import Timer
from textual.widgets import Footer, Input, Static

from toolkit.errors import BadInput, Refusal
from toolkit.runs.commands import command_line
from toolkit.tui.dialogs import Pick
from toolkit.tui.drafts import Draft, Field
from toolkit.tui.rows import Rows
from toolkit.tui.style import ACCENT, BAD, FAINT, GOOD, INK, WARNING, cell, plain

NAME_WIDTH = 44
VALUE_WIDTH = 34
PAUSE = 0.15
"""Seconds without a key before the settings are checked."""


class Form(Screen[Draft | None]):
    """A list of settings with one editor, which lies over the line that the cursor is on."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "launch", "Launch", priority=True),
        Binding("down,tab", "step(1)", "Move", key_display="↑↓", priority=True, show=False),
        Binding("up", "step(-1)", "Move", key_display="↑↓", priority=True),
        Binding("shift+tab", "step(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("ctrl+t", "next_choice", "Next choice", priority=True),
        Binding("ctrl+f", "find", "Find", priority=True),
        Binding("ctrl+y", "copy", "Copy command", priority=True),
        Binding("escape", "dismiss(None)", "Cancel"),
    ]

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.draft, self.problem, self.blamed = draft, "", ""
        self.rows = Rows(self._line, id="fields")
        self.rows.can_focus = False
        self.editor = Input(id="editor", compact=True)
        self._timer: Timer | None = None
        self._edited = ""

    def compose(self) -> ComposeResult:
        heading = (f" New {self.draft.command} ", f"bold {ACCENT}"), plain(self.draft.name)
        hint = "   type to change a value; empty it for the default", FAINT
        yield Static(Text.assemble(*heading, hint), classes="bar")
        yield Container(self.rows, self.editor)
        yield Static(id="help")
        yield Static(id="command")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._check()
        self._edit_current()
        self.watch(self.rows, "scroll_y", self._place_editor)

    def action_step(self, lines: int) -> None:
        self.rows.action_step(lines)
        self._edit_current()

    def action_page(self, pages: int) -> None:
        self.action_step(pages * self.rows.lines)

    def action_next_choice(self) -> None:
        field: Field = self.rows.current
        if choices := list(field.choices):
            now = self.editor.value or field.default
            self.editor.value = choices[
                (choices.index(now) + 1) % len(choices) if now in choices else 0
            ]

    def action_find(self) -> None:
        options = {field.name: field.help for field in self.draft.fields}
        self.app.push_screen(Pick("Find a setting", options), self._go_to)

    def action_copy(self) -> None:
        if self._check():
            self.app.copy_to_clipboard(command_line(self.draft.words()))
            self.notify("The command is on the clipboard.")

    def action_launch(self) -> None:
        if self._check():
            self.dismiss(self.draft)
        else:
            self._go_to(self.blamed)

    @on(Input.Submitted)
    def _next(self) -> None:
        self.action_step(1)

    @on(Input.Changed)
    def _typed(self) -> None:
        name, text = self.rows.current.name, self.editor.value.strip()
        if text == self.draft.edits.get(name, ""):
            return
        self.draft.edits[name], self._edited = text, name
        if not text:
            del self.draft.edits[name]
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(PAUSE, self._check)

    @on(Rows.Moved)
    def _clicked(self, event: Rows.Moved) -> None:
        if event.clicked:
            self._edit_current()

    def _go_to(self, name: str | None) -> None:
        names = [field.name for field in self.rows.items]
        if name in names:
            self.action_step(names.index(name) - self.rows.cursor)

    def _edit_current(self) -> None:
        field: Field = self.rows.current
        with self.editor.prevent(Input.Changed):
            self.editor.value = self.draft.edits.get(field.name, "")
        self.editor.placeholder = plain(field.default)
        self.editor.suggester = SuggestFromList(field.choices)
        self.editor.select_all()
        self._place_editor()
        self._explain()

    def _place_editor(self) -> None:
        self.editor.styles.offset = NAME_WIDTH, self.rows.cursor - self.rows.scroll_offset.y

    def _check(self) -> bool:
        """Validate, show the outcome, and return whether the draft can be launched."""
        self.problem = self.blamed = ""
        try:
            self.draft.check()
        except Refusal as refusal:
            self.problem = str(refusal)
            named = re.findall(r"[\w.]*\w", self.problem.replace("-", "_").replace("__", ""))
            self.blamed = next((name for name in named if name in self.draft.edits), self._edited)
        names = [field.name for field in self.draft.fields]
        before = self.rows.current and self.rows.current.name
        self.rows.fill(self.draft.fields, names.index(before) if before in names else None)
        if before not in names:
            self._edit_current()
        self._place_editor()
        self._explain()
        with suppress(BadInput):
            command = plain(command_line(self.draft.words()))
            shown = Text.assemble(("$ ", FAINT), (command, FAINT if self.problem else GOOD))
            self.query_one("#command", Static).update(shown)
        return not self.problem

    def _explain(self) -> None:
        field: Field = self.rows.current
        choices = f" One of {', '.join(field.choices)}." if field.choices else ""
        lines = [Text(f"✗ {plain(self.problem)}", BAD)] * bool(self.problem)
        lines.append(Text.assemble(plain(field.help), (choices * (field.name != "task"), FAINT)))
        self.query_one("#help", Static).update(Text("\n").join(lines), layout=False)
        self.editor.set_class(field.name == self.blamed, "wrong")

    def _line(self, field: Field, width: int) -> Text:
        edit = self.draft.edits.get(field.name)
        tint = BAD if field.name == self.blamed else WARNING if edit else ""
        section, dot, own = field.name.rpartition(".")
        name = Text.assemble(("● " if edit else "  ", tint), (section + dot, FAINT), (own, INK))
        name.align("left", NAME_WIDTH)
        line = name + cell(edit or field.default, VALUE_WIDTH, tint or FAINT)
        room = width - NAME_WIDTH - VALUE_WIDTH - 2
        return line + Text("  ") + cell(field.help, room, FAINT) if room > 20 else line
