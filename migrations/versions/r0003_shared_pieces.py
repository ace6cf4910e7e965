"""Let datasets share blocks, which then outlive the dataset that brought them."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("dataset_blocks") as table:
        table.drop_constraint("dataset_blocks_dataset_id_fk", type_="foreignkey")
    op.create_table(
        "shared_pieces",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("origin_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="shared_pieces_dataset_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "position", name="shared_pieces_pk"),
    )
    op.create_index("shared_pieces_origin_id_ix", "shared_pieces", ["origin_id"])
