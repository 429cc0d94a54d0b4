"""One SRGS document, and the conversion of its rules to trees."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dihana_dm.bundled import GRAMMARS
from dihana_dm.errors import InputError
from dihana_dm.nlu.grammar.builtins import BUILTIN_RULES
from dihana_dm.nlu.grammar.tags import parse_tag
from dihana_dm.nlu.lexicon import LANGUAGES, find_lexicon_language
from dihana_dm.nlu.tokens import split_tokens
from dihana_dm.utils.xml import get_local_name, parse_xml

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

type Tree = list[Any]
"""A rule's syntax tree, as srgs.py describes it."""

MAX_BYTES = 20_000_000
MAX_REPEAT = 50

_ATTRIBUTES = {
    "grammar": {"version", "root", "mode", "tag-format"},
    "meta": {"name", "content", "http-equiv"},
    "rule": {"id", "scope"},
    "item": {"repeat", "repeat-prob", "weight"},
    "one-of": set(),
    "ruleref": {"uri", "special", "type"},
    "token": set(),
    "tag": set(),
}
_SCRIPT, _LITERALS = "semantics/1.0", "semantics/1.0-literals"
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_DIGITS = re.compile(r"builtin:digits(?:\?min=(\d{1,9});max=(\d{1,9}))?")


