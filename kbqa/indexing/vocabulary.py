"""The standard terms that describe a graph's vocabulary and name its things."""

from kbqa.graph.vocabulary import OWL, RDF, RDFS

SHACL = "http://www.w3.org/ns/shacl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
FOAF = "http://xmlns.com/foaf/0.1/"
WIKIBASE = "http://wikiba.se/ontology#"
OBO = "http://www.geneontology.org/formats/oboInOwl#"
DC_TERMS = "http://purl.org/dc/terms/"
_DUBLIN_CORE = (DC_TERMS, "http://purl.org/dc/elements/1.1/")
_SCHEMA_ORG = ("http://schema.org/", "https://schema.org/")


def _terms(namespaces: str | tuple[str, ...], names: str) -> tuple[str, ...]:
    prefixes = (namespaces,) if isinstance(namespaces, str) else namespaces
    return tuple(prefix + name for name in names.split() for prefix in prefixes)


TYPE = RDF + "type"
SAME_AS = OWL + "sameAs"
SUBCLASS = RDFS + "subClassOf"
SUBPROPERTY = RDFS + "subPropertyOf"
EQUIVALENT_CLASS = OWL + "equivalentClass"
EQUIVALENT_PROPERTY = OWL + "equivalentProperty"
INVERSE = OWL + "inverseOf"
SYMMETRIC = OWL + "SymmetricProperty"
DIRECT_CLAIM = WIKIBASE + "directClaim"
LITERAL_FORM = SKOS_XL + "literalForm"

# Best first.
LABELS = (
    SKOS + "prefLabel",
    RDFS + "label",
    *_terms(_SCHEMA_ORG, "name"),
    FOAF + "name",
    *_terms(_DUBLIN_CORE, "title"),
)
ALIASES = (
    *_terms(SKOS, "altLabel hiddenLabel"),
    *_terms(_SCHEMA_ORG, "alternateName"),
    FOAF + "nick",
    DC_TERMS + "alternative",
    OBO + "hasExactSynonym",
)
# These lead to a node whose LITERAL_FORM is the name.
INDIRECT_LABELS = _terms(SKOS_XL, "prefLabel")
INDIRECT_ALIASES = _terms(SKOS_XL, "altLabel hiddenLabel")
COMMENTS = (RDFS + "comment", SKOS + "definition", *_terms(_SCHEMA_ORG + _DUBLIN_CORE, "description"))

# Their instances are vocabulary.
META_CLASSES = (
    RDF + "Property",
    *_terms(RDFS, "Class Datatype"),
    *_terms(OWL, "Class Restriction Ontology Axiom AllDisjointClasses AllDisjointProperties AllDifferent"),
    *_terms(OWL, "ObjectProperty DatatypeProperty AnnotationProperty OntologyProperty FunctionalProperty"),
    *_terms(OWL, "InverseFunctionalProperty TransitiveProperty SymmetricProperty AsymmetricProperty"),
    *_terms(SHACL, "Shape NodeShape PropertyShape"),
    WIKIBASE + "Property",
)
# Their subjects are vocabulary.
AXIOMS = (
    *_terms(RDFS, "subClassOf subPropertyOf domain range"),
    *_terms(OWL, "equivalentClass equivalentProperty inverseOf disjointWith onProperty unionOf intersectionOf"),
    *_terms(OWL, "complementOf oneOf propertyChainAxiom imports"),
    *_terms(SHACL, "property path targetClass targetNode targetSubjectsOf targetObjectsOf"),
    *_terms(_SCHEMA_ORG, "domainIncludes rangeIncludes"),
    DIRECT_CLAIM,
)
# Everything is in these, so they say nothing.
UNIVERSAL = (RDFS + "Resource", *_terms(OWL, "Thing NamedIndividual topObjectProperty topDataProperty"))
