"""A scene graph as lists of numbers, over the terms that it uses."""

from functools import cached_property

import numpy as np

from kbqa.vision.layout import CONVERSES, PLACES, areas, box_relations, boxes_of, places
from kbqa.vision.nsm.concepts import Phrasebook, Term, term
from kbqa.vision.ontology import GROUPS, Group, is_a, is_plural, label
from kbqa.vision.scene import Edge, SceneGraph, SceneObject

_IMPLIED = {"male person": "male", "female person": "female", "child": "young"}
_LEAST_PLACE = 0.02


def attributes_of(each: SceneObject) -> dict[str, float]:
    """Those that are stated, and those that follow from its name."""
    found = {word: p for words in each.attributes.values() for word, p in words.items()}
    for category, word in _IMPLIED.items():
        if probability := sum(p for name, p in each.names.items() if is_a("name", name, category)):
            found.setdefault(word, probability)
    return found


def edges_of(scene: SceneGraph) -> list[Edge]:
    """Those that are stated, and that what someone wears is theirs."""
    worn = [Edge(e.object, "of", e.subject, e.probability) for e in scene.edges if e.relation == "wearing"]
    return [*scene.edges, *worn]


class Graph:
    """Where the scene has a location or weather, one more node holds them."""

    def __init__(self, scene: SceneGraph, perceived: bool = False) -> None:
        self.objects, self.perceived = scene.objects, perceived
        self._numbers: dict[Term, int] = {}
        boxes, count = boxes_of(scene.objects), len(scene.objects)
        facts = [(count, self._number("attribute", word), 1.0) for word in scene.setting.values()]
        for node, (each, row) in enumerate(zip(scene.objects, places(boxes).tolist(), strict=True)):
            where = {place: p for place, p in zip(PLACES, row, strict=True) if p > _LEAST_PLACE}
            facts += [(node, self._number("name", name), p) for name, p in each.names.items()]
            facts += [(node, self._number("attribute", word), p) for word, p in (attributes_of(each) | where).items()]
        self.facts = np.array(facts, np.float32).reshape(-1, 3)  # node, term, probability
        self.edges = self._edges(scene, boxes)  # subject, object, term, probability
        self.terms = list(self._numbers)
        self.nodes = np.zeros((count + bool(scene.setting), 3), np.float32)  # presence, size, distance from the middle
        self.nodes[:, 0] = [each.presence for each in scene.objects] + [1.0] * bool(scene.setting)
        self.nodes[:count, 1] = np.sqrt(areas(boxes))
        self.nodes[:count, 2] = np.linalg.norm((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5, axis=1)
        self.phrases = [each.phrase for each in self.terms]
        kinds = [(GROUPS.index(each.group), each.group == "name" and is_plural(each.phrase)) for each in self.terms]
        self.kinds = np.array(kinds, np.int8).reshape(-1, 2)  # group, and whether it is a plural

    @cached_property
    def book(self) -> Phrasebook:
        """With the names' categories, so that an "oak sapling" is a known kind of "sapling"."""
        broader = [
            term("name", label(a)) for each in self.terms if each.group == "name" for a in sorted(each.ancestors)
        ]
        return Phrasebook([*broader, *self.terms])

    def _number(self, group: Group, phrase: str) -> int:
        return self._numbers.setdefault(term(group, phrase), len(self._numbers))

    def _edges(self, scene: SceneGraph, boxes: np.ndarray) -> np.ndarray:
        """Boxes add the spatial relations that a scene leaves out, and each spatial relation implies its converse."""
        spatial = box_relations(boxes) | {"in front of": np.zeros((len(boxes), len(boxes)))}
        edges = []
        for subject, relation, target, probability in edges_of(scene):
            if relation not in CONVERSES:
                edges.append((subject, target, self._number("relation", relation), probability))
                continue
            table = spatial[relation] if relation in spatial else spatial[CONVERSES[relation]].T
            table[subject, target] = max(table[subject, target], probability)
        parts = [np.array(edges, np.float32).reshape(-1, 4)]
        for relation, table in spatial.items():
            subjects, targets = table.nonzero()
            for name, ends in ((relation, (subjects, targets)), (CONVERSES[relation], (targets, subjects))):
                if len(subjects):
                    kinds = np.full(len(subjects), self._number("relation", name))
                    parts.append(np.stack([*ends, kinds, table[subjects, targets]], 1).astype(np.float32))
        return np.concatenate(parts)
