"""`assimilate`: from a forecast and measured temperatures to an analysed ensemble."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from toolkit import __version__
from toolkit.errors import BadInput, require_range
from toolkit.files import Files, paths_of, replacing
from toolkit.ocean.field import Field
from toolkit.ocean.forecast.reader import Forecast, open_forecast
from toolkit.ocean.forecast.scan import MOST_VALUES
from toolkit.ocean.forecast.units import TEMPERATURE
from toolkit.ocean.forecast.writer import has_one_layout, write_like, write_plain
from toolkit.ocean.grid import Array
from toolkit.sampling import observations as measured
from toolkit.sampling.covariance import ensemble_of, filter_for, settled, source_of
from toolkit.sampling.twin import Sites, temperature_at, water_column
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import format_time
from toolkit.settings.sampling import FilterConfig
from toolkit.settings.survey import LARGEST_MISFIT, ErrorConfig

_USUAL, _NO_FLAGS = ErrorConfig(), ReaderConfig()


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What became of the measurements. Temperatures are in °C."""

    rows: int
    used: int
    averages: int
    """What the rows that were used come to, at one for each cell, level and time."""
    left_out: dict[str, list[int]]
    """By cause, the file's lines that were not used."""
    uncertainty: str
    """Where the ensemble came from."""
    filter: FilterConfig
    misfit_before: float
    """Root mean square of the averages less the ensemble's mean."""
    misfit_after: float
    spread_before: float
    """Root mean square of the ensemble's standard deviation, over the water at its last time."""
    spread_after: float
    notes: list[str]
    file: Path


def assimilate(
    files: Files,
    *,
    observations: str | Path,
    out: str | Path,
    errors: ErrorConfig = _USUAL,
    largest_misfit: float = LARGEST_MISFIT,
    reader: ReaderConfig = _NO_FLAGS,
) -> Analysis:
    """Fold measured temperatures into a forecast's ensemble, at all its times, and write it.

    Args:
        files: Forecast files or folders. Without members, the ensemble of `survey` is built.
        observations: A CSV table with the columns time, lat, lon, depth and temperature.
        out: The NetCDF file to write, which `survey` and `assimilate` accept in turn.
        errors: The measurements' error, the localisation, and the ensemble to build.
        largest_misfit: °C from the forecast beyond which a measurement is left out.
        reader: What settles an ambiguous file.

    Raises:
        BadInput: A file or a setting is wrong, or no measurement can be used.
    """
    inputs, table, out = paths_of(files), Path(observations), Path(out)
    require_range("--largest-misfit", largest_misfit, 0, above=True)
    if out.suffix.lower() not in (".nc", ".nc4") or out.is_dir():
        raise BadInput(f"cannot write an ensemble to {out}: name a file that ends in .nc")
    if any(out.resolve().is_relative_to(each.resolve()) for each in inputs):
        raise BadInput(f"--out {out} is among the input files: choose another place")
    with open_forecast(inputs, reader) as forecast:
        found = measured.read_observations(
            table, forecast.times[0].timestamp() if forecast.times else 0
        )
        field, errors = forecast.read_column(currents=False), settled(errors, forecast.grid)
        mean = _mean(field)
        reasons, misfit = measured.screen(found, mean, largest_misfit)
        left_out = {
            why: found.lines[reasons == why].tolist() for why in sorted(set(reasons) - {""})
        }
        used = reasons == ""
        if not used.any():
            raise _nothing_usable(table, forecast, left_out)
        sites, values = measured.averaged(found.sites.only(used), misfit[used], mean)
        prior = _ensemble(field, errors)
        settings = filter_for(prior, errors)
        analysis = measured.assimilated(prior, sites, values, settings)
        members = water_column(analysis)[0]
        members.clip(TEMPERATURE.low + 0.5, TEMPERATURE.high - 0.5, out=members)
        history = (
            f"marine-rl-toolkit {__version__} assimilated {used.sum()} rows of {table.name} with "
            f"an error of {errors.observation_error:g} degC; prior: {source_of(field, errors)}"
        )
        notes = [*field.notes, *_write(out, forecast, inputs[0], field, analysis, history)]
    if len(field.seconds) == 1:
        notes.append("The forecast has a single time, so measurements of any date were used.")
    return Analysis(
        rows=len(used),
        used=int(used.sum()),
        averages=len(values),
        left_out=left_out,
        uncertainty=source_of(field, errors),
        filter=settings,
        misfit_before=_misfit(mean, sites, values),
        misfit_after=_misfit(_mean(analysis), sites, values),
        spread_before=_spread(prior),
        spread_after=_spread(analysis),
        notes=notes,
        file=out,
    )


def _nothing_usable(table: Path, forecast: Forecast, left_out: dict[str, list[int]]) -> BadInput:
    counts = ", ".join(f"{len(lines):,} {why}" for why, lines in left_out.items())
    covers = "latitudes {:.2f} to {:.2f}, longitudes {:.2f} to {:.2f}".format(*forecast.bounds)
    if len(forecast.times) > 1:
        covers += f", {format_time(forecast.times[0])} to {format_time(forecast.times[-1])}"
    return BadInput(
        f"no row of {table.name} can be used ({counts}): check its columns and units.\n"
        f"The forecast covers {covers}; temperatures are °C unless the heading says (K) or (degF)"
    )


def _ensemble(field: Field, errors: ErrorConfig) -> Field:
    temperature = water_column(field)[0]
    if len(temperature) == 1 and temperature.size * errors.members > MOST_VALUES:
        raise BadInput(
            f"{errors.members} members of this forecast are past the limit of {MOST_VALUES:,} "
            "values: cut it to the survey's area and days, or lower --members"
        )
    if len(temperature) > 1 and not _spread(field) > 0:
        raise BadInput(
            "the ensemble's members do not differ, so no measurement could move them: give "
            "distinct members, or a single run"
        )
    return replace(field, temperature=ensemble_of(field, errors).temperature)


def _mean(field: Field) -> Field:
    return replace(field, temperature=water_column(field)[0].mean(0, keepdims=True))


def _misfit(mean: Field, sites: Sites, values: Array) -> float:
    return float(np.sqrt(np.mean((temperature_at(mean, sites)[0] - values) ** 2)))


def _spread(ensemble: Field) -> float:
    return float(np.sqrt(np.nanmean(water_column(ensemble)[0][:, -1].var(0, ddof=1))))


def _write(
    out: Path, forecast: Forecast, source: Path, read: Field, analysis: Field, history: str
) -> list[str]:
    """Write the analysis, and return any note on how."""
    with replacing(out) as draft:
        if has_one_layout(forecast.catalog, source):
            write_like(draft, source, forecast.catalog, read, water_column(analysis)[0], history)
            return []
        flow = forecast.read_column(currents=True) if forecast.has_currents else None
        write_plain(draft, analysis, flow, history)
    return ["The input is not one NetCDF file, so the output has a plain CF layout."]
