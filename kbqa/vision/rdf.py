"""A scene graph as RDF, named so that the graph pipeline can read questions about it."""

from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote

from rdflib import RDF, RDFS, SKOS, XSD, Graph, Literal, Namespace, URIRef

from kbqa.vision.ontology import Concept, ancestors, concept, label, ontology, singular
from kbqa.vision.scene import SceneGraph

SCENE = "urn:kbqa:scene/"
OBJECT, CLASS, PROPERTY, RELATION = (
    Namespace(f"{SCENE}{part}/") for part in ("object", "class", "property", "relation")
)
_BOX = ("x min", "y min", "x max", "y max")
# The graph pipeline reads "the left of the sphere" as it does "the capital of France": as a property of the sphere.
_FROM_LANDMARK = {
    "to the left of": "has on its left",
    "to the right of": "has on its right",
    "in front of": "has in front of it",
    "behind": "has behind it",
}
_NOT_CLASSES = ("indoor thing", "outdoor thing", "male person", "female person")

Triple = tuple[URIRef, URIRef, URIRef | Literal]


def scene_to_rdflib(scene: SceneGraph) -> Graph:
    """Takes everything in the scene as certain."""
    graph = Graph()
    for prefix, space in {"object": OBJECT, "class": CLASS, "property": PROPERTY, "relation": RELATION}.items():
        graph.bind(prefix, space)
    for triple in _triples(scene):
        graph.add(triple)
    return graph


def _triples(scene: SceneGraph) -> Iterator[Triple]:
    nodes = [_iri(OBJECT, each.region.id) for each in scene.objects]
    namesakes = Counter(each.name for each in scene.objects)
    yield CLASS["object"], RDFS.label, Literal("object")
    yield CLASS["object"], SKOS.altLabel, Literal("thing")
    for node, each in zip(nodes, scene.objects, strict=True):
        yield node, RDFS.label, Literal(each.name if namesakes[each.name] == 1 else f"{each.name} #{each.region.id}")
        yield node, RDF.type, CLASS["object"]
        yield from _classes(node, singular(each.name))
        for kind, words in each.attributes.items():
            yield from (triple for word in words for triple in _stated(node, PROPERTY, kind, Literal(word)))
        for side, share in zip(_BOX, each.region.box, strict=True):
            yield from _stated(node, PROPERTY, side, Literal(f"{share:.4f}", datatype=XSD.decimal))
    for subject, relation, target, _ in scene.edges:
        if relation in _FROM_LANDMARK:
            subject, relation, target = target, _FROM_LANDMARK[relation], subject
        yield from _stated(nodes[subject], RELATION, relation, nodes[target])
    for kind, word in scene.setting.items():
        yield URIRef(f"{SCENE}picture"), RDFS.label, Literal("picture")
        yield from _stated(URIRef(f"{SCENE}picture"), PROPERTY, kind, Literal(word))


def _stated(node: URIRef, space: Namespace, name: str, value: URIRef | Literal) -> Iterator[Triple]:
    yield node, _iri(space, name), value
    yield _iri(space, name), RDFS.label, Literal(name)


def _classes(node: URIRef, name: str) -> Iterator[Triple]:
    """Every category is stated, so that SPARQL needs no reasoning to find a dog among the animals."""
    own = concept("name", name)
    for each in (own, *ancestors(own)):
        if label(each) not in _NOT_CLASSES:
            yield node, RDF.type, _class(each)
            yield _class(each), RDFS.label, Literal(label(each))
            yield from ((_class(each), SKOS.altLabel, Literal(word)) for word in ontology().synonyms.get(each, [])[1:])


def _class(of: Concept) -> URIRef:
    return _iri(CLASS, label(of))


def _iri(space: Namespace, name: str) -> URIRef:
    return space[quote(name.replace("_", "__").replace(" ", "_"), safe="")]
