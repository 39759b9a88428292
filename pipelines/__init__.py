"""Pipelines, their stages, the command line and the server."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kbqa.pipelines.answering import Answering
    from kbqa.pipelines.pipeline import Pipeline
    from kbqa.pipelines.reasoning import Reasoning
    from kbqa.pipelines.stages import RelationScoring

__all__ = ["Answering", "Pipeline", "Reasoning", "RelationScoring"]
_MODULES = {"Answering": "answering", "Pipeline": "pipeline", "Reasoning": "reasoning", "RelationScoring": "stages"}


def __getattr__(name: str) -> Any:
    # On demand, so that the command line starts without them.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
