from mining import mine, mine_rules
from tests.data import spelled


def test_a_pandas_frame_has_the_same_rows_with_items_as_lists():
    data = spelled("ab ab ac c")
    for result in mine(data, min_count=2), mine_rules(data, min_count=1, max_length=2):
        assert result.to_pandas().to_dict("records") == list(result)
    assert mine(data, min_count=2, min_length=2).to_pandas()["items"].tolist() == [["a", "b"]]


def test_an_empty_result_keeps_its_columns_in_pandas():
    frame = mine(spelled("a b"), min_count=2).to_pandas()
    assert (list(frame.columns), len(frame)) == (["items", "count", "support"], 0)
