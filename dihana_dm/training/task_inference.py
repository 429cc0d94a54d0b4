"""Inference of a task from training dialogs, for corpora without a task file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import replace
from itertools import compress, pairwise
from math import log

from dihana_dm.answers.conventions import MIN_SUPPORT, measure_log_usage
from dihana_dm.corpus.corpus import Dialog, Turn
from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.field_mask import get_field_indices
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import DEFAULT_THRESHOLD, Task
from dihana_dm.dialog.task_data import MAX_FIELDS
from dihana_dm.dialog.task_values import validate_name
from dihana_dm.dialog.turn import PAPER_ACTS, Value, validate_value
from dihana_dm.errors import InputError
from dihana_dm.training.domain_inference import infer_domains
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.role_inference import infer_roles
from dihana_dm.training.transaction_inference import infer_transactions

_MIN_FULFILMENT_COUNT = 5
_MIN_DEFAULT_COUNT = 3
_DEFAULT_CONCEPT_SHARE = 2 / 3
_MIN_LOG_LIKELIHOOD_GAIN = 10  # Far above the gain expected by chance.


def infer_task(dialogs: Sequence[Dialog], usable: Sequence[Sequence[bool]] | None = None) -> Task:
    """Infer the fields, roles, threshold, required attributes and enforced rules of a task.

    Args:
        dialogs: The training dialogs. Out-of-domain turns are ignored.
        usable: For each turn of each dialog, whether to learn from it. The other turns serve only
            as dialog history. Defaults to all turns.

    Returns:
        A task with `inferred=True`.

    Raises:
        InputError: A name is invalid, or there are more than `MAX_FIELDS` fields.
    """
    usable = usable or [[True] * len(dialog.turns) for dialog in dialogs]
    training_masks = [
        [
            is_usable and not turn.out_of_domain
            for turn, is_usable in zip(dialog.turns, mask, strict=True)
        ]
        for dialog, mask in zip(dialogs, usable, strict=True)
    ]
    turns = [
        turn
        for dialog, mask in zip(dialogs, training_masks, strict=True)
        for turn in compress(dialog.turns, mask)
    ]
    acts = _get_canonical_names(
        name for turn in turns for name in turn.user.acts if name not in PAPER_ACTS
    )
    concepts = _get_canonical_names(
        name for turn in turns for name in turn.user.concepts if name not in acts
    )
    defaults = _infer_defaults(dialogs)
    attribute_sets: tuple[Iterable[str], ...] = (
        *(turn.user.attributes for turn in turns),
        *(each.defaults for each in dialogs),
    )
    attributes = _get_canonical_names(name for names in attribute_sets for name in names)
    for name in (*acts, *concepts, *attributes):
        _validate_corpus_name(name, dialogs)
    if len(concepts) + len(attributes) > MAX_FIELDS:
        raise InputError(
            f"a task may have at most {MAX_FIELDS:,} fields, "
            f"but the corpus has {len(concepts) + len(attributes):,}"
        )
    task = Task(dict.fromkeys(concepts, ()), attributes, acts, "inferred", inferred=True)
    known = {name.casefold() for name in task.label_masks}
    answer_acts = (
        act for answer in dict.fromkeys(turn.answer for turn in turns) for act in answer.acts
    )
    labels = _get_canonical_names(
        name
        for act in answer_acts
        for name in (act.topic, *act.details)
        if name.casefold() not in known
    )
    domains = infer_domains(task, turns)
    task = replace(
        task,
        domains=domains,
        defaults={name: defaults[name] for name in attributes if name in defaults},
        labels=dict.fromkeys(labels, ()),
        roles=infer_roles(dialogs, training_masks),
        default_concept=None if domains else _infer_default_concept(task, dialogs, training_masks),
    )
    task = replace(task, threshold=_infer_threshold(task, turns))
    replayed = zip(replay_dialogs(task, dialogs), training_masks, strict=True)
    examples = [list(compress(dialog, mask)) for dialog, mask in replayed]
    task = replace(task, concepts=_infer_required_attributes(task, examples))
    rules = measure_log_usage(task, examples).rules
    task = replace(task, enforce=tuple(name for name, usage in rules.items() if usage.is_kept))
    return infer_transactions(task, examples)


def _get_canonical_names(mentions: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct names in alphabetical order, each in its most frequent letter case."""
    spellings = {name.casefold(): name for name, _ in reversed(Counter(mentions).most_common())}
    return tuple(name for _, name in sorted(spellings.items()))


