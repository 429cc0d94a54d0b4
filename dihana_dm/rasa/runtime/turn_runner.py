"""Runs the actions of one turn, until the bot listens or requests an irreversible action."""

from collections.abc import Sequence

from dihana_dm.dialog.action import Action, ActionStatus
from dihana_dm.dialog.turn import NEGATION
from dihana_dm.rasa.core.slot_mappings import extract_slots
from dihana_dm.rasa.core.tracker import create_tracker
from dihana_dm.rasa.domain import (
    BACK,
    DEACTIVATE_LOOP,
    DEFAULT_ACTIONS,
    FALLBACK_ACTIONS,
    FALLBACK_INTENT,
    INCOMPLETE_PREFIX,
    LISTEN,
    RESTART,
    SESSION_START,
    Message,
    is_confirmation_name,
)
from dihana_dm.rasa.runtime import approval, forms, side_questions, submission
from dihana_dm.rasa.runtime.read_back import (
    collect_arguments,
)
from dihana_dm.rasa.runtime.responses import list_placeholders
from dihana_dm.rasa.runtime.session import Request, decode_session, encode_session
from dihana_dm.rasa.runtime.turn_context import TurnContext

MAX_ACTIONS = 20
"""Limit on the actions of one turn, which ends a cycle in the stories."""


