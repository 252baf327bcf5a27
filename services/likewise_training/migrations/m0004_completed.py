"""Remember the reference items of a lens's untrained version."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("training_lenses", sa.Column("completed", sa.LargeBinary(), nullable=True))
