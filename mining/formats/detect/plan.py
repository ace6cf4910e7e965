"""What each column is for: the user's options, completed from the first rows."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from mining.formats.detect.head import Head
from mining.formats.detect.layouts import counts_items, find_layout, is_id, item_series
from mining.formats.detect.profile import LIST, NEARLY_ALL, Profile, all_differ, is_mark, is_number, pads
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import bad_option, unreadable
from mining.formats.options import Layout, ReadOptions
from mining.formats.values.names import names_a_code, speaks_of_orders
from mining.formats.values.numbers import UNKNOWN

WHICH_ITEMS = "Which column holds the items?"
WHICH_KEYS = "Which column, or which columns together, name a transaction?"

_SERIAL = re.compile(r"[2-5]\d{4}(?:[.,]\d+)?")
_PADDINGS = UNKNOWN | {"0"}
_LONG_OPTIONS = ("item_column", "quantity_column", "label_column")


@dataclass(frozen=True)
class Plan:
    layout: Layout
    items: list[Profile]
    keys: list[Profile] = field(default_factory=list)
    ignored: list[Profile] = field(default_factory=list)
    open_ended: bool = False  # cells to the right of all known columns are items too
    separator: str | None = None
    quantity: Profile | None = None
    label: Profile | None = None
    rivals: list[Profile] = field(default_factory=list)  # other columns that may be the items

    def resolve(self, options: ReadOptions, head: Head) -> ReadOptions:
        """The options that say all this outright."""

        name = head.name_of
        found: dict[str, object] = {"layout": self.layout}
        if self.keys:
            found["transaction_column"] = [name(column) for column in self.keys]
        if self.separator:
            found["item_separator"] = self.separator
        if self.layout == "long":
            found["item_column"] = name(self.items[0])
            for option, column in ("quantity_column", self.quantity), ("label_column", self.label):
                if column:
                    found[option] = name(column)
        elif self.layout == "baskets" and not (self.open_ended or options.column):
            found["item_column"] = name(self.items[0])
        elif not options.column:
            found["ignore_column"] = [name(column) for column in self.ignored if column not in self.keys]
        return options.model_copy(update=found)


def make_plan(head: Head, options: ReadOptions, doubts: Doubts) -> Plan:
    keys = head.several(options.transaction_column, "transaction_column")
    ignored = head.several(options.ignore_column, "ignore_column")
    chosen = set(head.several(options.column, "column"))
    ignored += [column for column in head.columns if column.number in head.unused and not chosen]
    free = [c for c in head.columns if c not in keys and c not in ignored and (not chosen or c in chosen)]
    # A column that is named as context gives no items, though a customer or a date may name a transaction.
    facts = _named(head, options.amount_column, options.price_column, *options.segment_column)
    facts += _named(head, *options.category_column)
    who_and_when = _named(head, options.customer_column, options.date_column)
    free = [column for column in free if chosen or column not in facts]
    if not free:
        raise bad_option("ignore_column", "no_item_column", "No column is left to take items from.")

    layout: Layout
    if options.layout != "auto":
        layout = options.layout
    elif options.item_column:
        layout = "long" if len(head.columns) > 1 and options.transaction_column != [""] else "baskets"
    else:
        layout = find_layout(head, free, bool(keys), doubts)
    if layout == "long":
        return _plan_long(head, free, keys, options, doubts)

    if layout == "baskets" and options.item_column:
        free = [head.column(options.item_column, "item_column")]
    plan = Plan(layout, free, keys, ignored)
    if not chosen and not (layout == "baskets" and options.item_column):
        plan = replace(plan, ignored=ignored + facts, open_ended=layout == "baskets")
        plan = _set_aside(plan, head, who_and_when, options, doubts)
    if layout == "baskets":
        plan = replace(plan, separator=_basket_separator(plan, head, options))
        _ask_about_padding(head, options, doubts)
    unused = _LONG_OPTIONS[1:] if layout == "baskets" else (*_LONG_OPTIONS, "item_separator")
    for option in filter(options.__getattribute__, unused):
        doubts.note(f"The {option.replace('_', ' ')} has no effect on the {layout.replace('_', '-')} layout.")
    return plan


def _named(head: Head, *names: str | None) -> list[Profile]:
    return [column for name in names if name and (column := head.find(name))]


def _basket_separator(plan: Plan, head: Head, options: ReadOptions) -> str | None:
    filled = [column for column in plan.items if any(column.cells)]
    if options.item_separator is None and len(filled) == 1:
        (only,) = filled
        if only.lists or (only.separator and only.recombines(only.separator) >= 0.6):
            return only.separator
    return options.item_separator or None


def _ask_about_padding(head: Head, options: ReadOptions, doubts: Doubts) -> None:
    rows = [] if options.missing else head.rows
    is_even = options.layout == "auto" and len(rows) >= 4 and len(set(map(len, rows))) == 1 < len(rows[0])
    for last, count in Counter(row[-1] for row in rows if row and row[-1].lower() in _PADDINGS).most_common():
        in_runs = sum(len(row) > 2 and row[-2:] == [last, last] for row in rows) >= max(3, len(rows) / 5)
        if in_runs or (is_even and count > 1 and last != "0" and pads(last, rows)):
            doubts.ask(
                "missing", f"Lines are filled up with {quoted(last)}. Is it padding, or an item?", [last, ""]
            )


def _set_aside(plan: Plan, head: Head, named: list[Profile], options: ReadOptions, doubts: Doubts) -> Plan:
    """Take no items from ids, dates and counts. The first id names the transactions."""
    if plan.layout == "baskets":
        ids, aside = _beside_baskets(plan.items, head, options, doubts)
    elif plan.layout == "one_hot":
        ids = [
            c for c in plan.items if is_id(c, head) or (c.unique and not _may_hold_marks(c) and not c.dates)
        ]
        facts = [
            c for c in plan.items if c.dates or _counts_days(c) or (c.role == "customer" and not c.absent)
        ]
        aside = [c for c in plan.items if c.role == "total" or c in facts or not _may_hold_marks(c)]
    else:
        ids = [column for column in plan.items if is_id(column, head)]
        aside = [column for column in plan.items if column.dates or _counts_days(column)]
    ids.sort(key=lambda column: (column.role != "transaction", column.role is None))
    aside = list(dict.fromkeys(ids + aside + [column for column in named if column in plan.items]))
    if len(aside) == len(plan.items) and not plan.open_ended:
        raise unreadable(
            "no_item_column",
            "No column holds items in this layout.",
            "Name the columns to use with `column`.",
        )
    keys, unused = plan.keys if options.transaction_column else ids[:1], set(aside)
    if passed := [column.name for column in aside if column not in keys]:
        doubts.note(f"Took no items from {listed(passed)}. To use them, name the columns that hold items.")
    items = [column for column in plan.items if column not in unused]
    return replace(plan, keys=keys, ignored=plan.ignored + aside, items=items)


def _counts_days(column: Profile) -> bool:
    """A spreadsheet saves a date as a number once its cell has lost its format."""
    return column.role == "date" and "date" in column.name.lower() and column.share(_SERIAL.fullmatch) == 1


def _may_hold_marks(column: Profile) -> bool:
    return not column.counts or column.share(lambda text: is_mark(text) or is_number(text)) > 0.5


def _beside_baskets(
    columns: list[Profile], head: Head, options: ReadOptions, doubts: Doubts
) -> tuple[list[Profile], list[Profile]]:
    """The ids and the other columns that stand before, or after, the cells of items."""
    if len(columns) == 1:
        return [], []
    if head.names:
        series = item_series(columns) or [column for column in columns if column.role == "item"][-1:]
        if not series:
            leading = columns[:3]
            ids = [column for column in leading if is_id(column, head)]
            return ids, [c for c in leading if c.role not in (None, "item") or counts_items(c, head)]
        named = [c for c in columns if (c.number < len(head.names) and head.names[c.number]) or c.number == 0]
        aside = [column for column in named if column not in series]
        return [column for column in aside if is_id(column, head)], aside
    first = columns[0]
    others = {cell for row in head.rows for cell in row[first.number + 1 :]}
    numeric = sum(map(is_number, others)) > len(others) / 2
    ids = []
    if first.dates or (not numeric and counts_items(first, head)):
        return [], [first]
    if first.unique and len(head.rows) >= 3 and others and not options.transaction_column:
        stems = [{cell.rstrip("0123456789") for cell in cells} for cells in (others, first.counts)]
        if first.numbered and stems[0].isdisjoint(stems[1]):
            ids = [first]
        elif first.serial and len(head.rows) >= (3 if others.isdisjoint(first.counts) else 10):
            doubts.ask(
                "transaction_column",
                "The first cell of each line counts upwards. Does it name the transaction, or is it an item?",
                [first.name, ""],
            )
            ids = [first]
    aside = [column for column in columns[1:2] if column.dates]
    last = columns[-1]
    detached = sum(len(row) == last.number + 1 and not row[-2] for row in head.rows)
    if detached >= max(3, len(head.rows) / 2) and all(last.cells) and not options.ignore_column:
        doubts.ask(
            "ignore_column",
            "The last column is filled on every line, apart from the items before it. Does it hold items?",
            [last.name, ""],
        )
        aside.append(last)
    return ids, aside


def _plan_long(
    head: Head, free: list[Profile], keys: list[Profile], options: ReadOptions, doubts: Doubts
) -> Plan:
    given = {
        option: head.column(name, option) for option in _LONG_OPTIONS if (name := getattr(options, option))
    }
    if given.get("item_column") in keys:
        raise bad_option(
            "item_column",
            "item_is_key",
            "This column also names the transactions, so no two items could meet.",
        )
    free = [column for column in free if any(column.cells) or column.role == "item"]
    free = [column for column in free if column not in given.values()]
    item = given.get("item_column")
    listing = [c for c in ([item] if item else [c for c in free if c.role == "item"] or free) if c.lists]
    if not keys and len(listing) == 1:
        # A line that lists its items is a whole transaction, whether or not anything names it.
        named = [c for c in free if c.role == "transaction"] or [
            c for c in free if is_id(c, head) and c.unique
        ]
        keys = named[:1]
        if not named and options.layout == "auto":
            return Plan("baskets", listing, separator=options.item_separator or listing[0].separator)
    keys = keys or _find_keys([c for c in free if c.role != "item"], head, doubts)
    item, *rivals = [item] if item else _find_items([c for c in free if c not in keys], head, doubts)
    quantity, label = given.get("quantity_column"), given.get("label_column")
    if options.quantity_column is None:
        quantity = find_quantity([c for c in free if c not in (item, *keys, *rivals)])
    separator = options.item_separator or None
    if options.item_separator is None:
        separator = _find_separator(item, keys, doubts)
    if separator and label:
        raise bad_option(
            "label_column",
            "label_for_several",
            "A column of names cannot name the several items of a cell.",
            "Leave it out, or leave out `item_separator`.",
        )
    return Plan("long", [item], keys, separator=separator, quantity=quantity, label=label, rivals=rivals)


def find_quantity(columns: list[Profile]) -> Profile | None:
    """By its name or, in any language, by whole numbers that are now and then negative."""
    named = [
        c for c in columns if c.role == "quantity" and c.share(lambda text: re.search(r"\d", text)) > 0.5
    ]
    signed = [
        c for c in columns if c.role is None and c.numbers and not c.fractions and 0 < c.holding("-") < 0.4
    ]
    return next(iter(named + signed), None)


def _find_keys(columns: list[Profile], head: Head, doubts: Doubts) -> list[Profile]:
    columns = [column for column in columns if column.role != "quantity"]
    if not columns:
        raise unreadable(
            "no_transaction_column",
            f"No column names the transactions: the file has {listed(c.name for c in head.columns)}.",
            "If each line is a transaction, set layout=baskets.",
        )
    roles = {
        role: [c for c in columns if c.role == role] for role in ("transaction", "customer", "id", "date")
    }
    if len(roles["transaction"]) > 1:
        roles["transaction"] = [c for c in roles["transaction"] if not c.fractions] or roles["transaction"]
    full = [column for column in columns if column.cells.count("") <= (1 - NEARLY_ALL) * len(column.cells)]
    # Shopify calls its order number `Name`, and fills `Id` and `Receipt Number` on some lines only.
    running = [c for c in full if c.role in (None, "id") and c.in_runs and c.coded and not c.unique]
    running = [column for column in running if not (column.times and column.number)]
    if len(roles["transaction"]) == 1 and (roles["transaction"][0] in full or not running):
        return roles["transaction"]
    if len(columns) == 1 and not columns[0].fractions and not columns[0].dates:
        return columns
    if len(head.columns) == 2 and (not head.names or (columns[0].grouped and not columns[-1].grouped)):
        return columns[:1]
    people = roles["customer"] or [column for column in roles["id"] if not column.unique]
    if len(people) == 1 and not (
        roles["transaction"] or roles["date"] or any(c.grouped for c in columns if c is not people[0])
    ):
        return people
    named = [column for column in full if speaks_of_orders(column.name) and not column.fractions]
    running = [c for c in running if all(2 * len(c.counts) >= len(person.counts) for person in people)]
    running = [column for column in running if named or column not in head.order_lines[1:]]
    if named or running:
        likely = (named or running)[:1]
    elif roles["transaction"]:
        likely = roles["transaction"][:1]
    elif people:  # a visit is a customer's day, but ratings and clicks each have a moment of their own
        likely = people[:1] + [column for column in roles["date"] if not column.times][:1]
    else:
        likely = [column for column in head.order_lines[:1] if column in columns] or sorted(
            columns, key=lambda c: (c.times or c.fractions or c.dates, not c.grouped, c.role != "id")
        )[:1]
    doubts.ask(
        "transaction_column",
        f"{WHICH_KEYS} Perhaps {' and '.join(quoted(column.name) for column in likely)}.",
        [head.name_of(*likely), *map(head.name_of, likely + named + roles["transaction"] + columns)],
    )
    return likely


def _find_items(columns: list[Profile], head: Head, doubts: Doubts) -> list[Profile]:
    """The likeliest column first, then the others that its name leaves open."""
    named = [column for column in columns if column.role == "item"]
    named = [column for column in named if any(column.cells)] or named
    if len(named) > 1 and all(column.lists or column.numbers for column in named):
        named = [column for column in named if not column.numbers] or named
    if named:
        return sorted(named, key=lambda c: (c.digits, not names_a_code(c.name), -len(c.counts)))
    plausible = [c for c in columns if c.role in (None, "id") and not c.fractions and not c.dates]
    plausible = [column for column in plausible if column.lists] or plausible
    if not plausible:
        raise unreadable(
            "no_item_column",
            "No column looks like one of items.",
            "Name it with `item_column`, or choose another `layout`.",
        )
    shown = head.order_lines[1:]
    plausible.sort(key=lambda c: (c not in shown, c.times or c.unique, c.digits, c.numbers, -len(c.counts)))
    if len(plausible) > 1:
        doubts.ask("item_column", WHICH_ITEMS, [column.name for column in plausible])
    return plausible[:1]


def _find_separator(item: Profile, keys: list[Profile], doubts: Doubts) -> str | None:
    """Cells list items if each transaction has one line. Otherwise a comma is most likely part of a name."""
    if item.separator == LIST:
        return LIST
    one_line_each = all_differ(
        ids for ids in zip(*(column.cells for column in keys), strict=True) if any(ids)
    )
    mark = item.separator
    if one_line_each and mark and (item.recombines(mark) >= 0.5 or item.holding(mark) >= 0.5):
        return mark
    if one_line_each and not mark and item.holding(" ") >= 0.5 and item.recombines(" ") >= 0.8:
        mark = " "
    elif not (mark and item.lists and _parts_stand_alone(item, mark)):
        return None
    example = next(text for text in item.counts if mark in text)
    doubts.ask(
        "item_separator",
        f"Is {quoted(example)} several items, separated by {mark!r}, or one?",
        [mark, ""],
    )
    return mark


def _parts_stand_alone(item: Profile, mark: str) -> bool:
    parts = {part.strip() for text in item.counts if mark in text for part in text.split(mark)} - UNKNOWN
    return len(parts & item.counts.keys()) >= 0.2 * len(parts)
