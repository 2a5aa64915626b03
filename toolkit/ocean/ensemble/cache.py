"""Model runs kept on disk, so that a study builds each test ocean once."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from toolkit.errors import BadInput
from toolkit.files import replacing

FORMAT = 1
"""Raise this when a change to the model alters its runs."""


def cached_array(key: str, build: Callable[[], NDArray[np.float16]]) -> NDArray[np.float16]:
    """The array stored under `key`, built first if it is missing or fails its checksum."""
    name = hashlib.sha256(key.encode()).hexdigest()[:32]
    path = user_cache_path("marine-rl-toolkit") / f"oceans-{FORMAT}" / f"{name}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as stored:
        return np.asarray(np.load(stored)["array"])
    array = build()
    with suppress(BadInput), replacing(path) as draft:  # a full or read-only disk only costs time
        np.savez(draft, array=array)
    return array
