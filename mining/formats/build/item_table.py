"""A product list, which gives items their names and categories by code."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s
from mining.core.catalogue import Catalogue, as_typed_loosely
from mining.core.errors import MiningError
from mining.core.transactions import Transactions
from mining.formats.build.context import one_spelling
from mining.formats.build.labels import check_lengths, only_items, told_apart
from mining.formats.build.scanning import scan
from mining.formats.containers import Source, open_container
from mining.formats.detect.head import Head, read_head
from mining.formats.detect.plan import Plan
from mining.formats.detect.profile import Profile
from mining.formats.detect.roles import Candidate, context_role, without_codes
from mining.formats.doubts import listed, quoted
from mining.formats.errors import InputLimitError, UnreadableInputError, bad_option, cause_of, unreadable
from mining.formats.limits import Limits
from mining.formats.options import ReadOptions
from mining.formats.report import ItemTableFacts
from mining.formats.request import Request
from mining.formats.values.cells import Coded, as_text
from mining.formats.values.names import names_a_code, role_of, words_of

_MISSING_LISTED = 100
_NAME_WORDS = {"name", "title", "label", "bezeichnung", "nom", "nombre", "nome", "libelle", "名称"}
_SIZE = re.compile(r"size|gr(ö|oe)(ß|ss)e|taille", re.IGNORECASE)


class ItemTable(NamedTuple):
    head: Head
    columns: dict[Profile, Coded]  # of its lines of data
    without_header: Callable[[], "ItemTable"]

    def texts(self, column: Profile) -> pl.Series:
        values, codes = self.columns[column]
        return values.replace("", None)[codes].alias(column.name)


def read_item_table(source: Source, encoding: str | None, limits: Limits, header: bool = True) -> ItemTable:
    request = Request(ReadOptions(header=header, encoding=encoding), limits)
    try:
        with open_container(source, request) as container:
            head = read_head(container, request)
            numbers = list(range(len(head.columns)))
            sheet = scan(container, head, Plan("long", head.columns[:1]), numbers[1:2], numbers, request)
        for question in request.doubts.questions:
            raise unreadable("ambiguous_list", f"{question.detail} Send it as plain CSV.")
        limits.check("many_items", int(sheet.kept.sum()))
    except MiningError as error:
        raise _of_the_list(error) from None
    columns = {
        head.columns[n]: Coded(as_text(values), codes[sheet.kept])
        for n, (values, codes) in sheet.facts.items()
    }
    return ItemTable(head, columns, partial(read_item_table, source, encoding, limits, False))


def _of_the_list(error: MiningError) -> MiningError:
    """The list has no option but its encoding, so other advice does not apply."""
    is_encoding, cause = error.reason == "wrong_encoding", cause_of(error)
    detail = error.detail.replace("`encoding`", "`item_table_encoding`") if is_encoding else cause
    return (InputLimitError if isinstance(error, InputLimitError) else UnreadableInputError)(
        f"item_table: {detail}",
        reason=error.reason,
        parameters=["item_table_encoding"] * is_encoding + ["item_table"],
        **error.extra | {"cause": f"The product list cannot be used. {cause}"},
    )


def with_item_table(
    data: Transactions, table: ItemTable, item_column: str, label_column: str | None, request: Request
) -> tuple[Transactions, ItemTableFacts]:
    """The list's names and categories win over the file's. Keys stay as they are."""
    options, doubts = request.options, request.doubts
    catalogue, keys = data.catalogue, data.catalogue.keys
    if not any(map(role_of, table.head.names)) and keys.is_in(table.head.names[:1]).any():
        table = table.without_header()  # what was taken for one is the line of an item
    code, rows = _code_column(table, keys, item_column)
    others = [column for column in table.columns if column is not code]
    kinds = _category_columns(table, others, catalogue, options)
    label = _label_column(table, [column for column in others if column not in kinds])
    if label_column:
        label = table.head.column(label_column, "label_column")

    def of_items(texts: pl.Series) -> pl.Series:
        return texts.extend_constant(None, 1)[rows]

    spelled = ((column.name, one_spelling(table.columns[column], options)) for column in kinds)
    categories = {name: of_items(values[codes].alias(name)) for name, (values, codes) in spelled}
    names = catalogue.labels.set(catalogue.labels == keys, None)
    if label:
        names = of_items(table.texts(label)).fill_null(names)
    elif kinds:
        finest = sorted(kinds, key=lambda column: (_is_brand(column), -len(table.columns[column].values)))
        telling = [categories[c.name] for c in finest if not c.numbers]
        sizes = [of_items(table.texts(column)) for column in others if _SIZE.search(column.name)][:1]
        names = names.fill_null(_described(keys, telling, sizes)) if telling else names
    for own in catalogue.categories:
        categories[own.name] = categories[own.name].fill_null(own) if own.name in categories else own

    labels = told_apart(keys, names)
    check_lengths(labels, request.limits)
    order = labels.arg_sort()
    catalogue = only_items(
        replace(catalogue, labels=labels, categories=tuple(categories.values())), order.to_numpy()
    )
    missing = keys.filter(rows < 0).sort()
    if len(missing):
        doubts.note(f"The product list lacks {len(missing):,} of the codes: {listed(missing)}.")
    if doubled := int(keys.is_in(_listed_two_ways(table, code, [*kinds, *filter(None, [label])])).sum()):
        doubts.note(f"The product list has differing lines for {doubled:,} codes. The first counts.")
    facts = ItemTableFacts(
        code_column=code.name,
        label_column=label.name if label else None,
        missing_count=len(missing),
        missing=missing.head(_MISSING_LISTED).to_list(),
    )
    numbers = order.arg_sort().to_numpy().astype(np.int32)
    return replace(data.relabelled(catalogue, numbers), picked_from=None), facts


def _rows_of(codes: pl.Series, keys: pl.Series) -> Int32s:
    """Each key's first line in the list, or -1.

    Spreadsheets drop a code's leading zeros and pandas adds `.0`. That and letter case are overlooked where
    it confuses no two codes.
    """
    lines = codes.to_frame("code").with_row_index("row").drop_nulls().unique("code", keep="first")
    wanted = keys.to_frame("code").with_row_index("item")
    rows = np.full(len(keys), -1, np.int32)
    for _ in "exactly", "loosely":
        pairs = wanted.join(lines, on="code")
        pairs = pairs.filter(rows[pairs["item"].to_numpy()] < 0)
        rows[pairs["item"].to_numpy()] = pairs["row"].to_numpy()
        if rows.min() >= 0:
            break
        loose = as_typed_loosely(pl.col("code")).str.replace(r"^0*(\d+?)(?:\.0)?$", "$1")
        wanted, lines = (each.with_columns(loose).unique("code", keep="none") for each in (wanted, lines))
    return rows


def _code_column(table: ItemTable, keys: pl.Series, item_column: str) -> tuple[Profile, Int32s]:
    """The one named as the file's items are or, failing that, the one that holds most of them."""
    alike = [column for column in table.columns if words_of(column.name) == words_of(item_column)]
    varied = [c for c, (values, codes) in table.columns.items() if 2 * len(values) >= len(codes) or c.role]
    for columns in alike, varied:
        found = {column: _rows_of(table.texts(column), keys) for column in columns}
        # Row numbers also hold any small code, so a name that speaks of codes counts double.
        scores = {
            c: (rows >= 0).sum() * (2 if c.role == "item" else 1.5 if c.role else 1)
            for c, rows in found.items()
        }
        if any(scores.values()):
            best = max(scores, key=lambda column: scores[column])
            return best, found[best]
    raise bad_option(
        "item_table",
        "no_code_column",
        f"None of the product list's columns ({listed(column.name for column in table.columns)}) holds "
        f"any of the file's items, such as {quoted(keys[0])}.",
    )


