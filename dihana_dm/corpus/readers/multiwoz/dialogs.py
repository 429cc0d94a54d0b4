"""Conversion of MultiWOZ's acts, states and bookings to labelled utterances."""

from collections.abc import Iterable, Iterator

from dihana_dm.corpus.readers.multiwoz.layouts import Acts, DomainValues, Exchange
from dihana_dm.corpus.readers.multiwoz.ontology import (
    BOOKING,
    BOOKING_SLOTS,
    NO_SLOT,
    SEARCH,
    normalize_slot,
    normalize_value,
)
from dihana_dm.corpus.readers.utterances import Utterance, format_act_kind, sanitize_name
from dihana_dm.dialog.answer import COUNT, Act
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.dialog.turn import CLOSING

_GENERAL_DOMAIN, _BOOKING_DOMAIN = "general", "booking"
_USER_ACTS = {"bye": CLOSING, "thank": "Thank-You"}
_BOOK, _NO_BOOK, _OFFER_BOOK = "Book", "No-Book", "Offer-Book"
_KINDS = {
    "request": "Question",
    "inform": "Answer",
    "reqmore": "New-Query",
    "bye": "Closing",
    "nooffer": "No-Offer",
    "nobook": _NO_BOOK,
    "offerbook": _OFFER_BOOK,
    "offerbooked": _BOOK,
}

type _Item = tuple[str, str, str, str]
"""A domain, an intent, a slot and a value."""


def convert_exchanges(exchanges: Iterable[Exchange], qualify_names: bool) -> list[Utterance]:
    """Return the user and system utterances of `exchanges`, alternating.

    The acts of the pseudo-domain `Booking` are assigned to the domain under discussion.
    """
    converter = _Converter(qualify_names)
    return [utterance for each in exchanges for utterance in converter.convert_exchange(each)]


def find_domains(exchanges: Iterable[Exchange]) -> set[str]:
    """Return the domains that the acts or states of `exchanges` refer to."""
    domains: set[str] = set()
    for exchange in exchanges:
        names = (*(exchange.user_acts or ()), *exchange.answer_acts)
        domains.update(exchange.state, (name.partition("-")[0].lower() for name in names))
    return domains - {_GENERAL_DOMAIN, _BOOKING_DOMAIN}


