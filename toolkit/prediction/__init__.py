"""The current Transformer: from coarse, old, noisy maps to the fine current ahead."""
