import json
import shutil
import signal
from pathlib import Path

import pytest
import rdflib

from kbqa.demo import DEMO_GRAPH
from kbqa.errors import InputError, WorkspaceError
from kbqa.graph.terms import Term
from kbqa.workspace import Workspace

ADA = Term("http://ex.org/ada")


@pytest.fixture
def folder(company, tmp_path):
    """A workspace with a model and some feedback."""
    with Workspace.build(company, tmp_path / "my workspace") as workspace:
        publish(workspace, "first")
        workspace.catalog.add_feedback("Who?", ["Ada"], True)
    return tmp_path / "my workspace"


def publish(workspace, content):
    with workspace.publish_model("ranker") as model:
        (model / "weights").write_text(content)


def contents(workspace):
    label = workspace.graph.query(f"SELECT ?l {{ <{ADA.value}> <{rdflib.RDFS.label}> ?l }}").rows[0][0].value
    assert workspace.names.labels([ADA]) == [label]
    return label, (workspace.model_path("ranker") / "weights").read_text(), len(workspace.catalog.feedback())


def opened(folder):
    with Workspace.open(folder) as workspace:
        return contents(workspace)


def parts(folder):
    return len(list((folder / "parts").iterdir()))


def test_opening_gives_what_was_built(company, tmp_path):
    settings = {"language": "de", "synonyms": {"boss": ["manager"]}, "encoder": "some/model"}
    with Workspace.build(company, tmp_path / "w", **settings) as built, Workspace.open(tmp_path / "w") as again:
        assert (again.schema.relations, again.schema.classes) == (built.schema.relations, built.schema.classes)
        assert (again.schema.overlap != built.schema.overlap).nnz == 0
        assert (again.report, again.settings) == (built.report, built.settings)
        assert again.settings.synonyms == {"boss": ["manager"]}
        assert again.cache_directory.is_dir()
        assert again.model_path("ranker") is None


def test_opening_imports_nothing_heavy(folder, python):
    script = """
import sys
from kbqa.workspace import Workspace
Workspace.open(sys.argv[1]).schema
print(sorted({"alembic", "torch", "spacy", "rdflib"} & set(sys.modules)))
"""
    assert python(script, folder).stdout.read() == "[]\n"


def test_a_temporary_workspace_is_cleaned_up(company):
    workspace = Workspace.build(company)
    directory = workspace.directory
    assert directory.is_dir()
    del workspace
    assert not directory.exists()


def test_indexing_again_keeps_models_and_spares_readers(folder, changed_company):
    with Workspace.open(folder) as reader:
        assert not reader.is_stale()
        for _ in range(2):
            Workspace.build(changed_company, folder).close()
        assert reader.is_stale()
        assert contents(reader) == ("Ada Byron", "first", 1)
        assert len(reader.schema.relations) == 4
    with Workspace.build(changed_company, folder) as workspace:
        assert contents(workspace) == ("Ada Lovelace", "first", 1)
        assert (parts(folder), len(workspace.catalog.generations())) == (2, 1)


def test_a_model_is_published_whole_or_not_at_all(folder):
    with Workspace.open(folder) as reader, Workspace.open(folder) as trainer:
        with pytest.raises(KeyboardInterrupt), trainer.publish_model("ranker") as model:
            (model / "weights").write_text("half")
            raise KeyboardInterrupt
        assert (reader.is_stale(), parts(folder)) == (False, 2)
        publish(trainer, "second")
        assert (reader.is_stale(), trainer.is_stale()) == (True, False)
        assert [contents(reader)[1], contents(trainer)[1], opened(folder)[1]] == ["first", "second", "second"]
        assert [name for name, _ in trainer.catalog.models()] == ["ranker", "ranker"]


def test_models_trained_together_are_published_together(folder):
    def train(workspace, finish):
        with workspace.publish_model("ranker") as ranker:
            with workspace.publish_model("detector") as detector:
                (detector / "weights").write_text("new")
            assert not reader.is_stale()
            finish(ranker / "weights")

    with Workspace.open(folder) as reader, Workspace.open(folder) as trainer:
        with pytest.raises(WorkspaceError):
            train(trainer, Path.read_text)
        assert (trainer.model_path("detector"), parts(folder)) == (None, 2)
        train(trainer, lambda path: path.write_text("second"))
    with Workspace.open(folder) as later:
        assert (contents(later)[1], (later.model_path("detector") / "weights").read_text()) == ("second", "new")


