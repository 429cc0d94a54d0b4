"""Decides whether a message is a sure yes or a no. A classifier's guess is never a sure yes."""

from collections.abc import Collection

from dihana_dm.dialog.turn import AFFIRMATION, NEGATION
from dihana_dm.nlu.lexicon import find_lexicon_language, load_lexicon
from dihana_dm.nlu.lexicon.matcher import Chart
from dihana_dm.nlu.statistical.cues import find_cues
from dihana_dm.nlu.tokens import find_tokens
from dihana_dm.rasa.nlu.entity_extractor import join_tokens

_AGREEING_CUES = frozenset((AFFIRMATION, "approval", "gratitude", "done"))
_POLITE_WORDS = frozenset(("please", "por", "favor"))


def classify_reply(text: str, language: str, affirm_phrases: Collection[str]) -> str | None:
    """Return `AFFIRMATION` or `NEGATION` if `text` is nothing but that reply, or else None.

    Args:
        text, language: The message and its language.
        affirm_phrases: The project's own examples of a yes, as `join_tokens` writes them.
    """
    if "?" in text or not (tokens := find_tokens(text)):
        return None
    lexicon = load_lexicon(find_lexicon_language(language) or "en")
    cues = find_cues(Chart(lexicon.rule_set, tokens), lexicon)
    names = {cue.name for cue in cues}
    covered = {index for cue in cues for index in range(cue.start, cue.end)}
    is_covered = all(i in covered or token.text in _POLITE_WORDS for i, token in enumerate(tokens))
    if NEGATION in names and AFFIRMATION not in names:
        return NEGATION if is_covered else None
    is_stock_phrase = is_covered and AFFIRMATION in names and names <= _AGREEING_CUES
    return AFFIRMATION if is_stock_phrase or join_tokens(tokens) in affirm_phrases else None
