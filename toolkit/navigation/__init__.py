"""Steering one vessel from a start to a goal."""
