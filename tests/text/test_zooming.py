from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
import torch

from kbqa.errors import InputError, ModelError
from kbqa.reasoners import Schedule
from kbqa.scoring import DEFAULT_ENCODER
from kbqa.text.zooming import LabelledText, Labeller, Span, actions, fitting
from kbqa.text.zooming.batch import Batch, Excerpt
from kbqa.text.zooming.calibration import calibrate
from kbqa.text.zooming.chain import Chain
from kbqa.text.zooming.layers import WORD_SIZE, BiLSTM
from kbqa.text.zooming.layout import Layout
from kbqa.text.zooming.tokens import tokenize
from kbqa.text.zooming.vocabulary import choose_vocabulary, start_from
from kbqa.words import STOP_WORDS
from tests.text.labelled_documents import assembled, interleaved_lists, reports, trained

MODELS = ["zooming", "bilstm-crf"]
UNSEEN = reports(20, 1)


def places(labellings):
    return [[span[:3] for span in spans] for spans in labellings]


@pytest.mark.parametrize("model", MODELS)
def test_it_learns_long_spans_neighbours_and_spans_inside_a_sentence(model):
    scores = trained(model).evaluate(UNSEEN)
    assert all(scores.spans.f1(label) > 0.9 for label in ("fault", "remedy", "code")), scores.to_json()


def test_it_takes_whole_paragraphs_where_it_can():
    scores = trained("zooming").evaluate(UNSEEN)
    assert scores.steps < sum(len(Layout(document.text).earlier) for document in UNSEEN)


def test_the_baseline_is_of_the_same_size():
    assert 1 <= trained("bilstm-crf").network.size / trained("zooming").network.size < 1.05


def test_hints_carry_a_label_from_one_item_of_a_list_to_the_next():
    learnt, unseen = interleaved_lists(120, 0), interleaved_lists(30, 1)
    with_hints, without = (
        Labeller.train(learnt, schedule=Schedule(epochs=5), hints=hints, encoder=None).evaluate(unseen).spans.micro_f1
        for hints in (True, False)
    )
    assert with_hints > 0.95 > 0.85 > without


@pytest.mark.parametrize("model", MODELS)
def test_a_document_is_labelled_alike_alone_and_in_a_batch(model, monkeypatch):
    monkeypatch.setenv("KBQA_FLOAT32", "1")
    texts = [UNSEEN[0].text, "x", UNSEEN[1].text * 3, "\ud800 ?", UNSEEN[2].text]
    together, alone = trained(model).label_many(texts), [trained(model).label(text) for text in texts]
    assert places(together) == places(alone)
    confidences = ([span.confidence for spans in each for span in spans] for each in (together, alone))
    assert next(confidences) == pytest.approx(next(confidences), abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_labeller_gives_the_same_spans_and_confidence(model, tmp_path):
    trained(model).save(tmp_path / "model")
    assert Labeller.load(tmp_path / "model", "cpu").label_many(UNSEEN) == trained(model).label_many(UNSEEN)
    (tmp_path / "model").write_text("not a model")
    with pytest.raises(ModelError, match="damaged"):
        Labeller.load(tmp_path / "model")


def test_a_broken_run_resumes_to_the_same_model(tmp_path, monkeypatch):
    documents, schedule, built = reports(6, 0), Schedule(epochs=3, checkpoints=tmp_path), []

    def breaking(excerpts):
        built.append(excerpts)
        if len(built) == 3:
            raise KeyboardInterrupt
        return Batch(excerpts)

    whole = Labeller.train(documents, schedule=schedule, encoder=None, device="cpu")
    monkeypatch.setattr(fitting, "Batch", breaking)
    with pytest.raises(KeyboardInterrupt):
        Labeller.train(documents, schedule=schedule, encoder=None, device="cpu")
    resumed = Labeller.train(documents, schedule=schedule, encoder=None, device="cpu")
    assert len(built) == 4 and not list(tmp_path.iterdir())
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ([], {}, "nothing to learn"),
        ([replace(each, spans=()) for each in UNSEEN], {}, "nothing to learn"),
        (UNSEEN[:1], {}, "too few documents"),
        (["a text"], {}, "LabelledText"),
        (UNSEEN, {"model": "hmm"}, "no labeller called hmm"),
        (UNSEEN, {"schedule": Schedule(epochs=0)}, "at least one epoch"),
        ([assembled((str(number), "word ") for number in range(101))] * 2, {}, "101 different labels"),
    ],
)
def test_training_refuses_what_it_cannot_learn_from(documents, options, message):
    with pytest.raises(InputError, match=message):
        Labeller.train(documents, **options)


