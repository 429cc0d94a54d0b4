"""Runs the manager on a decoded request, and builds the reply from its decision."""

from dihana_dm.dialog.turn import TurnLike
from dihana_dm.language.recognisers import read_emma, read_nlsml
from dihana_dm.language.recognisers.recognition import RecognitionInput
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.pipeline.decision import Decision
from dihana_dm.pipeline.state import State
from dihana_dm.serving.http.batching import Stages
from dihana_dm.serving.http.schemas import (
    Action,
    Alternative,
    Explanation,
    Field,
    Reply,
    Start,
    Turn,
)


def process_start(
    manager: DialogManager, conversation_id: str, request: Start
) -> tuple[State, Reply]:
    """Start a conversation of `manager` as `request` specifies; return its state and opening.

    Raises:
        InputError: if `request.defaults` or `request.today` is invalid.
    """
    conversation = manager.start(request.defaults, request.today)
    reply = _build_reply(conversation_id, 0, conversation.opening, conversation.state)
    if request.explain:
        reply.explanation = _build_explanation(manager, conversation.opening, conversation.state)
    return conversation.state, reply


def parse_turn(manager: DialogManager, state: State, request: Turn) -> tuple[State, TurnLike]:
    """Run the NLU of `manager` on `request` from `state`, unless it has frames.

    Returns:
        The state and the user turn for `process_turn`.

    Raises:
        InputError: if the content of `request` is invalid.
        StateError: if the conversation has ended.
    """
    if request.frames is not None:
        return state, request.frames
    return manager.pipeline.parse_utterance(state, _parse_recognition(request), request.confidence)


def process_turn(
    manager: DialogManager,
    conversation_id: str,
    state: State,
    request: Turn,
    turn: TurnLike | None = None,
) -> Stages[tuple[State, Reply, Decision]]:
    """Run `manager` on `request` from `state`; return the next state, the reply and the decision.

    It yields after each stage. `turn` is the result of `parse_turn`, if that has already run.

    Raises:
        InputError: if the content of `request` is invalid.
        StateError: if the conversation has ended.
    """
    if turn is None:
        state, turn = parse_turn(manager, state, request)
    yield
    pipeline = manager.pipeline
    if request.interrupted:
        state = state._replace(transactions=state.transactions._replace(read_back=None))
    observed_state = pipeline.observe_turn(state, turn)
    yield
    decision = pipeline.select_action(observed_state)
    yield
    next_state = pipeline.commit_answer(observed_state, decision.answer)
    reply = build_turn_reply(
        manager, conversation_id, request, decision, observed_state, next_state
    )
    return next_state, reply, decision


def build_turn_reply(
    manager: DialogManager,
    conversation_id: str,
    request: Turn,
    decision: Decision,
    observed_state: State,
    next_state: State,
) -> Reply:
    """Return the reply to `request`, whose `decision` led from `observed_state` to `next_state`."""
    reply = _build_reply(conversation_id, request.turn, decision, next_state)
    if manager.executor:
        reply.answer_values = decision.answer_values
        reply.action = Action(**decision.action._asdict()) if decision.action else None
    if request.results:
        reply.results = decision.results
    if request.explain:
        reply.explanation = _build_explanation(manager, decision, observed_state)
    return reply


def _parse_recognition(request: Turn) -> RecognitionInput:
    if request.emma is not None:
        return read_emma(request.emma)
    if request.nlsml is not None:
        return read_nlsml(request.nlsml, request.scale)
    return request.words or ""


def _build_reply(
    conversation_id: str, turn_index: int, decision: Decision, next_state: State
) -> Reply:
    return Reply(
        id=conversation_id,
        turn=turn_index,
        user=decision.turn.to_json(),
        answer=decision.answer,
        text=decision.text,
        messages=getattr(decision, "messages", None),
        probability=decision.probability,
        source=decision.source,
        register=decision.register,
        values=decision.values,
        done=next_state.outcome is not None,
        outcome=next_state.outcome,
        out_of_domain=next_state.situation.after_out_of_domain,
        domain=decision.domain,
    )


def _build_explanation(
    manager: DialogManager, decision: Decision, observed_state: State
) -> Explanation:
    task, register = manager.task, observed_state.situation.register
    return Explanation(
        reasons=decision.explain().splitlines(),
        alternatives=[
            Alternative(answer=answer, probability=probability)
            for answer, probability in decision.alternatives
        ],
        fields=[
            Field(
                name=name,
                kind="concept" if index < len(task.concepts) else "attribute",
                value=register.values[index],
                confidence=register.confidences[index],
            )
            for index, name in enumerate(task.fields)
        ],
        belief=decision.belief,
    )
