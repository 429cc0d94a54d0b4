"""Replays the calls that the directories of tests/formats record, from format 2 on."""

import json

from dihana_dm import DialogManager

TODAY = "2027-01-06"
TABLE_NAME = "restaurants.csv"
STORE_TTL_SECONDS = 100 * 365 * 24 * 3600


def load_manager(directory, name, action_names):
    """Return the model `name` of `directory`, whose actions all succeed."""
    actions = dict.fromkeys(action_names, lambda values, idempotency_key: None)
    return DialogManager.load(directory / f"{name}.dm", actions=actions)


def replay_turn(call, turn):
    """Send `turn`, which is text or frames, and return the decision as JSON data."""
    is_text = isinstance(turn, str) and not turn.startswith("(")
    decision = call.hear(turn) if is_text else call.respond(turn)
    record = {
        "answer": decision.answer,
        "values": dict(decision.values),
        "text": decision.text if is_text else None,
        "action": decision.action and decision.action.status,
    }
    return json.loads(json.dumps(record))
