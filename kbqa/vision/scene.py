"""What is in a picture, with probabilities, and the CLEVR and GQA scenes that say so with certainty."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kbqa.answer import Region
from kbqa.errors import InputError
from kbqa.textfiles import FilePath, read_json
from kbqa.vision.ontology import attribute_type

if TYPE_CHECKING:
    import rdflib

SceneKind = Literal["clevr", "gqa"]
Box = tuple[float, float, float, float]

MAX_OBJECTS = 256
MAX_EDGES = 20_000
MAX_ATTRIBUTES = 64  # of one object
MAX_NAME_CHARACTERS = 100
LIKELY = 0.5

CLEVR_ATTRIBUTES = ("size", "color", "material")  # the shape is the object's name
CLEVR_RELATIONS = {"left": "to the left of", "right": "to the right of", "front": "in front of", "behind": "behind"}
CLEVR_SIZE = (480, 320)
_CLEVR_FOCAL_LENGTH = 525  # in pixels
_CLEVR_MARGIN = 0.2  # by which one object must lie beyond another to be left of it, in CLEVR's own generator
# Colour codes, control characters, and the half of a surrogate pair that JSON can carry.
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_SETTING = ("location", "weather")


class SceneObject(NamedTuple):
    region: Region
    names: Mapping[str, float]  # rivals, whose probabilities add up to at most 1
    attributes: Mapping[str, Mapping[str, float]]  # by type, as in {"color": {"red": 0.9, "brown": 0.2}}
    presence: float = 1.0  # the probability that there is an object here at all

    @property
    def name(self) -> str:
        return max(self.names, key=self.names.__getitem__)


class Edge(NamedTuple):
    """Reads "subject relation object", as in "0 to the left of 1". The numbers are places in `SceneGraph.objects`."""

    subject: int
    relation: str
    object: int
    probability: float = 1.0


@dataclass(frozen=True, eq=False)
class SceneGraph:
    objects: Sequence[SceneObject]
    edges: Sequence[Edge]
    setting: Mapping[str, str] = field(default_factory=dict)  # of the whole picture: its location and weather

    @classmethod
    def of(cls, scene: Mapping[str, Any]) -> SceneGraph:
        """The graph of one scene in CLEVR's or GQA's JSON."""
        kind = scene_kind(scene)
        if len(scene["objects"]) > MAX_OBJECTS:
            raise InputError(f"the scene has {len(scene['objects']):,} objects, and the most is {MAX_OBJECTS}")
        return _clevr_graph(scene) if kind == "clevr" else _gqa_graph(scene)

    def likely(self, min_probability: float = LIKELY) -> SceneGraph:
        """What is at least this probable, as if it were certain. Each object keeps its likeliest name."""
        numbers: dict[int, int] = {}
        objects: list[SceneObject] = []
        for number, each in enumerate(self.objects):
            if each.presence >= min_probability:
                typed = {
                    kind: {word: 1.0 for word, probability in words.items() if probability >= min_probability}
                    for kind, words in each.attributes.items()
                }
                numbers[number] = len(objects)
                objects.append(SceneObject(each.region, {each.name: 1.0}, {k: v for k, v in typed.items() if v}))
        edges = [
            Edge(numbers[subject], relation, numbers[target])
            for subject, relation, target, probability in self.edges
            if probability >= min_probability and subject in numbers and target in numbers
        ]
        return SceneGraph(objects, list(dict.fromkeys(edges)), self.setting)

    def to_rdflib(self, min_probability: float = LIKELY) -> rdflib.Graph:
        """What is at least this probable, with labels and classes."""
        from kbqa.vision.rdf import scene_to_rdflib

        return scene_to_rdflib(self.likely(min_probability))


def scene_kind(scene: object) -> SceneKind:
    objects = scene.get("objects") if isinstance(scene, Mapping) else None
    if isinstance(objects, Mapping):
        return "gqa"
    if isinstance(objects, list | tuple):
        return "clevr"
    raise InputError('a scene is a JSON object whose "objects" are a list, as in CLEVR, or keyed by id, as in GQA')


def read_scene(path: FilePath) -> dict[str, Any]:
    """The scene in a file, which holds it bare or as the only one in CLEVR's or GQA's official layout."""
    return only_scene(read_json(path), path)


def only_scene(document: Any, path: FilePath) -> dict[str, Any]:
    """The scene in a file's parsed JSON. `path` only names it in messages."""
    scenes = _scenes_in(document)
    if len(scenes) != 1:
        advice = "Save the one to ask about as a file of its own, or give it as the `scene` of a question line"
        raise InputError(f"holds {len(scenes):,} scenes, where one is needed. {advice}", path)
    try:
        SceneGraph.of(scenes[0])
    except InputError as error:
        raise InputError(error.cause, path) from None
    return scenes[0]


def _scenes_in(document: Any) -> list[Any]:
    if isinstance(document, dict) and "objects" not in document:
        if isinstance(document.get("scenes"), list):
            return document["scenes"]
        if all(isinstance(scene, dict) and "objects" in scene for scene in document.values()):
            return list(document.values())
    return document if isinstance(document, list) else [document]


def _clevr_graph(scene: Mapping[str, Any]) -> SceneGraph:
    objects = []
    for number, entry in enumerate(scene["objects"]):
        place = f"object {number}"
        shape, *values = (_word(_field(entry, key, place), key, place) for key in ("shape", *CLEVR_ATTRIBUTES))
        region = Region(str(number), " ".join([*values, shape]), _clevr_box(entry, number, len(scene["objects"])))
        attributes = {kind: {value: 1.0} for kind, value in zip(CLEVR_ATTRIBUTES, values, strict=True)}
        objects.append(SceneObject(region, {shape: 1.0}, attributes))
    edges = [
        Edge(other, relation, number)
        for key, relation in CLEVR_RELATIONS.items()
        for number, others in enumerate(_clevr_neighbours(scene, key))
        for other in others
    ]
    return SceneGraph(objects, edges)


