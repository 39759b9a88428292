"""One contract for SQLite and PostgreSQL."""

import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from kbqa.catalog import Catalog
from kbqa.catalog.names import name_sets
from kbqa.catalog.tables import metadata
from kbqa.errors import InputError, WorkspaceError
from kbqa.graph.terms import Term
from kbqa.workspace import Workspace

ADA = Term("http://ex.org/ada")


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    return tmp_path / "a #1?%.sqlite" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


def test_migrations_build_the_declared_tables(location):
    with Catalog.open(location) as catalog, catalog.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_an_older_catalog_is_upgraded_and_keeps_its_records(location):
    with Catalog.open(location) as catalog:
        catalog.add_feedback("Who?", ["Ada"], True)
        with catalog.engine.begin() as connection:
            metadata.drop_all(connection, [t for name, t in metadata.tables.items() if name.startswith("name_")])
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0001'")
    with Catalog.open(location) as catalog, catalog.engine.connect() as connection:
        assert connection.execute(name_sets.select()).all() == []
        assert [entry.question for entry in catalog.feedback()] == ["Who?"]


def test_a_newer_catalog_is_refused(location):
    with Catalog.open(location) as catalog, catalog.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(WorkspaceError, match="newer kbqa"):
        Catalog.open(location)


def test_feedback_and_runs_come_back_as_written(location):
    question = "Who'); DROP TABLE feedback; -- \0 谁 %s"
    with Catalog.open(location) as catalog:
        catalog.add_feedback(question, [["Ada", "1"]], False, "ASK {}", "(things)")
        catalog.record_run("eval", {"file": Path("a")}, {"f1": np.float32(0.5), "empty": float("nan")})
        catalog.record_run("train", {}, [1])
    with Catalog.open(location) as catalog:
        (entry,) = catalog.feedback()
        assert entry[:5] == (question, [["Ada", "1"]], False, "ASK {}", "(things)")
        assert timedelta(0) <= datetime.now(UTC) - entry.created < timedelta(minutes=5)
        assert [run[:3] for run in catalog.runs("eval")] == [("eval", {"file": "a"}, {"f1": 0.5, "empty": None})]
    with Catalog.open(location, workspace="another") as catalog:
        assert catalog.feedback() == catalog.runs() == []


def test_threads_lose_no_feedback(location):
    with Catalog.open(location) as catalog, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: catalog.add_feedback(str(number), [], True), range(40)))
        assert sorted(int(entry.question) for entry in catalog.feedback()) == list(range(40))


def test_processes_that_start_at_once_and_are_killed_keep_their_feedback(location, python, tmp_path):
    script = """
import os, sys, time, alembic.command
from kbqa.catalog import Catalog
print(flush=True)
while not os.path.exists(sys.argv[2]):
    time.sleep(0.005)
Catalog.open(sys.argv[1]).add_feedback("Who?", [], True)
os.kill(os.getpid(), 9)
"""
    processes = [python(script, location, tmp_path / "go") for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    (tmp_path / "go").touch()
    assert [(process.stdout.read(), process.wait()) for process in processes] == [("", -signal.SIGKILL)] * 3
    with Catalog.open(location) as catalog:
        assert len(catalog.feedback()) == 3


def test_workspaces_share_a_database_and_never_save_its_password(
    postgres_url, company, changed_company, tmp_path, monkeypatch
):
    monkeypatch.delenv("PGPASSWORD", raising=False)
    with Workspace.build(company, tmp_path / "a", catalog_url=postgres_url) as first:
        first.catalog.add_feedback("Who?", [], True)
    Workspace.build(changed_company, tmp_path / "b", catalog_url=postgres_url).close()
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"s3cret" in file.read_bytes()]
    with pytest.raises(WorkspaceError, match="PGPASSWORD"):
        Workspace.open(tmp_path / "a")

    monkeypatch.setenv("PGPASSWORD", "s3cret")
    Workspace.build(changed_company, tmp_path / "b").close()
    Workspace.build(company, catalog_url=postgres_url).close()
    with Workspace.open(tmp_path / "a") as first, Workspace.open(tmp_path / "b") as second:
        assert first.names.labels([ADA]) + second.names.labels([ADA]) == ["Ada Byron", "Ada Lovelace"]
        assert (len(first.catalog.feedback()), len(second.catalog.feedback())) == (1, 0)
        assert [cls.label for cls in first.schema.classes] == ["office", "person"]
        with first.catalog.engine.connect() as connection:
            assert len(connection.execute(name_sets.select()).all()) == 2


def test_moving_the_catalog_keeps_feedback(postgres_url, company, tmp_path):
    with Workspace.build(company, tmp_path / "w") as workspace:
        workspace.catalog.add_feedback("Who?", [], True)
    with Workspace.build(company, tmp_path / "w", catalog_url=postgres_url) as workspace:
        assert workspace.catalog.engine.dialect.name == "postgresql"
        assert [entry.question for entry in workspace.catalog.feedback()] == ["Who?"]


def test_failures_name_the_catalog_but_no_password(postgres_server, tmp_path):
    with pytest.raises(WorkspaceError, match="missing") as failure:
        Catalog.open(f"{postgres_server}/missing")
    assert "s3cret" not in str(failure.value)
    with pytest.raises(InputError, match="mysql://me@host/db"):
        Catalog.open("mysql://me:s3cret@host/db?password=s3cret")


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "notes.txt").write_text("my notes " * 20)
    with pytest.raises(WorkspaceError, match="not a database"):
        Catalog.open(path)
    assert path.read_text() == "my notes " * 20
