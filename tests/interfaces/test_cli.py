import io
import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from kbqa.pipelines.cli import main

MANAGER = "Who is the manager of the Berlin office?"
EXAMPLES = f"""Question,Answer
{MANAGER},Ada Byron
What is the salary of Grace Hopper?,88000
What is the birthplace of Ada Byron?,Paris
"""


@pytest.fixture
def kbqa(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KBQA_TOKEN", raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "kbqa.pipelines.cli", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "spacy", "pykeen", "numpy", "rich", "sqlalchemy", "fastapi", "rdflib"}
    assert all(
        name in shown.stdout for name in ["index", "ask", "train", "eval", "run", "serve", "mcp", "sqb", "embed"]
    )


def test_index_reports_then_ask_shows_labels_evidence_and_query(kbqa, company):
    report = kbqa("index", company, "-w", "here", "--exclude", "salary").out
    assert "birthplace" in report
    assert "salary" not in report.partition("You can ask about:")[2].splitlines()[0]
    shown = kbqa("ask", *MANAGER.split(), "-w", "here").out
    assert shown.startswith("Ada Byron\n")
    assert "Berlin office —manager→ Ada Byron" in shown
    assert "<http://example.org/company/manager>" in shown
    assert "SPARQL" not in kbqa("ask", MANAGER, "-w", "here", "--brief").out


def test_labels_cannot_style_or_control_the_terminal(kbqa, company):
    shown = kbqa("ask", "Who is the manager of the Oslo office?", "--graph", company, "--min-confidence", 0).out
    assert "[bold]Eve[/bold] \\u001b[2J" in shown
    assert "\x1b" not in shown


def test_a_file_is_answered_in_order_with_only_json_on_stdout(kbqa, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("kbqa.pipelines.cli.asking.FILE_BATCH", 2)
    lines = [{"id": "a", "question": MANAGER}, {"id": "b"}, {"id": "c", "question": "Who painted Guernica?"}]
    (tmp_path / "q.jsonl").write_text("\n".join([*map(json.dumps, lines), "{oops"]))
    result = kbqa("ask", "--file", "q.jsonl", "--json", "-w", workspace)
    answers = [json.loads(line) for line in result.out.splitlines()]
    assert [(answer["id"], answer["status"]) for answer in answers] == [
        ("a", "answered"),
        ("b", "error"),
        ("c", "declined"),
        (None, "error"),
    ]
    assert (result.code, answers[0]["evidence"][0]["object"]["label"]) == (0, "Ada Byron")

    (tmp_path / "program.txt").write_text(answers[0]["program"])
    for program in (answers[0]["program"], "program.txt"):
        assert json.loads(kbqa("run", program, "-w", workspace, "--json").out)["answers"] == answers[0]["answers"]


def test_the_prompt_answers_until_its_input_ends(kbqa, workspace, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{MANAGER}\n\nWho painted Guernica?\n"))
    shown = kbqa("ask", "-w", workspace, "--brief").out
    assert shown.index("Ada Byron") < shown.index("No answer")


def test_eval_scores_plots_and_lists_mistakes(kbqa, workspace, tmp_path):
    (tmp_path / "e.csv").write_text(EXAMPLES)
    result = kbqa("eval", "e.csv", "-w", workspace, "--json", "--plot", "curve.png", "--mistakes", "wrong.jsonl")
    assert json.loads(result.out)["exact_match"] == pytest.approx(2 / 3)
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((tmp_path / "wrong.jsonl").read_text())["expected"] == [["Paris"]]
    shown = kbqa("eval", "e.csv", "-w", workspace).out
    assert all(text in shown for text in ["66.7%", "expected Paris", "London"])


def test_train_saves_a_model_and_a_broken_file_changes_nothing(kbqa, workspace, tmp_path):
    manifest = shutil.copytree(workspace, tmp_path / "copy") / "workspace.json"
    before = manifest.read_text()
    (tmp_path / "e.csv").write_text(EXAMPLES + "Where is it?,Paris, Texas\n")
    assert "e.csv, line 5" in kbqa("train", "e.csv", "-w", "copy").err
    assert manifest.read_text() == before
    (tmp_path / "e.csv").write_text(EXAMPLES)
    assert kbqa("train", "e.csv", "-w", "copy").code == 0
    assert json.loads(manifest.read_text())["models"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "Who?", "-w", "nowhere"], "is not a workspace"),
        (["ask", "--file", "missing.jsonl"], "missing.jsonl: cannot be read"),
        (["ask", "broken.ttl", "Who?"], "Give a graph with --graph"),
        (["ask", "Who?", "-w", "broken.ttl"], "kbqa index broken.ttl -w DIR"),
        (["run", "missing.txt"], "missing.txt: cannot be read"),
        (["ask", "x" * 1001], "longer than 1,000"),
        (["ask", "Who?", "--encoder", "other"], "goes with --graph"),
        (["ask", "Who?", "--min-confidence", "nan"], "from 0 to 1"),
        (["index", "broken.ttl", "-w", "new"], "broken.ttl, line 2"),
        (["eval", "broken.ttl", "--mistakes", "broken.ttl"], "one of the examples files"),
        (["serve", "--host", "0.0.0.0", "-w", "nowhere"], "needs a token"),
    ],
)
def test_mistakes_get_a_message_and_a_failing_status(kbqa, tmp_path, arguments, message):
    (tmp_path / "broken.ttl").write_text("<urn:a> <urn:b> <urn:c> .\n<urn:a> oops .\n")
    result = kbqa(*arguments)
    assert (bool(result.code), result.out) == (True, "")
    assert message in result.err


