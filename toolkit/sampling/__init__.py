"""Planning where a fleet measures, and judging the plan by data assimilation."""
