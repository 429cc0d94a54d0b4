"""The rows that a call has been offered."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from dihana_dm.dialog.frozen import EMPTY_MAPPING, FrozenDict

MAX_OFFERS = 50
"""The number of offers that a call remembers, which bounds the size of its state."""


class OfferStatus(StrEnum):
    """The caller's reply to the current offer."""

    OPEN = "open"
    DECLINED = "declined"  # the caller has asked for another row
    CLOSED = "closed"  # it is accepted, or there is no current offer


class Offer(NamedTuple):
    """A row that an answer presented.

    Attributes:
        concept: The search concept, or "" if there is none.
        row: All cells of the row, by the task's names.
        stated_names: The keys of `row` whose values the caller heard.
        identifying_names: Those of `stated_names` by which the caller would recognise a repeat.
    """

    concept: str
    row: FrozenDict[str]
    stated_names: tuple[str, ...]
    identifying_names: tuple[str, ...]


class OfferMemory(NamedTuple):
    """The part of a conversation's state that concerns a `Database`.

    Attributes:
        offers: The offers, in chronological order.
        current_index: The index of the offer under discussion, or None.
        status: The status of that offer.
        non_filter_values: The register values that came from an accepted offer, or were given for
            a transaction. They do not restrict a later search unless it requires them.
        sort_values: `lowest` or `highest` for the column that the caller asked to sort by.
        column_values: The filters on columns that are not attributes, so not in the register.
        suspended: Each inactive domain that has a memory, with that memory.
    """

    offers: tuple[Offer, ...] = ()
    current_index: int | None = None
    status: OfferStatus = OfferStatus.CLOSED
    non_filter_values: FrozenDict[str] = EMPTY_MAPPING
    sort_values: FrozenDict[str] = EMPTY_MAPPING
    column_values: FrozenDict[str] = EMPTY_MAPPING
    suspended: tuple[tuple[str, OfferMemory], ...] = ()

    @property
    def current_offer(self) -> Offer | None:
        """The offer under discussion, or None."""
        return None if self.current_index is None else self.offers[self.current_index]

    def has_offered(self, concept: str, row: Mapping[str, str]) -> bool:
        """Return whether offering `row` for the search `concept` would repeat an offer."""
        return any(
            offer.concept == concept
            and all(
                row.get(name, "").casefold() == offer.row[name].casefold()
                for name in offer.identifying_names
            )
            for offer in self.offers
        )

    def has_stated(self, name: str, value: str) -> bool:
        """Return whether an offer has stated `value` for `name`."""
        return any(name in offer.stated_names and offer.row[name] == value for offer in self.offers)

    def add_offer(self, offer: Offer) -> OfferMemory:
        """Return the memory in which `offer` is current and open. A repeat keeps its position."""
        keys = [(each.concept, each.row) for each in self.offers]
        if (offer.concept, offer.row) in keys:
            return self._replace(
                current_index=keys.index((offer.concept, offer.row)), status=OfferStatus.OPEN
            )
        offers = (*self.offers[1 - MAX_OFFERS :], offer)
        return self._replace(offers=offers, current_index=len(offers) - 1, status=OfferStatus.OPEN)


NO_OFFERS = OfferMemory()
