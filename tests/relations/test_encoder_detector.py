import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from kbqa.datasets.simplequestions import fill_slot
from kbqa.errors import InputError, ModelError
from kbqa.graph.schema import Relation
from kbqa.relations.adjustment import fit_adjustment
from kbqa.relations.directions import direction_tasks
from kbqa.relations.encoder import SHIPPED_WEIGHTS, EncoderDetector, Weights
from kbqa.relations.pretraining import reverse_pairs
from kbqa.relations.trainable import FitOptions, RelationExample, accuracy, find_detector, predict
from kbqa.relations.wording import Wording, port_text, question_text
from kbqa.scoring.encoder import DEFAULT_ENCODER, TextEncoder
from kbqa.scoring.hub import model_folder

CLASSES = {"P": "person", "C": "city"}
RELATIONS = [
    Relation("born", "birth city", domain=("P",), range=("C",)),
    Relation("hires", "hires", domain=("P",), range=("P",)),
    Relation("pay", "salary", domain=("P",), kind="number"),
    Relation("f7", "f7"),
    Relation("f8", "f8"),
]


def example(wording, port):
    return RelationExample(*fill_slot(wording, "Lena Voss"), (port,))


PLAIN = [
    example("Where was <e> born?", 0),
    example("Who was born in <e>?", 1),
    example("Who does <e> hire?", 2),
    example("Who hires <e>?", 3),
    example("How much does <e> earn?", 4),
]


def scores(detector):
    return detector.score([each.text for each in PLAIN], [each.mention for each in PLAIN])


