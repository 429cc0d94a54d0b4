"""Sentences that name what the NLU could not use."""

from collections.abc import Sequence

from dihana_dm.nlu.lexicon import Lexicon

MAX_QUOTE_COUNT = 3
MAX_QUOTE_LENGTH = 60


def format_notice(
    lexicon: Lexicon,
    unsupported_wishes: Sequence[str],
    unknown_names: Sequence[str] = (),
    impossible_dates: Sequence[str] = (),
) -> str:
    """Return the value for the variable `NOTICE`, which is empty if there is nothing to name.

    Args:
        lexicon: The language of the sentences.
        unsupported_wishes: The caller's words for each wish that no attribute can hold.
        unknown_names: The caller's words for each name that the NLU does not know.
        impossible_dates: The caller's words for each date that is not in the calendar.
    """
    sentences, templates = [], lexicon.sentences
    for key, texts in (
        ("unknown_name", unknown_names),
        ("impossible_date", impossible_dates),
        ("unsupported", unsupported_wishes),
    ):
        distinct_texts = list(dict.fromkeys(texts))[:MAX_QUOTE_COUNT]
        if quotes := [
            templates["quote"].format(text[:MAX_QUOTE_LENGTH]) for text in distinct_texts
        ]:
            sentences.append(templates[key].format(templates["separator"].join(quotes)))
    return " ".join(sentences)