def test_training_and_indexing_at_once_both_count(folder, changed_company):
    with Workspace.open(folder) as trainer, trainer.publish_model("ranker") as model:
        Workspace.build(changed_company, folder).close()
        (model / "weights").write_text("second")
    assert opened(folder) == ("Ada Lovelace", "second", 1)


def test_exclusions_last_until_they_are_given_anew(company, tmp_path):
    def has_salary(**settings):
        with Workspace.build(company, tmp_path / "w", **settings) as workspace:
            stored = bool(workspace.graph.query("SELECT * { ?s ?p 91234 }").rows)
            assert stored == ("http://ex.org/salary" in workspace.schema.relation_index)
            return stored

    assert [has_salary(exclude="salary"), has_salary(), has_salary(exclude=None, language="de")] == [False] * 3
    with Workspace.build(company) as whole, pytest.raises(WorkspaceError, match="excludes salary"):
        whole.save(tmp_path / "w")
    assert has_salary(exclude=[])


def test_an_rdflib_graph_is_excluded_from_but_not_changed(company):
    graph = rdflib.Graph().parse(company)
    size = len(graph)
    with Workspace.build(graph, exclude=["Office"]) as workspace:
        assert workspace.names.complete("Berlin", 5) == []
        assert workspace.graph.query("SELECT * { ?s <http://ex.org/worksIn> ?o }").rows == []
    assert len(graph) == size


@pytest.mark.parametrize("source", ["rdflib", "memory", "disk"])
def test_a_saved_copy_stands_alone(source, company, tmp_path):
    graph = rdflib.Graph().parse(company) if source == "rdflib" else company
    with Workspace.build(graph, tmp_path / "w" if source == "disk" else None, language="fr") as workspace:
        publish(workspace, "first")
        workspace.catalog.add_feedback("Who?", ["Ada"], True)
        for target in (tmp_path / "copy", tmp_path / "copy", workspace.directory):
            workspace.save(target)
    moved = (tmp_path / "copy").rename(tmp_path / "moved")
    assert opened(moved) == ("Ada Byron", "first", 1)
    with Workspace.open(moved) as copy:
        assert (copy.settings.language, parts(moved)) == ("fr", 2)


@pytest.mark.parametrize(
    ("statements", "settings", "cause"),
    [
        (":a :b", {}, "line"),
        ("", {}, "no facts"),
        (":a :salary 1 .", {"exclude": ["salery"]}, "salery"),
        (":a :b :c .", {"language": "English!"}, "language tag"),
        (":a :b :c .", {"exlude": ["b"]}, "unknown setting"),
        (":a :b :c .", {"graphs": ["http://ex.org/g"]}, "endpoint"),
    ],
)
def test_bad_input_leaves_the_workspace_as_it_was(folder, turtle, statements, settings, cause):
    with pytest.raises(InputError, match=cause):
        Workspace.build(turtle(statements), folder, **settings)
    assert (opened(folder), parts(folder)) == (("Ada Byron", "first", 1), 2)


def test_a_failed_first_index_leaves_nothing(turtle, tmp_path):
    with pytest.raises(InputError):
        Workspace.build(turtle(":a :b"), tmp_path / "w")
    assert not (tmp_path / "w").exists()


@pytest.mark.parametrize("file", ["thesis.tex", "workspace.json"])
def test_another_folder_is_never_written_to(company, tmp_path, file):
    (mine := tmp_path / "mine").mkdir()
    (mine / file).write_text('{"projects": {}}')
    for attempt in (lambda: Workspace.build(company, mine), lambda: Workspace.open(mine)):
        with pytest.raises(WorkspaceError, match=r"not a workspace|not kbqa's"):
            attempt()
    assert [(path.name, path.read_text()) for path in mine.iterdir()] == [(file, '{"projects": {}}')]


