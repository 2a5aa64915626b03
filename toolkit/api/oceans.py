"""The function behind `toolkit ocean`."""

from contextlib import ExitStack
from pathlib import Path

from toolkit.errors import BadInput, require_range
from toolkit.files import replacing
from toolkit.ocean.field import Field
from toolkit.settings.ocean import OceanConfig


def ocean(
    out: str | Path,
    *,
    members: int = OceanConfig.members,
    seed: int = 0,
    truth: str | Path | None = None,
) -> Field:
    """Simulate a five-day ensemble forecast of 124–129°E, 16–21°N, and write it as CF NetCDF.

    Args:
        out: The file for `temperature`, `u` and `v` over member, time, depth, lat and lon.
        members: The size of the ensemble.
        seed: Chooses the ocean. None of them is among those that recipes train or test on.
        truth: A second file, for the run that the ensemble tries to predict and does not contain.

    Returns:
        The ensemble.

    Raises:
        BadInput: A number is out of range, or a file cannot be written.
    """
    config = OceanConfig(members=members)
    require_range("seed", seed, 0, 2**63)
    paths = [Path(path).expanduser() for path in (out, truth) if path is not None]
    for path in paths:
        if path.suffix.lower() not in (".nc", ".nc4") or path.is_dir():
            raise BadInput(f"cannot write an ocean to {path}: name a file that ends in .nc")
    if len({path.resolve() for path in paths}) < len(paths):
        raise BadInput(f"the ensemble and the truth would both go to {out}: name two files")

    # Torch takes seconds to load, which a refusal should not wait for.
    from toolkit.ocean.ensemble.netcdf import write_ocean
    from toolkit.ocean.ensemble.oceans import OceanSeed, twin_ocean

    twin = twin_ocean(config, OceanSeed("example", seed), currents=True)
    with ExitStack() as drafts:
        for path, field, role in zip(paths, twin, twin._fields, strict=False):
            title = f"Built-in ocean {seed}: the {role}"
            write_ocean(drafts.enter_context(replacing(path)), field, title)
    return twin.ensemble
