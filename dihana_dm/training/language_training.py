"""Building the NLU and the NLG of each language, from files, objects or the corpus."""

from collections.abc import Mapping
from copy import replace
from functools import partial

from dihana_dm.backends.protocol import NameLists
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.nlg.induced_nlg import InducedNlg, read_phrases
from dihana_dm.nlg.protocol import NLG_REGISTRY
from dihana_dm.nlg.template_nlg import TemplateNlg
from dihana_dm.nlu.combined_nlu import CombinedNlu
from dihana_dm.nlu.grammar.grammar_nlu import GrammarNlu
from dihana_dm.nlu.lexicon import LANGUAGES, find_lexicon_language
from dihana_dm.nlu.protocol import NLU_REGISTRY
from dihana_dm.nlu.statistical.statistical_nlu import StatisticalNlu
from dihana_dm.pipeline.language import Language, LanguageRegistry
from dihana_dm.pipeline.model import Model
from dihana_dm.training.language_options import LanguageOptions
from dihana_dm.training.model_training import fit_stage
from dihana_dm.training.nlg_training import has_answer_text, induce_nlg
from dihana_dm.training.nlu_training import can_learn_nlu
from dihana_dm.utils.files import StrPath

_DEFAULT_LANGUAGE = "default"


def build_languages(
    model: Model,
    examples: Dialogs,
    options: LanguageOptions,
    stored: Mapping[str, Language],
    name_lists: NameLists = EMPTY_MAPPING,
) -> LanguageRegistry:
    """Return the languages of a model that has just been trained.

    Args:
        model: The trained model.
        examples: The replayed dialogs, for an NLU or an NLG that learns.
        options: The manager's options, which configure the active language.
        stored: The languages of a loaded model, which apply if the task has none.
        name_lists: The backend's names, for an NLU that learns.

    Raises:
        InputError: If the language is unknown, or its stages do not fit the task and the answers.
    """
    task = model.task
    files_by_language = task.languages or {name: {} for name in LANGUAGES if task.types}
    declared = {
        name: _declare_language(name, files, task, options)
        for name, files in files_by_language.items()
    }
    languages = declared or dict(stored)
    name = options.language or next(iter(languages), _DEFAULT_LANGUAGE)
    has_grammar = options.grammar or task.languages.get(name, {}).get("grammar")
    keeps_stored_nlu = not declared and name in stored and stored[name].nlu is not None
    if (
        options.nlu is None
        and not (has_grammar or keeps_stored_nlu)
        and can_learn_nlu(task, examples)
    ):
        if languages and name not in languages:
            return LanguageRegistry(languages, options.language)
        options = replace(options, nlu=StatisticalNlu(name, seed=model.policy.seed))
    has_phrases = options.phrases or (options.nlg is None and languages.get(name, Language()).nlg)
    is_known_language = name in languages or not languages or options.selects_stages
    if (options.nlg == InducedNlg.name and not options.phrases) or (
        options.nlg is None and is_known_language and not has_phrases and has_answer_text(examples)
    ):
        options = replace(options, nlg=induce_nlg(task, examples, name))
    if not (name in languages or options.selects_stages):
        return LanguageRegistry(languages, options.language)
    language = _configure_language(
        languages.get(name, Language()), options, task, examples, name_lists
    )
    language.validate_stages(task, model.answers)
    return LanguageRegistry(languages | {name: language}, name)


def _declare_language(
    name: str, files: Mapping[str, StrPath], task: Task, options: LanguageOptions
) -> Language:
    grammar = options.nlu is not False and files.get("grammar")
    phrases = options.nlg is not False and files.get("phrases")
    is_typed = options.nlu is not False and task.types and find_lexicon_language(name)
    return Language(
        load_nlu=partial(GrammarNlu, grammar or None, name) if grammar or is_typed else None,
        load_nlg=partial(read_phrases, phrases) if phrases else None,
    )


def _configure_language(
    declared: Language,
    options: LanguageOptions,
    task: Task,
    examples: Dialogs,
    name_lists: NameLists,
) -> Language:
    nlu = nlg = None
    if options.nlu in (None, GrammarNlu.name, CombinedNlu.name):
        nlu = GrammarNlu(options.grammar) if options.grammar else declared.nlu
        if isinstance(nlu, CombinedNlu) and options.nlu:  # the NLU of a loaded model
            nlu = nlu.grammar
        if options.nlu == CombinedNlu.name:
            nlu = CombinedNlu(nlu) if isinstance(nlu, GrammarNlu) else None
        if nlu is None and options.nlu:
            raise InputError(
                f"nlu={options.nlu!r} needs grammar= or a grammar in the task's [languages]"
            )
    elif options.nlu is not False:
        nlu = NLU_REGISTRY.resolve_component(options.nlu)
    if options.nlg in (None, TemplateNlg.name, InducedNlg.name):
        nlg = read_phrases(options.phrases) if options.phrases else declared.nlg
        if nlg is None and options.nlg:
            raise InputError("nlg='templates' needs phrases= or phrases in the task's [languages]")
    elif options.nlg is not False:
        nlg = NLG_REGISTRY.resolve_component(options.nlg)
    if nlu is not None and nlu.learns:
        nlu = nlu.bind_names(name_lists)
    language = Language()
    language.nlu = None if nlu is None else fit_stage(nlu, task, examples)
    language.nlg = None if nlg is None else fit_stage(nlg, task, examples)
    return language
