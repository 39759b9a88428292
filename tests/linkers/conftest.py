import pytest
from sqlalchemy import create_engine

from kbqa.catalog.names import NameIndex, write_names
from kbqa.catalog.tables import metadata
from kbqa.graph.schema import Name, Node
from kbqa.graph.terms import Term


@pytest.fixture(scope="session")
def entity():
    def entity(label, *aliases, iri=None, degree=1, ports=(0,)):
        names = (Name(label, "label"), *(Name(alias, "alias") for alias in aliases))
        return Node(Term(iri or f"urn:{label}"), label, ports, degree, names)

    return entity


@pytest.fixture(scope="session")
def new_engine(tmp_path_factory):
    engines = []

    def new_engine():
        engines.append(create_engine(f"sqlite:///{tmp_path_factory.mktemp('catalog')}/catalog.db"))
        metadata.create_all(engines[-1])
        return engines[-1]

    yield new_engine
    for engine in engines:
        engine.dispose()


@pytest.fixture(scope="session")
def index_of(new_engine):
    engine, indexes = new_engine(), []

    def index_of(nodes):
        generation = str(len(indexes))
        write_names(engine, generation, nodes)
        indexes.append(NameIndex(engine, generation))
        return indexes[-1]

    return index_of
