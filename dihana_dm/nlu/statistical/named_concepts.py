"""Questions that name a concept which the logs may never have asked for: "what is the rent?"."""

from collections import defaultdict
from collections.abc import Mapping

from dihana_dm.dialog.task import Task
from dihana_dm.nlu.statistical.candidates import Utterance
from dihana_dm.nlu.statistical.value_index import split_identifier

_MAX_QUESTION_LENGTH = 7


def index_concept_names(task: Task) -> dict[str, str]:
    """Return the concept for each word that ends the name of exactly one requestable field."""
    concepts = defaultdict(list)
    for name, required_attributes in task.concepts.items():
        if not required_attributes and name in task.attributes:
            for word in split_identifier(name)[-1:]:
                concepts[word].append(name)
    return {word: names[0] for word, names in concepts.items() if len(names) == 1}


def find_named_concepts(utterance: Utterance, concepts_by_word: Mapping[str, str]) -> list[str]:
    """Return the concepts whose names occur in `utterance`, if it is a short question."""
    is_question = "?" in utterance.text or any(cue.name == "question" for cue in utterance.cues)
    if not is_question or len(utterance.words) > _MAX_QUESTION_LENGTH:
        return []
    return sorted({concepts_by_word[word] for word in utterance.words if word in concepts_by_word})