def _category_columns(
    table: ItemTable, columns: list[Profile], catalogue: Catalogue, options: ReadOptions
) -> list[Profile]:
    if options.category_column:
        own = {column.name.lower() for column in catalogue.categories}
        names = [n for n in options.category_column if n and (table.head.find(n) or n.lower() not in own)]
        found = (table.head.column(name, "category_column") for name in names)
        return [column for column in dict.fromkeys(found) if column in table.columns]
    # In a product list, `Type` can only be the product's.
    named = [
        Candidate(column, "category")
        for column in columns
        if (context_role(f"product {column.name}") or [None])[0] == "category"
    ]
    return [each.column for each in without_codes(named)] or [
        column
        for column in columns
        if _holds_words(column) and not column.role and not _SIZE.search(column.name)
        if 1 < len(table.columns[column].values) <= len(table.columns[column].codes) / 2
    ]


def _holds_words(column: Profile) -> bool:
    return (
        not (column.marks or column.dates)
        and column.share(lambda text: re.search(r"[^\W\d_]{2}", text)) > 0.5
    )


def _is_brand(column: Profile) -> bool:
    return not {"brand", "marke", "marca"}.isdisjoint(words_of(column.name))


def _label_column(table: ItemTable, columns: list[Profile]) -> Profile | None:
    def rank(column: Profile) -> int:
        words, is_item = set(words_of(column.name)), role_of(f"item {column.name}") == "item"
        if words & _NAME_WORDS and (is_item or words <= _NAME_WORDS):
            return 0
        if is_item:
            return 1
        values, codes = table.columns[column]
        is_prose = column.share(lambda text: "/" in text or "@" in text) < 0.5 and not _SIZE.search(
            column.name
        )
        return 2 if is_prose and len(values) > 0.8 * len(codes) else 3

    texts = [c for c in columns if _holds_words(c) and not names_a_code(c.name) and rank(c) < 3]
    return min(texts, key=rank, default=None)


def _described(keys: pl.Series, categories: list[pl.Series], sizes: list[pl.Series]) -> pl.Series:
    """Such as `APPLE SAUCE 50 OZ (26190)`: the finest category that is known, the size and the code."""
    kind = pl.coalesce(categories)
    words = pl.concat_str(kind, *sizes, separator=" ", ignore_nulls=True)
    return pl.select(pl.when(kind.is_not_null()).then(pl.format("{} ({})", words, keys))).to_series()


def _listed_two_ways(table: ItemTable, code: Profile, used: list[Profile]) -> list[str]:
    lines = pl.DataFrame(
        {str(column.number): table.columns[column].codes for column in (code, *used)}
    ).unique()
    codes = lines.to_series()
    return table.columns[code].values[codes.filter(codes.is_duplicated()).unique()].to_list()
