"""The live map: land, the field, the currents and the latest tracks."""

import numpy as np

from toolkit.runs.axes import short
from toolkit.runs.history import Numbers
from toolkit.runs.live_map import LAND, LiveMap, sea_colours
from toolkit.tui.canvas import Canvas, Drawing
from toolkit.tui.style import ACCENT, FAINT, GOOD, INK

KEY_WIDTH = 22
_ARROWS = "→↗↑↖←↙↓↘"
_MARKS = {"start": ("●", GOOD), "goal": ("★", "#ffffff")}


class SeaMap(Drawing):
    """Drawn to scale, taking a cell to be twice as high as it is wide."""

    live: LiveMap | None = None
    absence = ""
    """What to say while there is no map."""

    def show(self, live: LiveMap | None, absence: str) -> None:
        if (live, absence) != (self.live, self.absence):
            self.live, self.absence = live, absence
            self.redraw()

    def draw(self, canvas: Canvas) -> None:
        if not (live := self.live):
            return canvas.notice(self.absence)
        # The key goes beside the map or under it, whichever leaves the map larger.
        beside = min(canvas.width - KEY_WIDTH - 2, 2 * canvas.height * live.aspect)
        above = min(canvas.width - 2, 2 * (canvas.height - 3) * live.aspect)
        columns = max(1, int(max(beside, above)))
        rows = max(1, min(canvas.height, round(columns / live.aspect / 2)))
        left = (canvas.width - columns - KEY_WIDTH * (beside >= above)) // 2

        def placed(points: Numbers) -> Numbers:
            inside = ([0, 1] + points * [1, -1]).clip(0, 0.9999)
            return inside * [columns, rows] + [left, 0]

        colours = live.colours()
        nearest = [
            ((np.arange(count) + 0.5) * size / count).astype(int)
            for count, size in zip((2 * rows, columns), colours.shape, strict=False)
        ]
        canvas.paint(left, 0, colours[np.ix_(*nearest)])
        speeds = np.hypot(*live.arrows[:, 2:].T)
        flowing = live.arrows[speeds > 0.05 * speeds.max(initial=0)]
        for (x, y), (east, north) in zip(placed(flowing[:, :2]), flowing[:, 2:], strict=True):
            canvas.write(x, y, _ARROWS[round(np.arctan2(north, east) / np.pi * 4) % 8], "#9cc9dc")
        for name, colour in reversed(live.track_colours.items()):
            canvas.line(placed(live.tracks[name]), colour)
        for name, mark in live.marks.items():
            x, y = placed(mark)
            canvas.write(x, y, *_mark(name))
        if beside >= above:
            return self._key(canvas, live, left + columns + 2, 0, stacked=True)
        return self._key(canvas, live, max(1, left), rows, stacked=False)

    def _key(self, canvas: Canvas, live: LiveMap, left: int, top: int, *, stacked: bool) -> None:
        low, high = (f"{value:.3g}" for value in live.extremes)
        ramp = [("█", _hex(rgb)) for rgb in sea_colours(np.linspace(0, 1, 8))]
        kinds = dict.fromkeys(name.split(" ")[0] for name in live.marks)
        entries = [
            [(f"at step {short(live.env_steps)}", ACCENT)],
            [(live.label, FAINT)],
            [(f"{low} ", INK), *ramp, (f" {high}", INK)],
            *[[("██", _hex(LAND)), (" land", FAINT)]] * bool(np.isnan(live.shade).any()),
            *([_mark(kind), (f" {kind}", FAINT)] for kind in kinds),
            *([("━━", c), (f" {n}", FAINT)] for n, c in live.track_colours.items()),
        ]
        column, row = left, top
        for entry in entries:
            needed = sum(len(text) for text, _ in entry)
            if column > left and (stacked or column + needed > canvas.width):
                column, row = left, row + 1
            for text, colour in entry:
                column = canvas.write(column, row, text, colour)
            column += 2


def _mark(name: str) -> tuple[str, str]:
    return _MARKS.get(name.split(" ")[0], ("◆", INK))


def _hex(rgb: "Numbers | tuple[int, int, int]") -> str:
    return "#" + "".join(f"{int(part):02x}" for part in rgb)