class SrgsDocument:
    """One grammar file.

    Args:
        path: The file.
        documents: The documents read so far, by path. It is shared, so that each is read once.

    Raises:
        InputError: If the file is unreadable, or its declarations are outside the subset.
    """

    def __init__(self, path: Path, documents: dict[Path, SrgsDocument]) -> None:
        self.path, self._documents, self.prefix = path, documents, f"{len(documents)}#"
        documents[path.resolve()] = self
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: cannot read the grammar: {error.strerror}") from None
        if b"#ABNF" in content[:10]:
            raise InputError(f"{path}: the ABNF form of SRGS is not supported; use the XML form")
        self.root = parse_xml(content, str(path), MAX_BYTES)
        if self._validate_element(self.root) != "grammar":
            raise self.create_error(self.root, "an SRGS grammar starts with <grammar>")
        if self.root.get("mode", "voice") != "voice":
            raise self.create_error(self.root, f'mode="{self.root.get("mode")}" is not supported')
        self.tag_format = self.root.get("tag-format", _SCRIPT)
        if self.tag_format not in (_SCRIPT, _LITERALS):
            raise self.create_error(
                self.root, f'tag-format="{self.tag_format}" is not supported; use "{_SCRIPT}"'
            )
        self.language = self.root.get(_XML_LANG, "")
        self.meta: dict[str, list[str]] = {}
        self.rule_elements: dict[str, Element] = {}
        self._references: list[tuple[SrgsDocument, str]] = []
        for child in self.root:
            if get_local_name(child) != "metadata":
                self._add_declaration(child)

    def _add_declaration(self, element: Element) -> None:
        kind, name = self._validate_element(element), element.get("id")
        if kind == "meta":
            self.meta[element.get("name", "")] = element.get("content", "").split()
        elif kind != "rule":
            raise self.create_error(element, f"<{kind}> is not supported outside a rule")
        elif not name or name in self.rule_elements:
            raise self.create_error(
                element, f"each rule needs an id of its own, and {name or ''!r} is not one"
            )
        else:
            self.rule_elements[name] = element

    def create_error(self, element: Element, cause: str) -> InputError:
        """Return an error that names this file, the line of `element` and `cause`."""
        return InputError(f"{self.path}, line {element.sourceline}: {cause}")

    def _validate_element(self, element: Element) -> str:
        name = get_local_name(element)
        if name not in _ATTRIBUTES:
            raise self.create_error(element, f"<{name}> is not supported")
        for attribute in map(str, element.attrib):
            if attribute.endswith("}base"):
                raise self.create_error(element, "xml:base is not supported")
            if attribute not in _ATTRIBUTES[name] and not attribute.startswith("{"):
                raise self.create_error(
                    element, f"the attribute {attribute} of <{name}> is not supported"
                )
        return name

    def get_root_rule(self) -> str:
        """Return the name of the root rule, or raise `InputError` if there is none."""
        if not (name := self.root.get("root", "")):
            raise self.create_error(self.root, '<grammar> needs root="..." to name its main rule')
        if name not in self.rule_elements:
            raise self.create_error(self.root, f"there is no rule {name!r}")
        return name

    def parse_rule(self, name: str) -> tuple[Tree, list[tuple[SrgsDocument, str]]]:
        """Return the tree of rule `name`, and the document and name of each rule that it uses.

        Raises:
            InputError: If the rule is outside the supported subset.
        """
        self._references = []
        return self._parse_sequence(self.rule_elements[name]), self._references

    def _parse_sequence(self, element: Element) -> Tree:
        children = _parse_words(element.text)
        for child in element:
            if get_local_name(child) != "example":
                children.append(self._parse_element(child))
            children += _parse_words(child.tail)
        return ["sequence", *children]

    def _parse_element(self, element: Element) -> Tree:
        match self._validate_element(element):
            case "item":
                return self._parse_item(element)
            case "token":
                return self._parse_sequence(element)
            case "ruleref":
                return self._parse_reference(element)
            case "tag":
                return self._parse_tag(element)
            case "one-of":
                stray_text = "".join([element.text or "", *(child.tail or "" for child in element)])
                if stray_text.strip() or {get_local_name(child) for child in element} != {"item"}:
                    raise self.create_error(
                        element, "<one-of> holds one or more <item> and nothing else"
                    )
                return ["choice", *map(self._parse_element, element)]
        raise self.create_error(element, f"<{get_local_name(element)}> cannot stand inside a rule")

    def _parse_item(self, element: Element) -> Tree:
        tree = self._parse_sequence(element)
        if (repeat := element.get("repeat")) is not None:
            bounds = re.fullmatch(r"\s*(\d{1,9})(-(\d{0,9}))?\s*", repeat)
            if not bounds:
                raise self.create_error(
                    element, f'repeat="{repeat}" should be like "2", "0-1" or "1-"'
                )
            min_count = int(bounds[1])
            max_count = min_count if not bounds[2] else int(bounds[3]) if bounds[3] else None
            if not min_count <= (min_count if max_count is None else max_count) <= MAX_REPEAT:
                raise self.create_error(
                    element, f'repeat="{repeat}" should count upwards, to {MAX_REPEAT} at most'
                )
            tree = ["repeat", min_count, max_count, tree]
        if (weight := element.get("weight")) is not None:
            if not re.fullmatch(r"\d{0,9}\.?\d{0,9}", weight) or not weight.strip("0."):
                raise self.create_error(element, f'weight="{weight}" should be a number above 0')
            tree = ["sequence", tree, ["weight", math.log(float(weight))]]
        return tree

    def _parse_tag(self, element: Element) -> Tree:
        script = (element.text or "").strip()
        if self.tag_format == _LITERALS:
            return ["tag", [[None, [["value", script]]]]]
        try:
            assignments = parse_tag(script)
        except ValueError as error:
            cause = f"the script `{error}` is not supported; write assignments: out.Name = 'value'"
            raise self.create_error(element, cause) from None
        rule = next(
            ancestor for ancestor in element.iterancestors() if get_local_name(ancestor) == "rule"
        )
        for name in (term[1] for _, terms in assignments for term in terms if term[0] == "rule"):
            if not any(
                re.split("[#:]", node.get("uri", "").partition("?")[0])[-1] == name
                for node in rule.iter()
            ):
                raise self.create_error(
                    element, f"rules.{name} is used, but this rule never refers to {name!r}"
                )
        return ["tag", assignments]

    def _parse_reference(self, element: Element) -> Tree:
        special, uri = element.get("special"), element.get("uri", "")
        if special in ("NULL", "VOID"):
            return ["sequence" if special == "NULL" else "choice"]
        if special:
            raise self.create_error(
                element, f'special="{special}" is not supported; words between phrases are skipped'
            )
        if uri in ("builtin:start", "builtin:end"):
            return [uri.removeprefix("builtin:")]
        if digits := _DIGITS.fullmatch(uri):
            return ["digits", int(digits[1] or 0), int(digits[2] or 10**15)]
        if uri.startswith("builtin:") and uri.removeprefix("builtin:") in BUILTIN_RULES:
            if (language := find_lexicon_language(self.language)) is None:
                choices = " or ".join(LANGUAGES)
                cause = f"{uri} needs xml:lang to be {choices}, got {self.language!r}"
                raise self.create_error(element, cause)
            return ["builtin", uri.removeprefix("builtin:"), language]
        if uri.startswith("backend:"):
            return ["names", uri.removeprefix("backend:")]
        directory = GRAMMARS if uri.startswith("bundled:") else self.path.parent
        uri = uri.removeprefix("bundled:")
        if not uri or ":" in uri:
            raise self.create_error(
                element, f'uri="{uri}" is not supported; refer to "#rule" or "file.grxml#rule"'
            )
        location, _, name = uri.partition("#")
        path = directory / location if location else self.path
        if not path.is_file():
            raise self.create_error(element, f"there is no file {location}")
        document = self._documents.get(path.resolve()) or SrgsDocument(path, self._documents)
        if name and name not in document.rule_elements:
            raise self.create_error(element, f"there is no rule {name!r} in {path.name}")
        name = name or document.get_root_rule()
        self._references.append((document, name))
        return ["rule", document.prefix + name]


def _parse_words(text: str | None) -> list[Tree]:
    """Return a step for each word as it is matched, with a token's spelling on its first word."""
    return [
        ["word", word, "" if index else token]
        for token in (text or "").replace('"', " ").split()
        for index, word in enumerate(split_tokens(token))
    ]
