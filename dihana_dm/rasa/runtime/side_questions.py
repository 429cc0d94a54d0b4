"""Handles a message that is no answer to the bot's question: a side question, or a stop."""

import re

from dihana_dm.rasa.domain import LISTEN
from dihana_dm.rasa.runtime import forms, submission
from dihana_dm.rasa.runtime.turn_context import TurnContext

_STOP_WORDS = r"stop|cancel|abort|quit|exit|never_?mind|cancelar|parar|salir"
_STOP_INTENT = re.compile(rf"(?:{_STOP_WORDS})(?:_form)?", re.IGNORECASE)
_CLOSING_INTENT = re.compile(rf"{_STOP_WORDS}|bye|adi[oó]s|despedida", re.IGNORECASE)
_MAX_RESPONSE_COUNT = 10


def cancel_on_stop(context: TurnContext) -> bool:
    """Cancel the open request if the intent in `context` is named as a stop. Return whether so.

    `cancel_order` is not such a name. With nothing open, "I won't do that" would wrongly suggest
    that the last action was undone.
    """
    session = context.session
    if not _STOP_INTENT.fullmatch(context.message.intent):
        return False
    if session.tracker.loop:
        forms.cancel_form(context, session.tracker.loop)
    elif session.submitted_form and not submission.is_submission_executed(context):
        context.say_builtin("cancelled")
    return bool(session.messages)  # a declined read-back has already said "cancelled"


def answer_side_question(context: TurnContext) -> bool:
    """Answer the message of `context` if responses alone do, and return whether they do.

    The tracker stays as it is, so the interrupted story can continue. A goodbye, a stop and a
    turn that ends in a question of its own are changes of topic, and get no answer here.
    """
    domain, session, predictor = context.domain, context.session, context.predictor
    if _CLOSING_INTENT.search(context.message.full_intent):
        return False
    tracker = session.tracker.copy_tracker()
    tracker.add_action(domain, LISTEN)
    tracker.add_message(domain, context.message)
    predictions = []
    for _ in range(_MAX_RESPONSE_COUNT):
        prediction = predictor.predict_action(tracker)
        if prediction.action == LISTEN:
            break
        if prediction.action in domain.custom_actions or not context.find_response(
            prediction.action
        ):
            return False
        predictions.append(prediction)
        tracker.add_action(domain, prediction.action)
    snapshots = tracker.get_snapshots(domain)[-len(predictions) - 1 :]
    if not predictions or predictor.memory.hide_digressions(domain, snapshots):
        return False
    for name, reason in predictions:
        context.say_response(name)
        session.actions.append(name)
        session.reasons.append(f"{name}: {reason}; it is a side question")
    return True