@pytest.mark.parametrize(("command", "module"), [("serve", "uvicorn"), ("mcp", "mcp")])
def test_a_missing_extra_gives_its_install_command(kbqa, monkeypatch, command, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'kbqa[{command}]'" in kbqa(command).err


def test_text_is_asked_indexed_and_scored(kbqa, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "lease.md").write_text("# Lease\nThe lease was signed by Nadia Okoye in Leeds.\n")
    shown = kbqa("ask", "--text", "docs", "Who signed the lease?").out
    assert shown.startswith("Nadia Okoye\n")
    assert "The lease was signed by Nadia Okoye in Leeds." in shown
    assert "Documents indexed: 1." in kbqa("index", "docs", "-w", "w").out
    (tmp_path / "examples.csv").write_text("question,answer\nWhere was the lease signed?,Leeds\n")
    assert json.loads(kbqa("eval", "examples.csv", "-w", "w", "--json").out)["metrics"]["answer_f1"] == 1
    (tmp_path / "docs" / "empty.txt").touch()
    refused = kbqa("index", "docs", "-w", "w")
    assert (refused.code, "empty.txt: is empty" in refused.err) == (1, True)


def test_each_line_is_answered_from_its_own_context(kbqa, tmp_path):
    dog = {"name": "dog", "x": 10, "y": 10, "w": 50, "h": 40, "attributes": ["brown"]}
    scene = {"width": 100, "height": 100, "objects": {"1": dog}}
    lines = [
        {"question": "Who signed the lease?", "passages": [{"title": "Lease", "text": "Nadia Okoye signed it."}]},
        {"question": "What color is the dog?", "scene": scene},
        {"question": "What color is the dog?", "image": "missing.png"},
        {"question": "What is the capital of Kenya?"},
    ]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, lines)))
    answers = [json.loads(line) for line in kbqa("ask", "--file", "q.jsonl", "--json").out.splitlines()]
    labels = [[value["label"] for value in answer["answers"]] for answer in answers]
    assert labels == [["Nadia Okoye"], ["brown"], [], ["Nairobi"]]
    assert "missing.png" in answers[2]["reason"]

    (tmp_path / "scene.json").write_text(json.dumps(scene))
    assert kbqa("ask", "--scene", "scene.json", "What color is the dog?", "--draw", "steps.png").out.startswith("brown")
    assert (tmp_path / "steps.png").read_bytes().startswith(b"\x89PNG")
    assert "dog" in kbqa("index", "--scene", "scene.json", "-w", "w").out
