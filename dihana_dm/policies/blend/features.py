"""The binary input features of the networks.

Feature names are stored in models, and an unknown name is ignored: do not change the strings.
"""

from functools import lru_cache
from itertools import compress

from dihana_dm.answers.strategy import get_target_concepts
from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, get_lowest_bit
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.words import tokenize_turn_text
from dihana_dm.policies.blend.history import History, split_label

type FeatureGroup = FieldMask | str | tuple[object, ...]
"""A mask gives one feature per bit, a label one per act, and a tuple exactly one."""

GROUP_NAMES = (
    *("sure", "unsure", "first unsure", "assumed", "missing", "topic"),
    *("given", "added", "changed", "restated", "acts", "event", "turn"),
    *("count open", "count given", "reply"),
    *("last", "last in full", "pending", "before last", "first answer", "served", "said", "turns"),
    *("confirmed", "news", "all acts", "acts since served", "previous acts", "previous given"),
)

# Most turns have these features, and a lookup is faster than formatting and hashing a new string.
_LOWEST_HEARD_FEATURES = [f"lowest heard {step}" for step in range(11)]
_LOWEST_SURE_FEATURES = [f"lowest sure {step}" for step in range(26)]
_FIRST_UNSURE_FEATURES = [f"first unsure below {step}" for step in range(1, 8)]


def extract_feature_groups(
    task: Task, situation: Situation, history: History
) -> tuple[FeatureGroup, ...]:
    """Return the groups of `GROUP_NAMES`: `situation` and `history`, without values and words."""
    register, last, act_codes = situation.register, situation.last, situation.act_codes
    filled_mask, unsure_mask = register.filled_mask, register.unsure_mask
    mentioned_mask, changed_mask = situation.mentioned_mask, situation.changed_mask
    updated_mask = situation.added_mask | changed_mask
    pending = task.resolve_answer(situation.pending_answer)
    missing_mask = 0
    for mask in task.find_missing_attributes(get_target_concepts(task, situation), filled_mask):
        missing_mask |= mask
    reply = (
        pending.primary_role,
        act_codes[:2],
        pending.confirmed_mask & mentioned_mask > 0,
        pending.confirmed_mask & changed_mask > 0,
    )
    return (
        filled_mask & ~unsure_mask,  # sure
        unsure_mask,  # unsure
        unsure_mask and get_lowest_bit(unsure_mask),  # first unsure
        register.default_mask,  # assumed
        missing_mask,  # missing
        situation.last_concept_mask,  # topic
        mentioned_mask,  # given
        situation.added_mask,  # added
        changed_mask,  # changed
        mentioned_mask & ~updated_mask,  # restated
        history.act_mask,  # acts
        (situation.event, tuple(situation.turn.acts)),  # event
        (mentioned_mask, act_codes),  # turn
        (missing_mask.bit_count(), unsure_mask.bit_count()),  # count open
        (mentioned_mask.bit_count(), updated_mask.bit_count()),  # count given
        reply,  # reply
        last.label,  # last
        (last, pending.primary_role),  # last in full
        (situation.pending_answer.label,),  # pending
        (history.second_last_label,),  # before last
        (history.first_label,),  # first answer
        (history.fulfilment_label,),  # served
        history.earlier_acts_label,  # said
        (history.turn_count,),  # turns
        history.confirmed_mask,  # confirmed
        history.updated_mask,  # news
        history.earlier_act_mask,  # all acts
        history.act_mask_since_fulfilment,  # acts since served
        history.previous_act_mask,  # previous acts
        history.previous_mentioned_mask,  # previous given
    )


def expand_feature_group(name: str, group: FeatureGroup) -> list[str]:
    """Return the active features of `group`, each prefixed with `name`."""
    if isinstance(group, int):
        return [f"{name} {index}" for index in get_field_indices(group)]
    if isinstance(group, str):
        return [f"{name} {act}" for act in split_label(group)]
    return [f"{name} {'|'.join(map(str, group))}"]


def extract_confidence_features(situation: Situation) -> list[str]:
    """Return features for the binned confidences and margins in `situation`, and its context."""
    turn, register = situation.turn, situation.register
    features = []
    min_confidence = 1.0
    for items in turn.acts, turn.concepts:
        for name in items:
            if (confidence := items[name]) < 1.0:
                features.append(f"heard {name} {int(confidence * 5)}")
                min_confidence = min(min_confidence, confidence)
    for attribute in turn.attributes.values():
        if attribute.confidence < min_confidence:
            min_confidence = attribute.confidence
    features.append(_LOWEST_HEARD_FEATURES[int(min_confidence * 10)])  # 10 only if all are 1
    min_confidence, unsure_mask = 1.0, register.unsure_mask
    for index, confidence in enumerate(register.confidences):
        if 0.0 < confidence < 1.0:
            features.append(f"confidence {index} {int(confidence * 5)}")
            if confidence < min_confidence and not unsure_mask >> index & 1:
                min_confidence = confidence
    features.append(_LOWEST_SURE_FEATURES[int(min_confidence * 25)])
    if unsure_mask and not (first_bit := get_lowest_bit(unsure_mask)) & register.default_mask:
        # Thermometer encoding, so that weights learned at confidence 0.4 also apply at 0.1.
        confidence = register.confidences[first_bit.bit_length() - 1]
        features += _FIRST_UNSURE_FEATURES[int(confidence * 10) :]
    previous_index = None
    for index, _, probability in situation.runner_ups:
        if index != previous_index:  # the field's likeliest runner-up
            margin = register.confidences[index] - probability  # negative if the field is empty
            features.append(f"margin {index} {int(margin * 5 // 1)}")
            previous_index = index
    for name, value in turn.context.items():
        features.append(f"context {name}={value}")
        if type(value) in (int, float):  # a logarithmic bin, which 13 and 14 share
            features.append(f"context {name}~{int(value or 0).bit_length()}")
    return features


def extract_content_features(situation: Situation, use_words: bool) -> list[str]:
    """Return features for the values in `situation` and, if `use_words`, for the turn's words.

    They predict the database's results, and carry information that the frames omit.
    """
    features: list[str] = []
    values, mentioned_mask = situation.register.values, situation.mentioned_mask
    for index, value in compress(enumerate(values), values):
        features += _format_value_features(index, value, mentioned_mask >> index & 1)
    if use_words and (text := situation.turn.text):
        tokens = tokenize_turn_text(text)
        features += dict.fromkeys(tokens)
        features.append(_format_length_feature(len(tokens)))
    return features


@lru_cache(maxsize=1024)  # a value stays in the register for the rest of its call
def _format_value_features(index: int, value: str, is_mentioned: int) -> tuple[str, ...]:
    feature = f"{index}={value.lower()}"
    return (feature, f"given {feature}") if is_mentioned else (feature,)


@lru_cache(maxsize=256)
def _format_length_feature(token_count: int) -> str:
    return f"length {int(1.5 * token_count**0.5)}"
