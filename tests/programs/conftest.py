import pytest

from kbqa.graph.terms import Term
from kbqa.programs.execution import Executor
from kbqa.programs.syntax import check_program, parse_program
from kbqa.state import Question
from kbqa.workspace import Workspace

ATLAS = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:Texas a :State ; rdfs:label "Texas" ; :area 695.0e0 ; :capital :Austin ; :founded "December 29, 1845" ;
    :governor [ :party "Red" ; :since "2015-01-20"^^xsd:date ] .
:Oklahoma a :State ; rdfs:label "Oklahoma" ; :borders :Texas, :Arkansas ; :area 181.1e0 ; :founded "16 Nov 1907" .
:Arkansas a :State ; rdfs:label "Arkansas" ; :borders :Texas ; :area 137.7e0 ; :founded "06/05/1836" .
:Hawaii a :State ; rdfs:label "Hawaii" ; :founded "1959-08-21" .
:Austin a :City ; rdfs:label "Austin" ; :state :Texas ; :population "1,200" ; :rating 4 .
:Dallas a :City ; rdfs:label "Dallas" ; :state :Texas ; :population "1,200" ; :rating 3 .
:Tulsa a :City ; rdfs:label "Tulsa" ; :state :Oklahoma ; :population "900" ; :rating "good"^^xsd:integer .
:Hope a :City ; rdfs:label "Hope" ; :state :Arkansas ; :population "few" ; :rating 5 .
"""


@pytest.fixture(scope="session")
def atlas(tmp_path_factory):
    path = tmp_path_factory.mktemp("atlas") / "atlas.ttl"
    path.write_text(ATLAS)
    return Workspace.build(path, None)


@pytest.fixture
def run(atlas):
    def run(text):
        program = parse_program(text, atlas.schema, lambda name: [Term(f"http://example.org/{name}")] * (name in ATLAS))
        check_program(program, atlas.schema)
        return Executor(atlas.graph, atlas.schema, atlas.names.labels).answer(Question(text), program)

    return run
