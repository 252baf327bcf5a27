"""Sources, and what imports dropped."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "import_drops",
        sa.Column("import_id", sa.BigInteger(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("import_id", "item_id", name=op.f("pk_import_drops")),
    )
    op.create_table(
        "sources",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("options", sa.LargeBinary(), nullable=True),
        sa.Column("url", sa.Text(), server_default="", nullable=False),
        sa.Column("every_hours", sa.Integer(), server_default="0", nullable=False),
        sa.Column("prune", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("next_sync", sa.Double(), server_default="0", nullable=False),
        sa.Column("sync_operation", sa.Text(), server_default="", nullable=False),
        sa.Column("sync_error", sa.Text(), server_default="", nullable=False),
        sa.PrimaryKeyConstraint("catalog", "name", name=op.f("pk_sources")),
    )
    with op.batch_alter_table("imports", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("dropped", sa.BigInteger(), server_default="0", nullable=False)
        )
        batch_op.add_column(sa.Column("file_name", sa.Text(), server_default="", nullable=False))
        batch_op.add_column(sa.Column("upload_id", sa.Text(), server_default="", nullable=False))
        batch_op.add_column(sa.Column("kept_facets", sa.JSON(), nullable=True))
        batch_op.add_column(
            sa.Column("guard_source", sa.Boolean(), server_default=sa.false(), nullable=False)
        )
    op.execute("INSERT INTO sources (catalog, name) SELECT DISTINCT catalog, source FROM imports")
    op.execute(
        """
        INSERT INTO import_drops (import_id, item_id, catalog, title)
        SELECT whole.id, items.id, items.catalog, items.title
        FROM (
            SELECT catalog, source, max(id) AS id FROM imports
            WHERE NOT retry AND added + changed + unchanged + failed >= total
            GROUP BY catalog, source
        ) AS whole
        JOIN listings ON listings.catalog = whole.catalog AND listings.source = whole.source
            AND listings.import_id < whole.id
        JOIN items ON items.catalog = listings.catalog AND items.id = listings.item_id
        """
    )
    op.execute(
        "UPDATE imports "
        "SET dropped = (SELECT count(*) FROM import_drops WHERE import_id = imports.id)"
    )
