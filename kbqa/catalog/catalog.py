"""A workspace's records, on SQLite or PostgreSQL."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from os import PathLike
from typing import Any, Literal, NamedTuple, Self, get_args

from sqlalchemy import URL, Connection, Engine, Row, Table, select

from kbqa.catalog import tables
from kbqa.catalog.database import catalog_errors, catalog_url, connect
from kbqa.catalog.names import NameIndex, copy_names, delete_names, write_names
from kbqa.catalog.stored_schema import pack_schema, unpack_schema
from kbqa.errors import WorkspaceError
from kbqa.graph.schema import Node, Schema

# Beside its graph's names, a generation may have its documents' titles and the names that only they state.
TextNames = Literal["titles", "stated"]
_NAME_SETS = ("", *(f"-{kind}" for kind in get_args(TextNames)))


class Feedback(NamedTuple):
    question: str
    answers: list[Any]
    right: bool
    sparql: str | None
    program: str | None
    created: datetime


class Run(NamedTuple):
    kind: str
    settings: dict[str, Any]
    results: Any
    created: datetime


class Catalog:
    """Threads and processes can share a catalog. Each write is on disk when its method returns."""

    def __init__(self, engine: Engine, url: URL, workspace: str) -> None:
        self.engine, self.url, self._workspace = engine, url, workspace

    @classmethod
    def open(cls, location: str | PathLike[str], workspace: str = "", durable: bool = True) -> Self:
        """Open or create a SQLite file or a `postgresql://` database. Each `workspace` id sees its own records."""
        url = catalog_url(location)
        return cls(connect(url, durable), url, workspace)

    def add_feedback(
        self, question: str, answers: Sequence[Any], right: bool, sparql: str | None = None, program: str | None = None
    ) -> None:
        self._add(
            tables.feedback, question=question, answers=list(answers), is_right=right, sparql=sparql, program=program
        )

    def feedback(self) -> list[Feedback]:
        """Oldest first."""
        rows = self._rows(tables.feedback)
        return [Feedback(r.question, r.answers, r.is_right, r.sparql, r.program, _in_utc(r.created)) for r in rows]

    def record_run(self, kind: str, settings: Mapping[str, Any], results: Any) -> None:
        # JSON has no NaN, which a metric over no questions gives.
        finite = json.loads(json.dumps([dict(settings), results], default=_plain), parse_constant=lambda _: None)
        self._add(tables.runs, kind=kind, settings=finite[0], results=finite[1])

    def runs(self, kind: str | None = None) -> list[Run]:
        """Oldest first."""
        rows = self._rows(tables.runs, *([tables.runs.c.kind == kind] if kind else []))
        return [Run(row.kind, row.settings, row.results, _in_utc(row.created)) for row in rows]

    def record_model(self, name: str, folder: str) -> None:
        self._add(tables.models, name=name, folder=folder)

    def models(self) -> list[tuple[str, datetime]]:
        """The name and time of each model that was published, oldest first."""
        return [(row.name, _in_utc(row.created)) for row in self._rows(tables.models)]

    def add_generation(self, generation: str, schema: Schema, report: Mapping[str, Any], nodes: Iterable[Node]) -> None:
        # This row goes first and is deleted last, so that the names of an interrupted run are always found again.
        described, overlap = pack_schema(schema)
        self._add(tables.generations, id=generation, schema=described, overlap=overlap, report=report)
        with catalog_errors(self.url):
            write_names(self.engine, generation, nodes)

    def copy_generation(self, source: Catalog, generation: str, copy: str) -> None:
        row = source._generation(generation, "schema", "overlap", "report")
        self._add(tables.generations, id=copy, **row._asdict())
        with catalog_errors(self.url):
            for suffix in _NAME_SETS:
                copy_names(source.engine, self.engine, generation + suffix, copy + suffix)

    def add_text_names(self, generation: str, kind: TextNames, nodes: Iterable[Node]) -> None:
        with catalog_errors(self.url):
            write_names(self.engine, f"{generation}-{kind}", nodes)

    def text_names(self, generation: str, kind: TextNames) -> NameIndex:
        return NameIndex(self.engine, f"{generation}-{kind}")

    def copy_records(self, source: Catalog) -> None:
        """Add those of the source's models, runs and feedback that are not here yet."""
        for table in (tables.models, tables.runs, tables.feedback):
            known = {_content(row) for row in self._rows(table)}
            new = [row._asdict() for row in source._rows(table) if _content(row) not in known]
            for values in new:
                del values["id"]
                values.update(workspace=self._workspace, created=_in_utc(values["created"]))
            if new:
                with self._transaction() as connection:
                    connection.execute(table.insert(), new)

    def schema(self, generation: str) -> Schema:
        row = self._generation(generation, "schema", "overlap")
        return unpack_schema(row.schema, row.overlap)

    def report(self, generation: str) -> dict[str, Any]:
        return self._generation(generation, "report").report

    def generations(self) -> list[str]:
        table = tables.generations
        with self._transaction() as connection:
            return list(connection.scalars(select(table.c.id).where(table.c.workspace == self._workspace)))

    def delete_generation(self, generation: str) -> None:
        with catalog_errors(self.url):
            for suffix in _NAME_SETS:
                delete_names(self.engine, generation + suffix)
        with self._transaction() as connection:
            connection.execute(tables.generations.delete().where(tables.generations.c.id == generation))

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with catalog_errors(self.url), self.engine.begin() as connection:
            yield connection

    def _add(self, table: Table, **values: Any) -> None:
        with self._transaction() as connection:
            connection.execute(table.insert(), {"workspace": self._workspace, "created": datetime.now(UTC), **values})

    def _rows(self, table: Table, *conditions: Any) -> Sequence[Row[Any]]:
        query = select(table).where(table.c.workspace == self._workspace, *conditions)
        with self._transaction() as connection:
            return connection.execute(query.order_by(table.c.created, table.c.id)).all()

    def _generation(self, generation: str, *columns: str) -> Row[Any]:
        table = tables.generations
        with self._transaction() as connection:
            row = connection.execute(select(*table.c[columns]).where(table.c.id == generation)).first()
        if row is None:
            raise WorkspaceError("the catalog has lost this workspace's index. Run `kbqa index` again")
        return row


def _in_utc(moment: datetime) -> datetime:
    """SQLite keeps no time zone."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _content(row: Row[Any]) -> str:
    return repr([_in_utc(row.created), *row[3:]])


def _plain(value: Any) -> Any:
    """Arrays and their scalars as lists and numbers; paths and the like as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
