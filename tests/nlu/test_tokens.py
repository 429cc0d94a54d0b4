from hypothesis import given, settings
from hypothesis import strategies as st

from dihana_dm.nlu.tokens import find_tokens, split_tokens

PIECES = [
    "a",
    "Sí",
    "Ñu",
    "e\u0301",
    "don't",
    "do n't",
    "it ' s",
    "10",
    "º",
    "東京",
    " ",
    ", ",
    ":",
    "_",
    "¿",
]


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_tokenize_agrees_with_split_tokens(text):
    assert [token.text for token in find_tokens(text)] == split_tokens(text)


def test_tokenize_marks_pauses_but_not_number_separators():
    tokens = find_tokens("No, at 7:30 for 1,200,please")
    assert [token.text for token in tokens if token.follows_pause] == ["at", "please"]
