"""A field as one `.npz` file, so that a run outlives the forecast that it was trained on."""

import json
import zipfile
import zlib
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from toolkit.errors import BadInput
from toolkit.files import replacing
from toolkit.ocean.field import Field
from toolkit.ocean.flows import Flow, map_field
from toolkit.ocean.grid import Grid

FORMAT = 1

_ARRAYS = ("land", "seconds", "current", "temperature", "depths", "bathymetry", "ice")


def save_field(path: Path, field: Field, extras: dict[str, Any]) -> None:
    """Write a field, and any JSON values that go with it. A flow is kept as its constants."""
    flow = field.formula if isinstance(field.formula, Flow) else None
    arrays = {name: getattr(field, name) for name in (_ARRAYS[:2] if flow else _ARRAYS)}
    about = {
        "format": FORMAT,
        "geographic": field.grid.geographic,
        "epoch": field.epoch and field.epoch.isoformat(),
        "flow": flow and asdict(flow),
        "notes": field.notes,
        "extras": extras,
    }
    held: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
    with replacing(path) as draft:
        np.savez_compressed(draft, about=json.dumps(about), x=field.grid.x, y=field.grid.y, **held)


def load_field(path: Path) -> tuple[Field, dict[str, Any]]:
    """What `save_field` was given."""
    try:
        with np.load(path) as file:
            about, x, y = json.loads(str(file["about"])), file["x"], file["y"]
            arrays = {name: file[name] for name in _ARRAYS if name in file}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise BadInput(f"{path} is damaged: restore it from a copy of the run") from None
    if about["format"] != FORMAT:
        raise BadInput(f"{path} has format {about['format']}, not {FORMAT}: upgrade the toolkit")
    if about["flow"]:
        land, cell_size = arrays["land"][1:-1, 1:-1], 2 * float(x[0, 1])
        field = map_field(land, cell_size, Flow(**about["flow"]), arrays["seconds"])
    else:
        epoch = about["epoch"] and datetime.fromisoformat(about["epoch"])
        grid = Grid(x, y, about["geographic"])
        field = Field(grid=grid, epoch=epoch, notes=tuple(about["notes"]), **arrays)
    return field, about["extras"]
