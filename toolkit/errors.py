"""Refusals: failures that a user can mend, told in a line or two."""

import math


class Refusal(Exception):
    """A job that cannot be done as asked. The message names the cause and the mend."""

    exit_status = 1


class BadInput(Refusal, ValueError):
    """A setting, position or file is wrong."""

    exit_status = 2


class NoRoute(Refusal):
    """The input is sound, but no sailable route exists."""

    exit_status = 3


class Stopped(KeyboardInterrupt):
    """A signal stopped a run, whose checkpoint is whole. The message says how to continue."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_status = 128 + signal_number


def require_range(
    name: str, value: float, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> None:
    """Refuse a number that is not finite or lies outside [low, high]; (low, high] with `above`."""
    if abs(value) < math.inf and (low < value if above else low <= value) and value <= high:
        return
    bounds = [f"{'above' if above else 'at least'} {low:,}"] if low > -math.inf else []
    bounds += [f"at most {high:,}"] if high < math.inf else []
    raise BadInput(f"{name} must be {' and '.join(bounds) or 'finite'}, got {value}")