def test_a_label_of_one_document_is_never_held_out():
    documents = [*reports(2, 0), LabelledText("One of a kind.", [Span("rare", 0, 3)])]
    for seed in range(3):
        assert "rare" in Labeller.train(documents, schedule=Schedule(1, seed), encoder=None).labels


@pytest.mark.parametrize("text", ["", " \n", None])
def test_an_empty_text_is_refused(text):
    with pytest.raises(InputError, match="empty"):
        trained("zooming").label(text)


def test_the_right_actions_stay_within_a_span_and_mend_a_mistake():
    document = assembled([(None, "Some words. "), ("fault", "It leaked. It rose"), (None, " at noon.\nThe end.")])
    encoded = trained("zooming")._encode(Layout(document.text), document.spans)
    walk, fault = actions.Walk(Batch([Excerpt(encoded, 0, 4)]), 3, True), trained("zooming").labels.index("fault") + 1
    steps = [  # which levels are right, the right move, and then what is done
        ([True, True, False], 0, actions.SENTENCE, 0),
        ([True, True, False], fault, actions.SENTENCE, 0),
        ([True, False, False], fault, actions.WORD, fault),
        ([True, False, False], walk.continuing, actions.WORD, walk.continuing),
        ([True, True, True], 0, actions.PARAGRAPH, 0),
        ([True, True, True], 0, actions.PARAGRAPH, 0),
    ]
    for right_levels, right_move, level, move in steps:
        assert walk.active[0] and [each[0].tolist() for each in walk.right_actions()] == [right_levels, right_move]
        walk.take(np.array([level]), np.array([move]))
    assert not walk.active[0]


def test_the_bilstm_reads_each_sequence_as_if_it_were_alone():
    torch.manual_seed(0)
    layer, vectors, bounds = BiLSTM(3, 2, tokens_at_once=12), torch.randn(20, 3), np.array([0, 7, 8, 11, 20])
    forward, backward = layer.directions
    pieces = vectors.split(np.diff(bounds).tolist())
    expected = [torch.cat([forward(piece)[0], backward(piece.flip(0))[0].flip(0)], 1) for piece in pieces]
    torch.testing.assert_close(layer(vectors, bounds), torch.cat(expected))


def test_the_chain_agrees_with_a_sum_over_every_path():
    torch.manual_seed(0)
    chain, emissions = Chain(1), torch.randn(8, 3, requires_grad=True)
    torch.nn.init.normal_(chain.table.weight)
    bounds, tags, weights = np.array([0, 4, 5, 8]), np.array([0, 1, 2, 1, 1, 1, 2, 0]), np.array([1.0, 2.0, 0.5])

    def score(path, first):
        return emissions[first + np.arange(len(path)), path].sum() + chain.transitions[path[:-1], path[1:]].sum()

    expected, best = 0, []
    for (first, end), weight in zip(pairwise(bounds), weights, strict=True):
        paths = np.array(list(product(range(3), repeat=end - first)))
        scores = torch.stack([score(path, first) for path in paths])
        expected += weight * (scores.logsumexp(0) - score(tags[first:end], first))
        best += paths[scores.argmax()].tolist()
    loss, inputs = chain.loss(emissions, tags, bounds, weights), [emissions, chain.table.weight]
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(torch.autograd.grad(loss, inputs), torch.autograd.grad(expected, inputs))
    assert chain.best_scores(emissions, bounds).argmax(1).tolist() == best


def test_calibration_lowers_confidence_that_was_too_high():
    calibration = calibrate([0.99] * 100 + [0.8] * 100, [1, 1, 1, 0] * 25 + [1, 0] * 50)
    assert calibration(np.array([0.99, 0.8])) == pytest.approx([0.75, 0.5], abs=0.03)


def test_words_start_near_those_of_like_meaning():
    layouts = [Layout(" ".join(["judge court banana apple", *sorted(STOP_WORDS)]))]
    vocabulary = choose_vocabulary(layouts)
    vectors = torch.zeros(len(vocabulary), WORD_SIZE)
    start_from(DEFAULT_ENCODER, vectors, vocabulary, layouts)
    judge, court, banana, apple = vectors[np.searchsorted(vocabulary, tokenize("Judge court banana apple").words)]
    assert judge @ court > judge @ banana and apple @ banana > apple @ court


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", MODELS)
def test_cuda_trains_and_labels_as_the_cpu_does(model, tmp_path):
    labeller = Labeller.train(reports(60, 0), model, Schedule(epochs=12), encoder=None, device="cuda")
    labeller.save(tmp_path / "model")
    assert labeller.evaluate(UNSEEN).spans.micro_f1 > 0.9
    assert places(labeller.label_many(UNSEEN)) == places(Labeller.load(tmp_path / "model", "cpu").label_many(UNSEEN))
