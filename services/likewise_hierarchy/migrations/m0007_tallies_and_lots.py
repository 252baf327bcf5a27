"""The tallies of each tree's placements, and a lot for each, to draw samples by."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "tree_tallies",
        sa.Column("tree", sa.BigInteger(), nullable=False),
        sa.Column("leaf", sa.BigInteger(), nullable=False),
        sa.Column("standing", sa.Integer(), nullable=False),
        sa.Column("band", sa.Integer(), nullable=False),
        sa.Column("item_count", sa.BigInteger(), nullable=False),
        sa.Column("confidence_sum", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("tree", "leaf", "standing", "band", name=op.f("pk_tree_tallies")),
        sqlite_with_rowid=False,
    )
    for table, column in (
        ("tree_placements", sa.Column("lot", sa.Integer(), server_default="0", nullable=False)),
        ("trees", sa.Column("strayed", sa.BigInteger(), server_default="0", nullable=False)),
        ("trees", sa.Column("reworded", sa.JSON(), server_default="{}", nullable=False)),
    ):
        op.add_column(table, column)
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    lot = "random() & 1048575" if is_sqlite else "floor(random() * 1048576)"
    drafts = "SELECT id FROM trees WHERE role = 'draft'"
    op.execute(f"UPDATE tree_placements SET lot = {lot} WHERE tree IN ({drafts})")
    op.execute(
        "INSERT INTO tree_tallies SELECT tree, leaf, standing,"
        " coalesce(CAST(round(confidence * 50) AS INTEGER), -1), count(*),"
        " coalesce(sum(confidence), 0) FROM tree_placements GROUP BY 1, 2, 3, 4"
    )
