"""Give parts tasks of their own, and let them leave sorted runs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("progress_done", sa.Double(), nullable=False, server_default="0"))
    op.add_column("parts", sa.Column("task", sa.JSON(none_as_null=True)))
    op.add_column("parts", sa.Column("share", sa.Double(), nullable=False, server_default="1"))
    op.create_table(
        "runs",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("listing", sa.BigInteger(), nullable=False),
        sa.Column("start", sa.JSON(), nullable=False),
        sa.Column("row_count", sa.BigInteger(), nullable=False),
        sa.Column("block_rows", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="runs_job_id_fk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "token", "position", name="runs_pk"),
    )
