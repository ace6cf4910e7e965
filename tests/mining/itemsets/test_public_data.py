"""Counts on which PyFIM, LCM and Goethals' NDI program agree."""

import pytest

from mining import count
from tests.data import fimi

KINDS = ("frequent", "closed", "maximal", "generators", "non_derivable")
COUNTS = {
    ("chess", 1918): (254944, 98392, 3323, 98418, 1593),
    ("chess", 1279): (6439702, 1361157, 38050, 1396842, 7171),
    ("mushroom", 813): (574431, 4885, 547, 7614, 4339),
    ("mushroom", 82): (90751401, 51640, 6768, 103376, 48646),
    ("connect", 54046): (533975, 15107, 673, 15107, 347),
    ("connect", 30000): (188117389, 181949, 4931, 181949, 1733),
    ("retail", 200): (2191, 2191, 1097, 2191, 2191),
    ("retail", 5): (1506775, 504142, 212923, 532342, 633507),
    ("T10I4D100K", 100): (27532, 26806, 4054, 26852, 24119),
    ("T10I4D100K", 10): (411365, 283397, 127264, 307466, 346253),
    ("BMS-WebView-1", 60): (3991, 3974, 2067, 3978, 3986),
    ("BMS-WebView-1", 36): (461521, 64762, 15179, 88770, 99771),
    ("foodmart", 2): (4247, 2967, 1690, 3487, 3975),
}


@pytest.mark.parametrize(("name", "min_count"), COUNTS)
def test_reference_counts(name, min_count):
    assert tuple(count(fimi(name), kind, min_count=min_count) for kind in KINDS) == COUNTS[name, min_count]
