"""Choosing what perception will report, from what the training scenes hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from kbqa.vision.ontology import Concept, attribute_type, concept, is_a, is_plural
from kbqa.vision.photographs.heads import Repertoire
from kbqa.vision.scene import SceneGraph, SceneObject

# Where one of COCO's labels has another name in GQA, or covers more than it says. The first is the usual name.
_COVERS = {
    "tv": ("television", "monitor", "screen"),
    "dining table": ("table", "desk"),
    "cup": ("cup", "mug", "glass"),
    "handbag": ("purse", "handbag"),
    "suitcase": ("suitcase", "luggage"),
    "potted plant": ("potted plant",),
    "sports ball": ("ball",),
    "baseball bat": ("bat",),
    "baseball glove": ("baseball mitt",),
    "hair drier": ("hair dryer",),
    "mouse": ("computer mouse",),
    "remote": ("remote control", "controller"),
    "cell phone": ("phone",),
    "tennis racket": ("racket",),
    "teddy bear": ("teddy bear", "stuffed animal"),
    "oven": ("oven", "stove"),
    "truck": ("truck", "van"),
    "airplane": ("airplane", "jet"),
    "motorcycle": ("motorcycle", "scooter"),
    "sheep": ("sheep", "lamb", "goat"),
    "cow": ("cow", "bull", "calf"),
    "cake": ("cake", "cupcake"),
    "sandwich": ("sandwich", "burger"),
}
# In DETR's list, but never marked in COCO.
_UNUSED = ("N/A", "street sign", "hat", "shoe", "eye glasses", "plate", "mirror", "window", "desk", "door", "blender")
_GROUPS = ("crowd", "couple", "family", "audience")
_LEAST_PHOTOGRAPHS = 4  # that show a name, for it to be looked for in patches
_LEAST_OF_TYPE = 20  # objects in the photographs with a type of attribute
_MOST_REGIONS, _MOST_NAMES_OF_LABEL, _MOST_OF_TYPE, _MOST_RELATIONS = 300, 16, 20, 60


def choose_repertoire(
    labels: Sequence[str], pictured: Sequence[SceneGraph], scenes: Sequence[SceneGraph]
) -> Repertoire:
    """`pictured` are the scenes that have photographs, and `scenes` are all."""
    names = Counter(each.name for scene in scenes for each in scene.objects)
    covers = {label: _COVERS.get(label, (label,)) for label in labels if label not in _UNUSED}
    finer = {label: _finer_names(categories, names) for label, categories in covers.items()}

    spellings: dict[Concept, str] = {}
    for name, _ in names.most_common():
        spellings.setdefault(concept("name", name), name)
    shown = Counter(
        each for scene in pictured for each in dict.fromkeys(concept("name", o.name) for o in scene.objects)
    )
    regions = [
        spellings[each]
        for each, count in shown.most_common()
        if count >= _LEAST_PHOTOGRAPHS
        and not any(is_a("name", spellings[each], category) for some in covers.values() for category in some)
    ]

    seen = Counter(kind for scene in pictured for each in scene.objects for kind in each.attributes)
    typed = defaultdict(list)
    for word, _ in Counter(attribute_words(each for scene in scenes for each in scene.objects)).most_common():
        typed[attribute_type(word)].append(word)
    kinds = [kind for kind in typed if kind == "color" or (kind != "attribute" and seen[kind] >= _LEAST_OF_TYPE)]

    relations = Counter(edge.relation for scene in scenes for edge in scene.edges if not is_sideways(edge.relation))
    return Repertoire(
        regions[:_MOST_REGIONS],
        finer,
        [word for kind in kinds for word in typed[kind][:_MOST_OF_TYPE]],
        [relation for relation, _ in relations.most_common(_MOST_RELATIONS)],
    )


def attribute_words(objects: Iterable[SceneObject]) -> list[str]:
    return [word for each in objects for words in each.attributes.values() for word in words]


def is_sideways(relation: str) -> bool:
    """Boxes alone decide these."""
    return relation in ("to the left of", "to the right of")


def _finer_names(categories: Sequence[str], names: Counter[str]) -> list[str]:
    kinds = [
        name
        for name, _ in names.most_common()
        if not is_plural(name) and name not in _GROUPS and any(is_a("name", name, each) for each in categories)
    ]
    return list(dict.fromkeys([categories[0], *kinds]))[:_MOST_NAMES_OF_LABEL]
