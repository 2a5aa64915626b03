"""Time axes: finding them, dating them in any calendar, and finding holes in them."""

import re
import warnings
from dataclasses import dataclass
from datetime import UTC, datetime

import cftime
import numpy as np
from dateutil.parser import parse as parse_date

from toolkit.errors import BadInput
from toolkit.ocean.forecast.storage import Variable
from toolkit.ocean.grid import Array
from toolkit.settings.forecast import ReaderConfig
from toolkit.settings.notation import format_duration, format_time, parse_time

TIME_NAMES = r"t|mt|date|.*time(?:\d*|_.*)|step|record"
_NOT_VALID_TIME = r".*(?:ref|run|analysis|origin|dstart|bnds|bounds|creat|average_t|init).*"
_STAMP = "seconds since 1970-01-01"
_CALENDARS = {"": "standard", "gregorian": "standard", "no_leap": "noleap", "365": "noleap"}


@dataclass(frozen=True)
class Clock:
    """A variable's time axis."""

    dim: str | None = None
    """None if the variable has one time, or none."""
    stamps: Array | None = None
    """UTC seconds since 1970; None if undated."""
    elapsed: Array | None = None
    """Seconds since 1970 in the file's own calendar, in which its steps are even."""


def moment(stamp: float) -> datetime:
    """The UTC time that many seconds after 1970 began."""
    return datetime.fromtimestamp(stamp, UTC)


def spell(stamp: float) -> str:
    """A stamp in ISO 8601."""
    return format_time(moment(stamp))


def find_clock(variable: Variable, free: list[str], config: ReaderConfig) -> Clock:
    """The time axis among the `free` dimensions of a variable, or its file's single time."""
    axes = [v for v in variable.file.variables.values() if _could_date(v, free)]
    axes.sort(
        key=lambda v: (
            -v.size,
            not set(v.dims) <= set(free),
            v.named(_NOT_VALID_TIME) or "reference" in v.text("standard_name"),
            " since " not in v.text("units"),
            v.dims != (v.name,),
            not variable.cites(v),
        )
    )
    named = next((dim for dim in free if re.fullmatch(TIME_NAMES, dim.lower())), None)
    for axis in axes:
        dim = next((d for d in axis.dims if axis.sizes[d] > 1 and d in free), named)
        if (dim is None or variable.sizes[dim] == axis.size) and (dates := _dates(axis, config)):
            return Clock(dim, *_stamps(dates, axis))
    if named and variable.sizes[named] > 1:
        unit = f" (its unit is {axes[0].text('units')!r})" if axes else ""
        mend = "state them with --time-units, such as 'seconds since 2024-01-31'"
        raise BadInput(
            f"the time axis of {variable} has no dates{unit}: "
            f"{mend if axes else 'download it with its time variable'}"
        )
    return Clock(named)


def require_no_hole(stamps: Array, elapsed: Array, name: str, config: ReaderConfig) -> None:
    """Refuse steps that are longer than those on both sides. A change of pace is no hole."""
    steps = np.diff(elapsed)
    if len(steps) < 2:
        return
    starts = np.flatnonzero(np.r_[True, abs(np.log(steps[1:] / steps[:-1])) > np.log(1.4)])
    for first, end in zip(starts, [*starts[1:], len(steps)], strict=True):
        beside = [*steps[max(first - 1, 0) : first], *steps[end : end + 1]]
        gap = steps[first]
        # Forecasts thin out towards their end, say from hourly to six-hourly, and stay so.
        new_pace = len(beside) == 1 and end - first > 1 and gap <= 24 * beside[0]
        if beside and gap > max(beside) and not new_pace and gap > 3600 * (config.max_gap or 0):
            raise BadInput(
                f"{name} has a hole in its times from {spell(stamps[first])} to "
                f"{spell(stamps[first + 1])}, a gap among steps of {format_duration(min(beside))}: "
                f"add the missing times, or bridge it with --max-gap {np.ceil(gap / 3600):g}"
            )


