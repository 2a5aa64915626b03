"""The built-in ensemble ocean: a two-layer quasi-geostrophic model of the Philippine Sea."""
