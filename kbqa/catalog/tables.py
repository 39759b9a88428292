"""The catalog's tables. Change them together with a new file in `migrations/versions/`."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Integer, LargeBinary, MetaData, String, Table, Text

metadata = MetaData()


def _records(name: str, key: Integer | String, *columns: Column) -> Table:
    """Several workspaces may share one PostgreSQL database, so each row names its own."""
    return Table(
        name,
        metadata,
        Column("id", key, primary_key=True),
        Column("workspace", String(32), nullable=False, index=True),
        Column("created", DateTime(timezone=True), nullable=False),
        *columns,
    )


generations = _records(
    "generations",
    String(32),
    Column("schema", JSON, nullable=False),
    Column("overlap", LargeBinary, nullable=False),
    Column("report", JSON, nullable=False),
)

models = _records("models", Integer(), Column("name", Text, nullable=False), Column("folder", Text, nullable=False))

runs = _records(
    "runs",
    Integer(),
    Column("kind", Text, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("results", JSON, nullable=False),
)

# Users' text is held as JSON, which PostgreSQL accepts even with NUL characters in it.
feedback = _records(
    "feedback",
    Integer(),
    Column("question", JSON, nullable=False),
    Column("answers", JSON, nullable=False),
    Column("is_right", Boolean, nullable=False),
    Column("sparql", JSON),
    Column("program", JSON),
)
