import json

import pytest

from kbqa.answer import Answer
from kbqa.errors import InputError
from kbqa.pipelines import Pipeline
from kbqa.pipelines.cli import main
from kbqa.pipelines.narrowing import Narrowing
from kbqa.pipelines.reasoning import Reasoning
from kbqa.state import Passage, Question
from kbqa.text.zooming import layout
from kbqa.text.zooming.labeller import MODEL_FILE
from kbqa.workspace import Workspace
from tests.text.labelled_documents import reports, trained

REPORT = reports(1, 2)[0]


@pytest.fixture
def kbqa(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds labelled.jsonl and report.txt."""
    monkeypatch.chdir(tmp_path)
    records = [{"text": each.text, "spans": [span._asdict() for span in each.spans]} for each in reports(5, 3)]
    (tmp_path / "labelled.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "report.txt").write_text(REPORT.text)

    def run(command, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(command.split())
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def test_train_makes_a_workspace_that_eval_and_label_use(kbqa):
    assert "2 epochs on 4 documents" in kbqa("train labelled.jsonl -w new --reasoner bilstm-crf --epochs 2")
    assert json.loads(kbqa("eval labelled.jsonl -w new --reasoner bilstm-crf --json"))["steps_per_token"] == 1
    assert "remedy" in kbqa("eval labelled.jsonl -w new --reasoner bilstm-crf")
    assert json.loads(kbqa("label report.txt -w new --json"))["id"] == "report"
    assert "--reasoner zooming" in kbqa("label report.txt -w new --reasoner zooming", 1)
    assert "name a file" in kbqa("train -w new --reasoner zooming", 1)


def test_label_writes_the_format_that_train_reads(kbqa, tmp_path):
    with Workspace.open_or_create("models") as workspace, workspace.publish_model("zooming") as folder:
        trained("zooming").save(folder / MODEL_FILE)
    (tmp_path / "found.jsonl").write_text(kbqa("label report.txt -w models --json"))
    found = json.loads((tmp_path / "found.jsonl").read_text())["spans"]
    assert [tuple(span.values())[:3] for span in found] == [span[:3] for span in REPORT.spans]
    assert all(0.7 < span["confidence"] <= 1 for span in found)
    assert json.loads(kbqa("eval found.jsonl -w models --reasoner zooming --json"))["span_f1"] == 1
    assert kbqa("label report.txt -w models").count("Replace the") == 2
    (tmp_path / "scan.txt").write_bytes(b"\x00\x01")
    assert "scan.txt: is binary" in kbqa("label scan.txt -w models", 1)


class Recording(Reasoning):
    def __call__(self, states):
        self.passages = [state.question.passages for state in states]
        for state in states:
            state.answer = Answer(state.question.text, None, "declined", "It only records.")
        return states


def test_narrowing_keeps_the_wanted_spans_of_long_passages():
    short, without = Passage("short", "Replace the pump soon. Lunch."), Passage("other", "The board met again. " * 9)
    reader = Recording()
    qa = Pipeline([Narrowing(trained("zooming"), ["remedy"], min_characters=100), reader])
    qa.ask_many([Question("What now?", passages=(short, Passage("report", REPORT.text), without)), "Who?"])
    remedies = "\n\n".join(REPORT.text[span.start : span.end] for span in REPORT.spans if span.label == "remedy")
    assert reader.passages == [(short, Passage("report", remedies), without), ()]


def test_an_oversized_passage_fails_only_its_own_question(monkeypatch):
    monkeypatch.setattr(layout, "MAX_DOCUMENT_TOKENS", 500)
    questions = [Question("Why?", passages=(Passage(f"times {n}", REPORT.text * n),)) for n in (20, 1)]
    failed, other = Pipeline([Narrowing(trained("zooming"), "fault", 100), Recording()]).ask_many(questions)
    assert (failed.status, other.status) == ("error", "declined") and "times 20" in failed.reason


def test_narrowing_refuses_a_label_that_was_never_taught():
    with pytest.raises(InputError, match=r"cannot narrow to facts\. The labeller knows code, fault, remedy"):
        Narrowing(trained("zooming"), ["facts", "code"])
