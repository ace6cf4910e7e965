"""Makes the sample: products bought independently, some more often, with a few bundles among them."""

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

# From the most popular down.
_PRODUCTS = (
    "milk, bread, bananas, eggs, apples, yogurt, coffee, cheddar, potatoes, tomatoes, butter, onions, "
    "chicken, orange juice, sparkling water, carrots, chocolate, rice, tea, crisps, beer, lettuce, ham, "
    "biscuits, cucumber, red wine, oats, lemons, spaghetti, frozen peas, sugar, ice cream, flour, olive oil, "
    "salmon, toilet paper, avocados, tomato sauce, mushrooms, honey, strawberries, washing-up liquid, "
    "parmesan, jam, sausages, limes, tortilla chips, toothpaste, mozzarella, peanut butter, basil, salsa, "
    "tofu, noodles, cat food, soy sauce, baking powder, charcoal, tonic water, gin, nappies, baby wipes, "
    "marshmallows, cocoa"
)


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


def orders_csv() -> str:
    rng = random.Random(_SEED)
    products = _PRODUCTS.split(", ")
    popularity = [1 / (rank + 4) for rank in range(len(products))]
    lines = ["order_id,date,store,product,quantity"]
    for number in range(_ORDER_COUNT):
        day = _FIRST_DAY + timedelta(number * ((_LAST_DAY - _FIRST_DAY).days + 1) // _ORDER_COUNT)
        (store,) = rng.choices(_STORES, (3, 5, 2))
        basket = rng.choices(products, popularity, k=1 + int(rng.expovariate(1 / _MEAN_LOOSE_PRODUCTS)))
        for bundle in BUNDLES:
            if rng.random() < bundle.share and bundle.first_day <= day <= bundle.last_day:
                basket += [product for product in bundle.products if rng.random() < _TAKES_BUNDLE_PART]
        for product in dict.fromkeys(basket):
            (quantity,) = rng.choices((1, 2, 3, 4), (70, 20, 6, 4))
            lines.append(f"{10001 + number},{day},{store},{product},{quantity}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    ORDERS.write_text(orders_csv(), encoding="utf-8", newline="\n")
