"""Every setting as a frozen dataclass, on the standard library alone."""
