"""Renames a column that every change of a tree sets, so that a replica of 0.1 can make none.

It would store the outline that it has in memory, whose nodes are of the earlier form.
"""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.alter_column("trees", "revision", new_column_name="revisions")
