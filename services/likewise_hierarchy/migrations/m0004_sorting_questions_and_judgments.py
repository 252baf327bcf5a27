"""Sorting questions and judgments."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "sort_judgments",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("question_id", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("leaf", sa.BigInteger(), nullable=True),
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("upheld", sa.Boolean(), nullable=True),
        sa.Column("earlier_annotator", sa.Text(), nullable=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "lens", "item_id", "question_id", name=op.f("pk_sort_judgments")
        ),
    )
    op.create_table(
        "sort_questions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("kind", sa.Integer(), nullable=False),
        sa.Column("item_ids", sa.JSON(), nullable=False),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.Column("open", sa.Boolean(), nullable=False),
        sa.Column("leased", sa.Double(), nullable=False),
        sa.Column("checked_leaf", sa.BigInteger(), nullable=True),
        sa.Column("checked_confidence", sa.Double(), nullable=True),
        sa.Column("agreed", sa.Boolean(), nullable=True),
        sa.Column("effort", sa.Double(), nullable=False),
        sa.Column("answer_count", sa.Integer(), nullable=False),
        sa.Column("choice", sa.LargeBinary(), nullable=True),
        sa.Column("answer", sa.LargeBinary(), nullable=True),
        sa.Column("undo", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sort_questions")),
    )
    with op.batch_alter_table("sort_questions", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_sort_questions_catalog_lens_number"),
            ["catalog", "lens", "number"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_sort_questions_catalog_lens_open"),
            ["catalog", "lens", "open"],
            unique=False,
        )
