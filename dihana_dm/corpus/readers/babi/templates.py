"""Mapping of bAbI system utterances to answers, with one class per template."""

import re
from functools import lru_cache

from dihana_dm.dialog.answer import FALLBACK, OPENING, Act, Answer
from dihana_dm.dialog.words import words

API_CALL = Answer("(Waiting:api_call:Nil)")
_OUT_OF_DOMAIN = "sorry i didnt catch that could you please repeat"
_MAX_TOPIC_LENGTH = 200

_SUBJECT = r"(?:the (?:phone number|post code|address) of |the price range at )"
# Regular expressions, because no entity list is complete and some names contain spaces.
_ENTITIES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<!\S)\S+_(phone|address|post_code)\b", r"<\1>"),
        (r"\bresto_\S+", "<name>"),
        (rf"^({_SUBJECT}).+?(?= is )", r"\1<name>"),
        (r"^(sure , )?.+?(?= is (?:a nice|a great|in the|on <)| serves )", r"\1<name>"),
        (r"\b(?:north|south|east|west|centre)\b", "<area>"),
        (r"\b(?:cheap|moderate|expensive)\b", "<price>"),
        (r"\b(serving (?:tasty |<price> )?|serves |like )[^\s<]+(?= food)", r"\1<food>"),
        (r"\b(no (?:other )?|for a )(?!other )[^\s<]+(?= restaurant)", r"\1<food>"),
        (r"like \S+ or \S+ food", "like <food> or <food> food"),
        (r"(?<=post code is ).*|(?<=, at ).*", "<post_code>"),
        (r"(?<=phone number is ).*", "<phone>"),
        (r"(^the address of <name> is ).*", r"\1<address>"),
    )
]

_QUESTIONS = {
    "what kind of food would you like": "food",
    "what part of town do you have in mind": "area",
    "would you like something in the price price or price price range": "price",
    "any preference on a type of cuisine": "food",
    "where should it be": "area",
    "which price range are looking for": "price",
    "how many people would be in your party": "number",
}
_NARROWING = re.compile(r"^there are restaurants .*(area|food|price)")
_KINDS = [
    (re.compile(pattern), kind)
    for pattern, kind in (
        (r"^(?:did you say|let me confirm)| right$", "Confirmation"),
        (r"please repeat|cant hear you|bit confused", "Not-Understood"),
        (r"there is no ", "Rejection"),
        (r"would you like", "Question"),
        (r"anything (?:else|i can help)", "New-Query"),
        (r"^(?:hello|im on it|ok let me|sure let me)", "Waiting"),
        (r"", "Answer"),
    )
]


@lru_cache(maxsize=8192)
def parse_answer(reply: str) -> Answer:
    """Return the answer for the system utterance `reply`, after delexicalizing its entities."""
    normalized_text = " ".join(words(reply))
    if normalized_text == _OUT_OF_DOMAIN:
        return FALLBACK
    if normalized_text.startswith("api call"):
        return API_CALL
    if normalized_text.startswith("hello welcome"):
        return OPENING
    if normalized_text in ("you are welcome", "youre welcome"):
        return Answer("(Closing:Nil:Nil)")
    template = " ".join(reply.lower().split())
    for pattern, replacement in _ENTITIES:
        template = pattern.sub(replacement, template)
    # The corpus's two systems each say "<name> serves <food> food", one with a full stop.
    suffix = "." if template.endswith("serves <food> food .") else ""
    return _label_template(" ".join(words(template)), suffix)


def _label_template(template: str, suffix: str) -> Answer:
    if template in _QUESTIONS:
        return Answer.from_acts([Act("Question", _QUESTIONS[template])])
    if match := _NARROWING.match(template):
        return Answer.from_acts(
            [Act("Acceptance", "there-are-restaurants"), Act("Question", match[1])]
        )
    kind = next(kind for pattern, kind in _KINDS if pattern.search(template))
    topic = template.replace(" ", "-")[:_MAX_TOPIC_LENGTH] + suffix
    return Answer.from_acts([Act(kind, topic or "Nil")])
