from mining import Transactions, mine_rules, recommend, recount


def catalogue(*labels):
    return Transactions.from_rows([labels]).catalogue


def test_items_match_across_the_spellings_that_a_reader_merges():
    ours = catalogue("Kellogg\u2019s", "misc.", "tea")
    assert ours.match(catalogue("Kellogg's", "Misc", "milk")).tolist() == [0, 1, -1]
    assert ours.find(" kellogg's") == 0


def test_codes_that_a_dataset_keeps_apart_match_only_exactly():
    assert catalogue("85A").match(catalogue("85A", "85a")).tolist() == [0, -1]
    assert catalogue("Ab", "aB").find("ab") is None


def test_a_recount_recommends_nothing_that_its_data_lack():
    rules = mine_rules(Transactions.from_rows([["a", "b", "c"]] * 3), min_count=1)
    later = recount(Transactions.from_rows([["a", "b"]] * 3), rules)
    assert [each["item"] for each in recommend(later, ["a"])["data"]] == ["b"]
