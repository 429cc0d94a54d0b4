"""The arguments of an irreversible action, and the question that reads them back."""

from collections.abc import Mapping

from dihana_dm.rasa.domain import Response
from dihana_dm.rasa.runtime.responses import (
    BUILTIN_PREFIX,
    format_lists,
    format_name,
    list_placeholders,
)
from dihana_dm.rasa.runtime.session import Request
from dihana_dm.rasa.runtime.turn_context import TurnContext


def collect_arguments(context: TurnContext, form_name: str | None) -> dict[str, str]:
    """Return the call's defaults, and the data slots of the form `form_name`.

    The session's `extra_arguments` and `stated_slots` are among them. Without a form, they are
    all the slots that a message can fill. Unset slots are omitted.
    """
    domain, session = context.domain, context.session
    if form_name:
        names = [*domain.forms[form_name].required_slots, *session.extra_arguments]
    else:
        names = [
            name
            for name, slot in domain.slots.items()
            if any(mapping.type != "custom" for mapping in slot.mappings)
        ]
    return {
        name: context.slots[name]
        for name in (*names, *session.stated_slots, *session.defaults)
        if context.slots.get(name) and not domain.is_control_slot(name)
    }


def find_omitted_arguments(response: Response, request: Request) -> dict[str, str]:
    """Return the arguments of `request` for which the text of `response` has no placeholder."""
    placeholders = list_placeholders(response)
    return {name: value for name, value in request.arguments.items() if name not in placeholders}


def format_arguments(context: TurnContext, arguments: Mapping[str, str]) -> str:
    """Return `arguments` as words, such as "car class: suv, insurance: Yes"."""
    labels = _get_flag_labels(context)
    return ", ".join(
        f"{format_name(name)}: {labels.get(value, value)}"
        for name, value in format_lists(context.domain, arguments).items()
    )


def say_read_back(context: TurnContext, request: Request) -> None:
    """Ask for a yes to `request`, stating every argument, with buttons for the reply."""
    labels, values = _get_flag_labels(context), format_arguments(context, request.arguments)
    name = "confirm_values" if values else "confirm"
    context.say_builtin(name, action=format_name(request.action), values=values)
    predictor = context.predictor
    payloads = {
        "true": f"/{predictor.affirm_intents[0]}" if predictor.affirm_intents else labels["true"],
        "false": f"/{predictor.deny_intents[0]}" if predictor.deny_intents else labels["false"],
    }
    buttons = [{"title": labels[flag], "payload": payloads[flag]} for flag in labels]
    context.session.messages[-1].setdefault("buttons", buttons)


def _get_flag_labels(context: TurnContext) -> dict[str, str]:
    return {"true": _get_builtin_text(context, "yes"), "false": _get_builtin_text(context, "no")}


def _get_builtin_text(context: TurnContext, name: str) -> str:
    response = context.find_response(BUILTIN_PREFIX + name)
    return response.content.get("text", name) if response else name