def _clevr_box(entry: Mapping[str, Any], number: int, count: int) -> Box:
    """CLEVR gives a centre and a distance from the camera. Objects without them are set out in a row."""
    if entry.get("pixel_coords") is None:
        return (number + 0.1) / count, 0.4, (number + 0.9) / count, 0.6
    x, y, depth = _vector(entry, "pixel_coords", f"object {number}")
    radius = _CLEVR_FOCAL_LENGTH * (0.4 if _word(entry["size"], "size", "") == "small" else 0.8) / max(depth, 1)
    return _box(x - radius, y - radius, 2 * radius, 2 * radius, *CLEVR_SIZE)


def _clevr_neighbours(scene: Mapping[str, Any], key: str) -> list[list[int]]:
    """For each object, those that lie in the direction `key` from it."""
    count = len(scene["objects"])
    if count < 2:
        return []
    if scene.get("relationships") is None:
        if "directions" not in scene:
            raise InputError('the scene needs "relationships", or "directions" and each object\'s "3d_coords"')
        direction = _vector(scene["directions"], key, '"directions"')
        points = [_vector(entry, "3d_coords", f"object {number}") for number, entry in enumerate(scene["objects"])]
        along = [sum(a * b for a, b in zip(point, direction, strict=True)) for point in points]
        return [[other for other in range(count) if along[other] - own > _CLEVR_MARGIN] for own in along]
    place = '"relationships"'
    lists = _list(_field(scene["relationships"], key, place), key, place)
    rows = [[_number(other, key, place) for other in _list(others, key, place)] for others in lists]
    if len(rows) != count or not {other for others in rows for other in others} <= set(range(count)):
        raise InputError(f'{place}: "{key}" needs {count} lists of object numbers from 0 to {count - 1}')
    return [sorted(set(map(int, others))) for others in rows]


def _gqa_graph(scene: Mapping[str, Any]) -> SceneGraph:
    width, height = (_number(_field(scene, key, "the scene"), key, "the scene") for key in ("width", "height"))
    if min(width, height) <= 0:
        raise InputError('the scene: "width" and "height" must be more than 0')
    numbers = {str(key): number for number, key in enumerate(scene["objects"])}
    objects, edges = [], []
    for number, (key, entry) in enumerate(scene["objects"].items()):
        place = f"object {key}"
        name = _word(_field(entry, "name", place), "name", place)
        x, y, w, h = (_number(_field(entry, side, place), side, place) for side in "xywh")
        attributes: dict[str, dict[str, float]] = {}
        for value in _list(entry.get("attributes") or [], "attributes", place, MAX_ATTRIBUTES):
            word = _word(value, "attributes", place)
            attributes.setdefault(attribute_type(word), {})[word] = 1.0
        objects.append(SceneObject(Region(str(key), name, _box(x, y, w, h, width, height)), {name: 1.0}, attributes))
        relations = entry.get("relations") or []
        # GQA's own description of the format keys them by id, though its files list them.
        for link in _list(
            list(relations.values()) if isinstance(relations, Mapping) else relations, "relations", place
        ):
            inner = f"a relation of {place}"
            target = str(_field(link, "object", inner))
            if target not in numbers:
                raise InputError(f"{inner} leads to the object {target[:40]}, which the scene lacks")
            edges.append(Edge(number, _word(_field(link, "name", inner), "name", inner), numbers[target]))
        if len(edges) > MAX_EDGES:
            raise InputError(f"the scene has more than {MAX_EDGES:,} relations")
    setting = {key: _word(scene[key], key, "the scene") for key in _SETTING if scene.get(key)}
    return SceneGraph(objects, list(dict.fromkeys(edges)), setting)


def _box(x: float, y: float, w: float, h: float, width: float, height: float) -> Box:
    left, right = sorted(min(max(edge / width, 0.0), 1.0) for edge in (x, x + w))
    top, bottom = sorted(min(max(edge / height, 0.0), 1.0) for edge in (y, y + h))
    return left, top, right, bottom


def _field(entry: Any, key: str, place: str) -> Any:
    if not isinstance(entry, Mapping):
        raise InputError(f"{place} must be a JSON object")
    if entry.get(key) is None:
        raise InputError(f'{place} has no "{key}"')
    return entry[key]


def _word(value: Any, key: str, place: str) -> str:
    if isinstance(value, str) and len(value) <= MAX_NAME_CHARACTERS:
        plain = _UNPRINTABLE.sub(" ", unicodedata.normalize("NFKC", value))
        if word := " ".join(plain.lower().split()).rstrip(". "):
            return word
    raise InputError(f'{place}: "{key}" needs text of 1 to {MAX_NAME_CHARACTERS} characters, not {value!r:.40}')


def _number(value: Any, key: str, place: str) -> float:
    try:
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f'{place}: "{key}" needs a number, not {value!r:.40}')


def _list(value: Any, key: str, place: str, most: int = MAX_EDGES) -> Sequence[Any]:
    if not isinstance(value, list | tuple) or len(value) > most:
        raise InputError(f'{place}: "{key}" needs a list of at most {most:,} items')
    return value


def _vector(entry: Any, key: str, place: str) -> list[float]:
    values = _field(entry, key, place)
    if not isinstance(values, list | tuple) or len(values) != 3:
        raise InputError(f'{place}: "{key}" needs three numbers')
    return [_number(value, key, place) for value in values]
