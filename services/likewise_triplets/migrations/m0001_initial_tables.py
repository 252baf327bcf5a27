"""Initial tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "triplets_answers",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("shown", sa.JSON(), nullable=False),
        sa.Column("purpose", sa.Integer(), nullable=False),
        sa.Column("tie", sa.Boolean(), nullable=False),
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("validation", sa.Boolean(), nullable=False),
        sa.Column("lease_id", sa.Text(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("retracted", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_triplets_answers")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_triplets_answers_catalog_lens_annotator_retracted"),
        "triplets_answers",
        ["catalog", "lens", "annotator", "retracted"],
        unique=False,
    )
    op.create_index(
        op.f("ix_triplets_answers_catalog_lens_id"),
        "triplets_answers",
        ["catalog", "lens", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_triplets_answers_catalog_lens_key"),
        "triplets_answers",
        ["catalog", "lens", "key"],
        unique=False,
    )
    op.create_index(
        op.f("ix_triplets_answers_lease_id"), "triplets_answers", ["lease_id"], unique=False
    )
    op.create_table(
        "triplets_leases",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("shown", sa.JSON(), nullable=False),
        sa.Column("purpose", sa.Integer(), nullable=False),
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("open", sa.Boolean(), nullable=False),
        sa.Column("leased", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_triplets_leases")),
    )
    op.create_index(
        op.f("ix_triplets_leases_catalog_lens_annotator_number"),
        "triplets_leases",
        ["catalog", "lens", "annotator", "number"],
        unique=False,
    )
    op.create_index(
        op.f("ix_triplets_leases_catalog_lens_annotator_open_number"),
        "triplets_leases",
        ["catalog", "lens", "annotator", "open", "number"],
        unique=False,
    )
    op.create_index(
        op.f("ix_triplets_leases_catalog_lens_key"),
        "triplets_leases",
        ["catalog", "lens", "key"],
        unique=False,
    )
    op.create_index(
        op.f("ix_triplets_leases_catalog_lens_leased"),
        "triplets_leases",
        ["catalog", "lens", "leased"],
        unique=False,
    )
    op.create_table(
        "triplets_lenses",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("picker", sa.Text(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("learn_from_tags", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "name", name=op.f("pk_triplets_lenses")),
    )
    op.create_table(
        "triplets_queue",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("shown", sa.JSON(), nullable=False),
        sa.Column("purpose", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_triplets_queue")),
    )
    op.create_index(
        op.f("ix_triplets_queue_catalog_lens_id"),
        "triplets_queue",
        ["catalog", "lens", "id"],
        unique=False,
    )
