"""The scene graph of a picture, by the concepts that were learnt."""

from __future__ import annotations

from kbqa.answer import Region
from kbqa.vision.nscl.worlds import Worlds
from kbqa.vision.rendered.language import ATTRIBUTES, RELATIONS
from kbqa.vision.rendered.perception import Sight
from kbqa.vision.scene import CLEVR_RELATIONS, CLEVR_SIZE, Box, Edge, SceneGraph, SceneObject

_LEAST_PROBABILITY = 0.005  # of a value or an edge that is listed


def describe(sight: Sight, world: Worlds, names: list[str]) -> SceneGraph:
    objects = []
    for number, table in enumerate(world.values[0].tolist()):
        attributes = {attribute: _likely(names, row) for attribute, row in zip(ATTRIBUTES, table, strict=True)}
        label = " ".join(next(iter(values)) for values in attributes.values())
        x, y = sight.centres[number].tolist()
        region = Region(str(number), label, _box(x, y, attributes["size"].get("large", 0.0)))
        objects.append(SceneObject(region, attributes.pop("shape"), attributes, float(sight.presence[number])))
    edges = [
        Edge(subject, CLEVR_RELATIONS[relation], number, probability)
        for relation, table in zip(RELATIONS, world.relations[0].tolist(), strict=True)
        for number, row in enumerate(table)
        for subject, probability in enumerate(row)
        if subject != number and probability >= _LEAST_PROBABILITY
    ]
    return SceneGraph(objects, edges)


def _likely(names: list[str], probabilities: list[float]) -> dict[str, float]:
    """Best first, and never empty."""
    ranked = sorted(zip(names, probabilities, strict=True), key=lambda pair: -pair[1])
    total = max(sum(probabilities), 1.0)
    return {name: share / total for name, share in ranked if share >= _LEAST_PROBABILITY or name == ranked[0][0]}


def _box(x: float, y: float, large: float) -> Box:
    """The detector knows only centres, so a box is as wide as such an object looks at that depth, for drawing."""
    radius = (11 + 0.055 * y) * (1 + large)
    edges = zip((x - radius, y - radius, x + radius, y + radius), CLEVR_SIZE * 2, strict=True)
    left, top, right, bottom = (min(max(edge / side, 0.0), 1.0) for edge, side in edges)
    return left, top, right, bottom
