"""Create the tables of generations, models, runs and feedback."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create(
        "generations",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("schema", sa.JSON, nullable=False),
        sa.Column("overlap", sa.LargeBinary, nullable=False),
        sa.Column("report", sa.JSON, nullable=False),
    )
    _create(
        "models",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("folder", sa.Text, nullable=False),
    )
    _create(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("results", sa.JSON, nullable=False),
    )
    _create(
        "feedback",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("question", sa.JSON, nullable=False),
        sa.Column("answers", sa.JSON, nullable=False),
        sa.Column("is_right", sa.Boolean, nullable=False),
        sa.Column("sparql", sa.JSON),
        sa.Column("program", sa.JSON),
    )


def _create(table: str, *columns: sa.Column) -> None:
    op.create_table(
        table,
        *columns,
        sa.Column("workspace", sa.String(32), nullable=False, index=True),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
    )