def test_a_workspace_saved_in_format_1_opens(tmp_path):
    """Never rebuild the archive: it stands for the workspaces that users already have."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.gz"), tmp_path, filter="data")
    with Workspace.open(tmp_path) as workspace:
        [office] = workspace.names.complete("berl", 5)
        [(manager,)] = workspace.graph.query(
            f"SELECT ?m {{ <{office.term.value}> <http://example.org/manager> ?m }}"
        ).rows
        assert workspace.names.labels([manager]) == ["Ada Byron"]
        assert {"manager": "node", "floor area": "number"}.items() <= {
            r.label: r.kind for r in workspace.schema.relations
        }.items()
        assert (workspace.settings.exclude, workspace.report.entities) == (("salary",), 2)
        assert [each[1:3] for each in workspace.catalog.feedback()] == [(["Ada Byron"], True)]


def test_a_newer_format_is_refused(folder, company):
    manifest = folder / "workspace.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format": 99, "new": 1}))
    for attempt in (lambda: Workspace.build(company, folder), lambda: Workspace.open(folder)):
        with pytest.raises(WorkspaceError, match="Upgrade kbqa"):
            attempt()


HALTED = """
import sys, time
from kbqa.catalog import Catalog
from kbqa.indexing.folder import Folder
from kbqa.workspace import Workspace
action, step, source, folder = sys.argv[1:]
other = Workspace.build(source) if action == "save" else None
setattr(Folder if hasattr(Folder, step) else Catalog, step, lambda *_: (print("halted", flush=True), time.sleep(60)))
if action == "index":
    Workspace.build(source, folder)
elif action == "save":
    other.save(folder)
else:
    with Workspace.open(folder).publish_model("ranker") as model:
        (model / "weights").write_text("second")
"""


@pytest.mark.parametrize(
    ("action", "step"), [("index", "add_generation"), ("index", "write"), ("train", "write"), ("save", "write")]
)
def test_a_killed_writer_loses_nothing_and_blocks_nobody(folder, changed_company, python, action, step):
    writer = python(HALTED, action, step, changed_company, folder)
    assert writer.stdout.readline() == "halted\n"
    assert opened(folder) == ("Ada Byron", "first", 1)
    if action != "train":
        with pytest.raises(WorkspaceError, match="another process is indexing"):
            Workspace.build(changed_company, folder)
    else:
        with Workspace.open(folder) as second, pytest.raises(WorkspaceError, match="is training `ranker`"):
            publish(second, "third")
    writer.kill()
    assert writer.wait() == -signal.SIGKILL
    assert opened(folder) == ("Ada Byron", "first", 1)
    with Workspace.build(changed_company, folder) as workspace:
        assert contents(workspace) == ("Ada Lovelace", "first", 1)
        assert (parts(folder), len(workspace.catalog.generations())) == (2, 1)
        publish(workspace, "third")


def test_a_full_disk_loses_nothing(folder, python):
    script = """
import resource, sys
from kbqa.errors import KbqaError
from kbqa.workspace import Workspace
source, folder = sys.argv[1:]
other = Workspace.build(source)
def train():
    with Workspace.open(folder) as workspace, workspace.publish_model("ranker") as model:
        (model / "weights").write_bytes(bytes(1_000_000))
for limit in (100, 40_000, 200_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for action in (lambda: Workspace.build(source, folder), lambda: other.save(folder), train):
        try:
            action()
        except KbqaError:
            print("refused")
"""
    output = python(script, DEMO_GRAPH, folder).stdout.read()
    assert output.splitlines() == ["refused"] * 9
    assert (opened(folder), parts(folder)) == (("Ada Byron", "first", 1), 2)


def test_the_report_says_what_can_be_asked_and_what_has_no_name(indexed):
    report = indexed(':ada a :Person ; rdfs:label "Ada" ; :birthCity :London . :Q17 a :Person ; :age 3 .').report
    assert (report.facts, report.entities, report.unnamed_examples) == (5, 3, ("http://ex.org/Q17",))
    assert report.examples == ("What is the birth city of Ada?", "How many people are there?")
    assert "You can ask about: age, birth city\nWithout a name: 1, such as http://ex.org/Q17" in str(report)
    assert "Nothing can be asked" in str(indexed("").report)


def test_the_demo_graph_names_everything():
    with Workspace.build(DEMO_GRAPH) as workspace:
        (usa,) = workspace.names.named({"usa": "USA"})["usa"]
        capital = workspace.graph.query(
            f"SELECT ?c {{ <{usa.node.term.value}> <http://example.org/world/capital> ?c }}"
        )
        assert workspace.names.labels(capital.rows[0]) == ["Washington"]
        assert workspace.report.unnamed == 0
