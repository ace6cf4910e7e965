import base64
import zlib

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from app.store.blocks import BLOCK_ROWS, decode, decode_blocks, encode, encode_blocks
from mining import Control, Transactions
from mining.core.arrays import list_column, offsets_of
from mining.core.query import Query
from mining.itemsets.search import find, prepare
from mining.itemsets.shifts import Shift, work_shift
from mining.itemsets.spans import WHOLE

MIXED = pl.DataFrame(
    {
        "items": pl.Series([[1, 2], [], None, list(range(300))], dtype=pl.List(pl.UInt16)),
        "count": [2**62, None, 0, -1],
        "lift": [float("inf"), None, 0.5, -0.0],
        "significant": [True, None, False, True],
        "verdict": pl.Series(
            ["weaker", None, "holds", "holds"], dtype=pl.Enum(["holds", "weaker", "too_few"])
        ),
        "label": ["茶", "", None, 'nuts, "salted"'],
    }
)


@pytest.mark.parametrize(
    "frame", [MIXED, MIXED.clear(), MIXED[1:3], pl.concat([MIXED, MIXED], rechunk=False)]
)
def test_a_frame_comes_back_as_it_went_in(frame):
    assert_frame_equal(decode(encode(frame)), frame)
    assert_frame_equal(decode_blocks(encode_blocks(frame)), frame)


def test_blocks_hold_a_fixed_number_of_rows_in_order():
    lengths = np.random.default_rng(0).integers(0, 5, 70 * BLOCK_ROWS + 1)
    items = list_column(offsets_of(lengths), np.arange(lengths.sum(), dtype=np.uint32))
    frame = pl.DataFrame([items]).with_row_index()
    blocks = list(encode_blocks(frame, threads=3))
    assert [decode(block).height for block in blocks] == [BLOCK_ROWS] * 70 + [1]
    assert_frame_equal(decode_blocks(blocks), frame)


@pytest.mark.parametrize("rows", [1, 7, 100, 5000])
def test_repeats_and_lists_are_cut_at_any_row(rows):
    rng = np.random.default_rng(rows)
    frame = MIXED[np.sort(rng.integers(0, 4, 1000))].with_columns(
        sorted=np.sort(rng.integers(-5, 5, 1000)),
        whole=list_column(offsets_of(np.repeat([2, 0, 300, 1], 250)), np.arange(75_750, dtype=np.uint32)),
        unsigned=pl.lit(2**64 - 1, pl.UInt64),
    )[3:]
    for block, expected in zip(encode_blocks(frame, 2, rows), frame.iter_slices(rows), strict=True):
        assert_frame_equal(decode(block), expected)


def assert_folded_blocks_hold_the_rows(rows, query, block_rows):
    data, control = Transactions.from_rows(rows), Control(2)
    shift, expected = Shift(lambda _: False, 2**30, None), find(data, query, control).frame
    folded = work_shift(prepare(data, query, control), data, query, [WHOLE], shift, control, 10**9).whole
    assert_frame_equal(folded.to_frame(control), expected)
    if folded.height:
        assert_frame_equal(folded.head(), expected.head(1))
        blocks = list(encode_blocks(folded, 2, block_rows))
        assert [decode(block).height for block in blocks[:-1]] == [block_rows] * (len(blocks) - 1)
        assert_frame_equal(decode_blocks(blocks), expected)
        assert_frame_equal(decode(blocks[0], column=1), expected.select("count").head(block_rows))
    return folded


@given(
    st.lists(st.sets(st.integers(0, 8), min_size=1), min_size=1, max_size=6),
    st.tuples(st.integers(1, 9), st.integers(1, 9)).map(sorted),
    st.sampled_from([5, 23, 1000]),
)
def test_folded_rows_are_cut_into_blocks_at_any_row(rows, lengths, block_rows):
    query = Query("frequent", 1, min_length=lengths[0], max_length=lengths[1])
    assert_folded_blocks_hold_the_rows(rows, query, block_rows)


@pytest.mark.parametrize(
    ("together", "rare", "limits"),
    [(19, 0, {}), (700, 0, {"max_length": 2}), (70, 0, {"min_length": 68}), (12, 70_000, {})],
)
def test_folds_of_any_size_and_item_type(together, rare, limits):
    rows = [range(rare, rare + together)] * 2 + [[item] for item in range(rare)]
    folded = assert_folded_blocks_hold_the_rows(rows, Query("frequent", 2, **limits), 3000)
    assert len(folded.folded.items) <= folded.cell_starts[-1] / 20


def test_one_column_can_be_read_alone():
    assert_frame_equal(decode(encode(MIXED), column=2), MIXED.select("lift"))


def test_a_block_of_another_version_is_refused():
    with pytest.raises(ValueError, match="later release"):
        decode(b"ISB\x03" + encode(MIXED)[4:])


def test_a_block_of_the_first_version_still_opens():
    packed = base64.b64decode(
        "eNqVUs1KAzEQnuxmf5AtRFSoUGQFD735CosnPfsERRYr1Cp0Kx481JcQH8DDHr34Hn0IX0Pjl+wsjbGrdmCSzMw3800mOTs/"
        "ERryLIgUGdmijGKKKMUJIiRsgpVilbwSBdAJn98/tQZwbxfnAftQjowdQS9u5tPK2OBR2mIDw5Uzlni/qsprslwZNLFcplSB"
        "5bTJ6/WdPNPDrcNj8mfYH4C91909xdC70WReAlwD9+L01O/o6QkY08/SqZs7dYfQxMyknF5W4xn80sYUGFMwJnaKimfccA3W"
        "csXAS9sj35/M+7yKpncjGbpsXiizVSmUttaSVpLRAbjkCoP8I76fIFdiO+uYZ92j/8sh70PP39o7vBdevPDyx168tdv7Lrz4"
        "wsuvvXjtxYnfRng43w7+iIcb5qt2Hm/HH7l67AQGLi7YhkP8nh+u78viwn3jCTbh/4FL2BF9x2n794m+AGwDWw8="
    )
    assert decode(zlib.decompress(packed)).rows() == [([0, 3], 7), ([2], 5)]
