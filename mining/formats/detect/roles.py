"""Which columns may say who, when, where, how much and of what kind. The whole file then settles it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from mining.formats.detect.head import Head
from mining.formats.detect.plan import Plan, find_quantity
from mining.formats.detect.profile import Profile
from mining.formats.doubts import Doubts, quoted
from mining.formats.options import ReadOptions
from mining.formats.values.dates import is_date
from mining.formats.values.names import CODE, CUSTOMER, PLACE, names_a_code, words_of

ContextRole = Literal["customer", "date", "amount", "price", "segment", "category", "currency"]
# Who says that a column has its role: the user, the dataset that this one is `like`, or only its name.
Warrant = Literal["named", "inherited", "guessed"]

_ORDER = "order invoice transaction trans txn purchase sale sales bill receipt visit basket bestell pedido"
_ITEM = "item items line lineitem product prod article artikel produit producto produto"
_WHEN = "date datetime timestamp datum fecha data day time dt ts at on utc local de da do 日期"
_MONEY = (
    "amount amt sales revenue value total subtotal spend spent turnover umsatz betrag gesamtpreis summe "
    "importe montant valor importo totale totalprice linetotal 金额 金額 сумма"
)
_PRICE = "price unitprice preis einzelpreis prix precio preco prezzo prijs harga 单价 単価 цена"
_IN_MONEY = f"{_ITEM} {_ORDER} usd eur gbp in of de"
_CATEGORY = (
    "category categories subcategory department dept aisle brand commodity genre kategorie warengruppe marke "
    "categorie rayon categoria departamento marca 类别 分类 категория"
)
_NAMED = f"{CODE} name desc description de do da"
# A name needs one word of each of the first lists, and has no word outside them and the last. That keeps
# out discounts, taxes, costs and shipping dates. Of two columns for one role, the earlier entry wins.
_NAMES: list[tuple[ContextRole, *tuple[str, ...]]] = [
    ("customer", CUSTOMER, "unique", CODE),
    (
        "customer",
        f"{CUSTOMER} buyer loyalty",
        "id no nr num number numero code codigo key uuid card",
        "de do da",
    ),
    ("customer", "email mail", f"{CUSTOMER} buyer billing e address"),
    ("customer", f"{CUSTOMER} buyer", f"{CODE} name full username"),
    ("date", _WHEN, f"{_ORDER} ordered purchased", "created placed of"),
    ("date", f"{_WHEN} orderdate invoicedate", "created placed event"),
    ("date", _WHEN, "paid payment payments processed", ""),
    ("amount", _MONEY, "net netto", f"{_IN_MONEY} price"),
    ("amount", f"{_MONEY} extended ext", "line lineitem item extended ext", f"{_IN_MONEY} price"),
    ("amount", _MONEY, f"{_IN_MONEY} price paid"),
    ("amount", _MONEY, "gross brutto", _IN_MONEY),
    ("price", _PRICE, f"{_IN_MONEY} unit per each selling net unitario unitaire"),
    ("price", "cost", "item", ""),  # as WooCommerce calls a price
    ("segment", f"{PLACE} location site magasin 门店", f"{_NAMED} location"),
    ("segment", "country land pays pais 国家", f"{_NAMED} ship shipping billing customer"),
    ("segment", "channel platform kanal canal", f"{_NAMED} sales order"),
    ("segment", "region market territory state province city", f"{_NAMED} sales store"),
    ("segment", "segment", "customer"),
    ("segment", "type group tier", "customer store", ""),
    ("category", _CATEGORY, f"{_NAMED} {_ITEM} sub main level 1 2 3 4 l"),
    ("category", "type group family class division section", _ITEM, f"{_NAMED} sub"),
    ("currency", "currency wahrung devise moneda moeda", f"{CODE} {_ORDER}"),
]
_WORDS = [(role, [set(words.split()) for words in lists]) for role, *lists in _NAMES]
_OTHER_DATES = re.compile(
    r"ship|deliver|birth|dob|due|updat|modif|sign|join|regist|since|expir|cancel|refund|return|fulfil|"
    r"releas|launch|promis|first|last|end|versand|liefer|geburt",
    re.IGNORECASE,
)
_ONE_OF: tuple[ContextRole, ...] = ("customer", "date", "amount", "price")


class Candidate(NamedTuple):
    column: Profile
    role: ContextRole
    warrant: Warrant = "guessed"
    rank: int = 0  # lower is likelier


@dataclass(frozen=True)
class Roles:
    candidates: list[Candidate]
    time: Profile | None  # the time of day, where it stands apart from the date
    quantity: Profile | None  # what a price is multiplied by, even if it leaves no line out
    maybe_quantity: Profile | None  # looks like one, under a name that does not say so

    def of(self, *roles: ContextRole) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.role in roles]

    @property
    def columns(self) -> list[int]:
        beside = self.time if self.of("date") else None, self.quantity if self.of("amount", "price") else None
        return sorted({c.number for c in (*beside, *(each.column for each in self.candidates)) if c})


@lru_cache(4096)
def context_role(name: str) -> tuple[ContextRole, int] | None:
    """With its rank. A nested field's name is judged whole, and then without the list that holds it."""
    name = "line total" if name == "item-price" else name  # in Amazon's reports it is for all the units
    inner = re.sub(r"^(?:\w*(?:lines?|items?|products?|orders?)\.)+", "", name, flags=re.IGNORECASE)
    for words in set(words_of(name)), set(words_of(inner)):
        for rank, (role, lists) in enumerate(_WORDS):
            if all(words & needed for needed in lists[:-1]) and words <= set().union(*lists):
                return role, rank
    return None


