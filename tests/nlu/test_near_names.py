import pytest

from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.near_names import NameIndex


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("madird", "madrid"),
        ("saragosa", "zaragoza"),
        ("barcleonna", "barcelona"),
        ("bigo", "vigo"),
        ("toma", None),
        ("mad", None),
        ("narnia", None),
    ],
)
def test_find_nearest_matches_by_spelling_or_sound(word, expected):
    index = NameIndex(["madrid", "zaragoza", "barcelona", "vigo", "roma"], load_lexicon("es"))
    assert index.find_nearest(word) == expected
