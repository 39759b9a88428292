"""Add the names of nodes and text values."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "name_sets",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("generation", sa.Text, nullable=False, unique=True),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("key_filter", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "name_nodes",
        sa.Column("name_set", sa.Integer, primary_key=True),
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("term_hash", sa.BigInteger, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("name_nodes_by_term", "name_nodes", ["name_set", "term_hash"])
    op.create_table(
        "name_keys",
        sa.Column("name_set", sa.Integer, primary_key=True),
        sa.Column("key", key, primary_key=True),
        sa.Column("node", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("form", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "name_words",
        sa.Column("name_set", sa.Integer, primary_key=True),
        sa.Column("key", key, primary_key=True),
        sa.Column("lines", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )


def downgrade() -> None:
    for table in ("name_words", "name_keys", "name_nodes", "name_sets"):
        op.drop_table(table)
