"""Forecast files, as downloaded, read into fields."""
