"""Run folders: their settings, checkpoints, metrics and results."""
