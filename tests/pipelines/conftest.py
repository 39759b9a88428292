import pytest

from kbqa.pipelines import Pipeline

SHOP = """
@prefix : <http://example.org/shop/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:c1 a :Customer ; rdfs:label "Northwind" ; :revenue 2500000 ; :city "Leeds" ; :accountManager :e1 .
:c2 a :Customer ; rdfs:label "Contoso" ; :revenue 400000 ; :city "Leeds" ; :accountManager :e2 .
:c3 a :Customer ; rdfs:label "Fabrikam" ; :revenue 1200000 ; :city "Porto" ; :accountManager :e1 .
:c4 a :Customer ; rdfs:label "Tailspin" ; :revenue 90000 ; :city "Ghent" ; :accountManager :e3 .
:e1 a :Employee ; rdfs:label "Ines Duarte" ; :salary 61000 ; :birthplace "Braga" .
:e2 a :Employee ; rdfs:label "Sam Carter" ; :salary 48000 ; :birthplace "Hull" .
:e3 a :Employee ; rdfs:label "Sam Carter" ; :salary 52000 ; :birthplace "Cork" .
:p1 a :Product ; rdfs:label "Sam Carter" ; :price 30 .
"""


@pytest.fixture(scope="session")
def shop_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.ttl"
    path.write_text(SHOP)
    return path


@pytest.fixture(scope="session")
def shop(shop_file):
    with Pipeline.from_graph(shop_file) as qa:
        yield qa


@pytest.fixture(scope="session")
def world():
    with Pipeline.demo() as qa:
        yield qa
