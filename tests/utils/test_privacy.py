import pytest

from dihana_dm.utils.privacy import contains_identifier, redact_identifiers, select_public_items


@pytest.mark.parametrize(
    "identifier",
    [
        "4111111111111111",
        "4111 1111 1111 1111",
        "555-0102",
        "415) 555 0102",
        "06.12.34.56.78",
        "ES91 2100 0418 4502 0005 1332",
        "GB29NWBK60161331926819",
        "GB29 NWBK 6016 1331 9268 19",
        "12345678Z",
        "ana.o'neil+trains@mail.example.org",
        "ana dot ruiz at example dot org",
        "five five five oh one oh two",
        "seis uno dos, tres cuatro cinco, seis siete ocho",
    ],
)
def test_redact_identifiers_replaces_whole_identifier(identifier):
    assert redact_identifiers(f"it is {identifier}, thanks", "#") == "it is #, thanks"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("my account number is 48213", "my account number is #"),
        ("the card ending in 4242", "the card ending in #"),
        ("card 4111 1111 1111 1111 please", "card # please"),
    ],
)
def test_redact_identifiers_replaces_short_number_after_cue(text, expected):
    assert redact_identifiers(text, "#") == expected


@pytest.mark.parametrize(
    "text", ["2027-01-06", "2027-01-06 18:30", "06/01/2027", "for 2 at 18:30", "$1,250,000", "1234"]
)
def test_contains_identifier_is_false_for_dates_times_and_amounts(text):
    assert not contains_identifier(text)


def test_select_public_items_counts_dialogs_not_occurrences():
    dialogs = [["train", "ana", "ana", "ana"], ["train", "soria"], ["train", "soria", "teruel"]]
    assert select_public_items(dialogs, 3) == {"train"}
    assert select_public_items(dialogs, 2) == {"train", "soria"}
    assert select_public_items(dialogs, 3, declared={"teruel"}) == {"train", "teruel"}


def test_select_public_items_excludes_identifiers_at_any_count():
    assert select_public_items([["555-0102", ("phone", "555-0102"), 7]] * 5, 1) == {7}
