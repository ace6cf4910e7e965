"""Generated orders, in the columns that shop systems export, read rightly by the first choice each time."""

import csv
import io
import random
from collections import namedtuple
from datetime import datetime, timedelta

import pytest

from tests.files import amounts_of, by_first_choices

Product = namedtuple("Product", "name sku price category")
Line = namedtuple("Line", "order position customer when product quantity order_total")

NAMES = ["Tea - Green", "Tea - Black", "Scone", "Mug, large", "Jam", "Teapot", "Honey", "Gift card", "Tray"]
PRODUCTS = [
    Product(name, f"SKU-{n}" if n % 4 else "", 2.5 + 1.25 * n, ["Pantry", "Home"][n % 2])
    for n, name in enumerate(NAMES)
]


def orders(count, lengths):
    rng = random.Random(count)
    for order in range(count):
        basket = [
            (product, rng.choice([1, 1, 2, 3])) for product in rng.sample(PRODUCTS, rng.choice(lengths))
        ]
        customer, when = rng.randrange(count // 2), datetime(2025, 1, 10, 9) + timedelta(hours=31 * order)
        total = sum(product.price * quantity for product, quantity in basket)
        yield [Line(order, n, customer, when, *bought, total) for n, bought in enumerate(basket)]


def shopify(line):
    order = {
        "Financial Status": "paid",
        "Paid at": f"{line.when} -0500",
        "Fulfillment Status": "fulfilled",
        "Fulfilled at": f"{line.when + timedelta(2)} -0500",
        "Accepts Marketing": ["yes", "no"][line.customer % 2],
        "Currency": "USD",
        "Subtotal": line.order_total,
        "Shipping": "4.95",
        "Taxes": "0.00",
        "Total": line.order_total + 4.95,
        "Discount Code": "",
        "Discount Amount": "0.00",
        "Billing Name": f"Buyer {line.customer}",
        "Shipping Country": ["US", "CA"][line.customer % 2],
        "Payment Reference": f"c{line.order * 977}.1",
        "Id": 5_400_000_000_000 + 131 * line.order,
        "Source": "web",
        "Receipt Number": f"1-{line.order}" * (line.order % 3 == 0),
    }
    return {
        "Name": f"#{1001 + line.order}",
        "Email": f"buyer{line.customer}@example.com",
        **{name: "" if line.position else value for name, value in order.items()},
        "Created at": f"{line.when} -0500",
        "Lineitem quantity": line.quantity,
        "Lineitem name": line.product.name,
        "Lineitem price": line.product.price,
        "Lineitem compare at price": "",
        "Lineitem sku": line.product.sku,
        "Lineitem requires shipping": "true",
        "Vendor": "Corner shop",
        "Lineitem discount": "0.00",
    }


def woocommerce(line):
    return {
        "Order Number": 700 + 3 * line.order,
        "Order Status": "Completed",
        "Order Date": f"{line.when:%Y-%m-%d %H:%M}",
        "Customer Note": "",
        "First Name (Billing)": f"Buyer {line.customer}",
        "Country Code (Billing)": "GB",
        "Email (Billing)": f"buyer{line.customer}@example.com",
        "Payment Method Title": "Card",
        "Cart Discount Amount": 0,
        "Order Subtotal Amount": line.order_total,
        "Order Shipping Amount": 3,
        "Order Total Amount": line.order_total + 3,
        "SKU": line.product.sku,
        "Item #": line.position + 1,
        "Item Name": line.product.name,
        "Quantity (- Refund)": line.quantity,
        "Item Cost": line.product.price,
        "Coupon Code": "",
    }


def square(line):
    sales = line.product.price * line.quantity
    return {
        "Date": f"{line.when:%m/%d/%y}",
        "Time": f"{line.when:%H:%M:%S}",
        "Time Zone": "Eastern Time (US & Canada)",
        "Category": line.product.category,
        "Item": line.product.name,
        "Qty": f"{line.quantity}.0",
        "Price Point Name": "Regular",
        "SKU": line.product.sku,
        "Modifiers Applied": "",
        "Gross Sales": f"${sales + 0.5:.2f}",
        "Discounts": "-$0.50",
        "Net Sales": f"${sales:.2f}",
        "Tax": "$0.00",
        "Transaction ID": f"kX{line.order * 7919:x}eV",
        "Payment ID": f"pQ{line.order * 104729:x}ZY",
        "Device Name": "Till",
        "Event Type": "Payment",
        "Location": ["Harbour", "Station"][line.order % 2],
        "Customer ID": f"C{line.customer}",
        "Customer Name": f"Buyer {line.customer}",
        "Customer Reference ID": "",
        "Unit": "ea",
        "Count": line.quantity,
    }


def amazon(line):
    return {
        "amazon-order-id": f"111-{7919 * line.order:07}-{line.order:07}",
        "merchant-order-id": f"M{line.order}" * (line.order % 2),
        "purchase-date": f"{line.when:%Y-%m-%dT%H:%M:%S}+00:00",
        "last-updated-date": f"{line.when + timedelta(3):%Y-%m-%dT%H:%M:%S}+00:00",
        "order-status": "Shipped",
        "fulfillment-channel": "Amazon",
        "sales-channel": "Amazon.com",
        "order-item-id": 10**13 + 10 * line.order + line.position,
        "buyer-email": f"b{line.customer}@marketplace.example.com",
        "product-name": line.product.name,
        "sku": f"SKU-{NAMES.index(line.product.name)}",
        "asin": f"B00000000{NAMES.index(line.product.name)}",
        "item-status": "Shipped",
        "quantity": line.quantity,
        "currency": "USD",
        "item-price": line.product.price * line.quantity,
        "item-tax": "0.40",
        "shipping-price": "3.99",
        "ship-country": "US",
    }


@pytest.mark.parametrize(("count", "lengths"), [(12, [1, 2, 3]), (400, [1, 2, 3, 5]), (200, [1] * 14 + [2])])
@pytest.mark.parametrize("shop", [shopify, woocommerce, square, amazon])
def test_a_shops_export(shop, count, lengths):
    baskets = list(orders(count, lengths))
    records = [shop(line) for basket in baskets for line in basket]
    writer = csv.DictWriter(file := io.StringIO(), records[0], delimiter="\t" if shop is amazon else ",")
    writer.writeheader()
    writer.writerows(records)
    data = by_first_choices(file.getvalue()).transactions
    assert amounts_of(data) == [
        {line.product.name: line.product.price * line.quantity for line in basket} for basket in baskets
    ]
    assert data.context.dates.to_list() == [basket[0].when for basket in baskets]
    assert data.context.customers.n_unique() == len({basket[0].customer for basket in baskets})
