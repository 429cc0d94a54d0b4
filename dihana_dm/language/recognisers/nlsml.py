"""NLSML, the recognition result of MRCP."""

from collections.abc import Iterator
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


def read_nlsml(xml: str | bytes, scale: float = 1, names: NameMap | None = None) -> Recognition:
    """Read an NLSML result.

    Args:
        xml: The document.
        scale: The highest confidence: 1 in MRCPv2, and 100 in MRCPv1.
        names: The task's name for each element name that differs.

    Returns:
        Its hypotheses, of which there are none if the caller was silent.

    Raises:
        InputError: If the document is malformed, too large or not NLSML, or exceeds `scale`.
    """
    if scale not in (1, 100):
        raise InputError(f"NLSML: scale must be 1 (MRCPv2) or 100 (MRCPv1), got {scale!r}")
    root = parse_xml(xml, "NLSML", MAX_BYTES)
    if (root_name := get_local_name(root)) != "result":
        raise InputError(f"NLSML: the document starts with <{root_name}>, not <result>")
    reader = MarkupReader("NLSML", names or {}, scale)
    hypotheses = [
        hypothesis
        for interpretation in iter_children(root, "interpretation")
        for hypothesis in _read_interpretation(interpretation, reader)
    ]
    if not hypotheses and any(get_local_name(element) == "nomatch" for element in root.iter()):
        hypotheses = [Hypothesis(UNRECOGNISED)]
    return Recognition(hypotheses)


def _read_interpretation(interpretation: Element, reader: MarkupReader) -> Iterator[Hypothesis]:
    if any(get_local_name(element) in ("noinput", "nomatch") for element in interpretation.iter()):
        return
    confidence = reader.read_confidence(interpretation)
    words = [
        (get_text(segment), reader.read_confidence(segment))
        for utterance in iter_children(interpretation, "input")
        for segment in list(iter_children(utterance, "input")) or [utterance]
    ]
    instances = list(iter_children(interpretation, "instance"))
    text = " ".join(word for word, _ in words)
    is_keypad = any(get_attribute(node, "mode") == "dtmf" for node in interpretation.iter())
    # Several instances are alternative meanings of the same words, so they share the confidence.
    for instance in instances:
        instance_confidence = reader.read_confidence(instance)
        slots = list(reader.iter_slots(instance, instance_confidence))
        share = confidence / len(instances)
        # Keys are not words, so their meaning replaces them even if it is structured.
        meaning = get_text(instance) if is_keypad or not slots else ""
        score = min(share, instance_confidence) if meaning else share
        yield apply_meaning(Hypothesis(text, score, words, slots), meaning)
    if not instances:
        yield Hypothesis(text, confidence, words)
