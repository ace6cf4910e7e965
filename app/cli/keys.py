"""`itemsmith keys`: these work on the database itself, and take effect at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.context import DataDir, load_settings, open_database

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

cli = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")


@contextmanager
def _transaction(data_dir: Path | None) -> Iterator["Session"]:
    from app.store.schema import require_current

    with open_database(load_settings(data_dir)) as database:
        require_current(database)
        with database.write() as session:
            yield session


@cli.command()
def create(
    workspace: Annotated[str, typer.Option(help="Whose data the key sees. A new name makes a workspace.")],
    role: Annotated[Literal["read", "write"], typer.Option(help="A read key changes nothing.")] = "write",
    name: Annotated[str, typer.Option(help="Who or what the key is for.")] = "",
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from app.store.keys import add_key, new_secret

    secret = new_secret()
    with _transaction(data_dir) as session:
        key = add_key(session, secret, workspace, role, name)
    typer.echo(f"Created {key.id}, a {role} key for the workspace {workspace}.", err=True)
    print(secret)


@cli.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """List the keys, without their secrets."""
    from app.cli.table import print_table
    from app.store.keys import all_keys

    with _transaction(data_dir) as session:
        keys = all_keys(session)
    print_table(
        ["id", "workspace", "role", "name", "created", "status"],
        [
            [
                key.id,
                key.workspace,
                key.role,
                key.name,
                key.created_at.date(),
                "revoked" if key.revoked_at else "active",
            ]
            for key in keys
        ],
    )


@cli.command()
def revoke(
    key: Annotated[str, typer.Argument(help="An id from `keys list`, or the key itself.")],
    data_dir: DataDir = None,
) -> None:
    """Stop a key from working. Its workspace keeps its data."""
    from app.store.keys import revoke_key

    with _transaction(data_dir) as session:
        revoked = revoke_key(session, key)
    print(f"Revoked {revoked.id}.")
