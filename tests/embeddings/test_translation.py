import numpy as np
import pytest
import torch

from kbqa.embeddings import EmbeddingSettings, embed_graph, number_triples, read_triples, sample_triples, translation
from kbqa.embeddings.translation import SHARPNESS, build_model, fit_model, link_logits, link_prediction
from kbqa.errors import InputError, ModelError
from kbqa.workspace import Workspace

SMALL = EmbeddingSettings(16, 3)


@pytest.mark.parametrize("side", [0, 2])
def test_the_matrix_product_gives_pykeens_scores(triples, side):
    model, batch, negatives = build_model("transe", triples, SMALL), triples.mapped_triples[:40], torch.arange(30)
    others = model.score_t(batch[:, :2]) if side else model.score_h(batch[:, 1:])
    expected = SHARPNESS * torch.cat([model.score_hrt(batch), others[:, negatives]], 1)
    torch.testing.assert_close(link_logits(model, batch, negatives, side), expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("name", ["transe", "DistMult", "rotate", "complex", "transh"])
def test_a_model_predicts_facts_that_it_was_not_shown(facts, name):
    hidden = [fact for fact in facts if fact[1] == "speaks"][:12]
    triples = number_triples(fact for fact in facts if fact not in hidden)
    settings = EmbeddingSettings(16, 12)
    model = build_model(name, triples, settings)
    test, known = triples.map_triples(np.array(hidden)), [triples.mapped_triples]
    before = link_prediction(model, test, known)["mrr"]
    fit_model(model, triples, settings)
    assert link_prediction(model, test, known)["mrr"] > before + 0.2


def test_a_step_leaves_unused_rows_alone_and_keeps_used_ones_of_unit_length(triples, monkeypatch):
    monkeypatch.setattr(translation, "NEGATIVES", 1)
    model = build_model("transe", triples, SMALL)
    before = model.entity_representations[0]().detach().clone()
    fit_model(model, triples.clone_and_exchange_triples(triples.mapped_triples[:2]), EmbeddingSettings(16, 1))
    after = model.entity_representations[0]().detach()
    assert 3 <= (after != before).any(1).sum() <= 5
    torch.testing.assert_close(after.norm(dim=1), torch.ones(len(after)))


def test_vectors_depend_on_the_seed_but_not_on_the_order_or_repeats_of_facts(facts, triples):
    first = embed_graph(triples, settings=SMALL).relations["speaks"]
    assert np.array_equal(embed_graph(number_triples(facts[::-1] * 2), settings=SMALL).relations["speaks"], first)
    assert not np.allclose(embed_graph(triples, settings=EmbeddingSettings(16, 3, 1)).relations["speaks"], first)


def test_a_checkpoint_is_resumed_only_for_the_same_facts(facts, triples, tmp_path, monkeypatch):
    settings = EmbeddingSettings(16, 2, folder=tmp_path)
    first = embed_graph(triples, settings=settings).relations["speaks"]
    other = number_triples([("person0", "born_in", "town3"), *facts[1:]])
    assert not np.array_equal(embed_graph(other, settings=settings).relations["speaks"], first)
    monkeypatch.delattr(translation, "link_loss")
    assert np.array_equal(embed_graph(triples, settings=settings).relations["speaks"], first)


def test_files_and_stores_give_the_same_triples_with_literals_as_their_datatypes(tmp_path):
    path = tmp_path / "graph.ttl"
    path.write_text('@prefix : <http://e.org/> . :a a :Person ; :knows :b ; :age 3 . :b :age 4 ; :motto "Onwards" .')
    with Workspace.build(path) as workspace:
        sampled = sample_triples(workspace.graph, workspace.schema).triples.tolist()
    assert sampled == read_triples(path).triples.tolist()
    assert ["http://e.org/b", "http://e.org/age", "http://www.w3.org/2001/XMLSchema#integer"] in sampled


def test_what_cannot_be_trained_is_refused(triples):
    with pytest.raises(InputError, match=r"no model called 'transx'.*rotate"):
        embed_graph(triples, "transx")
    with pytest.raises(ModelError, match="cannot build nodepiece"):
        embed_graph(triples, "nodepiece")
    with pytest.raises(InputError, match="no facts"):
        number_triples([])
    with pytest.raises(InputError, match="dimension"):
        EmbeddingSettings(0)
