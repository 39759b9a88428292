import json
import sys

import pytest
from typer.testing import CliRunner

from kbqa.catalog import Catalog
from kbqa.embeddings import load_vectors
from kbqa.errors import InputError
from kbqa.evaluation.sqb.scores import Prediction, Result, score_predictions, table_rows
from kbqa.pipelines.cli.sqb import app

OWN_DETECTORS = '''
import numpy as np

class Words:
    """Picks the relation whose label is in the question."""
    fits = []

    def __init__(self, relations, class_labels):
        self.labels = [relation.label for relation in relations]

    def fit(self, examples, validation, options):
        self.fits.append(options)

    def score(self, texts, mentions):
        return np.array([[f" {label} " in text for label in self.labels] for text in texts], float).repeat(2, 1)

    def relation_spaces(self):
        return {"Before": np.eye(len(self.labels))}

class Common(Words):
    def fit(self, examples, validation, options):
        self.counts = np.bincount([example.ports[0] for example in examples], minlength=2 * len(self.labels))

    def score(self, texts, mentions):
        return np.tile(self.counts, (len(texts), 1))
'''


@pytest.fixture
def sqb(data, monkeypatch):
    monkeypatch.chdir(data.parent)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (data.parent / "own.py").write_text(OWN_DETECTORS)

    def call(command, options):
        result = CliRunner().invoke(app, [command, str(data), *options.split()], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    yield call
    sys.modules.pop("own", None)


GRAPH = "--graph freebase-FB2M.txt --graph names.txt"


def test_measures():
    rows = [("a", "a", True, True)] * 3 + [("b", "a", True, True)]
    rows += [("c", "a", False, True), ("c", "c", False, False), ("d", "c", False, False)]
    assert score_predictions([Prediction("", *row) for row in rows]) == pytest.approx(
        {"seen_micro": 75, "seen_macro": 50, "unseen_micro": 100 / 3, "unseen_macro": 25}
        | {"all_micro": 400 / 7, "all_macro": 37.5, "seen_rate": 25}
    )


def test_differences_are_paired_by_fold():
    def result(name, seed, right):
        return Result(name, seed, "0", 9, False, [Prediction("", "a", "ab"[n >= right], True, True) for n in range(10)])

    rows = table_rows([result("old", 0, 2), result("old", 1, 8), result("new", 1, 9), result("new", 0, 3)])
    assert rows[2][:3] == ["old", "mean", "50.0 ±42.4"]
    assert rows[-1][:5] == ["new", "less old", "+10.0 ±0.0", "+10.0 ±0.0", "-"]


def test_runs_are_scored_recorded_and_not_repeated(sqb, tmp_path):
    options = f"{GRAPH} --detector own:Common --detector own:Words --folds 2 --json"
    printed = sqb("run", options)
    runs = [json.loads(line) for line in printed.splitlines()]
    assert [run["unseen_micro"] for run in runs] == [0, 100, 0, 100]
    assert [run["seen_rate"] for run in runs] == [100, 0, 100, 0]
    assert sqb("run", options) == printed
    assert [fit.shipped_weights for fit in sys.modules["own"].Words.fits] == [False, False]
    with Catalog.open(tmp_path / "runs" / "sqb" / "catalog.sqlite") as catalog:
        assert [run.results["unseen_micro"] for run in catalog.runs("sqb")] == [0, 100, 0, 100]
    (tmp_path / "own.py").write_text(OWN_DETECTORS + "\n")
    sqb("run", f"{GRAPH} --detector own:Words")
    assert len(sys.modules["own"].Words.fits) == 3


def test_a_built_fold_gives_the_predictions_of_its_seed(sqb, tmp_path):
    assert "Test unseen" in sqb("build", "--out built --seed 2 --folds 1")
    sqb("run", f"{GRAPH} --detector own:Words --seed 2 --predictions a.jsonl")
    sqb("run", f"{GRAPH} --detector own:Words --fold built/fold-0 --predictions b.jsonl")
    lines = (tmp_path / "a.jsonl").read_text().splitlines()
    assert lines == (tmp_path / "b.jsonl").read_text().splitlines()
    test = (tmp_path / "built" / "fold-0" / "test.txt").read_text("utf-8").splitlines()
    train = (tmp_path / "built" / "fold-0" / "train.txt").read_text("utf-8")
    for line, asked in zip(map(json.loads, lines), test, strict=True):
        split, number = line["id"].split("-")
        original = (tmp_path / "SimpleQuestions_v2" / f"annotated_fb_data_{split}.txt").read_text("utf-8")
        assert original.splitlines()[int(number) - 1] == asked
        relation = asked.split("\t")[1]
        assert line == {"id": line["id"], "predicted": relation[17:].replace("/", "."), "seen": relation in train}


def test_plots(sqb, tmp_path):
    assert "own:Words, 3 relations" in sqb("run", "--detector own:Words --train-relations 3 --plots plots")
    drawn = {path.name: path.read_bytes()[1:4] for path in (tmp_path / "plots").iterdir()}
    assert drawn == {"training-relations.png": b"PNG", "space-own.Words.png": b"PNG"}


def test_the_encoder_detector_finds_unseen_relations(sqb):
    assert json.loads(sqb("run", f"{GRAPH} --epochs 1 --json"))["unseen_micro"] > 90


def test_the_graph_is_embedded_at_the_size_of_the_word_vectors(sqb, tmp_path):
    (tmp_path / "glove.txt").write_text("size 0.1 0.2 0.3\nage 0.3 0.1 0.2\n")
    sqb("run", f"{GRAPH} --detector adapter --word-vectors glove.txt --epochs 1")
    vectors = load_vectors(next((tmp_path / "runs" / "sqb").glob("transe-*")))
    assert vectors.relations["shop.item.size"].shape == (3,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--detector own:Absent", "cannot be imported"),
        ("--graph absent.nt", "no such file"),
        ("--fold absent", "cannot be read"),
        ("--train-relations 99", "cannot be kept"),
        ("--predictions own.py/p.jsonl", "cannot be written"),
        ("--embeddings ragged.txt", "line 2"),
        ("--embeddings foreign.txt", "no vector for any"),
        ("--detector adapter --embeddings pairs.txt --word-vectors glove.txt", "have 3 numbers and the graph's have 2"),
    ],
)
def test_bad_input_stops_before_training(sqb, tmp_path, options, cause):
    (tmp_path / "ragged.txt").write_text("shop.item.size 0.1 0.2\nshop.item.age 0.1\n")
    (tmp_path / "foreign.txt").write_text("other 0.1 0.2\n")
    (tmp_path / "pairs.txt").write_text("shop.item.size 0.1 0.2\n")
    (tmp_path / "glove.txt").write_text("size 0.1 0.2 0.3\n")
    with pytest.raises(InputError, match=cause):
        sqb("run", f"--detector own:Words {options}")
    assert not sys.modules["own"].Words.fits
