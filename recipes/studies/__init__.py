"""The built-in studies: one YAML file each."""

from pathlib import Path

FOLDER = Path(__file__).parent

NAMES = tuple(sorted(file.stem for file in FOLDER.glob("*.yaml")))
