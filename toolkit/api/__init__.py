"""The function behind each command. Each is loaded on first use, with only what it needs."""

import importlib
from typing import TYPE_CHECKING, Any

from toolkit.errors import BadInput, NoRoute, Refusal, Stopped

if TYPE_CHECKING:
    from toolkit.api.assimilation import assimilate
    from toolkit.api.evaluation import evaluate
    from toolkit.api.inspection import inspect
    from toolkit.api.oceans import ocean
    from toolkit.api.onboard import Pilot
    from toolkit.api.reporting import report
    from toolkit.api.routing import route
    from toolkit.api.studies import study
    from toolkit.api.surveying import survey
    from toolkit.api.training import recipe, resume

_HOMES = {
    "Pilot": "onboard",
    "assimilate": "assimilation",
    "evaluate": "evaluation",
    "inspect": "inspection",
    "ocean": "oceans",
    "recipe": "training",
    "report": "reporting",
    "resume": "training",
    "route": "routing",
    "study": "studies",
    "survey": "surveying",
}
__all__ = [
    "BadInput",
    "NoRoute",
    "Pilot",
    "Refusal",
    "Stopped",
    "assimilate",
    "evaluate",
    "inspect",
    "ocean",
    "recipe",
    "report",
    "resume",
    "route",
    "study",
    "survey",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
