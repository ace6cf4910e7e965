"""The `itemsmith` command."""

from itemsmith import put_service_first


def main() -> None:
    put_service_first()
    from app import cli

    cli.main()


if __name__ == "__main__":
    main()
