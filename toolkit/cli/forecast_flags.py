"""The flags that every command which reads a forecast shares."""

import argparse
from dataclasses import fields

from toolkit.settings.forecast import VECTORS, ZEROS, ReaderConfig


def add_reader_flags(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each field of `ReaderConfig`."""
    add = parser.add_argument_group("when a file does not explain itself").add_argument
    add("--u-var", metavar="NAME", help="the current's eastward (or grid x) component")
    add("--v-var", metavar="NAME", help="the current's northward (or grid y) component")
    add("--temperature-var", metavar="NAME", help="the water temperature")
    add("--current-units", metavar="UNIT", help="m/s, cm/s, knots, ...")
    add("--temperature-units", metavar="UNIT", help="degC, K or degF")
    add("--time-units", metavar="UNIT", help="such as 'days since 2024-01-31'")
    add("--vectors", choices=VECTORS, help="components point east and north, or along the grid")
    add("--zeros", choices=ZEROS, help="what nodes are whose current is always exactly zero")
    add("--crs", help="the projection of x and y, such as EPSG:32633")
    add("--max-gap", type=float, metavar="HOURS", help="interpolate across holes up to this long")


def reader_config(args: argparse.Namespace) -> ReaderConfig:
    """The settings that those flags gave."""
    return ReaderConfig(**{field.name: getattr(args, field.name) for field in fields(ReaderConfig)})
