"""Drawing in character cells: lines in braille dots, colour fields in half blocks, and text."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.filter import ANSIToTruecolor, LineFilter
from textual.strip import Strip
from textual.widget import Widget

from toolkit.runs.history import Numbers
from toolkit.tui.style import FAINT, INK, PAPER, plain

_BRAILLE = 0x2800
_DOTS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_UPPER_HALF = ord("▀")


class Canvas:
    """Positions are in cells from the top left corner, and may be fractions."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.chars = np.full((height, width), ord(" "), np.uint32)
        self.ink = np.full((height, width), _packed(INK))
        self.paper = np.full((height, width), _packed(PAPER))

    def paint(self, left: int, top: int, colours: NDArray[np.uint8]) -> None:
        """Lay down (2 × rows, columns, 3) red, green and blue: two pixels to a cell."""
        packed = colours.astype(int) @ [1 << 16, 1 << 8, 1]
        area = np.s_[top : top + len(packed) // 2, left : left + packed.shape[1]]
        self.chars[area], self.ink[area], self.paper[area] = _UPPER_HALF, packed[::2], packed[1::2]

    def line(self, points: Numbers, colour: str) -> None:
        """Join (n, 2) points. In the cells that it crosses, it replaces what was there."""
        dots = points[np.isfinite(points).all(1)] * [2, 4]
        if not len(dots):
            return
        dots = dots.clip(0, [2 * self.width - 1, 4 * self.height - 1])
        along = np.r_[0, abs(np.diff(dots, axis=0)).max(1, initial=0).cumsum()]
        samples = np.r_[np.arange(0, along[-1]), along]
        x, y = (np.interp(samples, along, axis).astype(int) for axis in dots.T)
        cells = y // 4, x // 2
        self.chars[cells], self.ink[cells] = _BRAILLE, _packed(colour)
        np.bitwise_or.at(self.chars, cells, _DOTS[y % 4, x % 2].astype(np.uint32))

    def write(self, x: float, y: float, text: str, colour: str = INK) -> int:
        """Put text, as far as it fits, and return the column after it."""
        column, row = max(0, int(x)), int(y)
        for char in plain(text[: self.width]) if 0 <= row < self.height else "":
            size = cell_len(char)
            if size and column + size <= self.width:
                self.chars[row, column : column + size] = [ord(char), 0][:size]
                self.ink[row, column : column + size] = _packed(colour)
            column += size
        return column

    def notice(self, text: str) -> None:
        """Say why there is nothing to draw."""
        self.write((self.width - len(text)) // 2, self.height // 2, text, FAINT)

    def strips(self) -> list[Strip]:
        """The lines, with neighbours of like colour joined."""
        strips = []
        for chars, ink, paper in zip(self.chars, self.ink, self.paper, strict=True):
            text, pairs = "".join(map(chr, chars.tolist())), ink << 24 | paper
            edges = [0, *(np.flatnonzero(np.diff(pairs)) + 1).tolist(), self.width]
            segments = [
                Segment(text[start:end].replace("\0", ""), _style(int(pairs[start])))
                for start, end in pairwise(edges)
            ]
            strips.append(Strip(segments, self.width))
        return strips


class Drawing(Widget):
    """A widget that draws itself on a canvas, once for each change and size."""

    _strips: list[Strip] | None = None

    def draw(self, canvas: Canvas) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        """Draw again before the next frame."""
        self._strips = None
        self.refresh()

    def get_line_filters(self) -> Sequence[LineFilter]:
        """A canvas has no ANSI colour to convert, and looking for one costs a third of a frame."""
        return [
            each for each in super().get_line_filters() if not isinstance(each, ANSIToTruecolor)
        ]

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        strips = self._strips
        if not strips or (strips[0].cell_length, len(strips)) != (width, height):
            canvas = Canvas(max(1, width), max(1, height))
            if width >= 20 and height >= 5:
                self.draw(canvas)
            strips = self._strips = canvas.strips()
        return strips[y]


def _packed(colour: str) -> int:
    return int(colour[1:], 16)


@lru_cache(4096)
def _style(pair: int) -> Style:
    return Style(color=f"#{pair >> 24:06x}", bgcolor=f"#{pair & 0xFFFFFF:06x}")
