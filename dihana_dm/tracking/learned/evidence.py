"""The candidate values of each field, their running statistics, and the network's inputs.

The statistics do not depend on the network, so one pass over a corpus encodes it for training.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dihana_dm.dialog.belief import MAX_CANDIDATES, STATISTIC_COUNT, ValueEvidence
from dihana_dm.dialog.field_mask import get_field_indices, merge_masks
from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, RESERVED_ACTS
from dihana_dm.tracking.distribution import collect_evidence, find_value
from dihana_dm.tracking.learned.lexicon import Lexicon, Speech

_SUM_RATE = 0.5
_RECENCY_DECAY = 0.7
_STORED_DIGITS = 3
_MIN_HEARD_MASS = 0.003


class Heard(NamedTuple):
    """The support for a value in one turn, from each source."""

    nlu: float = 0.0
    """The value's probability in the hypotheses."""
    literal: float = 0.0
    """The probability of its own words in the transcripts."""
    cue: float = 0.0
    """The strength of its best cue in the transcripts."""


type HeardValues = dict[int, dict[str, Heard]]
"""For each field index, the support for each value."""


class Statistics(NamedTuple):
    """The history of a value, which `ValueEvidence` stores. Each entry is from 0 to 1."""

    nlu_focus: float = 0.0
    """Like the next three: new = evidence + (1 - the evidence for all values) * old."""
    literal_focus: float = 0.0
    cue_focus: float = 0.0
    requested_focus: float = 0.0
    """Counts only the turns that reply to a question about the field."""
    nlu_sum: float = 0.0
    literal_sum: float = 0.0
    recency: float = 0.0
    affirmed: float = 0.0
    denied: float = 0.0
    rejected: float = 0.0
    """The system found nothing with the value, so the caller is likely to change it."""
    stated: float = 0.0


class _Prompt(NamedTuple):
    """What the pending answer did with a field."""

    requests: bool
    confirms: bool
    states: bool
    rejects: bool


class EncodedField(NamedTuple):
    """The network's input for one field in one turn."""

    field_index: int
    evidence: list[ValueEvidence]
    """The candidates, with their statistics after the turn."""
    candidate_features: list[tuple[float, ...]]
    """`CANDIDATE_FEATURE_COUNT` numbers for each candidate."""
    context_features: tuple[float, ...]
    is_heard: bool
    """Whether the turn supports any candidate."""


CANDIDATE_FEATURE_COUNT = 2 * STATISTIC_COUNT + 2 * len(Heard._fields) + 1
_NOT_HEARD, _NO_STATISTICS = Heard(), Statistics()


def get_requested_fields(task: Task, pending: ResolvedAnswer) -> tuple[int, ...]:
    """Return the indices of the attributes that `pending` asks for or explicitly confirms."""
    confirmed_mask = pending.confirmed_mask if pending.primary_role == Role.CONFIRMS else 0
    requested_mask = merge_masks(pending.question_masks) | confirmed_mask
    return get_field_indices(requested_mask & ~task.concept_mask)


def encode_turn(
    task: Task,
    situation: Situation,
    heard: HeardValues,
    history: Sequence[ValueEvidence],
    stated_values: Sequence[str | None],
) -> list[EncodedField]:
    """Update the candidates with a user turn.

    Args:
        task: The task that defines the fields.
        situation: Provides the normalised turn and the pending answer.
        heard: The result of `collect_heard_values` for that turn.
        history: The candidates before the turn.
        stated_values: The register's values before the turn, which the pending answer stated.

    Returns:
        One entry for each field that has a candidate.
    """
    turn, pending = situation.turn, task.resolve_answer(situation.pending_answer)
    requested_fields = get_requested_fields(task, pending)
    earlier: dict[int, dict[str, Statistics]] = defaultdict(dict)
    for index, value, statistics in history:
        earlier[index][value] = Statistics._make(statistics)
    acts = [turn.acts.get(name, 0.0) for name in (*RESERVED_ACTS, *task.acts)]
    turn_features = (*acts, max(turn.concepts.values(), default=0.0), bool(requested_fields))
    nlu_masses = {index: sum(item.nlu for item in heard[index].values()) for index in heard}
    fields = []
    for index in sorted(earlier.keys() | heard.keys()):
        is_stated = bool(pending.stated_mask >> index & 1)
        prompt = _Prompt(
            requests=index in requested_fields,
            confirms=bool(pending.confirmed_mask >> index & 1),
            states=is_stated,
            rejects=is_stated and Role.REJECTS in pending.roles,
        )
        candidates = _update_candidates(
            earlier[index], heard.get(index, {}), prompt, stated_values[index], situation
        )
        best = turn.attributes.get(task.fields[index])
        other_mass = min(1.0, sum(nlu_masses.values()) - nlu_masses.get(index, 0))
        fields.append(
            EncodedField(
                field_index=index,
                evidence=[
                    ValueEvidence(index, value, tuple([round(x, _STORED_DIGITS) for x in new]))
                    for value, _, _, new in candidates
                ],
                candidate_features=[
                    (
                        *old,
                        *new,
                        *item,
                        *[mass**0.5 for mass in item],
                        best is not None and is_same_value(best.value, value),
                    )
                    for value, item, old, new in candidates
                ],
                context_features=(*prompt, other_mass, *turn_features),
                is_heard=index in heard,
            )
        )
    return fields


