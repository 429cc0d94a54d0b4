"""The language-dependent stages of a pipeline.

They are loaded on first use, so a model that only answers frames imports no NLU or NLG.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

if TYPE_CHECKING:
    from dihana_dm.nlg.protocol import Nlg
    from dihana_dm.nlu.protocol import Nlu

type Loader[Component] = Callable[[], Component | None]


class Language:
    """The NLU and the NLG of one language. Either may be absent.

    Args:
        load_nlu: Returns the NLU, when it is first needed.
        load_nlg: Returns the NLG, when it is first needed.
        stored_vocabulary: The words that the NLU knows, if the model file lists them.
    """

    def __init__(
        self,
        load_nlu: Loader[Nlu] | None = None,
        load_nlg: Loader[Nlg] | None = None,
        stored_vocabulary: frozenset[str] | None = None,
    ) -> None:
        self.load_nlu, self.load_nlg = load_nlu, load_nlg
        self.stored_vocabulary = stored_vocabulary

    @cached_property
    def nlu(self) -> Nlu | None:
        """The NLU, or None if the language has none."""
        return self.load_nlu() if self.load_nlu else None

    @cached_property
    def nlg(self) -> Nlg | None:
        """The NLG, or None if the language has none."""
        return self.load_nlg() if self.load_nlg else None

    def validate_stages(self, task: Task, answers: Iterable[Answer] = ()) -> None:
        """Raise `InputError` unless the NLU fits `task` and the NLG has a text for `answers`."""
        if self.nlg is not None:
            self.nlg.validate_answers(task, answers)
        if self.nlu is not None:
            self.nlu.validate_task(task)


class LanguageRegistry:
    """The languages of a manager, one of which is active.

    Args:
        languages: Each language by name.
        active_name: The name of the active language. By default it is the first.

    Raises:
        InputError: If `active_name` is not in `languages`.
    """

    def __init__(
        self, languages: Mapping[str, Language] = EMPTY_MAPPING, active_name: str | None = None
    ) -> None:
        if active_name and active_name not in languages:
            available = ", ".join(languages) or "none"
            raise InputError(
                f"the task has no language {format_value(active_name)}; it has {available}"
            )
        self.languages = languages
        self.active_name = active_name or next(iter(languages), None)
        self.active_language = languages[self.active_name] if self.active_name else Language()
