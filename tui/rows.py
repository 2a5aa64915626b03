"""A scrolling list that draws only the lines in view, so that its length costs nothing."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from toolkit.tui.style import FAINT

Painter = Callable[[Any, int], Text]
"""From an item and the width to its line."""

_CURSOR = Style(bgcolor="#1c4257")


class Rows(ScrollView, can_focus=True, inherit_bindings=False):
    """Items, one to a line, under an optional heading that stays in place."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False),
        Binding("down,j", "step(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "step(-1000000000)", show=False),
        Binding("end", "step(1000000000)", show=False),
    ]

    class Moved(Message):
        """The user has moved the cursor."""

        def __init__(self, rows: "Rows", *, clicked: bool) -> None:
            super().__init__()
            self.rows, self.clicked = rows, clicked

        @property
        def control(self) -> "Rows":
            return self.rows

    def __init__(self, paint: Painter, *, id: str, pointing: bool = True) -> None:
        super().__init__(id=id)
        self.paint, self.pointing = paint, pointing
        self.heading: Callable[[int], Text] | None = None
        self.items: Sequence[Any] = ()
        self.cursor = 0

    @property
    def current(self) -> Any:
        """The item under the cursor, or None."""
        return self.items[self.cursor] if self.items else None

    @property
    def lines(self) -> int:
        """How many items fit."""
        return max(1, self.size.height - bool(self.heading))

    def fill(self, items: Sequence[Any], cursor: int | None = None) -> None:
        """Show other items."""
        self.items = items
        self.virtual_size = Size(0, len(items) + bool(self.heading))
        if cursor not in (None, self.cursor) or self.cursor >= len(items):
            self._point_at(self.cursor if cursor is None else cursor)
        self.refresh()

    def action_step(self, lines: int, *, clicked: bool = False) -> None:
        if self.pointing:
            self._point_at(self.cursor + lines)
            self.post_message(self.Moved(self, clicked=clicked))
        else:
            self.scroll_to(y=self.scroll_y + lines, animate=False, immediate=True)

    def action_page(self, pages: int) -> None:
        self.action_step(pages * self.lines)

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if self.pointing and place and place.y >= bool(self.heading):
            index = place.y - bool(self.heading) + self.scroll_offset.y
            if index < len(self.items):
                self.action_step(index - self.cursor, clicked=True)

    def on_resize(self) -> None:
        if self.pointing:
            self._point_at(self.cursor)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._look = (
            self.scrollable_content_region.width,
            self.rich_style,
        )  # Too slow for each line.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, style = self._look
        index = y - bool(self.heading) + self.scroll_offset.y
        if self.heading and y == 0:
            text, style = self.heading(width), style + Style(color=FAINT)
        elif index < len(self.items):
            text = self.paint(self.items[index], width)
            style += _CURSOR if self.pointing and index == self.cursor else None
        else:
            return Strip.blank(width, style)
        strip = Strip(Text.assemble(text).render(self.app.console))
        return strip.apply_style(style).adjust_cell_length(width, style)

    def _point_at(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.items) - 1))
        top = min(self.cursor, max(self.scroll_offset.y, self.cursor - self.lines + 1))
        self.scroll_to(y=top, animate=False, immediate=True, force=True)
        self.refresh()
