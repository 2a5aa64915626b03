"""The view of an evolutionary run: fitness, the learners' UCB shares, and transfers."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from toolkit.runs.axes import colour, figure
from toolkit.tui.chart import Chart
from toolkit.tui.panels import Panel, Subject, absence_of
from toolkit.tui.rows import Rows
from toolkit.tui.style import ACCENT, FAINT, GOOD, bar, cell


class PopulationPanel(Panel):
    """The latest generation in bars, over the fitness of all generations."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.bars = Rows(_pair_line, id="bars", pointing=False)
        self.chart = Chart()

    def compose(self) -> ComposeResult:
        yield Vertical(self.bars, self.chart)

    def show(self, current: Subject, compared: Sequence[Subject]) -> None:
        prefix, history = "evolution/", current.history
        latest = {k.removeprefix(prefix): v for k, v in history.latest.items() if prefix in k}
        discounts = current.details.settings.get("evolution.discounts", "").strip("[]").split(",")
        members, learners = _members(latest), _learners(latest, discounts)
        count = max(len(members), len(learners)) if latest else 0
        members, learners = (side + [""] * count for side in (members, learners))
        self.bars.fill(list(zip(members, learners, strict=False))[:count])
        self.bars.styles.height = count
        series = [(name, history, f"{prefix}{name}_fitness") for name in ("best", "mean")]
        absence = "Only ensac and eddpg have a population."
        if "evolution.population" in current.details.settings or current.loading:
            absence = absence_of(current, "generation")
        self.chart.plot("fitness", series, absence)


Gauge = str | tuple[str, float, str, str]
"""A heading; or a label, a level from 0 to 1, its colour and a note."""


def _members(latest: dict[str, float]) -> list[Gauge]:
    fitness = _numbered(latest, "fitness")
    low, high = min([0.0, *fitness.values()]), max(fitness.values(), default=0.0)
    low -= 0.1 * (high - low) if low < 0 else 0.0
    heading = f"Generation {latest.get('generation', 0):.0f}: fitness"
    return [heading] + [
        (f"actor {n}", (v - low) / (high - low or 1), GOOD if v == high else ACCENT, figure(v))
        for n, v in fitness.items()
    ]


def _learners(latest: dict[str, float], discounts: Sequence[str]) -> list[Gauge]:
    gauges: list[Gauge] = ["Learners: UCB share, value, rollouts"]
    values, rollouts = _numbered(latest, "value"), _numbered(latest, "rollouts")
    for n, share in _numbered(latest, "share").items():
        label = f"γ {discounts[n]}" if n < len(discounts) and discounts[n] else f"no. {n}"
        note = f"{share:4.0%} {figure(values.get(n, 0)):>8} {rollouts.get(n, 0):4.0f}"
        gauges.append((label, share, colour(1), note))
    fates = {k.partition("/")[2]: v for k, v in latest.items() if k.startswith("transfers/")}
    total = sum(fates.values())
    gauges.append(f"Transfers into the population: {total:.0f}")
    return gauges + [(k, v / (total or 1), colour(4), f"{v:4.0f}") for k, v in fates.items()]


def _pair_line(pair: tuple[Gauge, Gauge], width: int) -> Text:
    line = Text()
    for gauge, room, notes in zip(pair, (width * 2 // 5, width * 3 // 5), (10, 20), strict=True):
        if isinstance(gauge, str):
            line += Text(" ") + cell(gauge, room - 1, ACCENT)
        else:
            label, level, tint, note = gauge
            line += Text(" ") + cell(label, 10, FAINT) + bar(level, room - notes - 12, tint)
            line += Text(" ") + cell(note, notes)
    return line


def _numbered(latest: dict[str, float], name: str) -> dict[int, float]:
    tails = {key.removeprefix(f"{name}/"): value for key, value in latest.items()}
    return dict(sorted((int(tail), value) for tail, value in tails.items() if tail.isdecimal()))
