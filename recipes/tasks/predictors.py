"""Finding a trained current Transformer: the shipped one, another run's, or a run's kept copy."""

from dataclasses import dataclass
from pathlib import Path

import torch
import yaml

from toolkit import checkpoints
from toolkit.errors import BadInput
from toolkit.files import replacing, write_text
from toolkit.prediction.network import Network
from toolkit.prediction.sensors import Sensors
from toolkit.prediction.transformer import Predictor
from toolkit.recipes import current_transformer
from toolkit.runs.checkpoints import read_policy, require_fit
from toolkit.runs.config import FORMAT, override, read_yaml, require_format
from toolkit.runs.folder import RunFolder
from toolkit.settings.prediction import TransformerConfig

SHIPPED = Path(checkpoints.__file__).with_name("current_transformer.safetensors")

KEPT = "predictor.safetensors"
"""In a navigation run's folder. As with the shipped weights, a YAML beside it has its settings."""


@dataclass(frozen=True)
class Source:
    """A predictor, and all that a run must keep to have it again."""

    predictor: Predictor
    weights: bytes
    settings: str

    def keep(self, folder: Path) -> None:
        """Write the copy that `read_predictor` prefers for this run."""
        with replacing(folder / KEPT) as draft:
            draft.write_bytes(self.weights)
        write_text((folder / KEPT).with_suffix(".yaml"), self.settings)


def read_predictor(name: str | None, kept: Path | None = None) -> Source:
    """The named predictor, or the shipped one.

    Args:
        name: The folder of a run that trained or used one, or weights with a YAML beside them.
        kept: A run's folder. If that run was trained with this predictor, its own copy is read.
    """
    path = SHIPPED if name is None else Path(name).expanduser()
    if kept is not None:
        stored = RunFolder(kept).settings().get("navigation", {})
        if (stored.get("current"), stored.get("predictor")) == ("predicted", name or "null"):
            path = kept / KEPT
    if not path.exists():
        raise BadInput(f"there is no predictor {path}: check the path, or put the file back")
    weights = path / KEPT if path.is_dir() else path
    file = weights.with_suffix(".yaml")
    if not weights.exists():
        folder = RunFolder.existing(path)
        weights, file = folder.policy, folder.config
    given = read_yaml(file)
    if "prediction" not in given:
        raise BadInput(f"{path} holds no predictor: give a run of current_transformer")
    require_format(given.get("format"), file)
    needed = {section: given.get(section, "") for section in ("agent", "prediction")}
    config = override(current_transformer.RECIPE.defaults, needed)
    assert isinstance(config.agent, TransformerConfig)
    network, layers = Network(Sensors(config.prediction), config.agent), read_policy(weights)
    require_fit(weights, layers, network.new_layers([torch.Generator()]))
    settings = yaml.safe_dump({"format": FORMAT} | needed)
    return Source(Predictor(network, layers), weights.read_bytes(), settings)
