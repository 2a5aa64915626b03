"""Line charts of metrics against transitions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from textual.color import Color

from toolkit.runs.axes import colour, figure, short, ticks, widened
from toolkit.runs.history import Curve, History, Numbers
from toolkit.tui.canvas import Canvas, Drawing
from toolkit.tui.style import ACCENT, FAINT, INK, PAPER, RULE

MARGIN = 8
"""Columns for the labels of the vertical axis."""


class Line(NamedTuple):
    """One curve of a chart."""

    label: str
    colour: str
    curve: Curve


class Chart(Drawing):
    """With one line, the raw values show faintly behind the smoothed or pooled ones."""

    title = ""
    lines: Sequence[Line] = ()
    smoothing = 0.0
    logarithmic = False
    absence = ""
    """What to say while there is no line."""

    _plotted: object = None

    def plot(self, title: str, series: Sequence[tuple[str, History, str]], absence: str) -> None:
        """Show (label, history, metric) series, coloured in turn, if anything has changed."""
        content = title, series, [history.rows for _, history, _ in series], absence
        if content != self._plotted:
            curves = enumerate((label, history.curve(name)) for label, history, name in series)
            self.lines = [Line(label, colour(n), curve) for n, (label, curve) in curves if curve]
            self._plotted, self.title, self.absence = content, title, absence
            self.redraw()

    def draw(self, canvas: Canvas) -> None:
        if not self.lines:
            return canvas.notice(self.absence)
        top, bottom = self._head(canvas), canvas.height - 2
        means = [self._scaled(line.curve.smoothed(self.smoothing)) for line in self.lines]
        raw = self._raw()
        values = np.concatenate([*means, raw[:, 1]])
        if not np.isfinite(values).any():
            return canvas.notice("No value is above zero: l goes back to a linear scale.")
        steps = np.concatenate([line.curve.steps for line in self.lines])
        across = widened(min(0.0, steps.min()), steps.max())
        up = widened(np.nanmin(values), np.nanmax(values))

        def placed(x: Numbers, y: Numbers) -> Numbers:
            columns = np.interp(x, across, (MARGIN + 1, canvas.width - 1.01))
            return np.c_[columns, np.interp(y, up, (bottom - 0.01, top))]

        self._axes(canvas, across, up, top, bottom)
        faded = Color.parse(self.lines[0].colour).blend(Color.parse(PAPER), 0.62).hex6
        canvas.line(placed(*raw.T), faded)
        for line, mean in zip(self.lines, means, strict=True):
            canvas.line(placed(line.curve.steps, mean), line.colour)
        return None

    def _raw(self) -> Numbers:
        """(n, 2) points that sweep between the least and greatest values of a lone line."""
        curve = self.lines[0].curve
        if len(self.lines) > 1 or not (self.smoothing or (curve.low < curve.high).any()):
            return np.empty((0, 2))
        return np.c_[curve.steps.repeat(2), self._scaled(np.c_[curve.low, curve.high].ravel())]

    def _scaled(self, values: Numbers) -> Numbers:
        return np.log10(np.where(values > 0, values, np.nan)) if self.logarithmic else values

    def _head(self, canvas: Canvas) -> int:
        """Write the title and the legend, and return the first free row."""
        column, row = canvas.write(1, 0, self.title, ACCENT), 0
        notes = [f"smoothed {self.smoothing:g}"] * bool(self.smoothing) + ["log"] * self.logarithmic
        column = canvas.write(column, 0, "".join(f" · {note}" for note in notes), FAINT)
        for line in self.lines:
            label = line.label if len(line.label) <= 32 else f"…{line.label[-31:]}"
            value = figure(line.curve.last)
            if column + len(label + value) + 6 > canvas.width:
                if row + 1 >= canvas.height // 4:
                    canvas.write(canvas.width - 1, row, "…", FAINT)
                    break
                column, row = -2, row + 1
            column = canvas.write(column + 3, row, "● ", line.colour)
            column = canvas.write(canvas.write(column, row, label, FAINT) + 1, row, value, INK)
        return row + 1

    def _axes(
        self,
        canvas: Canvas,
        across: tuple[float, float],
        up: tuple[float, float],
        top: int,
        bottom: int,
    ) -> None:
        for row in range(top, bottom):
            canvas.write(MARGIN, row, "│", RULE)
        canvas.write(MARGIN, bottom, "└" + "─" * (canvas.width - MARGIN - 2), RULE)
        for tick in ticks(*up, min(10, max(3, (bottom - top) // 2))):
            row = int(np.interp(tick, up, (bottom - 0.01, top)))
            label = short(10**tick) if self.logarithmic else short(tick, 5)
            canvas.write(0, row, label.rjust(MARGIN - 1), FAINT)
            canvas.write(MARGIN, row, "┤", RULE)
        for tick in ticks(*across, canvas.width // 10):
            column = int(np.interp(tick, across, (MARGIN, canvas.width - 1.01)))
            label = short(tick, 4)
            canvas.write(column, bottom, "┬" if column > MARGIN else "├", RULE)
            start = min(column - len(label) // 2, canvas.width - len(label))
            canvas.write(start, bottom + 1, label, FAINT)
        canvas.write(1, bottom + 1, "steps", FAINT)
