"""Rendered scenes of simple solids, as in CLEVR: what NS-CL and MAC share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from kbqa.reasoners import SHIPPED_WEIGHTS

if TYPE_CHECKING:
    from kbqa.vision.images import ImageSource
    from kbqa.vision.scene import SceneGraph


def is_familiar(image: ImageSource, folder: Path = SHIPPED_WEIGHTS) -> bool:
    """Whether the picture is like those of training. What is computed here serves the questions that follow.

    Raises an InputError if it cannot be read.
    """
    from kbqa.vision.rendered.perception import load_perception

    return load_perception(folder).see(image).familiar


def scene_graph(image: ImageSource, folder: Path = SHIPPED_WEIGHTS) -> SceneGraph:
    """Its objects, attributes and relations, with probabilities. Raises an InputError unless it `is_familiar`."""
    from kbqa.vision import nscl

    return nscl.load(folder).scene_graph(image)
