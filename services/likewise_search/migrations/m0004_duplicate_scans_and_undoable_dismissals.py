"""Duplicate scans and undoable dismissals."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "duplicate_scans",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("started", sa.Double(), nullable=False),
        sa.Column("touched", sa.Double(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("catalog", name=op.f("pk_duplicate_scans")),
    )
    with op.batch_alter_table("duplicate_dismissals", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("stays", sa.Boolean(), server_default=sa.false(), nullable=False)
        )
        batch_op.add_column(sa.Column("created", sa.Double(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("member", sa.JSON(), nullable=True))
