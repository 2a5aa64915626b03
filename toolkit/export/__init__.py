"""Waypoint files and pictures."""
