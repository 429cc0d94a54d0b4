"""The NLU stage that matches an SRGS grammar."""

import copy
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from dihana_dm.backends.protocol import NameLists
from dihana_dm.dialog.stage import StageData
from dihana_dm.dialog.task import Task
from dihana_dm.errors import MissingExtraError
from dihana_dm.language.recognisers.recognition import Recognition
from dihana_dm.nlu.grammar.compiler import compile_rule
from dihana_dm.nlu.grammar.declarations import parse_declarations
from dihana_dm.nlu.grammar.parser import CompiledRule, Grammar
from dihana_dm.nlu.grammar.srgs import read_srgs
from dihana_dm.nlu.grammar.typed_attributes import TYPED_ROOT, build_typed_root, group_by_type
from dihana_dm.nlu.grammar.utterance_parser import UtteranceParser, infer_language
from dihana_dm.nlu.grammar.validation import validate_grammar
from dihana_dm.nlu.lexicon import LANGUAGES, find_lexicon_language
from dihana_dm.nlu.protocol import Nlu, NluContext, NluHypothesis
from dihana_dm.utils.files import StrPath


class GrammarNlu(Nlu):
    """Finds the phrases of an SRGS grammar in each hypothesis of the recogniser.

    The grammar is compiled when an utterance is first parsed or the model is saved, so a manager
    that only answers frames never needs pynini.

    Args:
        path: The SRGS file. Without one, the NLU finds the entities of the task's `types`, the
            values that the task and the backend list, and the reserved acts.
        language: The language if there is no `path`: `en` or `es`.

    Raises:
        InputError: If the file cannot be read, or is outside the supported subset of SRGS.
    """

    name = "grammar"

    def __init__(self, path: StrPath | None = None, language: str = "en") -> None:
        self._grammar: dict[str, Any] = (
            {"source": str(path), **read_srgs(Path(path))}
            if path
            else {"source": "the task", "root": None, "meta": {}, "rules": {}, "language": language}
        )
        self._parser: tuple[Task, UtteranceParser] | None = None
        self._name_lists: NameLists = {}

    def parse_utterance(self, recognition: Recognition, context: NluContext) -> list[NluHypothesis]:
        """Return one interpretation of each hypothesis, scored with the recogniser's confidence."""
        return [
            self._get_parser(context.task).parse_hypothesis(hypothesis, context)
            for hypothesis in recognition.hypotheses
        ]

    def bind_names(self, name_lists: NameLists) -> GrammarNlu:
        """Return a copy in which each `backend:LIST` reference matches `name_lists[LIST]`."""
        bound = copy.copy(self)
        bound._compiled_rules, bound._name_lists = self._compiled_rules, name_lists
        bound._parser = None
        return bound

    def get_vocabulary(self, task: Task) -> set[str]:
        """Return the words of the grammar for `task`, without those of its names."""
        grammar = self._get_parser(task).grammar
        return grammar.vocabulary - grammar.name_words

    def validate_task(self, task: Task) -> None:
        """Raise `InputError` if a tag or a meta element has a name that `task` does not define."""
        if "rules" in self._grammar:
            validate_grammar(self._grammar, task)

    def to_data(self) -> StageData:
        """Return the grammar, compiled if possible so that the model does not need pynini."""
        grammar = self._grammar | {"source": "the model's grammar"}
        with suppress(MissingExtraError):
            grammar["networks"] = self._compiled_rules
            grammar.pop("rules", None)
        # As bytes, it is decoded only if the language is used.
        return {"grammar": json.dumps(grammar, separators=(",", ":")).encode()}

    def restore(self, task: Task, data: StageData) -> None:
        """Set the grammar from `data`, a result of `to_data`."""
        self._grammar = dict(json.loads(data["grammar"]))

    @cached_property
    def _compiled_rules(self) -> Mapping[str, CompiledRule]:
        compiled: Mapping[str, CompiledRule] | None = self._grammar.get("networks")
        return compiled or {
            name: compile_rule(tree) for name, tree in self._grammar.get("rules", {}).items()
        }

    def _get_parser(self, task: Task) -> UtteranceParser:
        if self._parser is None or self._parser[0] is not task:
            self._parser = task, self._build_parser(task)
        return self._parser[1]

    def _build_parser(self, task: Task) -> UtteranceParser:
        root, rules = self._grammar["root"], self._compiled_rules
        declarations = parse_declarations(self._grammar["meta"])
        grammar = Grammar(root, rules, self._name_lists) if root else None
        language = find_lexicon_language(self._grammar.get("language"))
        if grammar and not self._grammar.get("language"):
            language = infer_language(grammar)
        assigned_names = grammar.assigned_names if grammar else set()
        assigned_names = assigned_names.union(*declarations.groups.values())
        types = {name: task.types[name] for name in task.types if name not in assigned_names}
        if grammar is None or (types and language):
            typed_root = build_typed_root(task, types, language or LANGUAGES[0], root)
            sample_names = {
                name: {value: value for value in values} for name, values in task.values.items()
            }
            name_lists = sample_names | dict(self._name_lists)
            grammar = Grammar(TYPED_ROOT, {**rules, TYPED_ROOT: typed_root}, name_lists)
            declarations = copy.replace(
                declarations, groups={**declarations.groups, **group_by_type(types)}
            )
        return UtteranceParser(grammar, declarations, language)
