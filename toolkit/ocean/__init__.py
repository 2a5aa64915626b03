"""The sea as data: grids, fields, analytic flows and forecast files."""
