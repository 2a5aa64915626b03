"""Reading the zones of a passage, and noticing files that cannot have been meant as they are."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from toolkit.errors import BadInput
from toolkit.ocean.forecast.reader import Forecast
from toolkit.ocean.zones import Zone, read_zones, touching


def zones_for(forecast: Forecast, paths: Sequence[Path]) -> tuple[list[Zone], list[str]]:
    """The zones of these files, and a note for each file that misses the forecast altogether."""
    south, north, west, east = forecast.bounds
    box = np.array([west, south]), np.array([east + 360 * (east < west), north])
    zones, notes = [], []
    for path in paths:
        found = read_zones(path)
        zones += found
        if any(touching(found, *box)):
            continue
        swapped = [Zone(shapely.transform(zone.shape, np.fliplr), zone.name) for zone in found]
        if len(found) < 100 and any(touching(swapped, *box)):  # A world's coast hits by chance.
            raise BadInput(
                f"no zone of {path} lies in the forecast, but one would with latitude and "
                "longitude swapped: GeoJSON takes longitude first"
            )
        notes.append(f"No zone of {path} lies in the forecast's area.")
    return zones, notes
