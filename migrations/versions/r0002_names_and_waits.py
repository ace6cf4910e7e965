"""Name jobs, and record refused uploads, repeatable requests and jobs that wait for memory."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("name", sa.Text(), nullable=True))
    op.create_index("jobs_workspace_name_ix", "jobs", ["workspace", "name"])
    op.add_column("uploads", sa.Column("refused_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("jobs", sa.Column("crowded_by", sa.Text(), nullable=True))
    op.add_column("jobs", sa.Column("crowded_on", sa.Text(), nullable=True))
    for table in "uploads", "datasets":
        op.add_column(table, sa.Column("idempotency_key", sa.Text(), nullable=True))
        op.add_column(table, sa.Column("request_digest", sa.Text(), nullable=True))
        columns = ["workspace", "idempotency_key"]
        op.create_index(f"{table}_workspace_idempotency_key_ix", table, columns, unique=True)
