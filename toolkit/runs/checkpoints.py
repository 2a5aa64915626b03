"""Checkpoints and policies on disk. Loading one never runs code.

Stacked seeds train as one Lightning module, but each folder gets the checkpoint of its own seed
alone, just as if it had run by itself. Whatever a checkpoint holds for each seed is either a
tensor of the weights or the optimiser, cut along its members, or a list under the key "seeds".
"""

import io
import json
import pickle
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from toolkit.errors import BadInput
from toolkit.files import replacing
from toolkit.learning.networks import Layers
from toolkit.runs.config import FORMAT, require_format

_BY_MEMBER = ("state_dict", "optimizer_states")


class SeedCheckpoints(TorchCheckpointIO):
    """Writes the run's checkpoint as one file for each seed, and resumes from `joined` ones."""

    def __init__(self) -> None:
        super().__init__()
        self.paths: list[Path] = []
        self.resume_from: dict[str, Any] | None = None

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        if not self.paths or Path(path) != self.paths[0]:  # A user's callback has asked.
            return super().save_checkpoint(checkpoint, path, storage_options)
        # Our own counters say where the run stands. Lightning's would skip the resumed epoch.
        checkpoint = {key: value for key, value in checkpoint.items() if key != "loops"}
        for seed, file in enumerate(self.paths):
            stream = io.BytesIO()  # torch hides a full disk behind an error of its own.
            torch.save(_one_seed(checkpoint | {"epoch": 0}, seed, len(self.paths)), stream)
            with replacing(file) as draft:
                draft.write_bytes(stream.getbuffer())
        return None

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        checkpoint, self.resume_from = self.resume_from, None
        assert checkpoint is not None
        return checkpoint


def read_checkpoint(path: Path) -> dict[str, Any]:
    """One seed's checkpoint, refused if it is damaged or not ours."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:  # torch itself does not check the sums.
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        checkpoint = None
    except (zipfile.BadZipFile, RuntimeError, OSError, EOFError, ValueError):
        raise BadInput(
            f"{path} is damaged or is no checkpoint: restore it from a copy, "
            "or delete it to train the run again from its start"
        ) from None
    if not isinstance(checkpoint, dict) or "toolkit" not in checkpoint:
        raise BadInput(f"{path} is not a checkpoint of this toolkit: put the run's own one back")
    require_format(checkpoint["toolkit"]["format"], path)
    return checkpoint


def joined(parts: Sequence[Any], key: str = "", by_member: bool = False) -> Any:
    """The checkpoint of stacked seeds, from those of each."""
    first = parts[0]
    if key == "seeds":
        return [item for part in parts for item in part]
    if isinstance(first, Mapping):
        return {
            name: joined([part[name] for part in parts], name, by_member or name in _BY_MEMBER)
            for name in first
        }
    if by_member and isinstance(first, list):
        return [joined(items, "", True) for items in zip(*parts, strict=True)]
    return torch.cat(list(parts)) if by_member and torch.is_tensor(first) and first.ndim else first


def _one_seed(value: Any, seed: int, seeds: int, key: str = "", by_member: bool = False) -> Any:
    if key == "seeds":
        return [value[seed]]
    if isinstance(value, Mapping):
        return {
            name: _one_seed(item, seed, seeds, name, by_member or name in _BY_MEMBER)
            for name, item in value.items()
        }
    if by_member and isinstance(value, list):
        return [_one_seed(item, seed, seeds, "", True) for item in value]
    if by_member and torch.is_tensor(value) and value.ndim:
        return value.chunk(seeds)[seed].clone()
    return value


def write_policy(path: Path, layers: Layers, about: Mapping[str, Any]) -> None:
    """Write one member's acting network as `layers.0`, `layers.1`, ... in the network's order."""
    tensors = {f"layers.{index}": layer[0] for index, layer in enumerate(layers)}
    # As one entry, since safetensors writes several in an order that changes from run to run.
    metadata = {"toolkit": json.dumps({"format": FORMAT, **about})}
    with replacing(path) as draft:
        draft.write_bytes(save(tensors, metadata))


def read_policy(path: Path) -> Layers:
    """The network that `write_policy` was given."""
    if not path.exists():
        raise BadInput(f"{path.parent} has no policy yet: `toolkit resume` it first")
    try:
        with safe_open(path, "pt") as file:
            require_format(json.loads((file.metadata() or {})["toolkit"])["format"], path)
            return [file.get_tensor(f"layers.{index}")[None] for index in range(len(file.keys()))]
    except (SafetensorError, KeyError, OSError, json.JSONDecodeError):
        raise BadInput(
            f"{path} is damaged or is not a policy of this toolkit: "
            "delete it, and `toolkit resume` writes it anew"
        ) from None


def require_fit(path: Path, layers: Layers, expected: Layers) -> None:
    """Refuse a policy whose shapes are not those that the run's settings give."""
    if [layer.shape[1:] for layer in layers] != [layer.shape[1:] for layer in expected]:
        raise BadInput(f"{path} does not fit the run's config.yaml: put the run's own files back")
