"""The features from which the attribute of a candidate span is predicted."""

from collections.abc import Mapping, Sequence

from dihana_dm.nlu.statistical.candidates import MIN_VALUE_SHARE, Candidate, Utterance
from dihana_dm.nlu.statistical.frame_features import describe_value_status
from dihana_dm.nlu.statistical.linear import BIAS_FEATURE
from dihana_dm.nlu.statistical.turn_context import join_act_kinds
from dihana_dm.nlu.statistical.value_index import ValueIndex, split_phrase
from dihana_dm.nlu.statistical.value_types import AttributeFormat
from dihana_dm.nlu.tokens import have_overlap

_WINDOW_LENGTH = 4
_PADDING = ("^",) * _WINDOW_LENGTH


def build_span_features(
    utterance: Utterance,
    candidates: Sequence[Candidate],
    indexes: Sequence[ValueIndex],
    formats: Mapping[str, AttributeFormat],
    word_value_shares: Mapping[str, float],
) -> list[list[str]]:
    """Return the features of each of `candidates`. No feature contains a digit of the text."""
    context, tokens = utterance.context, utterance.tokens
    words = ["#" if word.isdigit() else word for word in utterance.words]
    classes = [
        _classify_word(word, word_value_shares) + ("C" if token.is_capitalized else "")
        for word, token in zip(words, tokens, strict=True)
    ]
    # A neighbouring value counts by its type, so "from X to" is one pattern for every X.
    neighbours = list(words)
    known = [candidate for candidate in candidates if candidate.is_known]
    for candidate in known:
        placeholder = f"<{next(iter(candidate.entities), 'name')}>"
        for index in range(candidate.start, candidate.end):
            neighbours[index] = placeholder
    kinds = join_act_kinds(context.answer)
    rows = []
    for candidate in candidates:
        start, end = candidate.start, candidate.end
        source = _describe_source(candidate)
        features = [BIAS_FEATURE, f"source:{source}", f"kinds:{kinds}|{source}"]
        features += [f"requested:{name}" for name in context.requested]
        features += [f"confirmed:{name}" for name in context.confirmed]
        features += [f"concept:{name}" for name in context.concepts]
        features += [f"held:{name}" for name in context.held_values]
        features += [f"listed:{name}" for name in candidate.listed_values]
        if any(not name.startswith("common") for name in classes[start:end]):
            features += [f"distinctive:{name}" for name in candidate.listed_values]
        for name, value in candidate.context_values.items():
            status = describe_value_status(context, name, value)
            features += [f"context-value:{name}", f"status:{name}|{status}|{kinds}"]
        features += [f"word:{word}" for word in words[start:end]]
        if end - start == len(tokens):
            features += [f"whole:{name}" for name in context.requested]
        features += _describe_window(utterance, neighbours, candidate)
        features += _describe_relations(candidate, known)
        if candidate.entities:
            features += _describe_entities(utterance, candidate, known, formats)
        if not candidate.is_known or candidate.listed_values:
            features += _describe_shape(utterance, classes, candidate, source)
        if not candidate.is_known:
            features += _describe_name_words(utterance, candidate, indexes)
        rows.append(features)
    return rows


def _classify_word(word: str, word_value_shares: Mapping[str, float]) -> str:
    share = word_value_shares.get(word)
    if share is None:
        return "#" if word == "#" else "rare"
    return "value" if share > 0.6 else "mixed" if share > MIN_VALUE_SHARE else "common"


def _describe_source(candidate: Candidate) -> str:
    if candidate.listed_values or candidate.context_values:
        return "listed"
    types = [name for name, entity in candidate.entities.items() if not entity.is_weak]
    return "+".join(types) or ("weak" if candidate.entities else "unlisted")


def _describe_window(
    utterance: Utterance, neighbours: Sequence[str], candidate: Candidate
) -> list[str]:
    start, end, tokens = candidate.start, candidate.end, utterance.tokens
    left = [*dict.fromkeys(reversed(neighbours[max(0, start - 8) : start])), *_PADDING]
    right = [*dict.fromkeys(neighbours[end : end + 6]), *_PADDING]
    features = [f"left:{word}" for word in left[:_WINDOW_LENGTH] if word != "^"]
    features += [f"right:{word}" for word in right[: _WINDOW_LENGTH - 1] if word != "^"]
    if end < len(tokens) and tokens[end].follows_pause:
        right.insert(0, "^")
    if tokens[start].follows_pause:
        left.insert(0, "^")
    return [
        *features,
        f"left1:{left[0]}",
        f"left2:{left[1]}",
        f"left12:{left[1]} {left[0]}",
        f"right1:{right[0]}",
        f"right-prefix:{right[0][:3]}",
        f"right12:{right[0]} {right[1]}",
        f"around:{left[0]} {right[0]}",
    ]


