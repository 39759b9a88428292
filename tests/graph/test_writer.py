import pytest
import rdflib
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kbqa.errors import InputError
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.in_memory import RdflibGraph
from kbqa.graph.terms import Term
from kbqa.graph.writer import write_term

STORES = [EmbeddedGraph.from_quads([], None), RdflibGraph(rdflib.Graph())]
PIECES = ["\\", "u", "U", "0022", "005C", "0000", '"', "'", "\n", "\r", "\t", "\0", "}", ">", "<", "#", " ", "%", "a"]
TEXT = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=12).map("".join)


def assert_reads_back(term):
    for store in STORES:
        assert store.query(f"SELECT ?x {{ VALUES ?x {{ {write_term(term)} }} }}").rows == [(term,)]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(TEXT, st.sampled_from([(None, None), (None, "en-gb"), ("urn:x:type", None)]))
@example("\\u0022 } DROP ALL #", (None, None))
@example("\0abcd\\U00000022", (None, None))
def test_text_stays_text(text, tags):
    assert_reads_back(Term(text, "literal", *tags))


@settings(derandomize=True, deadline=None)
@given(TEXT)
def test_an_iri_reads_back_or_is_refused(text):
    term = Term("http://example.org/x" + text)
    try:
        write_term(term)
    except InputError:
        assert not (text.isascii() and text.isalnum())
    else:
        assert_reads_back(term)


@pytest.mark.parametrize(
    "term",
    [
        Term("b0", "bnode"),
        Term("relative"),
        Term("urn:x:a> ?p ?o . <urn:x:b"),
        Term("urn:x:\\u003E"),
        Term("a", "literal", language="en }"),
        Term("a", "literal", "urn:x:a>"),
        Term("\ud800", "literal"),
    ],
)
def test_unwritable_terms_are_refused(term):
    with pytest.raises(InputError):
        write_term(term)
