"""Reading the part of a forecast that a fleet can reach, with the currents that will carry it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from toolkit.errors import BadInput
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.reader import Forecast
from toolkit.ocean.grid import bilinear
from toolkit.settings.notation import LatLon, format_time


def shared_span(forecasts: Sequence[Forecast], depart: datetime) -> datetime | None:
    """When the first of the temperature and the currents ends; None if both are steady."""
    series = [forecasts[0].catalog.temperature, *(each.catalog.lead for each in forecasts[1:])]
    spans = [each.stamps[[0, -1]] for each in series if len(each.stamps) > 1]
    if not spans:
        return None
    times = [[datetime.fromtimestamp(stamp, depart.tzinfo) for stamp in span] for span in spans]
    if not all(first - 1 < depart.timestamp() < last - 60 for first, last in spans):
        held = " and ".join(dict.fromkeys(" to ".join(map(format_time, each)) for each in times))
        raise BadInput(
            f"the departure {format_time(depart)} leaves no time in the temperature and the "
            f"currents, which run from {held}: choose another --depart, or files of the same days"
        )
    return min(last for _, last in times)


def read_sea(
    forecast: Forecast,
    currents: Forecast | None,
    around: Sequence[LatLon],
    margin: float,
    span: tuple[datetime, datetime],
) -> tuple[Field, Field]:
    """The temperature, and the mean currents on its grid and epoch; still water without any."""
    where: dict[str, Any] = {"around": around, "margin": margin}
    during: dict[str, Any] = {"start": span[0], "end": span[1]}
    # A lone run's variability is that of the whole file.
    members = len(forecast.catalog.temperature.members)
    heat = forecast.read_column(currents=False, **where, **(during if members > 1 else {}))
    heat = replace(heat, epoch=heat.epoch or span[0])
    ice = forecast.read(currents=False, **where, **during).ice if heat.ice is not None else None
    sea = replace(heat, temperature=None, ice=ice, ice_cover=None)
    if currents is None:
        still = np.zeros((1, 1, 1, *heat.grid.shape, 2), np.float32)
        return heat, replace(sea, current=still, seconds=np.zeros(1), depths=None)
    flow = currents.read_column(currents=True, **where, **during)
    assert flow.current is not None
    current, closed, notes = flow.current.mean(0), flow.land, list(flow.notes)
    if len(flow.current) > 1:
        notes.append(f"The currents are the mean of {len(flow.current)} ensemble members.")
    if current.shape[1] == 1 and not any("single level" in note for note in notes):
        notes.append("The currents have a single level, which stands for every depth.")
    if len(current) == 1:
        notes.append("The currents have a single time, and are taken as steady.")
    if currents is not forecast:
        nodes = np.stack([heat.grid.x, heat.grid.y], -1)
        index = np.clip(flow.grid.index(nodes), 0, np.array(flow.grid.shape[::-1]) - 1)
        moved = bilinear(np.moveaxis(current, (2, 3), (0, 1)), index)
        current, closed = np.moveaxis(moved, (0, 1), (2, 3)).astype(np.float32), _shut(heat, flow)
        notes.append("The currents were moved to the temperature's grid; land in either is land.")
    return heat, replace(
        sea,
        land=heat.land | closed,
        current=current[None],
        seconds=flow.seconds + heat.seconds_at(flow.epoch),
        depths=flow.depths,
        notes=tuple(dict.fromkeys([*heat.notes, *notes])),
    )


def _shut(heat: Field, flow: Field) -> np.ndarray:
    """The temperature's nodes that lie on the currents' land or ice, or whose cells hold some."""
    flow = flow.with_ice_as_land()
    closed = flow.is_land(np.stack([heat.grid.x, heat.grid.y], -1))
    index = heat.grid.index(np.stack([flow.grid.x, flow.grid.y], -1)[flow.land])
    column, row = np.rint(index[heat.grid.covers(index)]).astype(int).T
    closed[row, column] = True
    return closed
