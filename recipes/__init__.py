"""One short file a recipe: its settings and wiring."""