def _could_date(axis: Variable, free: list[str]) -> bool:
    long_dims = [dim for dim, size in axis.sizes.items() if size > 1]
    if axis.dtype.kind == "S" or len(long_dims) > 1 or not set(long_dims) <= set(free):
        return False
    if axis.named(TIME_NAMES) or axis.text("standard_name") == "time" or axis.text("axis") == "t":
        return True
    return bool(set(axis.dims) & set(free)) and " since " in axis.text("units")


def _dates(axis: Variable, config: ReaderConfig) -> list[cftime.datetime] | list[datetime]:
    """The dates on an axis; none if it does not tell its origin."""
    if not axis.numeric:
        return [parse_time(str(text)) for text in axis.raw().ravel()]
    values, unit = axis.values(), config.time_units or str(axis.attrs.get("units", ""))
    step, _, origin = unit.lower().partition(" since ")
    if not re.search(r"\d", origin):  # HYCOM counts "hours since analysis".
        origin = axis.text("time_origin") or str(axis.file.attrs.get("time_origin", ""))
    if not origin and "%Y%m%d" not in unit and not config.time_units:
        return []
    if np.isnan(values).any():
        raise BadInput(f"{axis} has times that were never written: download the file again")
    calendar = re.sub(r"[\s-]+", "_", axis.text("calendar") or axis.text("calendar_type"))
    try:
        if "%Y%m%d" in unit:
            days = [datetime.strptime(str(int(value)), "%Y%m%d") for value in values]
            values = cftime.date2num(days, "days since 1970-01-01") + values % 1
            step, origin = "days", "1970-01-01"
        with warnings.catch_warnings(action="ignore", category=cftime.CFWarning):
            unit_read = f"{step.strip()} since {_iso(origin)}"
            return list(cftime.num2date(values, unit_read, _CALENDARS.get(calendar, calendar)))
    except (ValueError, OverflowError, TypeError):
        raise BadInput(
            f"cannot date {axis} from the unit {unit!r} and the calendar {calendar or 'standard'}: "
            "state the unit with --time-units, such as 'hours since 2024-01-31 00:00'"
        ) from None


def _iso(origin: str) -> str:
    """An origin in the one form that cftime reads in full; it drops a bare hour, for one."""
    origin = origin.strip()
    if re.search(r"[a-z]{3}[- ]?\d", origin) and not re.search("utc|gmt", origin[:10]):
        return parse_date(origin).isoformat(" ")
    found = re.fullmatch(
        r"(\d{1,4})[-/](\d\d?)[-/](\d\d?)(?:[t_ ]+(\d\d?)(:[\d:.]+)?)?(.*)", origin
    )
    if found is None or re.match(r"\d", found[6]):
        raise ValueError(origin)
    year, month, day, hour, rest, zone = found.groups("")
    zone = re.sub(r"utc|gmt|z|\s", "", zone)
    if not re.fullmatch(r"(?:[+-]?\d\d?(?::?\d\d)?)?", zone):
        raise ValueError(origin)
    zone = re.sub(r"^([+-])(\d\d?)$", r"\1\2:00", zone)
    return f"{year}-{month}-{day} {hour or 0}{rest or ':00'} {zone}".strip()


def _stamps(dates: list[cftime.datetime] | list[datetime], axis: Variable) -> tuple[Array, Array]:
    """Dates as true UTC stamps, and as seconds in their own calendar."""
    try:
        true = [datetime(*date.timetuple()[:6], date.microsecond, tzinfo=UTC) for date in dates]
    except ValueError:
        raise BadInput(
            f"{axis} has dates that the real calendar lacks, such as 30 February or a year 0: "
            "convert its calendar, or give the true origin with --time-units"
        ) from None
    stamps = np.array([date.timestamp() for date in true])
    calendar = getattr(dates[0], "calendar", None)
    elapsed = np.asarray(cftime.date2num(dates, _STAMP, calendar), float) if calendar else stamps
    # Days in single precision, or cut to a few decimals, miss the minute that was meant.
    on_minute = abs(stamps - 60 * np.round(stamps / 60)) < (30 if axis.dtype == "f4" else 5)
    tick = 60 if on_minute.all() and (abs(np.diff(stamps)) > 240).all() else 1
    return tick * np.round(stamps / tick), tick * np.round(elapsed / tick)
