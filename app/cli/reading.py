"""Reading files for `itemsmith mine`, and telling the user what became of them."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli.table import printable
from app.core.errors import InvalidRequestError
from mining import formats
from mining.core.errors import MiningError
from mining.core.transactions import Transactions
from mining.formats.appending import read_addition
from mining.formats.build.conditions import split_condition
from mining.formats.pieces import Pieces

_JOB_NAMES = ("month", "length", "date", "customer")  # what a job's `where` knows beside the file's columns
_CHOICES_SHOWN = 6


def read_files(files: list[Path], options: formats.ReadOptions) -> tuple[Transactions, list[str]]:
    """The transactions of all, and the conditions of `where` that are left for the job."""
    with ExitStack() as stack:
        for number, file in enumerate(files):
            try:
                path = _seekable(file, stack)
                if not number:
                    (data, layout, report), conditions = _read_first(path, options)
                    pieces = Pieces(data)
                else:
                    table = Path(options.item_table) if options.item_table else None
                    more = read_addition(
                        path,
                        formats.ReadOptions(),
                        formats.Limits(),
                        report,
                        table,
                        lambda: pieces,  # noqa: B023
                    )
                    pieces.later.append(more)
                    report = more.report
            except formats.AmbiguousInputError as error:
                for question in error.extra["questions"]:
                    for line in _asking(formats.Question(**question)):
                        note(line)
                raise InvalidRequestError(
                    f"{file} can be read in more than one way. Add one choice for each question above."
                ) from None
            except MiningError as error:
                raise InvalidRequestError(
                    f"{file}: {error.detail}" if len(files) > 1 else error.detail
                ) from None
            for remark in _remarks(report):
                note(f"{file}: {remark}" if len(files) > 1 else remark)
    data = pieces.joined()
    note(f"Read {len(data):,} transactions and {data.item_count:,} items (layout {layout}).")
    facts = report.context
    roles = [(facts.customer, "the customer"), (facts.date, "the date"), (facts.amount, "the money")]
    roles += [(name, "a segment") for name in facts.segments] + [
        (name, "a category") for name in facts.categories
    ]
    if taken := [f"{name!r} as {role}" for name, role in roles if name]:
        note(f"Took {', '.join(taken)}.")
    return data, conditions


def _seekable(file: Path, stack: ExitStack) -> Path:
    """The reader goes through a file more than once, which a pipe does not allow."""
    if str(file) != "-" and file.is_file():
        return file
    copy = Path(stack.enter_context(TemporaryDirectory())) / "input"
    with copy.open("wb") as target:
        shutil.copyfileobj(
            sys.stdin.buffer if str(file) == "-" else stack.enter_context(file.open("rb")), target
        )
    return copy


def _read_first(path: Path, options: formats.ReadOptions) -> tuple[formats.Reading, list[str]]:
    names = {text: split_condition(text, bool)[0].strip().lower() for text in options.where}
    conditions = [text for text in options.where if names[text] in _JOB_NAMES]
    if conditions:
        columns = {name.lower() for name in formats.column_names(path, options)}
        conditions = [text for text in conditions if names[text] not in columns]
    own = [text for text in options.where if text not in conditions]
    return formats.read(path, options.model_copy(update={"where": own})), conditions


def _asking(question: formats.Question) -> Iterator[str]:
    """Each choice is a flag that can be pasted, with a comment that a shell passes over."""
    yield question.detail
    flags = [_as_flag(question.parameter, choice) for choice in question.choices[:_CHOICES_SHOWN]]
    for typed, label, outcome in zip(flags, question.labels, question.outcomes, strict=False):
        yield f"  {typed:{max(map(len, flags))}}  # {label}: {outcome}"


def _as_flag(parameter: str, choice: str) -> str:
    if formats.ReadOptions.model_fields[parameter].annotation == bool | None:
        return flag(parameter if choice == "true" else f"no_{parameter}")
    return f"{flag(parameter)} {shlex.quote(choice)}"


def _remarks(report: formats.Report) -> Iterator[str]:
    for reason in report.reasons:
        if reason.outcome == "left_out":
            lines = f"{reason.count:,} of {report.lines.read:,} lines"
            yield f"Left out {lines}, such as line {reason.examples[0].line:,}: {reason.reason}"
    if report.merged_labels:
        spellings = " and ".join(map(repr, report.merged_labels[0].spellings[:2]))
        yield f"Merged spellings such as {spellings} ({report.merged_label_count:,} in all)."
    yield from report.notes


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def note(text: str) -> None:
    """Standard output is for rows alone."""
    print(printable(text), file=sys.stderr)
