"""Optimal routes through time-varying currents: search, polish, replay."""
