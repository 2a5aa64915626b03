"""Independent streams of chance from one seed."""

import zlib

import numpy as np
import torch


def derive(seed: int, purpose: str, rank: int = 0) -> int:
    """A seed for one purpose on one rank, unrelated to those of other seeds, purposes or ranks."""
    entropy = [seed, zlib.crc32(purpose.encode()), rank]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


def generator(
    seed: int, purpose: str, rank: int = 0, device: torch.device | str = "cpu"
) -> torch.Generator:
    """A generator on `device`, seeded as by `derive`."""
    return torch.Generator(device).manual_seed(derive(seed, purpose, rank))
