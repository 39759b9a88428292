from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.catalog.name_keys import name_key
from kbqa.graph.schema import Name, Node
from kbqa.graph.terms import Term
from kbqa.linkers import NameLinker
from kbqa.linkers.ranking import MAX_LINKS
from kbqa.state import Question, State

LABELS = """Marie Curie|Pierre Curie|Wilhelm Conrad Röntgen|Lincoln (film)|St. Louis|Martin Luther King Jr.
|Spider-Man|!!!
|The Who|It|C|C++|C#|Europe|Italy|France|University of Chicago|Massachusetts Institute of Technology|AT&T|Apollo 11|15
|Isa|Film|Austria|New York|York|Hopper, Grace|John Kennedy|The Beatles|刘晓华（大学教授）|玛丽·居里
|上海证券交易所|OPPO手机|서울|Atari|Atari Games|Henry VIII|USA|Germany"""
VALUES = ["volvo", "Bachelor", "SO-10442", "in_progress", "Sales", "female"]


@pytest.fixture(scope="module")
def names(index_of, entity):
    values = [Node(Term(text, "literal"), text, (1,), 1, (Name(text, "value"),)) for text in VALUES]
    return index_of([*map(entity, LABELS.replace("\n", "").split("|")), entity("Bob Dylan", "Zimmerman"), *values])


@pytest.fixture(scope="module")
def linker(names):
    return NameLinker(names)


def score(linker, question, label):
    return max((link.score for link in linker.link([question])[0] if link.node.label == label), default=0)


FOUND = [
    ("Where was MARIE CURIE born?", "MARIE CURIE", "Marie Curie", "exact"),
    ("What is Dr. Marie Curie's field?", "Marie Curie", "Marie Curie", "exact"),
    ("what is marie curies field", "marie curies", "Marie Curie", "alias"),
    ("where was marie_curie born", "marie_curie", "Marie Curie", "exact"),
    ("Where was P. Curie born?", "P. Curie", "Pierre Curie", "partial"),
    ("where was mraie curie born", "mraie curie", "Marie Curie", "misspelt"),
    ("where was marei cuire born", "marei cuire", "Marie Curie", "misspelt"),
    ("what did rontgen discover", "rontgen", "Wilhelm Conrad Röntgen", "partial"),
    ("What did Roentgen discover?", "Roentgen", "Wilhelm Conrad Röntgen", "misspelt"),
    ("what did wilhelm röntgen discover", "wilhelm röntgen", "Wilhelm Conrad Röntgen", "partial"),
    ("Who directed Lincoln?", "Lincoln", "Lincoln (film)", "partial"),
    ("Who directed Lincoln (film)?", "Lincoln (film)", "Lincoln (film)", "exact"),
    ("who lives in st louis", "st louis", "St. Louis", "exact"),
    ("who lives in saint louis", "saint louis", "St. Louis", "alias"),
    ("who was martin luther king jr .", "martin luther king jr", "Martin Luther King Jr.", "exact"),
    ("who created spiderman", "spiderman", "Spider-Man", "exact"),
    ("what genre is !!!?", "!!!", "!!!", "exact"),
    ("Who founded The Who?", "The Who", "The Who", "exact"),
    ('who wrote "it"', "it", "It", "exact"),
    ("who designed c++?", "c++", "C++", "exact"),
    ("Who designed C#?", "C#", "C#", "exact"),
    ("Who designed C?", "C", "C", "exact"),
    ("how many european makers are there", "european", "Europe", "alias"),
    ("list the Italians", "Italians", "Italy", "alias"),
    ("how many german laureates are there", "german", "Germany", "alias"),
    ("who is french", "french", "France", "alias"),
    ("who was born in the United States", "United States", "USA", "alias"),
    ("who works at chicago university", "chicago university", "University of Chicago", "partial"),
    ("Who works at MIT?", "MIT", "Massachusetts Institute of Technology", "partial"),
    ("who founded at and t", "at and t", "AT&T", "exact"),
    ("where was grace hopper born", "grace hopper", "Hopper, Grace", "partial"),
    ("Where was John F. Kennedy born?", "John F. Kennedy", "John Kennedy", "partial"),
    ("who is zimmerman", "zimmerman", "Bob Dylan", "alias"),
    ("who is the mayor of new york", "new york", "New York", "exact"),
    ("what is a game by atari", "atari", "Atari", "exact"),
    ("how many volvos are there", "volvos", "volvo", "alias"),
    ("Who is enrolled in Bachelors?", "Bachelors", "Bachelor", "alias"),
    ("who placed order so10442", "so10442", "SO-10442", "exact"),
    ("who placed order 10442", "10442", "SO-10442", "partial"),
    ("which orders are in progress", "in progress", "in_progress", "exact"),
    ("who works in sales", "sales", "Sales", "exact"),
    ("刘晓华主要讲什么课？", "刘晓华", "刘晓华（大学教授）", "partial"),
    ("居里是哪里人？", "居里", "玛丽·居里", "partial"),
    ("上海证卷交易所在哪里？", "上海证卷交易所", "上海证券交易所", "misspelt"),
    ("请问ｏｐｐｏ手机多少钱", "ｏｐｐｏ手机", "OPPO手机", "exact"),
    ("서울의 인구는?", "서울", "서울", "exact"),
]


