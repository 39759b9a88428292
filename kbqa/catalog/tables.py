"""The catalog's tables. Change them together with a new file in `migrations/versions/`."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Integer, LargeBinary, MetaData, String, Table, Text

metadata = MetaData()

# Several workspaces may share one PostgreSQL database, so each row names its own.
generations = Table(
    "generations",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("workspace", String(32), nullable=False, index=True),
    Column("created", DateTime(timezone=True), nullable=False),
    Column("schema", JSON, nullable=False),
    Column("overlap", LargeBinary, nullable=False),
    Column("report", JSON, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("workspace", String(32), nullable=False, index=True),
    Column("created", DateTime(timezone=True), nullable=False),
    Column("name", Text, nullable=False),
    Column("folder", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("workspace", String(32), nullable=False, index=True),
    Column("created", DateTime(timezone=True), nullable=False),
    Column("kind", Text, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("results", JSON, nullable=False),
)

# Users' text is held as JSON, which PostgreSQL accepts even with NUL characters in it.
feedback = Table(
    "feedback",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("workspace", String(32), nullable=False, index=True),
    Column("created", DateTime(timezone=True), nullable=False),
    Column("question", JSON, nullable=False),
    Column("answers", JSON, nullable=False),
    Column("is_right", Boolean, nullable=False),
    Column("sparql", JSON),
    Column("program", JSON),
)
