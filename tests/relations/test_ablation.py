from dataclasses import replace

import numpy as np
import pytest

from kbqa.errors import InputError, ModelError
from kbqa.graph.schema import Relation
from kbqa.relations import two_stage
from kbqa.relations.ablation import ROWS, VARIANTS, RecurrentDetector
from kbqa.relations.trainable import FitOptions, RelationExample, accuracy, find_detector
from kbqa.relations.two_stage import Recipe, Variant

LABELS = ["author", "genre", "river", "capital", "mayor", "colour"]
RELATIONS = [Relation(f"r:{label}", label) for label in LABELS]
SMALL = Recipe(units=16, epochs=2, adapter_epochs=1, min_batches=12, rate=0.02)


def random_vectors(names, size=16):
    return dict(zip(names, np.random.default_rng(len(names)).normal(size=(len(names), size)), strict=True))


OPTIONS = FitOptions(
    relation_vectors=lambda: random_vectors([relation.iri for relation in RELATIONS[:5]]),
    word_vectors=lambda: random_vectors([*LABELS, "what", "whose", "is", "the", "of", "x", "tell"]),
)


def examples(numbers, start="what is the"):
    forward = [(f"{start} {LABELS[n]} of Ada", 2 * n) for n in numbers]
    backward = [(f"whose {LABELS[n]} is Ada", 2 * n + 1) for n in numbers]
    return [RelationExample(text, (len(text) - 3, len(text)), (port,)) for text, port in forward + backward]


def fitted(variant=VARIANTS["adapter"], options=OPTIONS):
    detector = RecurrentDetector(RELATIONS, {}, variant, SMALL)
    detector.fit(examples(range(4)), (), options)
    return detector


def scores(detector):
    return detector.score(["the mayor of Ada", "whose genre is it", "", "word " * 500], [(13, 16), None, None, None])


@pytest.mark.parametrize("name", ROWS)
def test_every_row_learns_both_directions_and_survives_saving(name, tmp_path):
    detector = ROWS[name](RELATIONS, {}, recipe=SMALL)
    detector.fit(examples(range(4)), (), OPTIONS)
    asked = [example._replace(candidates=tuple(range(8))) for example in examples(range(4), "tell the")]
    assert accuracy(detector, asked) == 1
    detector.save(tmp_path / "model")
    loaded = ROWS[name](RELATIONS, {})
    loaded.load(tmp_path / "model")
    np.testing.assert_array_equal(scores(loaded), scores(detector))
    assert loaded.score([], []).shape == (0, 12)


def test_the_ensemble_hears_both_members_and_survives_saving(tmp_path):
    detector, loaded = (find_detector("ensemble")(RELATIONS, {}) for _ in range(2))
    detector.adapter.recipe = SMALL
    detector.fit(examples(range(4)), (), replace(OPTIONS, epochs=1))
    assert accuracy(detector, examples(range(4), "tell the")) == 1
    expected = (scores(detector.encoder) + scores(detector.adapter) - ([1] * 8 + [0] * 4)) / 2
    np.testing.assert_allclose(scores(detector), expected, atol=1e-4)
    detector.save(tmp_path / "model")
    loaded.load(tmp_path / "model")
    np.testing.assert_allclose(scores(loaded), expected, atol=0.1)


def test_some_ports_score_as_they_do_among_all():
    detector, ports = fitted(), np.array([1, 4, 11])
    some = detector.score_ports(["whose genre is it"], [None], ports)
    np.testing.assert_allclose(some, fitted().score(["whose genre is it"], [None])[:, ports], atol=0.1)
    np.testing.assert_allclose(scores(detector), scores(fitted()), atol=0.1)


def test_fine_tuning_strands_unseen_relations_and_the_adapter_moves_them():
    start = fitted(Variant("frozen")).relation_spaces()["Fine-tuned"]
    tuned, adapted = (np.abs(space - start).max(1) > 1e-4 for space in fitted().relation_spaces().values())
    assert tuned.tolist() == [True] * 4 + [False] * 2
    assert adapted.all()


def test_each_loss_changes_the_adapter(tmp_path):
    variants = [Variant(mse=m, adversarial=a, reconstruction=r) for m in (0, 1) for a in (0, 1) for r in (0, 1)][1:]
    spaces = [fitted(variant, replace(OPTIONS, folder=tmp_path)).relation_spaces() for variant in variants]
    assert len({space["After the Adapter"].tobytes() for space in spaces}) == 7
    assert len(list(tmp_path.iterdir())) == 1 + 7  # the first stage is shared


def test_a_killed_run_resumes_to_the_same_model(tmp_path, monkeypatch):
    unbroken, steps, loss = scores(fitted()), [], two_stage.ranking_loss

    def dying(*arguments):
        steps.append(None)
        if len(steps) == SMALL.min_batches + 3:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(two_stage, "ranking_loss", dying)
    with pytest.raises(KeyboardInterrupt):
        fitted(options=replace(OPTIONS, folder=tmp_path))
    np.testing.assert_array_equal(scores(fitted(options=replace(OPTIONS, folder=tmp_path))), unbroken)
    assert len(steps) == 3 * SMALL.min_batches + 3


def test_loading_follows_a_changed_graph(tmp_path):
    detector = fitted()
    detector.save(tmp_path / "model")
    changed = RecurrentDetector([Relation("r:new", "genre"), RELATIONS[2], RELATIONS[0]], {})
    changed.load(tmp_path / "model")
    np.testing.assert_allclose(scores(changed)[:, 2:], scores(detector)[:, [4, 5, 0, 1]], atol=0.1)
    assert changed.score(["what is the genre of X"], [None]).argmax() == 0
    with pytest.raises(ModelError, match="none of this one's relations"):
        RecurrentDetector([Relation("r:new", "genre")], {}).load(tmp_path / "model")


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (random_vectors(["r:author"], 8), "word vectors have 16 numbers and the graph's have 8"),
        ({"r:author": np.ones(16), "r:genre": np.ones(3)}, "r:genre has 3 numbers"),
        ({"r:author": np.full(16, np.nan)}, "r:author holds a value that is not a finite"),
        (random_vectors(["author"]), "named like r:author, and the vectors are named like author"),
    ],
)
def test_bad_vectors_are_refused_before_training(vectors, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fitted(options=replace(OPTIONS, relation_vectors=lambda: vectors, folder=tmp_path))
    assert not list(tmp_path.iterdir())
