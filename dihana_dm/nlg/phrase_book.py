"""The parsed content of a phrase file, which docs/phrases.md describes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.nlg.renderer import Renderer, Scope
from dihana_dm.nlg.templates import Template, parse_template
from dihana_dm.utils import file_kinds
from dihana_dm.utils.files import StrPath, open_atomic_writer, read_text
from dihana_dm.utils.validation import suggest_name

_TEMPLATE_TABLES = ("says", "asks", "fulfils", "concepts", "attributes", "answers", "parts")


class TemplateKey(NamedTuple):
    """The table of a template, and its name in that table."""

    table: str
    name: str

    def __str__(self) -> str:
        return f"[{self.table}] {self.name}"


class PhraseBook:
    """The templates of a phrase file.

    Args:
        data: The file's tables.
        source: The file's name, for error messages.

    Raises:
        InputError: If a table is unknown, or a template is malformed.
    """

    def __init__(self, data: Mapping[str, Any], source: str) -> None:
        self.data, self.source = data, source
        self.templates: dict[TemplateKey, Template] = {}
        for table, entries in data.items():
            if table not in (*_TEMPLATE_TABLES, "words") or not isinstance(entries, Mapping):
                suggestion = suggest_name(table, _TEMPLATE_TABLES)
                raise InputError(f"{source}: [{table}] is not a table of phrases{suggestion}")
            for name, template in entries.items() if table != "words" else ():
                key = TemplateKey(table, name)
                try:
                    self.templates[key] = parse_template(template)
                except ValueError as error:
                    raise self.create_error(key, str(error)) from None
        parts = {key.name: part for key, part in self.templates.items() if key.table == "parts"}
        self.renderer = Renderer(parts, data.get("words", {}))

    def render_template(self, key: TemplateKey, scope: Scope) -> str:
        """Return the template `key` filled from `scope`; it is empty if no text of it is filled.

        Raises:
            InputError: If there is no such template.
        """
        if (template := self.templates.get(key)) is None:
            raise self.create_error(key, "is missing")
        return (self.renderer.render_template(template, scope) or "").strip()

    def write_file(self, path: StrPath, sources: Iterable[StrPath] = ()) -> None:
        """Write the tables to the TOML file `path`, no more readable than the files `sources`.

        Raises:
            InputError: If the file cannot be written, or exists and is not a phrase file.
        """
        import tomli_w

        with open_atomic_writer(path, file_kinds.PHRASES, sources) as file:
            tomli_w.dump(self.data, file)

    def create_error(self, key: TemplateKey, cause: str) -> InputError:
        """Return an error that names the file, the template `key` and the `cause`."""
        return InputError(f"{self.source}: {key}: {cause}")


def read_phrase_book(path: StrPath) -> PhraseBook:
    """Read the phrase file at `path`.

    Raises:
        InputError: If the file is unreadable, is not TOML, or has a malformed template.
    """
    import tomli

    try:
        return PhraseBook(tomli.loads(read_text(path)), str(path))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
