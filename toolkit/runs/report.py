"""One HTML page of some runs. It has no script and asks for nothing from outside itself."""

import base64
import io
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from PIL import Image

from toolkit import __version__
from toolkit.runs.axes import colour, figure, short, ticks, widened
from toolkit.runs.comparison import Entry, Method, Problem, mean_and_deviation
from toolkit.runs.folder import RunFolder
from toolkit.runs.history import Numbers
from toolkit.runs.sources import HEADLINES, differing, results_table

TEMPLATE = Path(__file__).with_name("report.html")
LEFT, TOP, RIGHT, BOTTOM = 52, 8, 468, 216
"""The plot's corners, in a chart of 480 by 256."""


def page(title: str, problems: Sequence[Problem]) -> str:
    """The page's text. The template escapes every value."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["figure"] = figure
    entries = [entry for problem in problems for m in problem.methods for entry in m.entries]
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        title=title,
        version=__version__,
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        entries=entries,
        sections=[_section(problem) for problem in problems],
        versions=_versions(entries),
        box={"left": LEFT, "top": TOP, "right": RIGHT, "bottom": BOTTOM},
    )


def _section(problem: Problem) -> dict[str, Any]:
    methods = problem.methods
    charts = {metric: _chart(metric, methods) for metric in problem.metrics}
    leading = [metric for metric in HEADLINES if metric in charts][:2] or list(charts)[:2]
    settings = [method.entries[0].settings(of_problem=False) for method in methods]
    return {
        "title": problem.title,
        "tables": score_tables(problem),
        "pooled": any(len(method.entries) > 1 for method in methods),
        "charts": [charts.pop(metric) for metric in leading],
        "other_charts": list(charts.values()),
        "methods": [
            {"label": m.label, "colour": colour(place), "entries": m.entries} | _pictures(m)
            for place, m in enumerate(methods)
        ],
        "differences": [
            [name, *(s.get(name, "") for s in settings)] for name in differing(settings)
        ],
    }


def score_tables(problem: Problem) -> list[list[list[str]]]:
    """A lone run's own table; else the plain measures, and a table for each nested set."""
    judged = [summary for method in problem.methods for summary in method.judged]
    if len(problem.methods) == len(judged) == 1 and (own := results_table(judged[0])):
        return [own]
    scores = problem.scores()
    tables: dict[str, list[list[str]]] = {}
    for measure in dict.fromkeys(measure for *_, values in scores for measure in values):
        part, _, name = measure.rpartition(".")
        start = [[part, "seeds"], *([label, "" if n is None else str(n)] for label, n, _ in scores)]
        header, *rows = tables.setdefault(part, start)
        header.append(name.replace("_", " "))
        for row, (_, seeds, values) in zip(rows, scores, strict=True):
            row.append(mean_and_deviation(values.get(measure, []), seeds))
    return list(tables.values())


def _chart(metric: str, methods: Sequence[Method]) -> dict[str, Any]:
    spreads = {place: s for place, m in enumerate(methods) if (s := m.spread(metric))}
    steps = np.concatenate([[0.0], *(spread.steps for spread in spreads.values())])
    values = np.concatenate([edge for s in spreads.values() for edge in (s.low, s.high)])
    across = widened(steps.min(), steps.max())
    up = widened(np.nanmin(values), np.nanmax(values))

    def path(x: Numbers, y: Numbers) -> str:
        return _path(np.c_[np.interp(x, across, (LEFT, RIGHT)), np.interp(y, up, (BOTTOM, TOP))])

    return {
        "metric": metric,
        "x": [(round(np.interp(t, across, (LEFT, RIGHT))), short(t)) for t in ticks(*across, 6)],
        "y": [(round(np.interp(t, up, (BOTTOM, TOP))), short(t, 5)) for t in ticks(*up, 6)],
        "lines": [
            {
                "label": methods[place].label,
                "colour": colour(place),
                "mean": path(s.steps, s.mean),
                "band": path(np.r_[s.steps, s.steps[::-1]], np.r_[s.low, s.high[::-1]])
                if (s.low < s.high).any()
                else "",
            }
            for place, s in spreads.items()
        ],
    }


def _path(points: Numbers) -> str:
    """SVG's points for (n, 2) positions. The last is doubled, so that a lone one shows as a dot."""
    known = points[np.isfinite(points).all(1)].tolist()
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in known + known[-1:])


def _pictures(method: Method) -> dict[str, Any]:
    """The first finished seed's picture; failing that, the first seed's latest live map."""
    for entry in method.entries:
        if entry.view.folder and entry.view.state == "finished":
            with suppress(OSError), Image.open(RunFolder(entry.view.folder).picture) as picture:
                return {"picture": _embedded(picture, quality=88), "of": entry.view, "map": None}
    for entry in method.entries:
        if live := entry.details.live_map:
            size = np.array([400 * live.aspect, 400])
            sketch = {
                "live": live,
                "width": round(size[0]),
                "sea": _embedded(Image.fromarray(live.colours()), lossless=True),
                "tracks": {n: _path(([0, 1] + t * [1, -1]) * size) for n, t in live.tracks.items()},
            }
            return {"picture": None, "of": entry.view, "map": sketch}
    return {"picture": None, "map": None}


def _embedded(picture: Image.Image, **options: Any) -> str:
    stream = io.BytesIO()
    picture.save(stream, "webp", method=0, **options)
    return f"data:image/webp;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _versions(entries: Sequence[Entry]) -> dict[str, str]:
    """Each circumstance, with every value that it took."""
    found: dict[str, dict[str, None]] = {}
    for entry in entries:
        circumstances = entry.view.summary.get("circumstances")
        for name, value in circumstances.items() if isinstance(circumstances, dict) else ():
            found.setdefault(name, {})[str(value)] = None
    return {name: ", ".join(values) for name, values in found.items()}
