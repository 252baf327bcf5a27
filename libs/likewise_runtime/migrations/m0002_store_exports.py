"""Store exports, the waiting ones too, go to the service that now performs them."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("UPDATE operations SET service = 'tagging' WHERE kind = 'export-store'")
