"""Perception of photographs: frozen DETR and DINOv2, and small heads that turn what they see into a scene graph."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from kbqa.reasoners import SHIPPED_WEIGHTS

if TYPE_CHECKING:
    from kbqa.vision.images import ImageSource
    from kbqa.vision.scene import SceneGraph

NOTHING_KNOWN = "The picture shows nothing that the model knows. It was trained on photographs of everyday scenes."


def perceive(image: ImageSource, folder: Path = SHIPPED_WEIGHTS) -> SceneGraph:
    """The scene graph of a photograph, without objects if it shows nothing known. A bad file raises an InputError."""
    from kbqa.vision.photographs.perception import load_perception

    return load_perception(folder).see(image)