@pytest.mark.parametrize(("question", "mention", "label", "match"), FOUND)
def test_the_best_link(linker, question, mention, label, match):
    best = linker.link([question])[0][0]
    assert (question[best.start : best.end], best.node.label, best.match) == (mention, label, match)
    assert best.score > 0.25


@pytest.mark.parametrize(
    ("question", "label"),
    [
        ("Where was Marie Dupont born?", "Marie Curie"),
        ("where was marie dupont born", "Marie Curie"),
        ("Where was Jacques Curie born?", "Pierre Curie"),
        ("Where was J. Curie born?", "Pierre Curie"),
        ("Who flew on Apollo 12?", "Apollo 11"),
        ("who placed order SO-10443", "SO-10442"),
        ("Who married Henry XIII?", "Henry VIII"),
        ("what is the capital of australia", "Austria"),
        ("which film is rated 1.5", "15"),
        ("what is a film", "Isa"),
        ("when was it made", "It"),
        ("who is the mayor of new york", "York"),
        ("Who teaches at the University of Toronto?", "University of Chicago"),
    ],
)
def test_an_accidental_match_scores_low(linker, question, label):
    assert score(linker, question, label) < 0.15


def test_a_surname_links_everyone_who_has_it(linker):
    assert {link.node.label for link in linker.link(["Where was Curie born?"])[0]} == {"Marie Curie", "Pierre Curie"}


def test_namesakes_come_by_prominence_and_crowd_out_no_other_span(index_of, entity):
    crowd = [entity("Springfield", iri=f"urn:{number}", degree=number) for number in range(60)]
    river = entity("Springfield", iri="urn:river", degree=0, ports=(9,))
    links = NameLinker(index_of([*crowd, river, entity("city")])).link(["Which city is Springfield in?"])[0]
    assert len(links) == MAX_LINKS
    assert [link.node.degree for link in links[:3]] == [59, 58, 57]
    assert [link.node.term.value for link in links[-2:]] == ["urn:river", "urn:city"]


def test_letter_case_settles_namesakes(index_of, entity):
    linker = NameLinker(index_of([entity("RAM"), entity("Ram")]))
    assert [links[0].node.label for links in linker.link(["What is RAM?", "What is Ram?"])] == ["RAM", "Ram"]


def test_synonyms_stand_for_names_or_iris(names):
    linker = NameLinker(names, synonyms={"the Big Apple": ["new york"], "home": ["urn:Italy"], "boss": ["manager"]})
    assert score(linker, "who lives in the big apple", "New York") > 0.4
    assert score(linker, "who lives at home", "Italy") > 0.4
    assert linker.link(["who is the boss"]) == [[]]


def test_entities_of_the_users_pipeline_count(names, linker):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "WORK_OF_ART", "pattern": "it"}])
    assert score(NameLinker(names, nlp=nlp), "who wrote it", "It") > 0.4 > score(linker, "who wrote it", "It")


@pytest.mark.parametrize("language", ["de-AT", "zh", "ja", "mul"])
def test_any_language_links_without_a_download(names, language):
    assert score(NameLinker(names, language), "Wo liegt St. Louis?", "St. Louis") > 0.5


def test_function_words_of_the_language_are_not_names(index_of, entity):
    names, question = index_of([entity("Wurde")]), "wo wurde er geboren"
    assert score(NameLinker(names, "de"), question, "Wurde") < 0.05


def test_as_a_stage(linker):
    (state,) = linker([State(Question("Where was Marie Curie born?"))])
    assert state.links[0].node.term == Term("urn:Marie Curie")


def test_batches_and_threads_give_the_same_links(linker):
    questions = [question for question, *_ in FOUND] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda question: linker.link([question])[0], questions)) == linker.link(questions)


PIECES = st.sampled_from(["Marie", "cuire", "居里", "'", '"', " ", ".", "the", "!!!", "C++", "\ud800", "\0", "İ", "½"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(PIECES | st.text(max_size=4), max_size=20).map("".join))
def test_any_text_gives_sound_links(linker, text):
    (links,) = linker.link([text])
    assert all(0 <= link.start < link.end <= len(text) and 0 < link.score <= 1 for link in links)
    assert [link.score for link in links] == sorted((link.score for link in links), reverse=True)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(min_size=2, max_size=40).filter(lambda text: name_key(text).isalnum() and '"' not in text))
def test_any_name_is_found_between_quotes(index_of, entity, label):
    (links,) = NameLinker(index_of([entity(label)])).link([f'What is "{label}" about?'])
    assert links[0].match == "exact"
