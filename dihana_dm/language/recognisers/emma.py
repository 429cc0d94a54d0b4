"""W3C EMMA: an interpretation, an n-best list in `one-of`, or parts in `group` or `sequence`."""

from typing import TYPE_CHECKING

from dihana_dm.errors import InputError
from dihana_dm.language.recognisers.markup import (
    MarkupReader,
    apply_meaning,
    get_attribute,
    get_text,
)
from dihana_dm.language.recognisers.recognition import (
    MAX_BYTES,
    UNRECOGNISED,
    Hypothesis,
    NameMap,
    Recognition,
)
from dihana_dm.utils.xml import get_local_name, iter_children, parse_xml

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_NAMESPACE = "{http://www.w3.org/2003/04/emma}"
_CONTAINERS = ("interpretation", "one-of", "group", "sequence")


def read_emma(xml: str | bytes, names: NameMap | None = None) -> Recognition:
    """Read an EMMA document.

    Args:
        xml: The document.
        names: The task's name for each element name that differs.

    Returns:
        Its hypotheses, without the earlier processing stages in `<derivation>`.

    Raises:
        InputError: If the document is malformed, too large, not EMMA, or has a lattice.
    """
    root = parse_xml(xml, "EMMA", MAX_BYTES)
    if (root_name := get_local_name(root)) != "emma":
        raise InputError(f"EMMA: the document starts with <{root_name}>, not <emma:emma>")
    reader = MarkupReader("EMMA", names or {})
    results = [_read_container(child, reader, 1.0) for child in iter_children(root, *_CONTAINERS)]
    return Recognition([hypothesis for result in results for hypothesis in result])


def _read_container(
    element: Element, reader: MarkupReader, inherited_confidence: float
) -> list[Hypothesis]:
    if get_attribute(element, "no-input") in ("true", "1"):
        return []
    confidence = reader.read_confidence(element, inherited_confidence)
    if get_local_name(element) == "interpretation":
        return [_read_interpretation(element, reader, confidence)]
    children = iter_children(element, *_CONTAINERS)
    parts = [_read_container(child, reader, confidence) for child in children]
    if get_local_name(element) == "one-of":
        return [hypothesis for part in parts for hypothesis in part]
    best_parts = [max(part, key=lambda entry: entry.confidence) for part in parts if part]
    words = [
        (word, min(score, part.confidence))
        for part in best_parts
        for word, score in part.words or [(part.text, 1.0)]
    ]
    slots = [
        slot._replace(confidence=min(slot.confidence, part.confidence))
        for part in best_parts
        for slot in part.slots
    ]
    return [Hypothesis(" ".join(word for word, _ in words).strip(), confidence, words, slots)]


def _read_interpretation(element: Element, reader: MarkupReader, confidence: float) -> Hypothesis:
    if list(iter_children(element, "lattice")):
        raise InputError(f"EMMA, line {element.sourceline}: <emma:lattice> is not supported")
    literal = " ".join(map(get_text, iter_children(element, "literal")))
    tokens = (get_attribute(node, "tokens") for node in (element, *element.iterancestors()))
    text = next(filter(None, tokens), literal)
    if get_attribute(element, "token-type") not in (None, "word"):
        text = literal
    scores = (get_attribute(element, "token-score") or "").split()
    words = []
    if text != literal and len(scores) == len(text.split()):
        confidences = [reader.parse_score(score, element) for score in scores]
        words = list(zip(text.split(), confidences, strict=True))
    application_elements = (child for child in element if not child.tag.startswith(_NAMESPACE))
    slots = list(reader.iter_slots(application_elements))
    modes = (get_attribute(node, "mode") for node in (element, *element.iterancestors()))
    if slots and next(filter(None, modes), None) == "dtmf":
        literal = " ".join(slot.value for slot in slots)
    hypothesis = Hypothesis(text if text or slots else UNRECOGNISED, confidence, words, slots)
    return apply_meaning(hypothesis, literal or ("" if len(element) else get_text(element)))