def _validate_corpus_name(name: str, dialogs: Sequence[Dialog]) -> None:
    """Raise the error of `validate_name`, if any, with the name's first location in `dialogs`."""
    try:
        validate_name(name)
    except InputError as error:
        locations = (
            dialog.format_location(turn_index)
            for dialog in dialogs
            for turn_index, turn in enumerate(dialog.turns)
            if any(
                name in items
                for items in (turn.user.concepts, turn.user.attributes, turn.user.acts)
            )
        )
        raise InputError(f"{next(locations, 'defaults')}: {error}") from error


def _infer_defaults(dialogs: Sequence[Dialog]) -> dict[str, Value]:
    """Return the values that nearly all `dialogs` started with."""
    counts = Counter(item for dialog in dialogs for item in dialog.defaults.items())
    # A value of very few dialogs may identify a caller, so it must not enter the model.
    min_count = max(MIN_SUPPORT * len(dialogs), _MIN_DEFAULT_COUNT)
    return {
        name: validate_value(value, name)
        for (name, value), count in counts.items()
        if value is not None and count >= min_count
    }


def _infer_default_concept(
    task: Task, dialogs: Sequence[Dialog], training_masks: list[list[bool]]
) -> str | None:
    """Return the concept that occurs in at least two thirds of the first turns, or None."""
    first_turns = [
        dialog.turns[0].user
        for dialog, mask in zip(dialogs, training_masks, strict=True)
        if any(mask[:1])
    ]
    counts = Counter(name for turn in first_turns for name in task.normalize_turn(turn)[0].concepts)
    frequent_names = (
        name
        for name, count in counts.most_common(1)
        if count >= _DEFAULT_CONCEPT_SHARE * len(first_turns)
    )
    return next(frequent_names, None)


def _infer_threshold(task: Task, turns: Iterable[Turn]) -> float:
    """Return the confidence that best separates confirmed values from unconfirmed ones."""
    value_counts: Counter[float] = Counter()
    confirmed_counts: Counter[float] = Counter()
    for turn in turns:
        resolved = task.resolve_answer(turn.answer)
        for name, value in task.normalize_turn(turn.user)[0].attributes.items():
            confidence = value.confidence
            value_counts[confidence] += 1
            if resolved.primary_role == Role.CONFIRMS:
                confirmed_counts[confidence] += (
                    resolved.confirmed_mask >> task.attribute_indices[name] & 1
                )
    total, confirmed_count = value_counts.total(), confirmed_counts.total()
    best_score = _compute_log_likelihood(confirmed_count, total) + _MIN_LOG_LIKELIHOOD_GAIN
    threshold = DEFAULT_THRESHOLD
    count_below = confirmed_below = 0
    for lower, upper in pairwise(sorted(value_counts)):
        count_below += value_counts[lower]
        confirmed_below += confirmed_counts[lower]
        score = _compute_log_likelihood(confirmed_below, count_below)
        score += _compute_log_likelihood(confirmed_count - confirmed_below, total - count_below)
        if score > best_score and confirmed_below / count_below > confirmed_count / total:
            best_score, threshold = score, round((lower + upper) / 2, 4) or upper
    return threshold


def _compute_log_likelihood(confirmed_count: int, total: int) -> float:
    """Return the maximum Bernoulli log-likelihood of `confirmed_count` in `total` trials."""
    return sum(
        count * log(count / total) for count in (confirmed_count, total - confirmed_count) if count
    )


def _infer_required_attributes(
    task: Task, examples: Dialogs
) -> dict[str, tuple[tuple[str, ...], ...]]:
    """Return, for each concept, the attributes that were nearly always filled on fulfilment."""
    fulfilment_counts: Counter[int] = Counter()
    filled_counts: dict[int, Counter[int]] = defaultdict(Counter)
    for situation, answer in iter_labeled_examples(examples):
        resolved, filled_mask = task.resolve_answer(answer), situation.register.filled_mask
        for concept in get_field_indices(
            filled_mask & (task.concept_mask if resolved.fulfils_any else resolved.fulfilled_mask)
        ):
            fulfilment_counts[concept] += 1
            filled_counts[concept].update(get_field_indices(filled_mask))
    return {
        concept: tuple(
            (name,)
            for name, attribute_index in task.attribute_indices.items()
            if fulfilment_counts[concept_index] >= _MIN_FULFILMENT_COUNT
            and filled_counts[concept_index][attribute_index]
            >= MIN_SUPPORT * fulfilment_counts[concept_index]
        )
        for concept, concept_index in task.concept_indices.items()
    }