def _describe_relations(candidate: Candidate, known: Sequence[Candidate]) -> list[str]:
    """Return features for the known spans that overlap `candidate` or have its type."""
    features = []
    is_before = is_after = False
    for other in known:
        if other is candidate:
            continue
        if have_overlap(candidate, other):
            is_longer = other.end - other.start > candidate.end - candidate.start
            features.append(f"{'inside' if is_longer else 'contains'}:{_describe_source(other)}")
        elif _have_same_type(candidate, other):
            is_before |= candidate.start < other.start
            is_after |= candidate.start > other.start
    return [*dict.fromkeys(features), f"order:{is_before:d}{is_after:d}"]


def _have_same_type(candidate: Candidate, other: Candidate) -> bool:
    if candidate.entities:
        return _describe_source(candidate) == _describe_source(other)
    return not candidate.listed_values.keys().isdisjoint(other.listed_values)


def _describe_entities(
    utterance: Utterance,
    candidate: Candidate,
    known: Sequence[Candidate],
    formats: Mapping[str, AttributeFormat],
) -> list[str]:
    context, features = utterance.context, []
    for entity_type, entity in candidate.entities.items():
        features.append(f"entity:{entity_type}|{entity.is_weak:d}")
        if entity.is_weak or not entity.values:
            continue
        value = entity.values[0]
        if entity_type == "number":
            integer, point, _ = value.partition(".")
            features.append(f"magnitude:{len(integer)}{point}")
        others = {
            name: other
            for name, other in {**context.stated_values, **context.held_values}.items()
            if name in formats and formats[name].type == entity_type
        }
        for other in known:
            rival = other.entities.get(entity_type)
            if rival and rival is not entity and rival.values and not rival.is_weak:
                others["<other>"] = rival.values[0]
        for name, other_value in others.items():
            key, other_key = (len(value), value), (len(other_value), other_value)
            relation = "=" if key == other_key else "<" if key < other_key else ">"
            features.append(f"compared:{name}{relation}")
    return features


def _describe_shape(
    utterance: Utterance, classes: Sequence[str], candidate: Candidate, source: str
) -> list[str]:
    """Return features for whether the span looks like a name and is a whole one."""
    start, end, tokens = candidate.start, candidate.end, utterance.tokens
    starts_clause = not start or tokens[start].follows_pause
    ends_clause = end == len(tokens) or tokens[end].follows_pause
    features = [
        f"first-class:{source}|{classes[start]}|{starts_clause:d}",
        f"last-class:{source}|{classes[end - 1]}",
        f"left-class:{source}|{'^' if starts_clause else classes[start - 1]}",
        f"right-class:{source}|{'^' if ends_clause else classes[end]}",
        f"length:{source}|{min(end - start, 5)}",
        *(f"class:{source}|{name}" for name in dict.fromkeys(classes[start:end])),
    ]
    if any(token.follows_pause for token in tokens[start + 1 : end]):
        features.append("inner-pause")
    if end - start == 1 and utterance.get_span_text(start, end).isupper():
        features.append("acronym")
    return features


def _describe_name_words(
    utterance: Utterance, candidate: Candidate, indexes: Sequence[ValueIndex]
) -> list[str]:
    """Return features for the attributes whose known values contain the span's words."""
    words = utterance.words[candidate.start : candidate.end]
    word_attributes = [
        {name for index in indexes for name in index.attributes_by_word.get(word, ())}
        for word in words
    ]
    features = [f"some-word-of:{name}" for name in sorted(set().union(*word_attributes))]
    features += [f"all-words-of:{name}" for name in sorted(set.intersection(*word_attributes))]
    features += [
        f"part-of-stated:{name}"
        for name, value in utterance.context.stated_values.items()
        if set(words).issubset(split_phrase(value))
    ]
    if not words[-1].isdigit():
        features += [f"last-word:{words[-1]}", f"suffix:{words[-1][-3:]}"]
    if not words[0].isdigit():
        features.append(f"first-word:{words[0]}")
    return features
