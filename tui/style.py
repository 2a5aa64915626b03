"""The dashboard's colours, and text from users and files made safe to show."""

from rich.text import Text
from textual.theme import Theme

PAPER, INK, FAINT, RULE = "#0b1620", "#d7e3ec", "#7d93a5", "#27404f"
ACCENT, GOOD, WARNING, BAD = "#4fc1e9", "#5fd38d", "#f2c14e", "#ff6b61"

THEME = Theme(
    name="sea",
    primary=ACCENT,
    accent=ACCENT,
    foreground=INK,
    background=PAPER,
    surface="#11222f",
    panel="#16303f",
    success=GOOD,
    warning=WARNING,
    error=BAD,
)


def plain(text: str) -> str:
    """One line whose control characters are spelt out, so that no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def cell(text: str, width: int, style: str = "", *, right: bool = False) -> Text:
    """Text cut or padded to a width. It is never read as markup."""
    shown = Text(plain(text[: 4 * width + 1]), style)
    shown.truncate(max(1, width), overflow="ellipsis")
    shown.align("right" if right else "left", max(1, width))
    return shown


def bar(share: float, width: int, colour: str) -> Text:
    """A level from 0 to 1, to half a cell."""
    full, half = divmod(round(2 * width * min(1.0, max(0.0, share))), 2)
    return Text.assemble(("━" * full + "╸" * half, colour), ("━" * (width - full - half), RULE))
