"""The parts of a study: its file, its plan, its worker processes and its results."""
