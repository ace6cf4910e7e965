"""The requests and answers of the result routes, as the OpenAPI document describes them."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from app.api.parameters import RequestBody
from mining.core.options import Items

_ITEMSET: dict[str, Any] = {"items": ["bread", "butter"], "count": 412, "support": 0.0824}


class ResultRow(BaseModel):
    """The columns depend on the job's kind. An undefined or infinite measure is null."""

    model_config = ConfigDict(extra="allow", json_schema_extra={"examples": [_ITEMSET]})

    items: list[str] | None = Field(None, description="An itemset, sorted.")
    antecedent: list[str] | None = Field(None, description="A rule's left side.")
    consequent: list[str] | None = Field(None, description="A rule's right side.")
    count: int | None = Field(None, description="The number of transactions that hold all the items.")
    support: float | None = Field(None, description="The same, as a fraction of all transactions.")


class ResultPage(BaseModel):
    data: list[ResultRow]
    total: int | None = Field(
        description="How many rows match, over all pages. Null only while `max_overlap` on a very large "
        "result has not been worked out to its end."
    )
    next_cursor: str | None = Field(description="The `cursor` of the next page; null on the last.")


class Itemset(RequestBody):
    model_config = ConfigDict(json_schema_extra={"examples": [{"items": ["bread", "butter"]}]})

    items: Items = Field(min_length=1)


class Presence(BaseModel):
    """An absent itemset also gets the facts behind the reason, such as its count, closure and bounds."""

    model_config = ConfigDict(extra="allow")

    items: list[str]
    found: bool
    row: ResultRow | None = Field(description="The itemset's row; in a result of rules, the first rule.")
    rules: list[ResultRow] | None = Field(
        None, description="In a result of rules, those whose two sides together are exactly these items."
    )
    reason: str | None = Field(description="Why it is absent, as a stable code.")
    detail: str | None = Field(description="The same in words.")


class Basket(Itemset):
    items: Items = Field(description="What the basket holds.")
    limit: int = Field(10, ge=1, le=10_000, description="The most items to recommend.")
    by: str = Field("confidence", max_length=100, description="The measure that ranks the rules.")


class Recommendation(BaseModel):
    item: str
    rule: ResultRow = Field(description="The best rule whose antecedent is in the basket and that gives it.")


class Recommendations(BaseModel):
    data: list[Recommendation]
    total: int = Field(description="How many items are listed.")
    next_cursor: None = Field(description="There is one page; `limit` sets its length.")
    unknown_items: list[str] = Field(description="Items of the basket that the rules' dataset lacks.")


def _filter(name: str, schema: dict[str, Any], description: str) -> dict[str, Any]:
    return {"name": name, "in": "query", "required": False, "schema": schema, "description": description}


_NAMES = {"type": "array", "items": {"type": "string"}}
_NUMBER, _COUNT, _FLAG = {"type": "number"}, {"type": "integer", "minimum": 0}, {"type": "boolean"}

# Which filters apply depends on the result's columns, so the routes check them and FastAPI does not.
FILTERS = {
    "x-open-parameters": True,
    "parameters": [
        _filter("contains", _NAMES, "Keep rows that hold all of these items; in a rule, on either side."),
        _filter("excludes", _NAMES, "Drop rows that hold any of these items."),
        _filter("antecedent_contains", _NAMES, "Keep rules with all of these items on the left."),
        _filter("consequent_contains", _NAMES, "Keep rules with all of these items on the right."),
        _filter("item_contains", _NAMES, "Keep the recommendations of this item."),
        _filter("min_length", _COUNT, "The fewest items in a row; in a rule, both sides together."),
        _filter("max_length", _COUNT, "The most items in a row."),
        _filter("min_count", _NUMBER, "Every number column has an inclusive `min_` and `max_` like this."),
        _filter("max_count", _NUMBER, "The highest count."),
        _filter("min_support", _NUMBER, "The lowest support."),
        _filter("min_confidence", _NUMBER, "The lowest confidence of a rule."),
        _filter("min_lift", _NUMBER, "The lowest lift of a rule."),
        _filter("min_customer_count", _NUMBER, "The fewest different customers."),
        _filter("max_top_customer_share", _NUMBER, "The most of a row's count that one customer may make."),
        _filter("min_amount", _NUMBER, "The least money spent on a row's items."),
        _filter("min_ratio", _NUMBER, "The lowest ratio to the expected count, or to the other group."),
        _filter("max_ratio", _NUMBER, "The highest such ratio."),
        _filter("significant", _FLAG, "Keep the rows that are significant, or are not."),
        _filter("productive", _FLAG, "Keep the rows that their own parts do not explain, or the others."),
        _filter("known", _FLAG, "Keep the itemsets that were given as known, or the others."),
        _filter(
            "verdict",
            _NAMES,
            "Keep the rows of a recount with any of these verdicts, such as `holds`, `gone` and `chance`.",
        ),
        _filter(
            "sort",
            {"type": "string"},
            "A column or `length`: `lift` rises, `-lift` falls, and `-lift,count` breaks ties. "
            "An infinite value is the largest, and an undefined one comes last.",
        ),
        _filter(
            "max_overlap", _COUNT, "Skip a row that shares more items than this with one already listed."
        ),
    ],
}