def test_shipped_weights_find_relation_and_direction_with_or_without_a_mention():
    detector = EncoderDetector(RELATIONS[:3], CLASSES)
    assert predict(detector, PLAIN) == [0, 1, 2, 3, 4]
    assert [port // 2 for port in predict(detector, [each._replace(mention=None) for each in PLAIN])] == [0, 0, 1, 1, 2]
    assert SHIPPED_WEIGHTS.stat().st_size < 5e6


def test_detectors_share_one_model_and_take_empty_input():
    assert EncoderDetector(RELATIONS, CLASSES).weights.model is EncoderDetector([], {}).weights.model
    assert EncoderDetector(RELATIONS, CLASSES).score([], []).shape == (0, 10)
    assert scores(EncoderDetector([], {})).shape == (5, 0)


def test_a_copy_of_the_default_encoder_gets_the_shipped_weights_and_another_is_frozen(tmp_path):
    copy = shutil.copytree(model_folder(DEFAULT_ENCODER), tmp_path / "copy")
    assert EncoderDetector([], {}, str(copy)).weights.deltas
    other = copy.rename(tmp_path / "other")
    with (other / "model.safetensors").open("r+b") as file:
        file.seek(file.seek(0, 2) // 2)
        file.write(bytes(64))
    assert not EncoderDetector([], {}, str(other)).weights.deltas
    Weights(str(other)).save(tmp_path / "tuned")
    shutil.copy(model_folder(DEFAULT_ENCODER) / "model.safetensors", other)
    with pytest.raises(ModelError, match="another version"):
        EncoderDetector([], {}, weights=tmp_path / "tuned")


def test_relation_vectors_are_cached_until_a_relation_changes(tmp_path, monkeypatch):
    expected, sizes, encode = scores(EncoderDetector(RELATIONS, CLASSES, cache=tmp_path)), [], TextEncoder.encode
    monkeypatch.setattr(TextEncoder, "encode", lambda self, texts: sizes.append(len(texts)) or encode(self, texts))
    np.testing.assert_array_equal(scores(EncoderDetector(RELATIONS, CLASSES, cache=tmp_path)), expected)
    assert sizes == [5]
    next(tmp_path.iterdir()).write_text("damaged")
    np.testing.assert_array_equal(scores(EncoderDetector(RELATIONS, CLASSES, cache=tmp_path)), expected)
    scores(EncoderDetector(RELATIONS, CLASSES | {"C": "town"}, cache=tmp_path))
    assert sizes == [5, 10, 5, 10, 5]


def test_examples_teach_opaque_relations_and_leave_the_others_findable(tmp_path):
    wordings = {6: ["What car does <e> drive?", "Which vehicle has <e>?"], 8: ["What pet has <e>?", "<e>'s animal?"]}
    detector, shipped = EncoderDetector(RELATIONS, CLASSES), scores(EncoderDetector(RELATIONS, CLASSES))
    detector.fit([example(each, port) for port in wordings for each in wordings[port]])
    new = [example("Which car does <e> have?", 6), example("Does <e> keep a pet?", 8)]
    assert accuracy(detector, new + PLAIN) == 1
    np.testing.assert_array_equal(scores(EncoderDetector(RELATIONS, CLASSES)), shipped)
    detector.save(tmp_path / "tuned")
    grown = EncoderDetector([Relation("new", "height"), *RELATIONS], CLASSES, weights=tmp_path / "tuned")
    np.testing.assert_allclose(scores(grown)[:, 2:], scores(detector), atol=0.15)


def test_tuning_from_the_hub_keeps_a_share_for_the_frozen_encoder(tmp_path):
    detector, frozen, tuned = (EncoderDetector(RELATIONS, CLASSES) for _ in range(3))
    taught = [example("What car does <e> drive?", 6), example("What pet has <e>?", 8)]
    detector.fit(taught, (), FitOptions(epochs=2, shipped_weights=False))
    assert accuracy(detector, taught) == 1
    frozen.use(Weights(DEFAULT_ENCODER))
    tuned.use(replace(detector.weights, frozen_share=0))
    detector.save(tmp_path / "tuned")
    loaded = EncoderDetector(RELATIONS, CLASSES, weights=tmp_path / "tuned")
    np.testing.assert_allclose(scores(loaded), (2 * scores(tuned) + scores(frozen)) / 3, atol=0.15)


def test_a_checkpoint_is_found_again_whatever_the_order_of_the_classes(tmp_path):
    for classes in (CLASSES, dict(reversed(CLASSES.items()))):
        EncoderDetector(RELATIONS, classes).fit(PLAIN[:2], (), FitOptions(epochs=1, folder=tmp_path))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("winner", [0, 2])
def test_validation_settles_a_tie_between_a_seen_and_an_unseen_relation(winner):
    vectors, question = torch.tensor([[9.0, 0], [0, 9], [9, 0], [0, 9]]), torch.tensor([1.0, 0])
    validation = [RelationExample("", None, (winner,), (0, 2))] * 50
    adjustment = fit_adjustment(
        RELATIONS[:2], vectors, lambda some: question.repeat(len(some), 1), [example("<e>", 0)], validation
    )
    adjusted, biases = adjustment.apply(RELATIONS[:2], vectors)
    logits = adjusted @ question + biases
    assert logits[winner] > logits[2 - winner] + 1


def test_wording():
    relation = Relation("r", "birth city", ("home town",), "Where one was born", "hr", ("P",), ("C",))
    assert (
        port_text(relation, False, CLASSES, Wording()) == "hr person: birth city, home town > city. Where one was born"
    )
    assert (
        port_text(relation, True, CLASSES, Wording(context=False, notes=False)) == "city: inverse birth city > person"
    )
    assert port_text(relation, False, CLASSES, Wording(False, False, False, False)) == "birth city"
    assert question_text("Is Ada's here", (3, 6), False) == "Is X 's here"
    assert question_text("Is Ada's here", (3, 6), True).split() == ["Is", "[", "Ada", "]", "'s", "here"]


def test_generated_questions_point_the_right_way():
    ports = {
        (task.relations[each.ports[0] // 2].label, each.ports[0] % 2)
        for task in direction_tasks(1)
        for each in task.examples
        if each.text.startswith("who manages")
    }
    assert ports == {("manages", 1), ("managed by", 0), ("manager", 0), ("manager of", 1)}


def test_reverse_relations_are_found_by_facts_or_by_types():
    types = {"wrote": ("P", "B"), "author": ("B", "P"), "edited": ("P", "B"), "in": ("C", "L"), "has": ("L", "C")}
    facts = [("p", "wrote", "b"), ("b", "author", "p"), ("q", "edited", "b")]
    assert set(map(frozenset, reverse_pairs(types, types, facts))) == {
        frozenset(["wrote", "author"]),
        frozenset(["in", "has"]),
    }


def test_an_unknown_detector_lists_the_known():
    with pytest.raises(InputError, match=r"encoder, .*adapter"):
        find_detector("abacus")


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_tuning_on_cuda_predicts_as_on_the_cpu():
    detectors = {device: EncoderDetector(RELATIONS, CLASSES) for device in ("cpu", "cuda")}
    for device, detector in detectors.items():
        detector.fit(PLAIN, options=FitOptions(device=device))
    assert predict(detectors["cuda"], PLAIN) == predict(detectors["cpu"], PLAIN)


def test_remembered_wordings_score_as_new_ones_until_the_weights_change():
    texts, mentions = [each.text for each in PLAIN], [each.mention for each in PLAIN]
    detector, frozen = EncoderDetector(RELATIONS, CLASSES), EncoderDetector(RELATIONS, CLASSES)
    first = detector.score(texts[:2], mentions[:2])
    assert detector.score(texts[::-1], mentions[::-1])[:-3:-1] == pytest.approx(first, abs=1e-4)
    for each in (detector, frozen):
        each.use(Weights(DEFAULT_ENCODER))
    assert detector.score(texts, mentions) == pytest.approx(frozen.score(texts, mentions), abs=1e-4)