class _Converter:
    def __init__(self, qualify_names: bool) -> None:
        self._qualify_names = qualify_names
        self._previous = Exchange("", "", None, {}, {}, {})
        self._booking_domain = _BOOKING_DOMAIN

    def convert_exchange(self, exchange: Exchange) -> tuple[Utterance, Utterance]:
        changes = list(_iter_state_changes(self._previous.state, exchange.state))
        user_items = changes if exchange.user_acts is None else _parse_acts(exchange.user_acts)
        answer_items = _parse_acts(exchange.answer_acts)
        booked = self._find_new_bookings(exchange)
        # In ascending order of evidence. Trains and taxis have booking acts of their own.
        for domain in (*(item[0] for item in (*user_items, *changes, *answer_items)), *booked):
            is_first = self._booking_domain == _BOOKING_DOMAIN and domain != _GENERAL_DOMAIN
            if is_first or domain in ("hotel", "restaurant"):
                self._booking_domain = domain
        user, system = Utterance(True, exchange.user_text), Utterance(False, exchange.answer_text)
        user.state = {
            self._format_name(domain, slot): value
            for domain, values in exchange.state.items()
            for slot, value in values.items()
        }
        for item in user_items:
            self._add_user_item(user, item)
        for item in answer_items:
            self._add_system_item(system, item)
        system.service_call = self._build_service_call(exchange, answer_items, booked)
        self._previous = exchange
        return user, system

    def _format_name(self, domain: str, slot: str) -> str:
        return f"{domain}.{slot}" if self._qualify_names else slot

    def _add_user_item(self, user: Utterance, item: _Item) -> None:
        domain, intent, slot, value = item
        if domain == _GENERAL_DOMAIN:
            user.acts.append(_USER_ACTS.get(intent) or format_act_kind(intent))
        elif intent == "request" and slot != NO_SLOT:
            user.concepts.append(self._format_name(domain, slot))
        else:
            is_booking = domain == "taxi" or slot in BOOKING_SLOTS.get(domain, ())
            user.concepts.append(self._format_name(domain, BOOKING if is_booking else SEARCH))
            if value and slot != NO_SLOT:
                user.attributes[self._format_name(domain, slot)] = value

    def _add_system_item(self, system: Utterance, item: _Item) -> None:
        domain, intent, slot, value = item
        kind = _KINDS.get(intent) or format_act_kind(intent)
        if domain == _GENERAL_DOMAIN:
            system.answer.append(Act(kind))
            return
        if domain == _BOOKING_DOMAIN:
            domain, kind = self._booking_domain, _OFFER_BOOK if intent == "inform" else kind
        is_booking = domain == "taxi" or kind in (_BOOK, _NO_BOOK, _OFFER_BOOK)
        concept = self._format_name(domain, BOOKING if is_booking else SEARCH)
        name = self._format_name(domain, slot)
        if slot == "choice" and kind == "Answer":
            system.answer.append(Act("Inform-Count", concept))
            name = COUNT
        elif slot == NO_SLOT:
            system.answer.append(Act(kind, concept))
        else:
            system.answer.append(Act(kind, name, () if intent == "request" else (name,)))
        if value and slot != NO_SLOT:
            system.answer_values.setdefault(name, value)

    def _find_new_bookings(self, exchange: Exchange) -> DomainValues:
        previous = self._previous.bookings or {}
        return {
            domain: rows[-1]
            for domain, rows in (exchange.bookings or {}).items()
            if len(rows) > len(previous.get(domain, ()))
        }

    def _build_service_call(
        self, exchange: Exchange, answer_items: list[_Item], booked: DomainValues
    ) -> ServiceCall | None:
        results = dict(booked)
        if exchange.bookings is None:  # Only the acts report a booking.
            for domain, intent, slot, value in answer_items:
                is_taxi_result = (domain, intent) == ("taxi", "inform") and slot in (
                    "type",
                    "phone",
                )
                if is_taxi_result or _KINDS.get(intent, intent.title()) == _BOOK:
                    key = self._booking_domain if domain == _BOOKING_DOMAIN else domain
                    results.setdefault(key, {}).update({slot: value} if slot != NO_SLOT else {})
        has_failed = any(intent == "nobook" for _, intent, _, _ in answer_items)
        if not (results or (has_failed and self._booking_domain in BOOKING_SLOTS)):
            return None
        domain, result = next(iter(results.items()), (self._booking_domain, {}))
        names = (*BOOKING_SLOTS.get(domain, ()), "name")
        if domain == "train":  # Its ID recurs on other days.
            names += ("trainid", "day")
        values = exchange.state.get(domain, {}) | result
        return ServiceCall.from_json(
            {
                "name": self._format_name(domain, BOOKING),
                "arguments": {self._format_name(domain, key): values.get(key) for key in names},
                "results": {self._format_name(domain, key): result[key] for key in result},
                "error": "" if results else "failed",
            }
        )


def _parse_acts(acts: Acts) -> list[_Item]:
    items = []
    for name, pairs in acts.items():
        domain, _, intent = sanitize_name(name).lower().partition("-")
        items += [
            (domain, intent, normalize_slot(domain, slot), normalize_value(value))
            for slot, value in pairs or [[NO_SLOT, ""]]
        ]
    return items


def _iter_state_changes(previous: DomainValues, state: DomainValues) -> Iterator[_Item]:
    for domain, values in state.items():
        for slot, value in values.items():
            if previous.get(domain, {}).get(slot) != value:
                yield domain, "inform", slot, value
