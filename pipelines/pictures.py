"""Which kind of picture a question brings, and its scene graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kbqa.vision.scene import SceneGraph, scene_kind

Scene = Mapping[str, Any]


def is_rendered(image: Path | bytes | None, scene: Scene | None) -> bool:
    """Whether it is of CLEVR's kind, rather than a photograph."""
    if scene is not None or image is None:
        return scene_kind(scene) == "clevr"
    from kbqa.vision.rendered import is_familiar

    return is_familiar(image)


def scene_graph(image: Path | bytes | None = None, scene: Scene | None = None) -> SceneGraph:
    """By the perception that suits the picture. Its `to_rdflib()` is a graph that a pipeline can index."""
    if scene is not None or image is None:
        return SceneGraph.of(scene or {})
    from kbqa.vision import photographs, rendered

    return rendered.scene_graph(image) if is_rendered(image, None) else photographs.perceive(image)
