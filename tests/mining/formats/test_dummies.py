"""A dummy-coded table gets its columns back, and baskets with such names do not."""

import numpy as np
import pandas as pd
import pytest

from mining.core.transactions import Transactions
from mining.formats import append, read

VALUES = {
    "colour": ["red", "light_blue", "dark_blue"],
    "work_class": ["private", "self_employed", "state"],
    "work_hours": ["few", "usual", "many"],
    "sex": ["f", "m"],
}


def records(count=600, missing=0.0):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(values, count) for name, values in VALUES.items()})
    return frame.mask(rng.random(frame.shape) < missing)


def baskets(names, count=3000):
    rng = np.random.default_rng(0)
    chances = rng.gamma(1, size=(count, 1)) * 0.3 / np.arange(1, len(names) + 1)
    return pd.DataFrame(rng.random(chances.shape) < chances, columns=names)


def columns_of(data):
    frame = pd.DataFrame({"key": data.catalogue.keys, "attribute": data.catalogue.attributes})
    return sorted(map(list, frame.groupby("attribute")["key"].agg(list)))


def expected(frame):
    families = ([name for name in sorted(frame) if name.startswith(column)] for column in [*VALUES, "smoker"])
    return sorted(filter(None, families))


@pytest.mark.parametrize("how", [{}, {"drop_first": True}, {"prefix_sep": "=", "dummy_na": True}])
@pytest.mark.parametrize("missing", [0.01, 0.3])
def test_columns_are_found_in_frames_files_and_lists(how, missing):
    frame = pd.get_dummies(records(missing=missing), **how).assign(smoker=np.arange(600) % 3 == 0)
    lists = [list(frame.columns[row]) for row in frame.to_numpy()]
    for source in frame, frame.astype(int).to_csv(index=False).encode(), lists:
        assert columns_of(read(source).transactions) == expected(frame)
    assert columns_of(Transactions.from_rows(lists)) == expected(frame)


def test_a_late_row_with_two_values_ends_a_family():
    frame = pd.get_dummies(records(5000))
    frame.loc[4999, ["colour_red", "colour_dark_blue"]] = True
    assert read(frame).report.dummy_families == ["sex_", "work_class_", "work_hours_"]


def test_baskets_stay_baskets():
    products = baskets([f"brand{number // 2}_{number}" for number in range(400)])
    with_facts = pd.concat(
        [baskets([f"p{n}" for n in range(4000)], 600), pd.get_dummies(records()["sex"], "sex")], axis=1
    )
    for frame in products, with_facts, pd.get_dummies(records(5)):
        assert read(frame).transactions.catalogue.attributes is None


def test_an_appended_file_follows_the_first():
    frame = pd.get_dummies(records())
    few, most = frame[:3], frame[3:]
    assert columns_of(append(read(most), few).transactions) == expected(frame)
    assert append(read(few), most).transactions.catalogue.attributes is None
