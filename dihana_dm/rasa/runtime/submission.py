"""The time between a form's last answer and the irreversible action that takes its slots.

Stories often put a lookup and a question in between, so it can span several turns.
"""

from collections.abc import Mapping
from itertools import takewhile

from dihana_dm.rasa.core.slot_mappings import extract_slots
from dihana_dm.rasa.domain import INCOMPLETE_PREFIX, LISTEN
from dihana_dm.rasa.runtime.turn_context import TurnContext


def add_extra_arguments(context: TurnContext) -> None:
    """Record the slots that the message of `context` filled and that no form requests."""
    domain, session = context.domain, context.session
    form_slots = _list_form_slots(context)
    form_entities = {each.entity for name in form_slots for each in domain.slots[name].mappings}
    values = extract_slots(domain, context.message, session.tracker.loop, None, "from_entity")
    session.extra_arguments += [
        name
        for name in values
        if name not in session.extra_arguments
        and form_entities.isdisjoint(each.entity or "" for each in domain.slots[name].mappings)
    ]


def find_corrections(context: TurnContext, form_name: str) -> dict[str, str]:
    """Return the new values that the message of `context` gives the form `form_name`."""
    domain, message = context.domain, context.message
    names = domain.forms[form_name].required_slots
    values = extract_slots(domain, message, form_name, None, "from_entity")
    # A mapping that needs its own question applies too, if its entity fits no other slot.
    for entity in message.entities:
        fitting_names = [
            name
            for name in names
            if any(each.entity == entity.name for each in domain.slots[name].mappings)
        ]
        if len(fitting_names) == 1:
            values |= extract_slots(domain, message, form_name, fitting_names[0], "from_entity")
    return {
        name: value
        for name, value in values.items()
        if name in (*names, *context.session.extra_arguments) and value != context.slots.get(name)
    }


def is_submission_executed(context: TurnContext) -> bool:
    """Return whether an irreversible action has succeeded since the form was submitted."""
    return any(map(context.domain.is_irreversible_action, _list_later_actions(context)))


def is_submission_needed(context: TurnContext) -> bool:
    """Return whether the story waits for a reply, on its way to an action that takes the form."""
    predictor, tracker = context.predictor, context.session.tracker
    snapshots = predictor.memory.hide_digressions(context.domain, tracker.history)
    is_asked = bool(snapshots) and snapshots[-1].action in predictor.follow_ups.questions
    is_incomplete = any(name.startswith(INCOMPLETE_PREFIX) for name in _list_later_actions(context))
    return (is_asked or bool(context.confirmation)) and not (is_incomplete or tracker.loop)


def restore_submission(context: TurnContext, initial_slots: Mapping[str, str]) -> None:
    """Give the submitted form its `initial_slots` again, if the finished turn was a digression.

    "How much is a van?" must not change an order whose lookups were made for another car.
    """
    domain, session = context.domain, context.session
    history = session.tracker.history
    if not session.submitted_form or session.tracker.action != LISTEN or session.read_back:
        return
    if len(context.predictor.memory.hide_digressions(domain, history)) < len(history):
        for name in domain.forms[session.submitted_form].required_slots:
            session.tracker.set_slot(name, initial_slots.get(name))


def close_submission(context: TurnContext, is_interrupted: bool = False) -> None:
    """Forget the submitted form, and reset its slots if a custom action has used them.

    A Rasa action usually does that itself. They are also reset if the story `is_interrupted`.
    """
    domain, session = context.domain, context.session
    if not session.submitted_form:
        session.stated_slots = session.stated_slots if session.tracker.loop else []
        return
    actions = (name.removeprefix(INCOMPLETE_PREFIX) for name in _list_later_actions(context))
    if is_interrupted or not set(actions).isdisjoint(domain.custom_actions):
        active_form = domain.forms.get(session.tracker.loop or "")
        kept_slots = active_form.required_slots if active_form else ()
        earlier_slots = filter(_list_form_slots(context).__contains__, session.extra_arguments)
        names = (*domain.forms[session.submitted_form].required_slots, *earlier_slots)
        context.reset_slots(*(name for name in names if name not in kept_slots))
    session.submitted_form, session.extra_arguments, session.stated_slots = None, [], []


def hand_over_submission(context: TurnContext, name: str) -> None:
    """Keep or drop the slots of the submitted form, before the form `name` starts."""
    session, forms = context.session, context.domain.forms
    if not (previous_name := session.submitted_form):
        session.extra_arguments = []
        return
    previous_slots = forms[previous_name].required_slots
    if previous_name == name:
        is_complete = context.slots.keys() >= set(previous_slots)
        is_continued = not is_complete or not context.filled_slots.isdisjoint(previous_slots)
    else:  # a story may collect one action's arguments in several forms
        is_continued = context.is_reply() or previous_name in session.actions
    if is_continued and not is_submission_executed(context):
        session.extra_arguments += previous_slots if previous_name != name else ()
        session.submitted_form, session.stated_slots = None, []
    else:
        close_submission(context)


def reopen_form(context: TurnContext, name: str, corrections: dict[str, str]) -> None:
    """Make the submitted form `name` active again, so that it validates `corrections`."""
    session = context.session
    context.slots.update(corrections)
    context.filled_slots, context.is_message_consumed = set(corrections), True
    session.submitted_form, session.stated_slots = None, []
    session.tracker.set_loop(name)


def drop_unrelated_submission(context: TurnContext, name: str) -> None:
    """Forget a form of an earlier turn if the message has led to an action of another topic."""
    session = context.session
    is_related = name in context.predictor.follow_ups.actions or context.is_reply()
    if not is_related and session.submitted_form not in session.actions:
        close_submission(context)
        context.slots.update(
            extract_slots(
                context.domain, context.message, session.tracker.loop, None, "from_entity"
            )
        )


def _list_form_slots(context: TurnContext) -> set[str]:
    return {name for form in context.domain.forms.values() for name in form.required_slots}


def _list_later_actions(context: TurnContext) -> list[str]:
    """Return the actions since the submitted form, newest first."""
    tracker, form_name = context.session.tracker, context.session.submitted_form
    names = (tracker.action, *(snapshot.action for snapshot in reversed(tracker.history)))
    return list(takewhile(lambda name: name != form_name, names))