class TurnRunner:
    """Changes the session of `context` by one turn. It never executes an irreversible action.

    Args:
        context: The session and the message.
        approved: The read-back to which the message is a sure yes, if any.

    Attributes:
        requested: The approved action that the turn has reached, which ends the run.
    """

    def __init__(self, context: TurnContext, approved: Request | None = None) -> None:
        self._context, self._session = context, context.session
        self._approved = approved
        self._initial_slots = dict(context.slots)
        self.requested: Request | None = None
        self._session.messages, self._session.actions, self._session.reasons = [], [], []
        self._session.read_back = None

    def open_call(self) -> None:
        """Run the project's `action_session_start`, if it has a function, and greet."""
        if self._context.has_function(SESSION_START):
            self._context.call_function(SESSION_START)
        if not self._session.messages:
            self._context.say_builtin("opening")

    def answer_message(self, reply: str | None) -> None:
        """Answer the message. `reply` is `NEGATION` or `AFFIRMATION` if it is only that."""
        context, session = self._context, self._session
        if session.pending_action and self._answer_read_back(session.pending_action, reply):
            return
        form_name = session.submitted_form
        corrections = submission.find_corrections(context, form_name) if form_name else {}
        session.tracker.add_message(context.domain, context.message)
        forms.fill_slots(context)
        if form_name and corrections and not submission.is_submission_executed(context):
            name, _ = context.predictor.predict_action(session.tracker)
            is_unhandled = name == context.domain.fallback_action
            if is_unhandled or context.is_reply() or context.message.intent == FALLBACK_INTENT:
                submission.reopen_form(context, form_name, corrections)
                self._record_action(form_name, "a value changed")
                forms.run_form(context, form_name)
        self._run_actions()
        if corrections:
            submission.restore_submission(context, self._initial_slots)

    def report_result(self, action: Action) -> None:
        """Apply the result of the irreversible `action`, and continue its story if it succeeded."""
        is_complete = action.status == ActionStatus.SUCCEEDED
        self._record_action(action.name, f"the outcome is {action.status}", is_complete)
        self._context.is_message_consumed = True
        self._context.apply_result(action)
        if not is_complete:
            self._finish_turn(is_interrupted=True)
            return
        if not self._session.messages and not self._is_response_next():
            self._context.say_builtin("done")
        self._run_actions()

    def _answer_read_back(self, name: str, reply: str | None) -> bool:
        """Handle a reply to the runner's own question. Return False if the topic has changed."""
        context, session = self._context, self._session
        message, predictor = context.message, context.predictor
        session.pending_action = None
        form_name = session.submitted_form
        if form_name:
            corrections = submission.find_corrections(context, form_name)
        else:
            values = extract_slots(context.domain, message, None, None, "from_entity")
            arguments = collect_arguments(context, None)
            is_changed = any(values.get(slot, value) != value for slot, value in arguments.items())
            corrections = values if is_changed else {}
        if corrections:
            self._correct_read_back(name, corrections)
        elif reply == NEGATION or message.intent in predictor.deny_intents:
            context.say_builtin("cancelled")
            session.tracker.add_action(context.domain, INCOMPLETE_PREFIX + name)
            self._finish_turn(is_interrupted=True)
        elif (
            reply
            or context.is_reply()
            or message.intent == FALLBACK_INTENT
            or side_questions.answer_side_question(context)
        ):
            self._run_irreversible_action(name)
        else:
            context.say_builtin("cancelled")
            submission.close_submission(context, is_interrupted=True)
            session.tracker.add_action(context.domain, INCOMPLETE_PREFIX + name)
            session.tracker.add_action(context.domain, LISTEN)
            return False
        return True

    def _correct_read_back(self, name: str, corrections: dict[str, str]) -> None:
        """Apply `corrections` to the arguments of the action `name`, and ask again."""
        context, session = self._context, self._session
        if not (form_name := session.submitted_form):
            context.slots.update(corrections)
            self._run_irreversible_action(name)
            return
        repeats_story = session.tracker.action != form_name
        repeats_story &= not submission.is_submission_executed(context)
        submission.reopen_form(context, form_name, corrections)
        if repeats_story:  # a lookup after the form, such as of a price, may have another result
            self._record_action(form_name, "a value changed")
        forms.run_form(context, form_name)
        if session.tracker.loop:
            self._finish_turn()
        elif repeats_story:
            self._run_actions()
        else:
            self._run_irreversible_action(name)

    def _run_actions(self) -> None:
        context, tracker = self._context, self._session.tracker
        for _ in range(MAX_ACTIONS):
            name, reason = context.select_next_action()
            context.followup_action = None
            is_first = tracker.action == LISTEN and not context.is_message_consumed
            if is_first and name == tracker.loop and not tracker.is_loop_rejected:
                context.is_message_consumed = True
                if forms.is_message_rejected(context):
                    tracker.is_loop_rejected = True
                    continue
            if name == LISTEN:
                break
            if not self._run_action(name, reason):
                return
        self._finish_turn()

    def _run_action(self, name: str, reason: str) -> bool:
        """Run the action `name`. Return whether the turn continues with another."""
        context, domain = self._context, self._context.domain
        is_custom = name in domain.custom_actions and name not in DEFAULT_ACTIONS
        if domain.is_irreversible_action(name):
            submission.drop_unrelated_submission(context, name)
            self._run_irreversible_action(name, reason)
            return False
        if name in (*FALLBACK_ACTIONS, BACK) and not context.has_function(name):
            self._run_fallback(name, reason)
            return False
        if name in domain.forms and not forms.has_validators(context, name):
            self._record_action(name, f"{reason}; its validator has no function", is_complete=False)
            forms.deactivate_form(context)
            context.say_builtin("unavailable")
            self._finish_turn()
            return False
        if name in domain.forms and name != self._session.tracker.loop:
            submission.hand_over_submission(context, name)
        self._record_action(name, reason)
        if name in domain.forms:
            forms.run_form(context, name)
            if context.is_denied and not self._session.submitted_form:
                self._finish_turn()
                return False
        elif name in (RESTART, SESSION_START):
            self._restart_call(name)
            return False
        elif name == DEACTIVATE_LOOP:
            forms.deactivate_form(context)
            if context.has_function(name):
                context.call_function(name)
        elif is_custom or context.has_function(name):
            if not context.has_function(name):
                context.say_builtin("unavailable")
            elif context.call_function(name).status == ActionStatus.SUCCEEDED:
                return True
            self._finish_turn(is_interrupted=True)
            return False
        elif response := context.say_response(name):
            said_response = response, len(self._session.messages) - 1
            if is_confirmation_name(name):
                context.confirmation = said_response
            elif list_placeholders(response) and response.content["text"].endswith("?"):
                context.question = said_response
        return True

    def _run_irreversible_action(self, name: str, reason: str = "it awaits a yes") -> None:
        """Request the action `name` if exactly it was approved. Otherwise ask, or refuse."""
        context, session = self._context, self._session
        request = Request(name, collect_arguments(context, session.submitted_form))
        if context.executor is None or request == self._approved:
            self.requested = request
            session.actions.append(name)
            session.reasons.append(f"{name}: a sure yes to its read-back")
        elif context.is_denied or not context.has_function(name):
            self._record_action(name, f"{reason}; it is not executed", is_complete=False)
            context.say_builtin("cancelled" if context.is_denied else "unavailable")
            self._finish_turn(is_interrupted=True)
        else:
            session.pending_action = name
            session.actions.append(f"confirm_{name}")
            session.reasons.append(f"{name}: {reason}; it is irreversible, so it is read back")
            approval.ask_for_approval(context, request)

    def _run_fallback(self, name: str, reason: str) -> None:
        """Apologize and forget the message, so that the last question can still be answered."""
        context, tracker = self._context, self._session.tracker
        self._session.actions.append(name)
        self._session.reasons.append(f"{name}: {reason}")
        if tracker.action == LISTEN and not tracker.loop:
            tracker.slots = self._initial_slots
        if tracker.action == LISTEN and side_questions.cancel_on_stop(context):
            self._record_action(DEACTIVATE_LOOP, "the intent means stop")
            self._finish_turn(is_interrupted=True)
            return
        if not context.say_response("utter_default"):
            context.say_builtin("default")
        if tracker.loop and context.is_message_consumed:
            self._finish_turn(is_interrupted=True)
        elif tracker.action != LISTEN:
            self._finish_turn()

    def _restart_call(self, name: str) -> None:
        context, session = self._context, self._session
        keeps_slots = name == SESSION_START and context.domain.carries_over_slots
        forms.deactivate_form(context)
        slots, session.tracker = context.slots, create_tracker(context.domain)
        context.slots.update(slots if keeps_slots else session.defaults)
        session.submitted_form, session.extra_arguments, session.stated_slots = None, [], []
        if name == RESTART and context.has_function(name):
            context.call_function(name)
        elif not keeps_slots:
            context.say_response("utter_restart")
        self.open_call()

    def _finish_turn(self, is_interrupted: bool = False) -> None:
        """Listen. If a story `is_interrupted`, an active form first repeats its question."""
        context, session = self._context, self._session
        if is_interrupted and (loop := session.tracker.loop):
            context.filled_slots, context.is_denied = set(), False
            self._record_action(loop, "the form resumes")
            forms.run_form(context, loop)
        if session.tracker.action != LISTEN:
            session.tracker.add_action(context.domain, LISTEN)
        if is_interrupted or not submission.is_submission_needed(context):
            submission.close_submission(context, is_interrupted)
        if context.executor:
            approval.adopt_confirmation(context, self._simulate_reply)

    def _simulate_reply(self, intents: Sequence[str], stated_slots: list[str]) -> Request | None:
        """Return the irreversible action that the first of `intents` would reach next, if any."""
        if not intents:
            return None
        session = decode_session(encode_session(self._session))
        session.stated_slots = stated_slots
        runner = TurnRunner(
            TurnContext(self._context.predictor, session, Message(intents[0]), None)
        )
        runner.answer_message(None)
        return runner.requested

    def _is_response_next(self) -> bool:
        context = self._context
        name, _ = context.select_next_action()
        return context.find_response(name) is not None

    def _record_action(self, name: str, reason: str, is_complete: bool = True) -> None:
        tracked_name = name if is_complete else INCOMPLETE_PREFIX + name
        self._session.tracker.add_action(self._context.domain, tracked_name)
        self._session.actions.append(name)
        self._session.reasons.append(f"{name}: {reason}")
