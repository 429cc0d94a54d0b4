"""Reads the settings of `config.yml` that affect behaviour, and lists the rest."""

from dihana_dm.nlu.lexicon import LANGUAGES, find_lexicon_language
from dihana_dm.rasa.domain import Domain
from dihana_dm.rasa.nlu.builtin_entities import DIMENSIONS, PATTERNS
from dihana_dm.rasa.project.yaml_reader import Node, Notice

_CONFIG_KEYS = "language", "pipeline", "policies", "recipe", "version", "assistant_id"
_REPLACED_COMPONENTS = (
    *("WhitespaceTokenizer", "RegexFeaturizer", "LexicalSyntacticFeaturizer", "DIETClassifier"),
    *("CountVectorsFeaturizer", "EntitySynonymMapper", "ResponseSelector", "RegexEntityExtractor"),
    *("CRFEntityExtractor", "SklearnIntentClassifier", "LogisticRegressionClassifier"),
    *("KeywordIntentClassifier", "MemoizationPolicy", "AugmentedMemoizationPolicy", "TEDPolicy"),
)


def read_config(document: Node, domain: Domain, notices: list[Notice]) -> list[str]:
    """Apply the configuration in `document` to `domain`, and append the rest to `notices`.

    Returns:
        The Duckling dimensions that built-in extractors replace.

    Raises:
        InputError: If `document` has the wrong structure.
    """
    notices += document.find_unknown_keys(_CONFIG_KEYS, "the configuration")
    language = document.get_child("language")
    domain.language = language.get_text() or domain.language
    has_lexicon = find_lexicon_language(domain.language) is not None
    if not has_lexicon:
        message = (
            f"built-in sentences, dates and numbers exist in {' and '.join(LANGUAGES)}, not in "
            f"{domain.language}; define the utter_dihana_* responses"
        )
        notices.append(Notice(language.location, message))
    dimensions = []
    for section in "pipeline", "policies":
        for component in document.get_child(section).get_items():
            name = component.get_child("name").get_name()
            if name.startswith("Duckling"):
                supported = DIMENSIONS if has_lexicon else tuple(PATTERNS)
                dimensions += _read_dimensions(component, supported, notices)
            elif name == "RulePolicy":
                action = component.get_child("core_fallback_action_name").get_text()
                domain.fallback_action = action or domain.fallback_action
            elif name == "FallbackClassifier":
                message = "FallbackClassifier's thresholds are replaced by the NLU's own"
                notices.append(Notice(component.location, message))
            elif name not in _REPLACED_COMPONENTS:
                message = f"{name} is not run; only the project's own examples and stories are used"
                notices.append(Notice(component.location, message))
    return dimensions


def _read_dimensions(
    component: Node, supported: tuple[str, ...], notices: list[Notice]
) -> list[str]:
    items = component.get_child("dimensions").get_items()
    notices += [
        Notice(item.location, f"the Duckling dimension {item.get_name()} is not extracted")
        for item in items
        if item.get_name() not in supported
    ]
    names = {item.get_name() for item in items}
    return [name for name in supported if name in names or not names]
