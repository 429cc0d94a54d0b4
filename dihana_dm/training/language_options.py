"""A manager's options for the language-dependent stages."""

from dataclasses import dataclass

from dihana_dm.utils.files import StrPath


@dataclass(frozen=True, kw_only=True)
class LanguageOptions:
    """The arguments of `DialogManager` that have the same names."""

    language: str | None = None
    grammar: StrPath | None = None
    phrases: StrPath | None = None
    nlu: object = None
    nlg: object = None

    @property
    def selects_stages(self) -> bool:
        """Whether the options supply an NLU or an NLG, so that the task need not declare one."""
        selections = self.grammar, self.phrases, self.nlu, self.nlg
        return any(selection is not None and selection is not False for selection in selections)

    def switch_language(self, language: str) -> LanguageOptions:
        """Return the options for `language`, to which only a disabled stage carries over."""
        return LanguageOptions(
            language=language,
            nlu=False if self.nlu is False else None,
            nlg=False if self.nlg is False else None,
        )
