"""What the page shows of a session, as JSON values."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.questions import MAX_MEMBER_COUNT
from dihana_dm.labeling.review import SIGNAL_WEIGHTS
from dihana_dm.labeling.review_session import ReviewSession
from dihana_dm.labeling.session import Session
from dihana_dm.labeling.spot_checks import estimate_accuracy
from dihana_dm.labeling.transcript_session import TranscriptSession

MAX_LISTED_COUNT = 200

type View = dict[str, Any]


def build_status(session: Session, skipped: Iterable[UtteranceId] = ()) -> View:
    """Return the progress and vocabulary of `session`, and its next question not in `skipped`."""
    accepted = session.accepted
    status: View = {
        "mode": "review",
        "output": str(session.output),
        "database": session.database and session.database.location,
        "revision": session.journal.revision,
        "can_undo": session.can_undo,
        "edit_count": accepted.edit_count,
        "call_count": len(session.calls),
        "reviewed_count": len(accepted.turn_counts.keys() & session.calls.keys()),
        "items": {speaker.value: session.list_items(speaker) for speaker in Speaker},
        "value_names": session.list_value_names(),
    }
    if not isinstance(session, TranscriptSession):
        return status
    estimate, question = estimate_accuracy(accepted.spot_checks), session.select_question(skipped)
    return status | {
        "mode": "label",
        "utterance_count": 2 * sum(len(call.transcript.turns) for call in session.calls.values()),
        "accepted_count": sum(key.call_key in session.calls for key in accepted.items),
        "estimate": estimate and estimate._asdict(),
        "question": question
        and build_question(session, question.members, session.suggest_items(question))
        | {"is_spot_check": question.is_spot_check},
    }


def build_question(session: Session, keys: Sequence[UtteranceId], items: Sequence[str]) -> View:
    """Return the editor's content for the utterances `keys`, prefilled with `items`."""
    members = [build_utterance(session, key) for key in keys]
    return {"speaker": keys[0].speaker, "items": items, "members": members}


def build_utterance(session: Session, key: UtteranceId) -> View:
    """Return the utterance `key` with its label and its neighbors, or raise `InputError`."""
    label, call = session.get_label(key), session.get_call(key.call_key)
    return {
        "id": key,
        "speaker": key.speaker,
        "text": call.get_text(key.position),
        "before": call.get_text(key.position - 1),
        "after": call.get_text(key.position + 1),
        "items": label.items,
        "spans": label.spans,
        "is_accepted": key in session.accepted.items,
    }


def build_groups(session: TranscriptSession) -> list[View]:
    """Return the largest groups of `session`, each with its least certain members."""
    return [
        build_question(session, members[:MAX_MEMBER_COUNT], group.items)
        | {"accepted_count": len(group.accepted), "proposed_count": len(group.proposed)}
        for group in session.list_groups()[:MAX_LISTED_COUNT]
        if (members := [*group.accepted[:1], *group.proposed[:5], *group.accepted[1:]])
    ]


def build_call_list(session: ReviewSession) -> list[View]:
    """Return the likeliest failures in `session` that nobody has reviewed."""
    reviewed = session.accepted.turn_counts
    pending = (each for key, each in session.ranked_calls.items() if key not in reviewed)
    return [
        {
            "key": call.key,
            "title": call.get_text(0) or call.transcript.id,
            "turn_count": len(call.transcript.turns),
            "signals": [kind for kind in SIGNAL_WEIGHTS if kind in (s.kind for s in signals)],
        }
        for call, signals, _ in islice(pending, MAX_LISTED_COUNT)
    ]


def build_call(session: ReviewSession, key: str) -> View:
    """Return the call `key` with its signals, or raise `InputError` if there is none."""
    call = session.get_call(key)
    return {
        "key": key,
        "id": call.transcript.id,
        "today": call.transcript.today,
        "utterances": [build_utterance(session, each) for each in call.list_utterance_ids()],
        "signals": [signal._asdict() for signal in session.ranked_calls[key].signals],
    }
