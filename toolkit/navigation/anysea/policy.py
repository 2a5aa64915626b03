"""The trained policy as a helm. It runs on numpy alone, so steering loads no torch."""

import json
from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from toolkit.errors import BadInput
from toolkit.navigation.anysea.chart import FEATURES, HEADINGS, Chart, Fix
from toolkit.navigation.anysea.sailing import Helm
from toolkit.ocean.grid import Array

FORMAT = 1


def read_layers(run: str | Path | None = None) -> list[Array]:
    """Weight, bias, weight, ... from a run of the any_sea recipe or its file; else the shipped."""
    path = Path(str(files("toolkit.checkpoints") / "any_sea.safetensors") if run is None else run)
    path = path / "policy.safetensors" if path.is_dir() else path
    try:
        with safe_open(path, "np") as file:
            found = json.loads((file.metadata() or {})["toolkit"])["format"]
            layers = [file.get_tensor(f"layers.{index}") for index in range(len(file.keys()))]
    except (SafetensorError, KeyError, OSError, json.JSONDecodeError):
        raise BadInput(
            f"{path} is missing or is not a policy: give the folder of a finished any_sea run"
        ) from None
    if found != FORMAT:
        raise BadInput(f"{path} has format {found}, but this release reads {FORMAT}: upgrade it")
    if not layers or layers[0].shape[:-1] != (FEATURES,) or layers[-1].shape != (1, 1):
        raise BadInput(
            f"{path} was trained for one sea or another task: train with `toolkit recipe any_sea`, "
            "or leave out --policy"
        )
    return [layer.astype(float) for layer in layers]


def values(layers: list[Array], features: Array) -> Array:
    """(headings,) Q = the network's output for each heading, less the time that it loses."""
    hidden = features
    for index in range(0, len(layers), 2):
        hidden = (np.maximum(hidden, 0) if index else hidden) @ layers[index] + layers[index + 1]
    return hidden[:, 0] - features[:, 0]


def learned(layers: list[Array], chart: Chart) -> Helm:
    """Takes the heading of the greatest value, under the action filter."""

    def helm(fix: Fix) -> complex:
        view = chart.view(fix)
        return complex(HEADINGS[view.safest(values(layers, view.features()))])

    return helm
