"""The markup that EMMA and NLSML share: scores in attributes, and slots as elements."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dihana_dm.dialog.words import words
from dihana_dm.errors import InputError
from dihana_dm.language.recognisers.recognition import Hypothesis, NameMap, Slot
from dihana_dm.utils.xml import get_local_name

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


def get_attribute(element: Element, name: str) -> str | None:
    """Return the attribute `name` of `element` in any namespace, or None if it has none."""
    attributes = element.attrib.items()
    return next(
        (str(text) for key, text in attributes if str(key).rpartition("}")[2] == name), None
    )


def get_text(element: Element) -> str:
    """Return the text of `element` and its descendants, with single spaces."""
    return " ".join(" ".join(map(str, element.itertext())).split())


def apply_meaning(hypothesis: Hypothesis, meaning: str) -> Hypothesis:
    """Return `hypothesis` with the recogniser's plain-text `meaning`, if any, as its text.

    The meaning is as sure as the least sure word. It is also a slot, so that "yes", "no" and the
    name of an item are read in every language.
    """
    if not meaning:
        return hypothesis
    if words(meaning) == words(hypothesis.text) and len(words(meaning)) > 1:
        return hypothesis  # the grammar had no tags, so each word keeps its confidence
    confidence = min((score for _, score in hypothesis.words), default=1.0)
    slots = [*hypothesis.slots, Slot("", meaning, confidence)]
    return hypothesis._replace(text=meaning, words=[(meaning, confidence)], slots=slots)


@dataclass(frozen=True)
class MarkupReader:
    """Reads the scores and slots of one document. A score outside the scale raises `InputError`.

    Attributes:
        format_name: The format's name, for error messages.
        names: The task's name for each element name that differs.
        scale: The highest confidence.
    """

    format_name: str
    names: NameMap
    scale: float = 1

    def parse_score(self, text: str, element: Element) -> float:
        """Return the score `text`, which is an attribute of `element`, scaled to [0, 1]."""
        try:
            if 0 <= float(text) <= self.scale:
                return float(text) / self.scale
        except ValueError:
            pass
        may_be_mrcp_v1 = self.format_name == "NLSML" and self.scale == 1
        raise InputError(
            f"{self.format_name}, line {element.sourceline}: the confidence must be a number from "
            f"0 to {self.scale:g}, got {text[:20]!r}{'; MRCPv1 needs scale=100' * may_be_mrcp_v1}"
        )

    def read_confidence(self, element: Element, default: float = 1.0) -> float:
        """Return the confidence of `element`, or `default` if it has none."""
        text = get_attribute(element, "confidence")
        return default if text is None else self.parse_score(text, element)

    def iter_slots(
        self, elements: Iterable[Element], max_confidence: float = 1.0
    ) -> Iterator[Slot]:
        """Yield each leaf of `elements`, with the lowest confidence on its path."""
        for element in elements:
            confidence = min(max_confidence, self.read_confidence(element))
            if len(element):
                yield from self.iter_slots(element, confidence)
            else:
                name = get_local_name(element)
                yield Slot(self.names.get(name, name), get_text(element), confidence)
