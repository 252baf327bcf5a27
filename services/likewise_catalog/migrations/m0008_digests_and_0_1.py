"""A replica of 0.1 changes an item and leaves its digest, so PostgreSQL clears that for it."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        return
    op.execute(
        "CREATE OR REPLACE FUNCTION clear_digest() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN NEW.digest := NULL; RETURN NEW; END'"
    )
    op.execute(
        "CREATE TRIGGER clear_digest BEFORE UPDATE ON items"
        " FOR EACH ROW WHEN (NEW.digest = OLD.digest) EXECUTE FUNCTION clear_digest()"
    )
