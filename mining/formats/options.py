"""How to read a file: one model, shared by the library, the command line and the HTTP query."""

import io
import os
from functools import cache
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

Layout = Literal["baskets", "long", "one_hot", "table"]

DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " ", "none": ""}


_time_zones = cache(available_timezones)  # it walks a folder


def _as_text(path: object) -> object:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


class ReadOptions(BaseModel):
    """What is left out is worked out from the file, or asked. Columns go by name or by position from 1."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    layout: Literal["auto", "baskets", "long", "one_hot", "table"] = Field(
        default="auto",
        description="`baskets`: a line a transaction. `long`: a line an item. `one_hot`: a column an item. "
        "`table`: items are `column=value`.",
    )
    transaction_column: list[str] = Field(
        default=[],
        description="The column, or columns, that name a transaction. An empty value means none does.",
    )
    item_column: str | None = Field(default=None, description="The column that holds the items.")
    item_separator: str | None = Field(
        default=None,
        max_length=10,
        description="Splits a cell into items; `list` reads `[a, b]`. An empty value splits none.",
    )
    quantity_column: str | None = Field(
        default=None, description="Lines with zero or less here are left out. An empty value keeps them all."
    )
    label_column: str | None = Field(
        default=None, description="Shows an item by its commonest name in this column."
    )
    customer_column: str | None = Field(default=None, description="Who bought. An empty value means none.")
    date_column: str | None = Field(default=None, description="When. An empty value means none.")
    amount_column: str | None = Field(
        default=None, description="What a line came to. An empty value means no money is kept."
    )
    price_column: str | None = Field(
        default=None, description="In place of `amount_column`: a price, to be multiplied by the quantity."
    )
    segment_column: list[str] = Field(
        default=[],
        max_length=50,
        description="A fact about a transaction, such as its store or country. An empty value means none.",
    )
    category_column: list[str] = Field(
        default=[],
        max_length=50,
        description="A fact about an item, such as its department, in the file or in the `item_table`. "
        "An empty value means none.",
    )
    item_table: Annotated[str | None, BeforeValidator(_as_text)] = Field(
        default=None, description="The path of a product list, which gives labels and categories by code."
    )
    item_table_encoding: str | None = Field(default=None, description="As `encoding`, for the `item_table`.")
    column: list[str] = Field(default=[], description="Take items from these columns only.")
    ignore_column: list[str] = Field(default=[], description="Take no items from these columns.")
    missing: list[str] = Field(default=[], description="Values that mean no item, such as `NONE`.")
    trim: str | None = Field(
        default=None,
        max_length=20,
        description="Characters to take off both ends of each label, such as `[]'`.",
    )
    bins: int | None = Field(
        default=None, ge=2, le=100, description="How many ranges a table's numbers are cut into (default 4)."
    )
    case: Literal["merge", "keep"] | None = Field(
        default=None, description="What to do with labels that differ only in letter case."
    )
    where: list[str] = Field(
        default=[],
        max_length=100,
        description="Keeps lines by text, number or date: `Country!=France`, `Date>=2025-07-01`.",
    )
    date_order: Literal["day_first", "month_first"] | None = Field(
        default=None, description="How to read dates such as 01/02/2025."
    )
    time_zone: str | None = Field(
        default=None,
        description="The clock on which to put times that have an offset, such as `Europe/Paris`.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        default=None, description="How to read numbers such as 1,234."
    )
    fill_down: bool | None = Field(
        default=None, description="Whether a line with no transaction id belongs to the transaction above it."
    )
    delimiter: str | None = Field(
        default=None, description="One character, or `comma`, `semicolon`, `tab`, `pipe`, `space` or `none`."
    )
    header: bool | None = Field(default=None, description="Whether the first line names the columns.")
    skip_lines: int | None = Field(
        default=None, ge=0, le=1000, description="How many lines lie above the table."
    )
    encoding: str | None = Field(
        default=None, description="The text encoding, such as `cp1252` (default UTF-8)."
    )
    sheet: str | None = Field(
        default=None, description="The worksheet of a workbook, by name or position from 1."
    )

    file: str | None = Field(default=None, description="Which file of a zip archive.")

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone and zone != "UTC" and (zone not in _time_zones() or "/" not in zone):
            raise ValueError("not a known time zone; try UTC or America/New_York")
        return zone

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter == "\\t":
            return "tab"
        if delimiter is None or delimiter in DELIMITER_NAMES:
            return delimiter
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError(f"give one ASCII character, not a quote, or one of {', '.join(DELIMITER_NAMES)}")
        return delimiter

    @field_validator("encoding", "item_table_encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("not a known text encoding; try utf-8, cp1252 or utf-16") from None
        return encoding

    @model_validator(mode="after")
    def _one_kind_of_money(self) -> Self:
        if self.amount_column and self.price_column:
            raise ValueError("give amount_column or price_column, not both")
        return self

    def following(self, earlier: "ReadOptions") -> "ReadOptions":
        """With an earlier reading's options for those not given. Its `where` picked another part."""
        given = self.model_dump(exclude_defaults=True)
        dropped: dict[str, object] = {"where": []}
        if given.keys() & {"amount_column", "price_column"}:
            dropped |= {"amount_column": None, "price_column": None}
        return earlier.model_copy(update=dropped | given)