def collect_heard_values(
    task: Task, lexicon: Lexicon, situation: Situation, speech: Speech
) -> HeardValues:
    """Return the values in the turn of `situation`, and those that `lexicon` finds in `speech`."""
    questions = get_requested_fields(task, task.resolve_answer(situation.pending_answer))
    heard = {
        index: {
            value: Heard(mass, speech.compute_probability(value)) for value, mass in masses.items()
        }
        for index, masses in collect_evidence(task, situation.turn).items()
    }
    for (index, value), cue in lexicon.propose_values(speech, questions).items():
        value = find_value(heard.get(index, {}), value)
        nlu = heard.get(index, {}).get(value, _NOT_HEARD).nlu
        item = Heard(nlu, speech.compute_probability(value), cue)
        if sum(item) >= _MIN_HEARD_MASS:
            heard.setdefault(index, {})[value] = item
    return heard


def _update_candidates(
    earlier: Mapping[str, Statistics],
    heard: Mapping[str, Heard],
    prompt: _Prompt,
    stated_value: str | None,
    situation: Situation,
) -> list[tuple[str, Heard, Statistics, Statistics]]:
    """Return the strongest candidates: value, support, and statistics before and after the turn."""
    items = dict.fromkeys(earlier, _NOT_HEARD)
    items |= {find_value(earlier, value): item for value, item in heard.items()}
    total = Heard._make(min(1.0, sum(masses)) for masses in zip(*items.values(), strict=True))
    acts, total_mass = situation.turn.acts, sum(total) / 3
    candidates = []
    for value, item in items.items():
        old, mass = earlier.get(value, _NO_STATISTICS), sum(item) / 3
        is_stated = prompt.states and is_same_value(stated_value, value)
        unopposed = 1 - total_mass + mass
        affirmed = acts.get(AFFIRMATION, 0.0) if is_stated and prompt.confirms else 0.0
        new = Statistics(
            nlu_focus=item.nlu + (1 - total.nlu) * old.nlu_focus,
            literal_focus=item.literal + (1 - total.literal) * old.literal_focus,
            cue_focus=item.cue + (1 - total.cue) * old.cue_focus,
            requested_focus=mass * prompt.requests + (1 - total_mass) * old.requested_focus,
            nlu_sum=old.nlu_sum + (1 - old.nlu_sum) * _SUM_RATE * item.nlu,
            literal_sum=old.literal_sum + (1 - old.literal_sum) * _SUM_RATE * item.literal,
            recency=max(mass, _RECENCY_DECAY * old.recency),
            affirmed=max(affirmed, unopposed * old.affirmed),
            denied=max(is_stated * acts.get(NEGATION, 0.0), (1 - mass) * old.denied),
            rejected=max(is_stated and prompt.rejects, (1 - mass) * old.rejected),
            stated=unopposed * max(is_stated and not prompt.requests, old.stated),
        )
        candidates.append((value, item, old, new))
    if len(candidates) > MAX_CANDIDATES:
        candidates.sort(key=lambda entry: (entry[0] != stated_value, -sum(entry[3])))
    return candidates[:MAX_CANDIDATES]
