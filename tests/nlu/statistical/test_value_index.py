import pytest

from dihana_dm.nlu.statistical.value_index import ValueIndex, index_name_lists, split_phrase


@pytest.mark.parametrize("text", ["Salt & Vine", "salt and vine", "salt y vine"])
def test_name_with_ampersand_is_found_as_spoken(text):
    names = {"venue": {"Salt&Vine": "Salt&Vine"}}
    index, words = index_name_lists(names, ["venue"], ValueIndex([])), split_phrase(text)
    assert list(index.find_phrases(words)) == [(0, len(words), {"venue": "Salt&Vine"})]
