"""`itemsmith mine`: one job on one file, with no server. Its options are the fields of the API's models."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo
from pydantic_core import from_json

from app.cli.reading import flag, note, read_files
from app.cli.summary import summary_lines
from app.cli.table import print_table
from app.core.errors import InvalidRequestError
from app.specs import SPECS, parse_spec
from mining import formats
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.formats.writers import Format, format_of, write

_KINDS = [kind for kind in SPECS if kind not in ("expand", "recommend")]  # those read a stored result
_SERVER_ONLY = ("dataset_id", "kind", "name", "source_job_id")
_ROWS_SHOWN = 20
# A rule has a dozen measures and a test half a dozen; a terminal has room for these. Files get them all.
_SHOWN = {
    "rules": ["antecedent", "consequent", "count", "support", "confidence", "lift"],
    "significance": ["items", "count", "expected_count", "ratio", "adjusted_p_value", "significant"],
    "bundles": [
        "items",
        "count",
        "customer_count",
        "expected_count",
        "ratio",
        "excess_amount",
        "recent_ratio",
    ],
    "contrast": ["items", "count", "support", "other_support", "ratio", "adjusted_p_value", "productive"],
}


def _bare(annotation: Any) -> Any:
    """Without `Annotated` and `| None`."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _bare(next(choice for choice in get_args(annotation) if choice is not NoneType))
    return annotation


def _is_json(field: FieldInfo) -> bool:
    """Anything deeper than a list of strings is given as JSON."""
    annotation = _bare(field.annotation)
    return get_origin(annotation) is list and _bare(get_args(annotation)[0]) is not str


def _option(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    """None stands for "not given". The models check the values, as they do for the API."""
    annotation, meaning, metavar = _bare(field.annotation), field.description or "", None
    if _is_json(field):
        annotation, metavar = str, "JSON"
    elif get_origin(annotation) is list:
        annotation, meaning = list[str], f"{meaning} Repeat it for several."
    elif get_origin(annotation) is Literal:
        annotation, meaning = str, f"{meaning} One of {', '.join(get_args(annotation))}."
    option = typer.Option(help=meaning, metavar=metavar, rich_help_panel=panel, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[annotation | None, option]
    )


def _options() -> Iterator[inspect.Parameter]:
    seen = {*_SERVER_ONLY, *formats.ReadOptions.model_fields}
    for first in _KINDS:
        for name, field in SPECS[first].model_fields.items():
            if name not in seen:
                seen.add(name)
                kinds = " or ".join(kind for kind in _KINDS if name in SPECS[kind].model_fields)
                yield _option(name, field, "Searching" if first == _KINDS[0] else f"With --kind {kinds}")
    for name, field in formats.ReadOptions.model_fields.items():
        yield _option(name, field, "Reading the file")


def mine(
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="Transactions, in any layout. Several files are read as one, and - is standard input.",
        ),
    ],
    kind: Annotated[str, typer.Option(help=f"One of {', '.join(_KINDS)}.")] = "frequent",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, readable=False, help="Write every row to this file."),
    ] = None,
    format: Annotated[
        Format | None, typer.Option(help="Of the output file; by default, by its suffix.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="How many rows the table shows.")] = _ROWS_SHOWN,
    threads: Annotated[
        int | None, typer.Option(min=1, envvar="ITEMSMITH_THREADS", show_default="every core")
    ] = None,
    **options: Any,
) -> None:
    """Mine a file without a server, and show the first rows or write them all."""
    given = {name: value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in formats.ReadOptions.model_fields if name in given}
    if kind not in _KINDS:
        raise InvalidRequestError(f"--kind is one of {', '.join(_KINDS)}.")
    for name, field in SPECS[kind].model_fields.items():
        if name in given and _is_json(field):
            given[name] = _parsed(name, given[name])
    spec = parse_spec({"dataset_id": "file", "kind": kind, **given})
    if output is not None:
        format = format or format_of(output)
        _check_destination(output, [*files, *filter(None, [reading.get("item_table")])])
    elif format is not None:
        raise InvalidRequestError("--format needs --output. For standard output, give -o /dev/stdout.")

    data, conditions = read_files(files, formats.ReadOptions(**reading))
    if conditions:
        spec = parse_spec({"dataset_id": "file", "kind": kind, **given, "where": conditions})
    spec.check(data, None)
    patterns = spec.run(data, Control(threads, spec.time_limit, spec.max_results), None)

    for line in summary_lines(patterns.summary):
        note(line)
    if output is not None:
        write(patterns, output, format)
        note(f"Wrote {len(patterns):,} rows to {output}.")
    else:
        note("")
        _show(patterns, kind, limit)


mine.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [*list(inspect.signature(mine).parameters.values())[:-1], *_options()]
)


def _parsed(name: str, text: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InvalidRequestError(f"{flag(name)} takes JSON, as in the API: {error}.") from None


def _check_destination(output: Path, inputs: list[Path | str]) -> None:
    if not output.absolute().parent.is_dir():
        raise InvalidRequestError(f"There is no folder {output.parent} to write to.")
    if output.exists() and any(Path(file).exists() and output.samefile(file) for file in inputs):
        raise InvalidRequestError("--output names the input file, which would be lost.")


def _show(patterns: Patterns, kind: str, limit: int) -> None:
    rows = patterns.present(patterns.frame.head(limit))
    rows = rows.select(name for name in _SHOWN.get(kind, rows.columns) if name in rows.columns)
    print_table(rows.columns, rows.rows())
    if len(patterns) > limit:
        note(f"The first {limit:,} of {len(patterns):,} rows. Use --limit for more, or -o FILE.csv for all.")
