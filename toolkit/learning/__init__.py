"""Off-policy reinforcement learning. It sees specs and tensordicts, never the sea."""
