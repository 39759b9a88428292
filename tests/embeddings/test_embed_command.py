from functools import partial

import pytest

from kbqa.embeddings import load_vectors, load_word_vectors
from kbqa.errors import ModelError
from kbqa.pipelines.cli import main
from kbqa.pipelines.detectors import detector_name, load_detector, train_detector
from kbqa.relations.ablation import ROWS
from kbqa.relations.two_stage import Recipe
from kbqa.scoring import saving
from kbqa.workspace import Workspace


@pytest.fixture
def embed(graph_file, monkeypatch):
    monkeypatch.chdir(graph_file.parent)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["embed", *arguments, "--dimension", "8", "--epochs", "1"])
        return ended.value.code

    return run


def test_transe_is_saved_with_its_names_and_no_checkpoint_is_left(embed, tmp_path):
    assert embed("graph.tsv") == 0
    vectors = load_vectors("embeddings.safetensors")
    assert (list(vectors.relations), vectors.entities["town1"].shape) == (["born_in", "speaks", "works_in"], (8,))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["embeddings.safetensors", "graph.tsv"]


def test_jointnre_star_from_plain_text(embed, tmp_path):
    (tmp_path / "notes.txt").write_text("Person7 was born in town1. Person8 speaks language2 at home.")
    assert embed("graph.tsv", "--model", "jointnre-star", "--text", "notes.txt", "-o", "joint") == 0
    assert load_vectors("joint").model == "JointNRE*"
    assert load_word_vectors("joint")["born"].shape == (8,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.ttl"], "missing.ttl: no such file"),
        (["graph.tsv", "--model", "jointnre"], "--text"),
        (["graph.tsv", "--text", "graph.tsv"], "reads no text"),
        (["graph.tsv", "--out", "graph.tsv"], "is one of the inputs"),
        (["graph.tsv", "--out", "graph.tsv/vectors"], "cannot be written"),
        (["graph.tsv", "--model", "import"], "holds no vectors"),
    ],
)
def test_bad_commands_say_why(embed, arguments, message, capsys):
    assert embed(*arguments) == 1
    assert message in capsys.readouterr().err


def test_the_adapter_trains_on_a_workspaces_own_graph(graph_file, tmp_path, monkeypatch):
    monkeypatch.setitem(ROWS, "adapter", partial(ROWS["adapter"], recipe=Recipe(units=16, min_batches=8, rate=0.01)))
    with Workspace.build(graph_file) as workspace:
        port = partial(workspace.schema.relation_port, "urn:kbqa:relation/born_in")
        speaks = workspace.schema.relation_port("urn:kbqa:relation/speaks")
        examples = [("Ada comes from where", (0, 3), port()), ("who comes from Rome", (15, 19), port(True))]
        train_detector("adapter", workspace, [*examples, ("Ada talks what", (0, 3), speaks)], tmp_path / "model")
        scores = load_detector(workspace, tmp_path / "model").score(
            ["Bo comes from where?", "Who comes from Ur?"], [(0, 2), (15, 17)]
        )
        assert scores.argmax(1).tolist() == [port(), port(True)]
        assert detector_name(tmp_path / "model") == "adapter"
        saving.save(tmp_path / "model" / "name.safetensors", "detector name", {"name": "builtins:print"}, {})
        with pytest.raises(ModelError, match="must be a class"):
            load_detector(workspace, tmp_path / "model")
