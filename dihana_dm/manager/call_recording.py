"""Converts a live call to corpus records."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from dihana_dm.corpus.annotations import parse_dialog_annotations
from dihana_dm.corpus.corpus import Dialog, Turn
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.situation import Event
from dihana_dm.pipeline.decision import Decision


def build_empty_dialog(
    dialog_id: str, defaults: Mapping[str, Any] | None, today: date | str | None
) -> Dialog:
    """Return the dialog `dialog_id`, without turns, for `DialogManager.start(defaults, today)`.

    Raises:
        InputError: If `defaults` or `today` is invalid.
    """
    today = today or datetime.now().replace(microsecond=0)
    annotations = parse_dialog_annotations({"defaults": defaults, "today": today})
    return Dialog(turns=(), id=dialog_id, **annotations)


def build_logged_turn(decision: Decision) -> Turn:
    """Return the corpus turn for `decision`. It has no `state`, which only a person can label."""
    # Only the turn that executed an action has no scores. Later turns may report it again.
    action = decision.action if decision.scores is None else None
    return Turn(
        user=decision.turn,
        answer=decision.answer,
        answer_text=decision.text or "",
        out_of_domain=decision.event == Event.OUT_OF_DOMAIN,
        answer_values=freeze_mapping(dict(decision.answer_values)),
        service_call=action.to_service_call() if action else None,
    )
