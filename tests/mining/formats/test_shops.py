"""Generated orders, in the columns that shop systems export, read rightly by the first choice each time.

Amazon's columns are those of its documented All Orders report. The others are the headers of Shopify's order
export, Square's item sales and WooCommerce's Advanced Order Export. A column that a shop fills only now and
then is left empty.
"""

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


def address(kind):
    parts = "Name", "Street", "Address1", "Address2", "Company", "City", "Zip", "Province", "Country", "Phone"
    return ",".join(f"{kind} {part}" for part in parts)


TAXES = ",".join(f"Tax {number} Name,Tax {number} Value" for number in range(1, 6))
SHOPIFY = (
    "Name,Email,Financial Status,Paid at,Fulfillment Status,Fulfilled at,Accepts Marketing,Currency,Subtotal,"
    "Shipping,Taxes,Total,Discount Code,Discount Amount,Shipping Method,Created at,Lineitem quantity,"
    "Lineitem name,Lineitem price,Lineitem compare at price,Lineitem sku,Lineitem requires shipping,"
    f"Lineitem taxable,Lineitem fulfillment status,{address('Billing')},{address('Shipping')},Notes,"
    "Note Attributes,Cancelled at,Payment Method,Payment Reference,Refunded Amount,Vendor,"
    "Outstanding Balance,Employee,Location,Device ID,Id,Tags,Risk Level,Source,Lineitem discount,"
    f"{TAXES},Phone,Receipt Number,Duties,Billing Province Name,Shipping Province Name,"
    "Payment ID,Payment Terms Name,Next Payment Due At,Payment References"
)
WOOCOMMERCE = (
    "Order Number,Order Status,Order Date,Customer Note,First Name (Billing),Last Name (Billing),"
    "Company (Billing),Address 1&2 (Billing),City (Billing),State Code (Billing),Postcode (Billing),"
    "Country Code (Billing),Email (Billing),Phone (Billing),First Name (Shipping),Last Name (Shipping),"
    "Address 1&2 (Shipping),City (Shipping),State Code (Shipping),Postcode (Shipping),"
    "Country Code (Shipping),Payment Method Title,Cart Discount Amount,Order Subtotal Amount,"
    "Shipping Method Title,Order Shipping Amount,Order Refund Amount,Order Total Amount,"
    "Order Total Tax Amount,SKU,Item #,Item Name,Quantity (- Refund),Item Cost,Coupon Code,Discount Amount,"
    "Discount Amount Tax"
)
SQUARE = (
    "Date,Time,Time Zone,Category,Item,Qty,Price Point Name,SKU,Modifiers Applied,Gross Sales,Discounts,"
    "Net Sales,Tax,Transaction ID,Payment ID,Device Name,Notes,Details,Event Type,Location,Dining Option,"
    "Customer ID,Customer Name,Customer Reference ID,Unit,Count,GTIN,Itemization Type,Fulfillment Note,"
    "Channel,Token,Card Brand,PAN Suffix"
)
AMAZON = (
    "amazon-order-id,merchant-order-id,purchase-date,last-updated-date,order-status,fulfillment-channel,"
    "sales-channel,order-channel,ship-service-level,product-name,sku,asin,item-status,quantity,currency,"
    "item-price,item-tax,shipping-price,shipping-tax,gift-wrap-price,gift-wrap-tax,item-promotion-discount,"
    "ship-promotion-discount,ship-city,ship-state,ship-postal-code,ship-country,promotion-ids,"
    "is-business-order,purchase-order-number,price-designation"
)


