"""Makes the sample: products bought independently, some more often, with a few bundles among them.

Three traps look like bundles and are none: one household's standing order, a season, and a pair of variants.
"""

import random
from datetime import date, timedelta
from typing import NamedTuple

from app.sample import ORDERS

_SEED = 7
_ORDER_COUNT = 3000
_FIRST_DAY, _LAST_DAY = date(2025, 1, 1), date(2026, 6, 30)
_STORES = ("Harbour", "Market Square", "Station")
_MEAN_LOOSE_PRODUCTS = 3.2
_TAKES_BUNDLE_PART = 0.9  # shoppers sometimes have one part at home

_HOUSEHOLDS = 600
_GUEST_SHARE = 0.04

# From the most popular down: each product's name, category and price.
_PRODUCTS = """
milk, dairy, 1.15; bread, bakery, 1.60; bananas, fruit, 1.05; eggs, eggs, 2.40; apples, fruit, 1.90;
yogurt, dairy, 1.35; coffee, hot drinks, 4.80; cheddar, cheese, 3.20; potatoes, vegetables, 1.70;
tomatoes, vegetables, 1.45; butter, dairy, 2.30; onions, vegetables, 0.95; chicken, meat, 5.60;
orange juice, soft drinks, 2.10; sparkling water, soft drinks, 0.70; carrots, vegetables, 0.65;
chocolate, sweets, 1.80; rice, pasta and rice, 1.55; tea, hot drinks, 2.75; crisps, snacks, 1.50;
beer, alcohol, 5.50; lettuce, vegetables, 0.90; ham, meat, 2.60; biscuits, sweets, 1.25;
cucumber, vegetables, 0.85; red wine, alcohol, 7.90; oats, cereals, 1.20; lemons, fruit, 1.10;
spaghetti, pasta and rice, 1.05; frozen peas, frozen, 1.40; sugar, sugar and spreads, 1.10;
ice cream, frozen, 3.75; flour, cereals, 1.30; olive oil, oils, 6.40; salmon, fish, 6.20;
toilet paper, household, 4.25; avocados, fruit, 1.95; tomato sauce, sauces, 1.85; mushrooms, vegetables, 1.30;
honey, sugar and spreads, 3.40; strawberries, fruit, 2.80; washing-up liquid, household, 1.45;
parmesan, cheese, 3.90; jam, sugar and spreads, 1.95; sausages, meat, 3.30; limes, fruit, 1.20;
tortilla chips, snacks, 1.75; toothpaste, toiletries, 2.20; mozzarella, cheese, 1.25;
peanut butter, sugar and spreads, 2.45; basil, herbs, 0.80; salsa, sauces, 1.90; tofu, meat-free, 2.15;
noodles, pasta and rice, 1.35; cat food, pets, 4.10; soy sauce, sauces, 1.65; baking powder, baking, 1.15;
charcoal, household, 5.90; tonic water, soft drinks, 1.40; gin, alcohol, 17.50; nappies, baby, 8.90;
baby wipes, toiletries, 1.60; marshmallows, sweets, 1.30; cocoa, hot drinks, 2.90
"""
_TRAP_PRODUCTS = """
oat milk, dairy, 1.90; rye crackers, snacks, 1.70; sardines, fish, 1.45; mince pies, bakery, 2.50;
mulled wine, alcohol, 5.75; candles, household, 3.20; blue mug, kitchen, 4.50; green mug, kitchen, 4.50
"""
STANDING_ORDER = ("oat milk", "rye crackers", "sardines")
SEASON = ("mince pies", "mulled wine", "candles")
VARIANTS = ("blue mug", "green mug")
_STANDING_EVERY = 55  # orders
_IN_SEASON_SHARE = 0.35  # of the orders of November and December, for each product on its own
_VARIANTS_SHARE = 0.025


class Bundle(NamedTuple):
    products: tuple[str, ...]
    share: float  # of orders
    first_day: date = _FIRST_DAY
    last_day: date = _LAST_DAY


BUNDLES = (
    Bundle(("spaghetti", "tomato sauce", "parmesan"), 0.07),
    Bundle(("tortilla chips", "salsa", "avocados"), 0.05),
    Bundle(("flour", "sugar", "butter", "baking powder"), 0.04),
    Bundle(("gin", "tonic water", "limes"), 0.03),
    Bundle(("nappies", "baby wipes"), 0.03),
    Bundle(("cocoa", "marshmallows"), 0.05, last_day=date(2025, 9, 30)),
    Bundle(("tofu", "noodles", "soy sauce"), 0.06, first_day=date(2026, 1, 1)),
)


def _facts(listing: str) -> dict[str, str]:
    """By product, its category and price as cells."""
    entries = (entry.strip().split(", ") for entry in listing.split(";"))
    return {name: f"{category},{price}" for name, category, price in entries}


def _customer_and_traps(number: int, day: date, rng: random.Random) -> tuple[str, list[str]]:
    products = [product for product in SEASON if day.month >= 11 and rng.random() < _IN_SEASON_SHARE]
    products += VARIANTS * (rng.random() < _VARIANTS_SHARE)
    if number % _STANDING_EVERY == 7:
        return "H1000", [*products, *STANDING_ORDER]
    household = 1001 + int(_HOUSEHOLDS * rng.random() ** 1.5)
    return "guest" if rng.random() < _GUEST_SHARE else f"H{household}", products


def orders_csv() -> str:
    rng, context_rng = random.Random(_SEED), random.Random(_SEED + 1)
    products, facts = list(_facts(_PRODUCTS)), _facts(_PRODUCTS) | _facts(_TRAP_PRODUCTS)
    popularity = [1 / (rank + 4) for rank in range(len(products))]
    lines = ["order_id,date,store,customer,product,category,price,quantity"]
    for number in range(_ORDER_COUNT):
        day = _FIRST_DAY + timedelta(number * ((_LAST_DAY - _FIRST_DAY).days + 1) // _ORDER_COUNT)
        (store,) = rng.choices(_STORES, (3, 5, 2))
        basket = rng.choices(products, popularity, k=1 + int(rng.expovariate(1 / _MEAN_LOOSE_PRODUCTS)))
        for bundle in BUNDLES:
            if rng.random() < bundle.share and bundle.first_day <= day <= bundle.last_day:
                basket += [product for product in bundle.products if rng.random() < _TAKES_BUNDLE_PART]
        quantities = {
            product: rng.choices((1, 2, 3, 4), (70, 20, 6, 4))[0] for product in dict.fromkeys(basket)
        }
        customer, traps = _customer_and_traps(number, day, context_rng)
        for product, quantity in (quantities | dict.fromkeys(traps, 1)).items():
            lines.append(f"{10001 + number},{day},{store},{customer},{product},{facts[product]},{quantity}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    ORDERS.write_text(orders_csv(), encoding="utf-8", newline="\n")
