"""Connect to a catalog's database and bring its tables up to date."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from kbqa.errors import InputError, WorkspaceError
from kbqa.extras import require

BUSY_SECONDS = 300  # a writer waits this long for another, such as an indexer that is storing millions of names
CONNECT_SECONDS = 10

_MIGRATION_LOCK = 0x6B627161  # the key of PostgreSQL's advisory lock
_SECRET_OPTIONS = ("password", "sslpassword")
_HINTS = {
    "password": "Passwords are never saved: set PGPASSWORD or use ~/.pgpass",
    "disk I/O error": "The disk may be full",
}
_migrating = threading.Lock()  # Alembic keeps the running migration in module globals
_to_json = partial(json.dumps, default=str)


def catalog_url(location: str | os.PathLike[str]) -> URL:
    """The URL of a SQLite file or a PostgreSQL database."""
    if "://" not in str(location):
        return URL.create("sqlite", database=str(Path(location).resolve()))
    try:
        url = make_url(str(location))
    except (ArgumentError, ValueError):
        raise InputError("the catalog's URL cannot be read; write postgresql://user@host:port/database") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql")
    if url.get_backend_name() == "sqlite" and url.database:
        return catalog_url(url.database)
    raise InputError(f"a catalog is a SQLite file or a postgresql:// URL, not {without_secrets(url)}")


def without_secrets(url: URL) -> str:
    return url._replace(password=None).difference_update_query(_SECRET_OPTIONS).render_as_string()


@contextmanager
def catalog_errors(url: URL) -> Iterator[None]:
    """Turn the database's failures into errors that name it."""
    try:
        yield
    except (SQLAlchemyError, sqlite3.Error) as error:
        cause = str(getattr(error, "orig", None) or error).strip().splitlines()[0]
        hint = next((f". {hint}" for sign, hint in _HINTS.items() if sign in cause), "")
        place = url.database if url.get_backend_name() == "sqlite" else without_secrets(url)
        raise WorkspaceError(f"the catalog {place} failed: {cause}{hint}") from None


def connect(url: URL, durable: bool = True) -> Engine:
    """An engine on an up-to-date catalog. Without `durable`, SQLite does not wait for the disk."""
    if url.get_backend_name() == "sqlite":
        creator = partial(_open_sqlite, Path(str(url.database)), durable)
        engine = create_engine(url, creator=creator, poolclass=QueuePool, max_overflow=-1, json_serializer=_to_json)
    else:
        require("postgres", "psycopg")
        options = {"connect_timeout": str(CONNECT_SECONDS), "client_encoding": "utf8", **url.query}
        full_url = url.set(drivername="postgresql+psycopg", query=options)
        engine = create_engine(full_url, pool_pre_ping=True, json_serializer=_to_json)
    try:
        with catalog_errors(url):
            _migrate(engine)
    except BaseException:
        engine.dispose()
        raise
    return engine


def _open_sqlite(path: Path, durable: bool) -> sqlite3.Connection:
    # On a read-only volume SQLite cannot make the files that coordinate readers with a writer.
    frozen = path.exists() and not os.access(path.parent, os.W_OK) and not Path(f"{path}-shm").exists()
    uri = path.as_uri() + ("?immutable=1" if frozen else "")
    connection = sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, check_same_thread=False)
    connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
    connection.execute("PRAGMA cache_size = -32768")  # KiB, to hold the index that nodes enter in random order
    connection.execute("PRAGMA journal_size_limit = 4194304")
    return connection


@cache
def _revisions() -> list[str]:
    """Read from the files' names, because importing Alembic would slow every start."""
    names = (file.name for file in (files("kbqa.migrations") / "versions").iterdir())
    return sorted(name.partition("_")[0] for name in names if name[0].isdigit())


def _is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        return False
    revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in _revisions():
        raise WorkspaceError(
            f"the catalog is at revision {revision}, from a newer kbqa or another program. "
            "Upgrade kbqa, or give it a database of its own"
        )
    return revision == _revisions()[-1]


def _migrate(engine: Engine) -> None:
    with engine.connect() as connection:
        if _is_current(connection):
            return
    from alembic import command
    from alembic.config import Config

    with _migrating, engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            _use_write_ahead_log(connection)
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(files("kbqa.migrations")).replace("%", "%%"))
        command.upgrade(config, "head")


def _use_write_ahead_log(connection: Connection) -> None:
    """Let readers go on during a write. SQLite does not wait for this one lock by itself."""
    deadline = time.monotonic() + CONNECT_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except SQLAlchemyError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
