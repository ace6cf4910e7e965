"""The `itemsmith` command."""

import sys
import warnings

from itemsmith import put_service_first

_OLD_PROCESSOR = "Missing required CPU features"


def main() -> None:
    put_service_first()
    # Polars only warns, and the process then dies of an illegal instruction.
    warnings.filterwarnings("error", _OLD_PROCESSOR)
    try:
        from app import cli

        cli.main()
    except RuntimeWarning as warning:
        if not str(warning).startswith(_OLD_PROCESSOR):
            raise
        sys.exit(
            "Error: This processor lacks instructions that Polars uses, such as AVX2. "
            f"Run: {sys.executable} -m pip install 'polars[rtcompat]'"
        )


if __name__ == "__main__":
    main()
