"""What is true of one scene, and what is usual in many."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from kbqa.vision.layout import CONVERSES, PLACES, box_relations, boxes_of, places
from kbqa.vision.nsm.graphs import attributes_of, edges_of
from kbqa.vision.nsm.plans import Chain, Hop
from kbqa.vision.ontology import is_a
from kbqa.vision.scene import Edge, SceneGraph

_CLEARLY, _ARGUABLY = 0.7, 0.3


class Facts:
    def __init__(self, scene: SceneGraph) -> None:
        self.scene = scene
        self.names = [each.name for each in scene.objects]
        self.attributes = [list(attributes_of(each)) for each in scene.objects]
        self.boxes = boxes_of(scene.objects)
        self.places = [dict(zip(PLACES, row, strict=True)) for row in places(self.boxes).tolist()]
        self.edges: list[list[Edge]] = [[] for _ in self.names]  # those at either end of each object
        for edge in edges_of(scene):
            if edge.subject != edge.object:
                self.edges[edge.subject].append(edge)
                self.edges[edge.object].append(edge)

    def select(self, chain: Chain, arguably: bool = False) -> set[int]:
        """The objects that clearly fit the description, or those that it would be unfair to say do not."""
        hop = chain[0]
        found = {number for number in range(len(self.names)) if self._fits(number, hop, arguably)}
        if hop.relation is None or not found:
            return found
        others = self.select(chain[1:], arguably)
        return {number for number in found if self._is_related(number, hop, others, arguably)}

    def verdict(self, chain: Chain) -> bool | None:
        """Whether anything fits, unless that is arguable."""
        return True if self.select(chain) else None if self.select(chain, True) else False

    def _fits(self, number: int, hop: Hop, arguably: bool) -> bool:
        name = self.names[number]
        if hop.name and not (is_a("name", name, hop.name) or (arguably and is_a("name", hop.name, name))):
            return False
        return all(self._has(number, word, arguably) != negated for word, negated in hop.attributes)

    def _has(self, number: int, attribute: str, arguably: bool) -> bool:
        if attribute in PLACES:
            return self.places[number][attribute] > (_ARGUABLY if arguably else _CLEARLY)
        return any(is_a("attribute", own, attribute) for own in self.attributes[number])

    def _is_related(self, number: int, hop: Hop, others: set[int], arguably: bool) -> bool:
        relation = hop.relation or ""
        for subject, stated, target, _ in self.edges[number]:
            own, other = (target, subject) if hop.inverse else (subject, target)
            if own == number and other in others and is_a("relation", stated, relation):
                return True
            if other == number and own in others and CONVERSES.get(stated) == relation:
                return True
        if arguably and (table := self._box_relations.get(relation)) is not None:
            return any((table[other, number] if hop.inverse else table[number, other]) > 0 for other in others)
        return False

    @cached_property
    def _box_relations(self) -> dict:
        tables = box_relations(self.boxes)
        return tables | {CONVERSES[relation]: table.T for relation, table in tables.items()}


class Habits:
    """Lists with repeats, to draw plausible but false alternatives from."""

    def __init__(self, scenes: Sequence[SceneGraph]) -> None:
        self.names: list[str] = []
        self.attributes: dict[str, list[str]] = defaultdict(list)  # by name
        self.subjects: dict[str, list[str]] = defaultdict(list)  # by relation
        self.objects: dict[str, list[str]] = defaultdict(list)
        for scene in scenes:
            names = [each.name for each in scene.objects]
            self.names += dict.fromkeys(names)
            for name, each in zip(names, scene.objects, strict=True):
                self.attributes[name] += [word for words in each.attributes.values() for word in words]
            for edge in scene.edges:
                self.subjects[edge.relation].append(names[edge.subject])
                self.objects[edge.relation].append(names[edge.object])