def shopify(line):
    person = {
        "Name": f"Buyer {line.customer}",
        "Street": f"{line.customer + 1} Mill Lane, Flat 2",
        "Address1": f"{line.customer + 1} Mill Lane",
        "City": f"Town {line.customer % 7}",
        "Zip": f"'0{2100 + line.customer}",
        "Province": "MA",
        "Country": ["US", "CA"][line.customer % 2],
    }
    order = {
        "Financial Status": "paid",
        "Paid at": f"{line.when + timedelta(minutes=1)} -0500",
        "Fulfillment Status": "fulfilled",
        "Fulfilled at": f"{line.when + timedelta(2)} -0500",
        "Accepts Marketing": ["yes", "no"][line.customer % 2],
        "Currency": "USD",
        "Subtotal": f"{line.order_total:.2f}",
        "Shipping": "4.95",
        "Taxes": "0.00",
        "Total": f"{line.order_total + 4.95:.2f}",
        "Discount Amount": "0.00",
        "Shipping Method": "Standard",
        **{f"{kind} {part}": value for kind in ("Billing", "Shipping") for part, value in person.items()},
        "Note Attributes": "gift: yes\nwrap: blue" * (line.order % 9 == 4),
        "Payment Method": "Shopify Payments",
        "Payment Reference": f"c{line.order * 977}.1",
        "Refunded Amount": "0.00",
        "Outstanding Balance": "0.00",
        "Location": "High Street" * (line.order % 3 == 0),
        "Device ID": "4" * (line.order % 3 == 0),
        "Id": 5_400_000_000_000 + 131 * line.order,
        "Tags": ["new, gift", "vip, gift", ""][line.order % 3],
        "Risk Level": "Low",
        "Source": ["pos", "web", "web"][line.order % 3],
        "Receipt Number": f"4-{1000 + line.order}" * (line.order % 3 == 0),
        "Payment ID": f"r{line.order * 7919:x}Q",
        "Payment References": f"r{line.order * 7919:x}Q",
    }
    return {
        "Name": f"#{1001 + line.order}",
        "Email": f"buyer{line.customer}@example.com",
        **({} if line.position else order),
        "Created at": f"{line.when} -0500",
        "Lineitem quantity": line.quantity,
        "Lineitem name": line.product.name,
        "Lineitem price": f"{line.product.price:.2f}",
        "Lineitem sku": line.product.sku,
        "Lineitem requires shipping": "true",
        "Lineitem taxable": "true",
        "Lineitem fulfillment status": "fulfilled",
        "Vendor": "Corner shop",
        "Lineitem discount": "0.00",
    }


def woocommerce(line):
    person = {
        "First Name": f"Buyer {line.customer}",
        "Last Name": "Example",
        "Address 1&2": f"{line.customer + 1} Mill Lane, Flat 2",
        "City": f"Town {line.customer % 7}",
        "Postcode": f"AB{line.customer} 2CD",
        "Country Code": ["GB", "IE"][line.customer % 2],
    }
    return {
        "Order Number": 700 + 3 * line.order,
        "Order Status": "Completed",
        "Order Date": f"{line.when:%Y-%m-%d %H:%M}",
        "Customer Note": "Ring twice,\nplease" * (line.order % 9 == 4),
        **{f"{part} ({kind})": value for kind in ("Billing", "Shipping") for part, value in person.items()},
        "Email (Billing)": f"buyer{line.customer}@example.com",
        "Phone (Billing)": f"07700 900{line.customer:03}",
        "Payment Method Title": "Card",
        "Cart Discount Amount": 0,
        "Order Subtotal Amount": line.order_total,
        "Shipping Method Title": "Flat rate",
        "Order Shipping Amount": 3,
        "Order Refund Amount": 0,
        "Order Total Amount": line.order_total + 3,
        "Order Total Tax Amount": 0,
        "SKU": line.product.sku,
        "Item #": line.position + 1,
        "Item Name": line.product.name,
        "Quantity (- Refund)": line.quantity,
        "Item Cost": line.product.price,
    }


