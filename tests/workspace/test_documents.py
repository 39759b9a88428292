"""Workspaces that hold documents beside their graph."""

import signal

import pytest

from kbqa.errors import InputError, WorkspaceError
from kbqa.pipelines.collections import open_collection
from kbqa.pipelines.indexing import index
from kbqa.text.passages import terms_of
from kbqa.text.statements import Statements
from kbqa.workspace import Workspace


@pytest.fixture
def notes(tmp_path):
    def write(school):
        (path := tmp_path / f"{school}.md").write_text(
            f"# Travel\n\nTake the train.\n\n# {school}\n\nAda Byron studied at {school}. Bob Kahn studied at Yale.\n"
        )
        return path

    return write


def school(workspace):
    """As the words, the titles and the stated names each have it."""
    collection = open_collection(workspace)
    [number] = collection.search(terms_of("Who studied?"), 5)
    title = collection.paragraphs[number].title
    assert collection.titles_in([f"Where is {title}?"], 1) == [[range(number, number + 1)]]
    assert title in [node.label for node in Statements.load(workspace.documents_path).nodes]
    assert [node.label for node in workspace.text_names("stated").complete(title, 5)] == [title]
    return title


def name_sets(workspace):
    with workspace.catalog.engine.connect() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM name_sets").scalar()


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_documents_are_replaced_by_indexing_and_copied_by_saving(
    database, company, notes, tmp_path, request, monkeypatch
):
    url = request.getfixturevalue("postgres_url") if database == "postgresql" else None
    monkeypatch.setenv("PGPASSWORD", "s3cret")
    with index([company, notes("Oxford")], tmp_path / "w", catalog_url=url) as first:
        index(company, tmp_path / "w", text=notes("Harvard")).close()
        assert school(first) == "Oxford"
        first.save(tmp_path / "copy")
    with Workspace.open(tmp_path / "w") as second:
        assert school(second) == "Harvard"
    with index(company, tmp_path / "w") as bare, Workspace.open((tmp_path / "copy").rename(tmp_path / "moved")) as copy:
        assert (bare.documents_path, school(copy)) == (None, "Oxford")
        assert name_sets(bare) == (4 if url else 1)  # the copy shares the server


def test_a_bad_document_leaves_the_earlier_ones(company, notes, tmp_path):
    index([company, notes("Oxford")], tmp_path / "w").close()
    (tmp_path / "empty.txt").touch()
    with pytest.raises(InputError, match=r"empty.txt: is empty"):
        index([company, notes("Harvard"), tmp_path / "empty.txt"], tmp_path / "w")
    with Workspace.open(tmp_path / "w") as workspace:
        assert school(workspace) == "Oxford"


@pytest.mark.parametrize("file", ["paragraphs.jsonl", "offsets.npy", "bm25/vocab.index.json"])
def test_damaged_documents_are_named(notes, tmp_path, file):
    with index(notes("Oxford"), tmp_path / "w") as workspace:
        path = workspace.documents_path / file
        for size in (path.stat().st_size - 9, 0):
            path.write_bytes(path.read_bytes()[:size])
            with pytest.raises(WorkspaceError, match=r"damaged.*Index them again"):
                open_collection(workspace)


def test_a_full_disk_and_then_a_kill_lose_no_document(company, notes, tmp_path, python):
    script = """
import os, resource, signal, sys
from kbqa.errors import WorkspaceError
from kbqa.pipelines.indexing import index
from kbqa.text.statements import Statements
*sources, long, folder = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, resource.RLIM_INFINITY))
try:
    index([*sources, long], folder)
except WorkspaceError as error:
    print(error, flush=True)
Statements.save = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
index(sources, folder)
"""
    index([company, notes("Oxford")], tmp_path / "w").close()
    (tmp_path / "long.txt").write_text("".join(f"{number}{'x' * 1_000}\n\n" for number in range(2_100)))
    writer = python(script, company, notes("Harvard"), tmp_path / "long.txt", tmp_path / "w")
    assert "cannot write to" in writer.stdout.read()
    assert writer.wait() == -signal.SIGKILL
    with Workspace.open(tmp_path / "w") as workspace:
        assert school(workspace) == "Oxford"
    with index([company, notes("Harvard")], tmp_path / "w") as workspace:
        assert (school(workspace), name_sets(workspace)) == ("Harvard", 3)
