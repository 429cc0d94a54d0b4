"""MultiWOZ's names. Acts, states and databases spell a slot differently, and so do the versions."""

from dihana_dm.corpus.readers.utterances import sanitize_name

SEARCH, BOOKING = "find", "book"
"""The local names of each domain's two concepts, after the intents of MultiWOZ 2.2."""
NO_SLOT = "none"
DONT_CARE = "dontcare"
BOOKING_SLOTS = {
    "hotel": ("day", "people", "stay"),
    "restaurant": ("day", "people", "time"),
    "train": ("people",),
    "taxi": ("departure", "destination", "leaveat", "arriveby"),
}
"""The slots that concern a booking and not a search, for each domain that takes bookings."""

_SLOT_NAMES = {
    "addr": "address",
    "arrive": "arriveby",
    "car": "type",
    "depart": "departure",
    "dest": "destination",
    "fee": "entrancefee",
    "id": "trainid",
    "leave": "leaveat",
    "open": "openhours",
    "post": "postcode",
    "price": "pricerange",
    "reference": "ref",
    "ticket": "price",
}
_TRAIN_SLOT_NAMES = {"price": "price", "time": "duration"}
_UNSET_VALUES = frozenset(("", "?", "none", "not mentioned"))
_DONT_CARE_VALUES = frozenset(("do n't care", "do nt care", "dont care", "don't care"))


def normalize_slot(domain: str, slot: str) -> str:
    """Return `slot` of `domain` as the databases name it, in lower case: `Addr` is `address`."""
    name = sanitize_name(slot).lower().removeprefix(BOOKING) or NO_SLOT
    is_train_name = domain == "train" and name in _TRAIN_SLOT_NAMES
    return _TRAIN_SLOT_NAMES[name] if is_train_name else _SLOT_NAMES.get(name, name)


def normalize_value(value: str | list[str]) -> str:
    """Return the first spelling in `value`, or "" if it stands for no value."""
    text = str(value[0] if value and isinstance(value, list) else value or "").strip()
    if text.lower() in _DONT_CARE_VALUES:
        return DONT_CARE
    return "" if text.lower() in _UNSET_VALUES else text
