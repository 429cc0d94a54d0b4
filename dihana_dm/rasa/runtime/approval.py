"""Asks for the yes that an irreversible action needs, in the project's words where possible."""

from collections.abc import Callable, Sequence

from dihana_dm.dialog.action import ActionStatus
from dihana_dm.rasa.runtime.read_back import find_omitted_arguments, format_arguments, say_read_back
from dihana_dm.rasa.runtime.responses import list_placeholders
from dihana_dm.rasa.runtime.session import Request
from dihana_dm.rasa.runtime.turn_context import TurnContext

type ReplySimulator = Callable[[Sequence[str], list[str]], Request | None]
"""Takes a reply's intents and the stated slots; returns the action that the reply would reach."""


def ask_for_approval(context: TurnContext, request: Request) -> None:
    """Read `request` back in the built-in words, so that a sure yes approves it."""
    if _has_succeeded(context, request):
        context.say_builtin("repeated")
    say_read_back(context, request)
    context.session.read_back = request


def adopt_confirmation(context: TurnContext, simulate_reply: ReplySimulator) -> None:
    """Make the project's own question the read-back of the action that a yes would reach.

    Arguments that it omits are stated before it, so that one yes is always enough.
    """
    session, predictor = context.session, context.predictor
    if not (question := context.confirmation or context.question):
        return
    response, index = question
    if index != len(session.messages) - 1:
        return
    stated_slots = list_placeholders(response)
    if not (request := simulate_reply(predictor.affirm_intents, stated_slots)):
        return
    session.stated_slots = stated_slots
    omitted_arguments = find_omitted_arguments(response, request)
    if not context.confirmation and (
        omitted_arguments or simulate_reply(predictor.deny_intents, stated_slots)
    ):
        return  # it may ask about something else, such as a receipt
    message = session.messages.pop()
    if "text" not in response.content:
        ask_for_approval(context, request)
        return
    if _has_succeeded(context, request):
        context.say_builtin("repeated")
    if omitted_arguments:
        context.say_builtin("details", values=format_arguments(context, omitted_arguments))
    session.messages.append(message)
    session.read_back = request


def _has_succeeded(context: TurnContext, request: Request) -> bool:
    return bool(request.arguments) and any(
        action.status == ActionStatus.SUCCEEDED
        and Request(action.name, action.arguments) == request
        for action in context.history
    )
