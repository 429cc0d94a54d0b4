"""HCN's domain-specific code: entity extraction and database context features."""

import re
from bisect import bisect_left

from dihana_dm.corpus.readers.babi.knowledge import SLOTS, KnowledgeBase, parse_query
from dihana_dm.corpus.readers.babi.templates import API_CALL
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION, ContextValue, UserTurn
from dihana_dm.dialog.words import words

_DONT_CARE = "dontcare"
_INDIFFERENT = re.compile(r"\b(?:any|dont care|do not care|doesnt matter|does not matter)\b")
_ANY = re.compile(r"\bany (?:(?P<food>kind|type|food)|(?P<area>part|area)|(?P<price>price))")
_UNLISTED_FOOD = re.compile(
    r"(?:^|\b(?:serves?|serving|about|want) )(?!(?:any|the|a|some|of|what|no|uh|um) )(\w+) food\b"
)
_CONCEPTS = re.compile(
    r"\b(?:(?P<phone>phone)|(?P<address>address)|(?P<post_code>post ?(?:al )?code))"
)
_ACTS = {
    AFFIRMATION: re.compile(r"\b(?:yes|yea|yeah)\b"),
    NEGATION: re.compile(r"\b(?:no|wrong)\b"),
    CLOSING: re.compile(r"bye\b"),
    "Request-Alternative": re.compile(r"\b(?:else|another|different|other)\b"),
}
_READ_BACK_KINDS = ("Confirmation", "Rejection", "Acceptance", "Waiting")
_COUNT_BUCKETS = {0: "none", 1: "one", 2: "two", 5: "few", 12: "several"}


class DialogContext:
    """The application state of one dialog, computed only from its earlier lines.

    Args:
        knowledge_base: The restaurants and their vocabulary. Query results extend the vocabulary.
    """

    def __init__(self, knowledge_base: KnowledgeBase) -> None:
        self._knowledge_base = knowledge_base
        self._user_values: dict[str, str] = {}
        self._system_values: dict[str, str] = {}
        """The values that the system recognised, which may differ from the transcript."""
        self._read_back: dict[str, str] = {}
        self._requested_slot: str | None = None
        self._query: dict[str, str] | None = None
        self._results: set[str] = set()
        self._offered: set[str] = set()

    def add_result(self, restaurant: str, relation: str, value: str) -> None:
        """Record the query result fact (`restaurant`, `relation`, `value`)."""
        self._results.add(restaurant)
        if relation in SLOTS:
            self._knowledge_base.add_value(SLOTS[relation], value)

    def parse_utterance(self, text: str) -> UserTurn:
        """Return the user turn for `text`, with context features. The state is not modified."""
        tokens = words(text)
        normalized_text = " ".join(tokens)
        values = self._extract_values(tokens, normalized_text)
        concepts = [str(match.lastgroup) for match in _CONCEPTS.finditer(normalized_text)]
        acts = [act for act, pattern in _ACTS.items() if pattern.search(normalized_text)]
        return UserTurn(
            concepts=concepts,
            attributes=values,
            acts=acts,
            text=text,
            context=self._build_features(values),
        )

    def commit_turn(self, user: UserTurn, answer: Answer, reply: str) -> None:
        """Update the state with the `user` turn, the system's `answer` and its text `reply`."""
        values = {slot: attribute.value for slot, attribute in user.attributes.items()}
        self._user_values |= values
        self._system_values |= values
        last_act = answer.acts[-1]
        if last_act.kind != "Not-Understood":
            self._requested_slot = last_act.topic if last_act.topic in SLOTS.values() else None
            reads_back = answer.acts[0].kind in _READ_BACK_KINDS
            self._read_back = self._knowledge_base.find_values(words(reply)) if reads_back else {}
            self._system_values |= self._read_back
        if answer == API_CALL:
            self._query, self._results = parse_query(reply), set()
        self._offered |= self._results.intersection(reply.split())

    def _extract_values(self, tokens: list[str], normalized_text: str) -> dict[str, str]:
        phrases, values = self._knowledge_base.phrases, self._knowledge_base.find_values(tokens)
        if (unlisted := _UNLISTED_FOOD.search(normalized_text)) and unlisted[1] not in phrases:
            values.setdefault("food", unlisted[1])
        if _INDIFFERENT.search(normalized_text):
            named_slots = [match.lastgroup for match in _ANY.finditer(normalized_text)]
            slots = named_slots or [self._requested_slot]
            values = {slot: _DONT_CARE for slot in slots if slot} | values
        return values

    def _build_features(self, values: dict[str, str]) -> dict[str, ContextValue]:
        user_values, system_values = self._user_values | values, self._system_values | values
        constraints, knowledge_base = _get_constraints(user_values), self._knowledge_base
        context: dict[str, ContextValue] = {
            f"any_{slot}": True for slot in user_values if slot not in constraints
        }
        context["open"] = ",".join(
            slot for slot in ("food", "area", "price") if slot not in system_values
        )
        if self._read_back:
            context["read_back_right"] = self._read_back.items() <= user_values.items()
        if knowledge_base.restaurants and constraints:
            context["matches"] = _bucket_count(knowledge_base.count_matches(constraints))
            if "food" in constraints:
                context["food_served"] = ("food", constraints["food"]) in knowledge_base.restaurants
        if knowledge_base.restaurants and (system_constraints := _get_constraints(system_values)):
            context["matches_as_heard"] = _bucket_count(
                knowledge_base.count_matches(system_constraints)
            )
        if self._query is not None:
            context["query"] = ",".join(self._query)
            context["query_is_current"] = self._query == constraints
            context["results"] = _bucket_count(len(self._results))
            context["all_offered"] = self._results <= self._offered
        return context


def _get_constraints(user_values: dict[str, str]) -> dict[str, str]:
    return {slot: value for slot, value in user_values.items() if value != _DONT_CARE}


def _bucket_count(count: int) -> str:
    return [*_COUNT_BUCKETS.values(), "many"][bisect_left(list(_COUNT_BUCKETS), count)]
