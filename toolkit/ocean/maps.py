"""Land maps that a user has drawn or computed."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from toolkit.errors import BadInput

MOST_CELLS = 2_000_000


def read_map(path: Path) -> NDArray[np.bool_]:
    """(rows, columns) land with row 0 in the south, from a file whose first row is the north.

    In an image, dark pixels are land, and light or transparent ones water. In a `.npy` array,
    1 is land and 0 water.
    """
    try:
        land = _read_array(path) if path.suffix.lower() == ".npy" else _read_image(path)
    except BadInput:
        raise
    except FileNotFoundError:
        raise BadInput(f"there is no map {path}: check the path") from None
    except (OSError, ValueError, EOFError, Image.DecompressionBombError):
        raise BadInput(f"cannot read the map {path}: give an image or a numeric .npy") from None
    if land.all():
        raise BadInput(f"the map {path} is all land: water is light in an image, 0 in an array")
    return land[::-1].copy()


def _read_array(path: Path) -> NDArray[np.bool_]:
    values = np.lib.format.open_memmap(path, mode="r")
    _check_shape(path, values.shape)
    if not np.isin(values, (0, 1)).all():
        raise BadInput(f"the map {path} must hold only 0 (water) and 1 (land)")
    return np.asarray(values == 1)


def _read_image(path: Path) -> NDArray[np.bool_]:
    with Image.open(path) as image:
        _check_shape(path, (image.height, image.width))
        if image.mode.startswith("I;16"):
            return np.asarray(image) < 2**15
        on_white = Image.alpha_composite(
            Image.new("RGBA", image.size, "white"), image.convert("RGBA")
        )
        return np.asarray(on_white.convert("L")) < 128


def _check_shape(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < 2:
        raise BadInput(f"the map {path} must have rows and columns, but its shape is {shape}")
    if shape[0] * shape[1] > MOST_CELLS:
        raise BadInput(
            f"the map {path} has {shape[0] * shape[1]:,} cells, over the limit of "
            f"{MOST_CELLS:,}: scale it down and raise --cell-size"
        )
