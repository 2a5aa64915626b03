"""Marine reinforcement learning. The documented functions are in `toolkit.api`."""

__version__ = "0.1.0"
