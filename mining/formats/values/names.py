"""What a column's name says about its contents."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Role = Literal["transaction", "customer", "item", "quantity", "date", "place", "id", "total"]

CODE = "id ids no nr num number numero code codigo key ref reference uuid n"
CUSTOMER = (
    "customer cust member user client patient student visitor shopper household account kunde kunden cliente"
)
PLACE = "store shop branch outlet till register terminal filiale tienda loja"
_FILLER = f"{CODE} de do da of du del"
# For each role: the words of which a name needs one, and the words that may stand beside it.
_VOCABULARY: dict[Role, tuple[str, str]] = {
    "transaction": (
        "transaction transactions trans txn trx tx tid order orders invoice basket receipt ticket bill cart "
        "session visit sale purchase encounter bon beleg bestellung bestell auftrag auftrags rechnung "
        "rechnungs transaktion commande facture panier pedido factura orden venta venda compra transacao "
        "transaccion ordine scontrino transaksi заказ чек 订单 订单号 订单编号 注文番号",
        f"{_FILLER} sales pos",
    ),
    "customer": (CUSTOMER, f"{_FILLER} name"),
    "quantity": (
        "quantity quantities qty qnty units menge anzahl quantite qte cantidad quantidade qtd qtde quantita "
        "aantal jumlah количество 数量",
        "item items line lineitem order ordered product sold purchased sales transaction net refund shipped",
    ),
    "item": (
        "item items lineitem itemset product products prod sku article stockcode description upc ean "
        "gtin barcode asin goods artikel produkt produit produits producto productos articulo produto "
        "produtos prodotto articolo produk barang товар 商品 商品名称 商品名",
        f"{_FILLER} name names nome nom nombre nama desc title line lineitem list purchased bought variant "
        "detail menu stock",
    ),
    "date": (
        "date datetime timestamp datum fecha data day time",
        f"{_FILLER} order invoice transaction purchase sale sales bill receipt visit",
    ),
    "place": (PLACE, f"{_FILLER} name"),
    "total": ("total totals sum summe gesamt", "grand row items"),
}
_SETS = {
    role: (set(core.split()), set(f"{core} {rest}".split())) for role, (core, rest) in _VOCABULARY.items()
}
_CODE_WORDS = set(CODE.split())
_ENDINGS = re.compile(r"(?<=[a-z]{3})(id|no|nr|num|number|nummer|code|name|date|description|desc)$")
_KNOWN_WORDS = {word for _, words in _SETS.values() for word in words}


def words_of(name: str) -> list[str]:
    plain = "".join(c for c in unicodedata.normalize("NFD", name[:100]) if not "\u0300" <= c <= "\u036f")
    words = []
    for word in re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])|\(s\)", " ", plain).lower()):
        stem = _ENDINGS.sub("", word)
        joined = word not in _KNOWN_WORDS and stem != word and stem in _KNOWN_WORDS | {"passenger", "row"}
        words += [stem, word[len(stem) :].replace("nummer", "nr")] if joined else [word]
    return words


@lru_cache(4096)
def role_of(name: str) -> Role | None:
    """A name with dots, as nested records give, is judged whole and then by its last part."""
    return _role(name) or _role(name.rstrip(".").rpartition(".")[2])


def _role(name: str) -> Role | None:
    words = words_of(name)
    found = set(words)
    if found == {"stock", "code"}:
        return "item"
    for role, (core, allowed) in _SETS.items():
        if found & core and found <= allowed:
            return role
    if found and (found <= _CODE_WORDS | {"index", "row", "unnamed", "level", "0"} or words[-1] == "id"):
        return None if found <= {"0", "level", "n"} else "id"
    return None


def speaks_of_orders(name: str) -> bool:
    """As `amazon-order-id` does, and `order-item-id` and `order-status` do not."""
    words = set(words_of(name))
    is_order_id = bool(words & _SETS["transaction"][0] and words & _CODE_WORDS)
    return role_of(name) == "transaction" or (is_order_id and not words & {"item", "line", "product"})


def names_a_code(name: str) -> bool:
    """Whether the values are identifiers, even where they look like numbers or words."""
    return not {
        *_CODE_WORDS - {"n", "num", "number", "no"},
        "sku",
        "stockcode",
        "zip",
        "zipcode",
        "postcode",
    }.isdisjoint(words_of(name))


def stem_of(name: str) -> str | None:
    """`Item` for `Item 3`; None for a name that does not end in a number."""
    numbered = re.fullmatch(r"(\D{0,60}?)[\s_.:#-]{0,3}\d+", name)
    return numbered[1].lower() if numbered else None
