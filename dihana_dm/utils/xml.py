"""Parsing of untrusted XML, without entity expansion or network access."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dihana_dm.errors import InputError

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


def parse_xml(document: str | bytes, source: str, max_bytes: int) -> Element:
    """Parse an XML document.

    Args:
        document: The XML text or bytes.
        source: The name of the document in error messages.
        max_bytes: The maximum length of `document`.

    Returns:
        The root element, without comments and processing instructions.

    Raises:
        InputError: If `document` has another type, is too long, is malformed or uses entities.
    """
    from lxml import etree

    if not isinstance(document, str | bytes):
        raise InputError(f"{source}: expected XML as text or bytes, not {type(document).__name__}")
    if len(document) > max_bytes:
        raise InputError(f"{source}: larger than the limit of {max_bytes:,} bytes")
    # A string is already decoded, so its encoding declaration must be overridden.
    encoding = "utf-8" if isinstance(document, str) else None
    data = document.encode(errors="replace") if isinstance(document, str) else document
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{source}, line {error.lineno}: not well-formed XML: {error.msg}"
        ) from None
    for entity in root.iter(etree.Entity):
        raise InputError(
            f"{source}, line {entity.sourceline}: entities such as {entity.text} are not read"
        )
    return root


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without its namespace."""
    return element.tag.rpartition("}")[2]


def iter_children(element: Element, *names: str) -> Iterator[Element]:
    """Yield the children of `element` whose local name is in `names`."""
    return (child for child in element if get_local_name(child) in names)
