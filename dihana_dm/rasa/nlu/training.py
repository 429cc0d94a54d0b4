"""Trains the NLU on a project's examples. They are the owner's text, so none is thinned."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import csr_array

from dihana_dm.nlu.statistical.linear import BIAS_FEATURE, LinearModel
from dihana_dm.nlu.tokens import find_tokens, split_tokens
from dihana_dm.rasa.domain import FALLBACK_INTENT, Domain
from dihana_dm.rasa.nlu.entity_extractor import (
    NO_ENTITY,
    EntityLexicon,
    format_label,
    iter_phrase_matches,
    join_tokens,
)
from dihana_dm.rasa.nlu.features import Classifier, list_message_features, list_token_features
from dihana_dm.rasa.nlu.parser import MessageParser, ParserSettings
from dihana_dm.rasa.project.example_reader import Example, NluData

_INVERSE_REGULARIZATION = 2.0
_MIN_OPEN_VALUE_SHARE = 0.4
"""An entity is open if at least this share of its annotations have distinct values."""


def train_parser(
    data: NluData, domain: Domain, dimensions: Sequence[str], affirm_intents: Collection[str]
) -> MessageParser:
    """Return the parser for `data`, which also extracts the Duckling `dimensions`.

    The examples of `affirm_intents` count as a sure yes.
    """
    examples = data.examples
    classifier = fit_classifier(
        [list_message_features(example.text) for example in examples] or [[]],
        [example.intent for example in examples] or [FALLBACK_INTENT],
    )
    affirm_phrases = {
        _normalize_phrase(example.text)
        for example in examples
        if example.intent in affirm_intents and not example.spans
    }
    lexicon = _build_lexicon(data, domain, dimensions)
    settings = ParserSettings(lexicon, list(dimensions), sorted(affirm_phrases))
    return MessageParser(classifier, _fit_tagger(examples, lexicon), settings)


def fit_classifier(rows: Sequence[Sequence[str]], labels: Sequence[str]) -> Classifier:
    """Return a one-against-all linear SVM that predicts `labels` from the features in `rows`."""
    if len(set(labels)) == 1:
        return Classifier(labels[:1], LinearModel({BIAS_FEATURE: 0}, np.zeros((1, 1), np.float32)))
    from sklearn.svm import LinearSVC

    indices = {BIAS_FEATURE: 0}
    columns = [indices.setdefault(feature, len(indices)) for row in rows for feature in row]
    lengths = np.array(list(map(len, rows)))
    matrix = csr_array(
        (
            np.repeat(1 / np.sqrt(np.maximum(lengths, 1)), lengths),
            np.array(columns, np.int32),
            np.array([0, *lengths.cumsum()], np.int32),
        ),
        shape=(len(rows), len(indices)),
    )
    svm = LinearSVC(C=_INVERSE_REGULARIZATION, dual=True, tol=0.05, random_state=0)
    weights = svm.fit(matrix, labels).coef_.T.astype(np.float32)
    weights[indices[BIAS_FEATURE]] = svm.intercept_
    if weights.shape[1] == 1:
        weights = np.hstack([-weights, weights])
    return Classifier(svm.classes_.tolist(), LinearModel(indices, weights))


def _fit_tagger(examples: Sequence[Example], lexicon: EntityLexicon) -> Classifier:
    rows: list[list[str]] = [[]]
    labels = [NO_ENTITY]
    word_counts = Counter(word for example in examples for word in split_tokens(example.text))
    for text, intent, spans in examples:
        tokens = find_tokens(text)
        entities = {
            index: span.entity
            for span in spans
            for index, token in enumerate(tokens)
            if span.start <= token.start < span.end
        }
        # A second copy hides open values and rare words, and so teaches what a new word is.
        new_indices = frozenset(
            index
            for index, token in enumerate(tokens)
            if (
                entities[index].name in lexicon.open_entities
                if index in entities
                else word_counts[token.text] == 1
            )
        )
        for masked_indices in dict.fromkeys((frozenset(), new_indices)):
            rows += list_token_features(tokens, intent, masked_indices)
            labels += [
                format_label(entities[i]) if i in entities else NO_ENTITY
                for i in range(len(tokens))
            ]
    return fit_classifier(rows, labels)


def _build_lexicon(data: NluData, domain: Domain, dimensions: Sequence[str]) -> EntityLexicon:
    synonyms = {_normalize_phrase(phrase): value for phrase, value in data.synonyms.items()}
    names_by_phrase: dict[str, dict[str, None]] = defaultdict(dict)
    values_by_name, annotation_counts = defaultdict(list), Counter[str]()
    for example in data.examples:
        for start, end, entity in example.spans:
            phrase = _normalize_phrase(example.text[start:end])
            names_by_phrase[phrase][entity.name] = None
            annotation_counts[phrase] += 1
            values_by_name[entity.name].append(_normalize_phrase(entity.value or ""))
            if entity.value and entity.value != example.text[start:end]:
                synonyms[phrase] = entity.value
    entity_names = {*domain.entities, *values_by_name}
    for name in sorted(entity_names & data.lookups.keys()):
        for phrase in data.lookups[name]:
            names_by_phrase[_normalize_phrase(phrase)][name] = None
    for phrase, value in synonyms.items():
        names = names_by_phrase[phrase] | names_by_phrase[_normalize_phrase(value)]
        names_by_phrase[phrase] = names_by_phrase[_normalize_phrase(value)] = names
    regexes = {name: patterns for name, patterns in data.regexes.items() if name in entity_names}
    closed_names = {*dimensions, *regexes} | {
        mapping.entity
        for slot in domain.slots.values()
        for mapping in slot.mappings
        if slot.type == "categorical"
    }
    lexicon = EntityLexicon(
        phrases={
            phrase: list(names)
            for phrase, names in names_by_phrase.items()
            if names and phrase and not phrase.isdigit()  # only its context says what "2" counts
        },
        synonyms=synonyms,
        regexes=regexes,
        open_entities=[
            name
            for name in sorted(entity_names - closed_names)
            if len(set(values := values_by_name[name])) >= _MIN_OPEN_VALUE_SHARE * len(values)
        ],
    )
    # A phrase that the examples mostly leave unannotated, such as "may", is left to the tagger.
    occurrence_counts = Counter(
        phrase
        for example in data.examples
        for _, _, phrase in iter_phrase_matches(find_tokens(example.text), lexicon)
    )
    for phrase, count in occurrence_counts.items():
        if count > max(1, 2 * annotation_counts[phrase]):
            del lexicon.phrases[phrase]
    return lexicon


def _normalize_phrase(text: str) -> str:
    return join_tokens(find_tokens(text))
