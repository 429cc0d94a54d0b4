import pytest
from hypothesis import given
from hypothesis import strategies as st

from dihana_dm.dialog.words import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What's the ADDRESS?!", "whats the address"),
        ("i don ' t know", "i dont know"),
        ("I do n't, it 's fine", "i dont its fine"),
        ("I don’t", "i dont"),
        ("say 'yes' now", "say yes now"),
        ("¿Sí? Mañana, a Málaga…", "si manana a malaga"),
        ("asian_oriental at 6:30", "asian oriental at 6 30"),
        ("ＦＵＬＬ width\u00a0😅", "full width"),
        ("Привет, МИР", "привет мир"),
        ("去北京。", "去 北 京"),
        ("バス", "バ ス"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        (" ?! \t", ""),
    ],
)
def test_words_returns_expected_tokens(text, expected):
    assert words(text) == expected.split()


@given(st.text(st.characters(max_codepoint=127)))
def test_words_ascii_path_matches_unicode_path(text):
    assert words(f"{text}.ж") == [*words(f"{text}."), "ж"]


@given(st.text())
def test_words_returns_tokens_without_whitespace(text):
    assert all(word.split() == [word] for word in words(text))