def find_roles(head: Head, plan: Plan, options: ReadOptions, given: frozenset[str], doubts: Doubts) -> Roles:
    """`given` names the options that the user set. Guesses are among the columns that give no items."""
    taken = {*plan.items, plan.label, plan.quantity}
    spare = [column for column in head.columns if column not in taken]
    candidates: list[Candidate] = []
    settled: set[ContextRole] = set()
    for role in (*_ONE_OF, "segment", "category"):
        option = f"{role}_column"
        value = getattr(options, option)
        if value in (None, []):
            continue
        settled |= {"amount", "price"} if role in ("amount", "price") and value else {role}
        for name in dict.fromkeys(filter(None, [value] if isinstance(value, str) else value)):
            if role == "category" and options.item_table and not head.find(name):
                continue
            if option in given or head.find(name):
                warrant: Warrant = "named" if option in given else "inherited"
                candidates.append(Candidate(head.column(name, option), role, warrant))
            else:
                doubts.note(f"The file has no column {quoted(name)}, so that {role} is left empty.")
    if options.amount_column == "" and not options.price_column:
        settled.add("price")
    named = {candidate.column for candidate in candidates}
    guesses = [guess for column in spare if column not in named and (guess := guess_role(column, plan))]
    guesses = [guess for guess in without_codes(guesses) if guess.role not in settled]
    candidates += sorted(guesses, key=lambda guess: 0 if guess.role == "category" else guess.rank)

    times = [c for c in spare if c.dates and not c.share(is_date) and not _OTHER_DATES.search(c.name)]
    others = [column for column in spare if column not in (*plan.keys, *(c.column for c in candidates))]
    quantity = plan.quantity or (find_quantity(others) if plan.layout == "long" else None)
    unnamed = next((column for column in others if not quantity and _counts_units(column)), None)
    return Roles(list(dict.fromkeys(candidates)), times[0] if len(times) == 1 else None, quantity, unnamed)


def guess_role(column: Profile, plan: Plan) -> Candidate | None:
    role, rank = context_role(column.name) or (None, len(_NAMES))
    if column.dates and column.nearly_all(is_date):
        is_other = role != "date" and _OTHER_DATES.search(column.name)
        return None if is_other else Candidate(column, "date", rank=rank if role == "date" else len(_NAMES))
    if role == "date":
        # A count of days or seconds is a date only by its name, unless it is as large as a Unix time.
        says_date = re.search("date|datum|fecha|stamp", column.name, re.IGNORECASE) and not column.dates
        return Candidate(column, role, rank=rank) if says_date or column.times or not column.counts else None
    if role is None or (role == "category" and plan.layout != "long"):
        return None
    return Candidate(column, role, rank=rank)


def without_codes(guesses: list[Candidate]) -> list[Candidate]:
    """Of `store_id` and `store_name`, the second says the same more clearly."""

    def subject(guess: Candidate) -> frozenset[str]:
        return frozenset(words_of(guess.column.name)) - set(_NAMED.split())

    spelled = {subject(guess) for guess in guesses if not names_a_code(guess.column.name)}
    return [
        guess
        for guess in guesses
        if guess.role not in ("segment", "category")
        or not (names_a_code(guess.column.name) and subject(guess) in spelled)
    ]


def _counts_units(column: Profile) -> bool:
    """Small whole numbers, most often 1, that do not merely number an order's lines."""
    if column.role or not column.numbers or column.fractions or column.marks or len(column.counts) < 2:
        return False
    is_position = re.search("line|pos|seq|week|day|month|hour|#", column.name, re.IGNORECASE)
    return not is_position and column.share(lambda text: len(text.removesuffix(".0")) == 1) > 0.5
