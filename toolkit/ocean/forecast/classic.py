"""How long a NetCDF-3 file should be. The library reads the missing end of a short one as zeros."""

import math
import os
from typing import BinaryIO

_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))


def promised_bytes(file: BinaryIO) -> int:
    """The end of the last value that the header of a CDF-1, CDF-2 or CDF-5 file promises.

    Raises:
        EOFError, LookupError: The header itself is cut off or damaged.
    """
    header = _Header(file)
    records = header.count()
    lengths = []
    for _ in header.entries():
        header.skip_values(1)
        lengths.append(header.count())
    header.skip_attributes()
    fixed, recorded = [], []
    for _ in header.entries():
        header.skip_values(1)
        shape = [lengths[header.count()] for _ in range(header.count())]
        header.skip_attributes()
        size = _TYPE_BYTES[header.integer(4)] * math.prod(n for n in shape if n)
        header.count()  # The stated size, which overflows for large variables.
        begin = header.integer(4 if header.version == 1 else 8)
        if shape[:1] == [0]:
            recorded.append((begin, size))
        else:
            fixed.append(begin + size)
    # Each variable's share of a record is padded, unless it is the only one.
    record = sum(_padded(size) if len(recorded) > 1 else size for _, size in recorded)
    ends = [begin + (records - 1) * record + size for begin, size in recorded if records]
    return max(fixed + ends, default=0)


class _Header:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.seek(3)
        self.version = self.integer(1)

    def integer(self, width: int) -> int:
        raw = self._file.read(width)
        if len(raw) < width:
            raise EOFError
        return int.from_bytes(raw, "big")

    def count(self) -> int:
        return self.integer(8 if self.version == 5 else 4)

    def entries(self) -> range:
        self.integer(4)
        return range(self.count())

    def skip_values(self, width: int) -> None:
        self._file.seek(_padded(width * self.count()), os.SEEK_CUR)

    def skip_attributes(self) -> None:
        for _ in self.entries():
            self.skip_values(1)
            self.skip_values(_TYPE_BYTES[self.integer(4)])


def _padded(size: int) -> int:
    return size + -size % 4
