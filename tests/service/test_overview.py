"""A dataset by month, segment and category."""

ORDERS = """\
order,date,store,product,category
1,2025-01-05,North,tea,drinks
1,2025-01-05,North,cola,drinks
2,2025-03-09,South,tea,drinks
2,2025-03-09,South,jam,spreads
3,2025-03-20,South,jam,spreads
4,,,tea,drinks
"""


def test_transactions_are_counted_once_in_each_month_segment_and_category(embedded, embedded_client):
    dataset = embedded_client.upload(
        ORDERS, date_column="date", segment_column="store", category_column="category"
    )
    found = embedded.client(embedded_client.workspace, "read").get(f"/v1/datasets/{dataset}/overview").json()

    def pairs(rows):
        return [tuple(row.values()) for row in rows]

    assert pairs(found["by_month"]) == [("2025-01", 1), ("2025-03", 2), (None, 1)]
    assert pairs(found["by_segment"]["store"]["data"]) == [("South", 2), ("North", 1), (None, 1)]
    assert pairs(found["by_category"]["category"]["data"]) == [("drinks", 3), ("spreads", 2)]
    assert found["by_category"]["category"]["total"] == 2


def test_a_dataset_without_context_has_an_empty_overview(embedded_client):
    found = embedded_client.get(f"/v1/datasets/{embedded_client.upload(['ab', 'bc'])}/overview").json()
    assert found == {"by_month": None, "by_segment": {}, "by_category": {}}
