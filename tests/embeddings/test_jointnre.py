import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.embeddings import EmbeddingSettings, GraphVectors, JointNRE, align, read_aligned, read_sentences
from kbqa.embeddings.aligned import HEAD, MAX_SENTENCE_WORDS, TAIL, Sentence
from kbqa.embeddings.jointnre import fill_uncovered, segment_softmax
from kbqa.errors import InputError
from kbqa.linkers import NameLinker
from kbqa.workspace import Workspace

WORDS = {"born_in": (HEAD, "was", "born", "in", TAIL), "works_in": (TAIL, "employs", HEAD)}


@pytest.fixture(scope="module")
def model(facts, triples):
    sentences = [Sentence(head, tail, relation, WORDS[relation]) for head, relation, tail in facts if relation in WORDS]
    model = JointNRE(triples, sentences, EmbeddingSettings(16, 4))
    model.fit()
    return model


def test_it_extracts_relations_between_entities_that_the_graph_lacks(model):
    chances = model.extract([[Sentence("ada", "london", "NA", words)] for words in WORDS.values()])
    assert list(model.classes) == list(WORDS)
    assert chances.diagonal().min() > 0.8


def test_a_bags_result_does_not_depend_on_its_neighbours(model):
    one = [Sentence("person1", "town1", "NA", words) for words in (*WORDS.values(), (HEAD, "unheard", TAIL))]
    other = [Sentence("person2", "paris", "NA", WORDS["born_in"])]
    together = model.bag_logits([other, one, other])[1]
    torch.testing.assert_close(together, model.bag_logits([one])[0], atol=0.05, rtol=0.02)


def test_text_trains_entities_and_the_graphs_attention_trains_the_classifier(model, triples):
    torch.manual_seed(0)
    entities = model.graph.entity_representations[0]._embeddings.weight
    assert torch.autograd.grad(model.text_loss(torch.arange(8)), entities)[0].to_dense().any()
    facts = triples.mapped_triples[triples.mapped_triples[:, 1] == triples.relation_to_id["born_in"]]
    assert torch.autograd.grad(model.relation_loss(facts), model.classify.weight)[0][0].any()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-1e4, 1e4)), min_size=1, max_size=12))
def test_segment_softmax_is_a_softmax_for_each_segment(pairs):
    segments, scores = map(torch.tensor, zip(*pairs, strict=True))
    weights = segment_softmax(scores, segments, 4)
    for segment in segments.unique():
        torch.testing.assert_close(weights[segments == segment], scores[segments == segment].softmax(0))


def test_star_maps_only_the_relations_without_text():
    plain = dict(zip(map(str, range(50)), np.random.default_rng(0).normal(size=(50, 3)), strict=True))
    joint = {name: np.float32(2 - vector) for name, vector in plain.items()} | {"0": np.zeros(3)}
    filled = fill_uncovered(GraphVectors("JointNRE", joint), GraphVectors("TransE", plain), list(plain)[1:]).relations
    np.testing.assert_allclose(filled["0"], 2 - plain["0"], atol=0.2)
    assert np.array_equal(filled["1"], joint["1"])


def test_the_linker_aligns_text_with_facts(graph_file, triples, tmp_path):
    (path := tmp_path / "notes.txt").write_text("Town1 is where\nperson7 grew up. Person8 flew to town5. It rained.")
    with Workspace.build(graph_file) as workspace:
        sentences = align(read_sentences(path), triples, NameLinker(workspace.names))
    assert sentences[0] == Sentence("person7", "town1", "born_in", (TAIL, "is", "where", HEAD, "grew", "up"))
    assert [(set(sentence[:2]), sentence.relation) for sentence in sentences[1:]] == [({"person8", "town5"}, "NA")]


@pytest.mark.parametrize(
    "content",
    [
        "/person1\t/town1\tYork\tNew_York\t/born_in\tIn New_York, York was born. ###END###",
        'Relation,Text,Head,Tail,Head_Name,Tail name\nborn_in,"In New York, York was born",person1,town1,york,New York',
    ],
)
def test_aligned_rows(content, triples, tmp_path):
    (path := tmp_path / "aligned.txt").write_text(content)
    assert read_aligned(path, triples) == [Sentence("person1", "town1", "born_in", ("in", TAIL, HEAD, "was", "born"))]


def test_a_long_sentence_keeps_both_mentions(triples, tmp_path):
    (path := tmp_path / "aligned.tsv").write_text(f"a\tb\tAda\tRome\tna\tAda {'then ' * 500} saw Rome")
    (sentence,) = read_aligned(path, triples)
    assert (sentence.relation, len(sentence.words)) == ("NA", MAX_SENTENCE_WORDS)
    assert (sentence.words[0], *sentence.words[-2:]) == (HEAD, "saw", TAIL)


def test_patterns_are_filled_with_the_graphs_pairs(facts, triples, tmp_path):
    (path := tmp_path / "patterns.csv").write_text("relation,pattern\nworks_in,<tail> employs <head>\n")
    sentences = read_aligned(path, triples)
    assert len(set(sentences)) == 10
    assert all((s.head, s.relation, s.tail) in facts and s.words == WORDS["works_in"] for s in sentences)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tb\tA\tB\tr\tA and B\na\tb\tA\tB\tr\n", "line 2: has 5 values, not 6"),
        ("speaks,<head> speaks <tail>\nborn_in,<head> was born\n", "line 2: needs a relation, and a pattern"),
        ("head,relation,text\na,r,A and B\n", "line 1: the header lacks tail, head name, tail name"),
        ("a\tb\tA\tB\tlikes\tA likes B\n", "No sentence states a relation of the graph"),
        ("", "holds no sentences"),
    ],
)
def test_bad_text_is_refused_before_training(content, message, triples, tmp_path):
    (path := tmp_path / "aligned.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        JointNRE(triples, read_aligned(path, triples))
