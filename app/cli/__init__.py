"""The `itemsmith` command. Each command imports what it needs, so that it starts quickly."""

import sys
from typing import Annotated

import typer
from pydantic import ValidationError

from app import __version__
from app.cli import bounds, keys, service
from mining.core.errors import ActionableError

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_SERVICE_COMMANDS = (service.serve, service.api, service.worker, service.workers, service.migrate)
for _command in _SERVICE_COMMANDS:
    cli.command()(_command)
cli.command(no_args_is_help=True)(bounds.bounds)
cli.add_typer(keys.cli, name="keys")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"itemsmith {__version__}")
        raise typer.Exit


@cli.callback()
def itemsmith(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Fast, exact frequent itemset mining. Settings are ITEMSMITH_* variables."""


def main() -> None:
    if not any(
        sys.argv[1:2] == [name] for name in ("keys", *(command.__name__ for command in _SERVICE_COMMANDS))
    ):
        from app.cli.mine import mine  # its options come from the job specs, which load Polars

        cli.command(no_args_is_help=True)(mine)
    try:
        cli(prog_name="itemsmith")
    except ActionableError as error:
        sys.exit(f"Error: {error.detail}")
    except ValidationError as error:
        from app.specs.validation import invalid_request

        sys.exit(f"Error: {invalid_request(error.errors()).detail}")
    except OSError as error:
        sys.exit(f"Error: {error}")