def square(line):
    sales, transaction = line.product.price * line.quantity, f"kX{line.order * 7919:x}eV"
    return {
        "Date": f"{line.when:%Y-%m-%d}",
        "Time": f"{line.when:%H:%M:%S}",
        "Time Zone": "Eastern Time (US & Canada)",
        "Category": line.product.category,
        "Item": line.product.name,
        "Qty": f"{line.quantity}.0",
        "Price Point Name": "Regular",
        "SKU": line.product.sku,
        "Modifiers Applied": ["Warm, Butter", "Warm, Cream", ""][line.position % 3],
        "Gross Sales": f"${sales + 0.5:.2f}",
        "Discounts": "-$0.50",
        "Net Sales": f"${sales:.2f}",
        "Tax": "$0.00",
        "Transaction ID": transaction,
        "Payment ID": f"pQ{line.order * 104729:x}ZY",
        "Device Name": "Till",
        "Details": f"https://example.com/transactions/{transaction}",
        "Event Type": "Payment",
        "Location": ["Harbour", "Station"][line.order % 2],
        "Dining Option": ["For Here", "To Go"][line.order % 3 == 0],
        "Customer ID": f"C{line.customer}",
        "Customer Name": f"Buyer {line.customer}",
        "Unit": "ea",
        "Count": line.quantity,
        "Itemization Type": "Physical Good",
        "Channel": "Corner shop",
        "Token": f"TK{NAMES.index(line.product.name)}QZ",
        "Card Brand": ["Visa", "MasterCard", ""][line.customer % 3],
        "PAN Suffix": f"{line.customer * 37:04}" * (line.customer % 3 < 2),
    }


def amazon(line):
    return {
        "amazon-order-id": f"111-{7919 * line.order:07}-{line.order:07}",
        "merchant-order-id": f"M{line.order}" * (line.order % 2),
        "purchase-date": f"{line.when:%Y-%m-%dT%H:%M:%S}+00:00",
        "last-updated-date": f"{line.when + timedelta(3):%Y-%m-%dT%H:%M:%S}+00:00",
        "order-status": "Shipped",
        "fulfillment-channel": ["Amazon", "Merchant"][line.order % 2],
        "sales-channel": "Amazon.com",
        "ship-service-level": "Standard",
        "product-name": line.product.name,
        "sku": f"SKU-{NAMES.index(line.product.name)}",
        "asin": f"B00000000{NAMES.index(line.product.name)}",
        "item-status": "Shipped",
        "quantity": line.quantity,
        "currency": "USD",
        "item-price": line.product.price * line.quantity,
        "item-tax": "0.4",
        "shipping-price": "3.99" * (line.order % 2),
        "ship-city": f"Town {line.customer % 7}",
        "ship-state": "MA",
        "ship-postal-code": f"0{2100 + line.customer}-1234",
        "ship-country": "US",
        "is-business-order": str(line.order % 10 == 3).lower(),
        "purchase-order-number": f"PO{line.order}" * (line.order % 10 == 3),
    }


COLUMNS = {shopify: SHOPIFY, woocommerce: WOOCOMMERCE, square: SQUARE, amazon: AMAZON}


def export(shop, baskets):
    file = io.StringIO()
    writer = csv.DictWriter(file, COLUMNS[shop].split(","), delimiter="\t" if shop is amazon else ",")
    writer.writeheader()
    writer.writerows(shop(line) for basket in baskets for line in basket)
    return file.getvalue()


@pytest.mark.parametrize(
    ("count", "lengths"), [(4, [2, 3]), (12, [1, 2, 3]), (400, [1, 2, 3, 5]), (200, [1] * 14 + [2])]
)
@pytest.mark.parametrize("shop", COLUMNS)
def test_a_shops_export(shop, count, lengths):
    baskets = list(orders(count, lengths))
    data, _, report = by_first_choices(export(shop, baskets))
    assert amounts_of(data) == [
        {line.product.name: line.product.price * line.quantity for line in basket} for basket in baskets
    ]
    assert data.context.dates.to_list() == [basket[0].when for basket in baskets]
    people = None if shop is amazon else len({basket[0].customer for basket in baskets})
    assert report.context.customer_count == people
    assert report.context.categories == ["Category"] * (shop is square)


def test_amazons_titles_may_hold_quotes_that_it_does_not_escape():
    baskets = list(orders(40, [1, 2, 3]))
    content = export(amazon, baskets).replace("Tray", 'Tray, 12"').replace("Teapot", '"Brown teapot')
    data = by_first_choices(content).transactions
    assert (len(data), len(data.rows.items)) == (40, sum(map(len, baskets)))
    assert {'Tray, 12"', '"Brown teapot'} < set(data.catalogue.labels)
