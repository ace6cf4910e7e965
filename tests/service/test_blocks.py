import base64
import zlib

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from app.store.blocks import BLOCK_ROWS, decode, decode_blocks, encode, encode_blocks
from mining.core.arrays import list_column, offsets_of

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
