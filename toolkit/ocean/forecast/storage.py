"""Files and their variables: finding them, refusing broken ones, and unpacking stored numbers."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from netCDF4 import default_fillvals
from numpy.typing import NDArray

from toolkit.errors import BadInput
from toolkit.ocean.forecast.classic import promised_bytes
from toolkit.settings.forecast import ReaderConfig

Indices = NDArray[np.intp]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

MOST_FILES = 10_000
_BLOCK_VALUES = 1_000_000
_KEPT_VALUES = 5_000
"""Axes up to this long stay in memory, which saves opening their file again."""
_KEPT_OPEN = 4
"""With more files than this, each is closed after use, or their caches would add up."""
_CLASSIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_NETCDF = (*_CLASSIC, b"\x89HDF")
_OTHER_FORMATS = {
    b"GRIB": "a GRIB file: convert it, for instance with `cdo -f nc4 copy IN OUT.nc`",
    b"PK\x03\x04": "a zip archive or a workbook: unpack it, or save the sheet as CSV",
    b"\x1f\x8b": "a gzip archive: unpack it",
    b"BZh": "a bzip2 archive: unpack it",
    b"<": "a web page, probably the server's error or login page: download it again",
    b"version https://git-lfs": "a Git LFS pointer: run `git lfs pull`",
}


class Variable:
    """One stored array. Its attributes are taken with the suspicion that real files deserve."""

    def __init__(self, file: "File", name: str, stored: xr.Variable) -> None:
        self.file, self.name, self._stored = file, name, stored
        self.dims = tuple(map(str, stored.dims))
        self.sizes = dict(zip(self.dims, stored.shape, strict=True))
        self.size, self.dtype, self.attrs = stored.size, stored.dtype, stored.attrs
        self.numeric = self.dtype.kind in "iufb"

    def __str__(self) -> str:
        return f"{self.name} in {self.file.name}"

    def text(self, *keys: str) -> str:
        """The named attributes, joined and in lower case; empty if absent."""
        return " ".join(str(self.attrs.get(key, "")) for key in keys).strip().lower()

    def named(self, pattern: str) -> bool:
        """Whether the whole name matches, in any letter case."""
        return re.fullmatch(pattern, self.name, re.IGNORECASE) is not None

    def cites(self, other: "Variable") -> bool:
        """Whether this variable lists the other among its coordinates."""
        return other.name.lower() in self.text("coordinates", "coords").split()

    def meets(self, criteria: Mapping[str, Sequence[str]]) -> bool:
        """Whether any attribute has one of the values given for it."""
        return any(self.text(key) in map(str.lower, criteria[key]) for key in criteria)

    @cached_property
    def precision(self) -> float:
        """The step between packed values; zero for floating-point ones."""
        return abs(self._number("scale_factor", 1)) if self.dtype.kind in "iu" else 0.0

    def raw(self) -> NDArray[Any]:
        """The whole array as stored."""
        return self._fetch(())

    def values(self) -> NDArray[np.float64]:
        """The whole array, unpacked and flattened."""
        return self._unpack(self.raw().ravel(), np.float64)

    def read(self, *axes: tuple[str | None, Indices], dtype: Any = np.float32) -> NDArray[Any]:
        """Unpacked values at (dimension, indices) pairs, an axis for each; NaN where missing.

        A dimension that the variable lacks gives an axis of length one. Dimensions that are not
        named are read at index zero.
        """
        wanted = {dim: np.unique(at, return_inverse=True) for dim, at in axes if dim in self.sizes}
        runs = [_runs(wanted[dim][0]) if dim in wanted else [slice(1)] for dim in self.dims]
        block = self._unpack(self._gather((), runs), dtype)
        for axis, dim in enumerate(self.dims):
            if dim in wanted and (np.diff(wanted[dim][1]) != 1).any():
                block = block.take(wanted[dim][1], axis)
        order = [self.dims.index(dim) for dim, _ in axes if dim in wanted]
        shape = [len(at) if dim in wanted else 1 for dim, at in axes]
        return np.moveaxis(block, order, range(len(order))).reshape(shape)

    def _gather(self, key: tuple[slice, ...], runs: list[list[slice]]) -> NDArray[Any]:
        if len(key) == len(runs):
            return self._fetch(key)
        parts = [self._gather((*key, run), runs) for run in runs[len(key)]]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, len(key))

    def _fetch(self, key: tuple[slice, ...]) -> NDArray[Any]:
        try:
            if len(self.dims) <= 1 and self.size <= _KEPT_VALUES:
                return np.asarray(self._stored.load().to_numpy()[key])
            return self._stored[key].to_numpy()
        except (OSError, RuntimeError) as error:
            raise BadInput(f"{self} is damaged ({error}): download the file again") from None

    def _number(self, key: str, default: float) -> float:
        return next(iter(self.numbers(key)), default)

    def numbers(self, *keys: str) -> list[float]:
        """The numbers in the named attributes, which some producers write as text."""
        found: list[float] = []
        for value in (self.attrs[key] for key in keys if key in self.attrs):
            if isinstance(value, str):
                value = re.findall(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", value)
            found += np.ravel(value).astype(float).tolist()
        return found

    def _unpack(self, raw: NDArray[Any], dtype: Any) -> NDArray[Any]:
        """Apply fill values, scale and offset. The valid range is too often wrong to apply."""
        fills = self.numbers("_FillValue", "missing_value", "fill_value", "FillValue")
        scale, offset = self._number("scale_factor", 1), self._number("add_offset", 0)
        with np.errstate(over="ignore", invalid="ignore"):
            if raw.dtype.kind == "f":
                missing = ~(abs(raw) < 1e19)  # Catches undeclared fills such as 1e20 and 9.97e36.
                fills = np.array(fills).astype(raw.dtype).tolist()
            else:
                missing = np.zeros(raw.shape, bool)
                if raw.itemsize > 1 and not fills:
                    fills = [float(default_fillvals[raw.dtype.str[1:]])]
            for fill in fills:
                missing |= raw == fill
            if self.text("_Unsigned") == "true" and raw.dtype.kind == "i":
                raw = raw.view(raw.dtype.str.replace("i", "u"))
            values = np.array(raw, dtype)
            if (scale, offset) != (1, 0):
                values *= scale
                values += offset
        values[missing] = np.nan
        return values


class File:
    """An open NetCDF file, or a table laid out like one."""

    def __init__(self, path: Path, data: xr.Dataset, close: Callable[[], None]) -> None:
        self.name, self.attrs, self.close = path.name, data.attrs, close
        self.kept_open = True
        self.variables = {
            str(name): Variable(self, str(name), stored) for name, stored in data.variables.items()
        }

    def release(self) -> None:
        """Give back the handle and its cache if files are many. Reading opens it again."""
        if not self.kept_open:
            self.close()


def open_files(paths: Sequence[str | Path], config: ReaderConfig, stack: ExitStack) -> list[File]:
    """Open files, and those in folders, until `stack` closes."""
    try:
        found = {file.resolve(): file for path in paths for file in _expand(Path(path))}
        if not 0 < len(found) <= MOST_FILES:
            raise BadInput(f"name from 1 to {MOST_FILES:,} forecast files, got {len(found):,}")
        files = []
        for path in found.values():
            files.append(file := _open(path, config))
            stack.callback(file.close)
            file.kept_open = len(found) <= _KEPT_OPEN
            file.release()
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from None
    return files


def _expand(path: Path) -> list[Path]:
    """A file itself. Of a folder, its NetCDF files; else its tables; else its subfolders' files."""
    if not path.exists():
        raise BadInput(f"there is no file or folder {path}: check the name")
    if not path.is_dir():
        return [path]
    for pattern in ("*", "**/*"):
        files = [f for f in sorted(path.glob(pattern)) if f.is_file() and f.name[0] != "."]
        netcdf = [f for f in files if f.suffix in (".nc", ".nc4") or _head(f).startswith(_NETCDF)]
        if found := netcdf or [f for f in files if f.suffix.lower() in (".csv", ".tsv")]:
            return found
    raise BadInput(f"the folder {path} holds no NetCDF file and no CSV table")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def _open(path: Path, config: ReaderConfig) -> File:
    head = _head(path)
    if not head:
        raise BadInput(f"{path} is empty, not a NetCDF file: download it again")
    for magic, what in _OTHER_FORMATS.items():
        if head.lstrip().startswith(magic):
            raise BadInput(f"{path} is not NetCDF but {what}")
    if not head.startswith(_NETCDF):
        from toolkit.ocean.forecast.lattice import read_lattice

        return File(path, read_lattice(path, config), lambda: None)
    try:
        if head.startswith(_CLASSIC):
            _require_whole(path)
        # A dataset closes only once; its store opens again on demand, and closes again.
        store = xr.backends.NetCDF4DataStore.open(path.resolve())
        data = xr.open_dataset(store, decode_cf=False, cache=False, create_default_indexes=False)
        return File(path, data, store.close)
    except BadInput:
        raise
    except (OSError, RuntimeError, EOFError, LookupError, ValueError, OverflowError):
        raise BadInput(f"{path} is a cut-off or damaged NetCDF file: download it again") from None


def _require_whole(path: Path) -> None:
    with path.open("rb") as file:
        promised, size = promised_bytes(file), path.stat().st_size
    if size < promised:
        raise BadInput(
            f"{path} is cut off (truncated at {size:,} of {promised:,} bytes): download it again"
        )


def blocks(steps: Indices, values_per_step: int) -> list[Indices]:
    """Steps in groups small enough to work on at once."""
    size = max(_BLOCK_VALUES // values_per_step, 1)
    return [steps[first : first + size] for first in range(0, len(steps), size)]


def _runs(indices: Indices) -> list[slice]:
    """Ascending indices as a few evenly stepped slices, which NetCDF reads quickly."""
    steps = np.diff(indices)
    step = int(np.median(steps)) if len(steps) else 1
    parts = np.split(indices, np.flatnonzero(steps != step) + 1)
    return [slice(int(part[0]), int(part[-1]) + 1, step) for part in parts]
