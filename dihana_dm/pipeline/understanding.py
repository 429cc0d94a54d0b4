"""The NLU stage of a turn: from recognised words to one user turn with its n-best list."""

from collections.abc import Mapping

from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import CLOSING, NEGATION, ScoredTurn, UserTurn, validate_confidence
from dihana_dm.errors import InputError
from dihana_dm.language.recognisers.recognition import UNRECOGNISED, Recognition, RecognitionInput
from dihana_dm.language.reference_time import get_reference_time
from dihana_dm.language.stated_values import get_stated_values
from dihana_dm.nlu.protocol import Nlu, NluContext, NluHypothesis
from dihana_dm.tracking.one_best import find_best_index, merge_hypotheses

_REPEATED_REPLY_THRESHOLD = 0.5


def run_nlu(
    nlu: Nlu | None,
    task: Task,
    situation: Situation,
    variables: Mapping[str, str],
    words: RecognitionInput,
    confidence: float = 1.0,
) -> tuple[UserTurn, Mapping[str, str]]:
    """Parse an utterance.

    Args:
        nlu: The NLU. Without one, only a recogniser's own items can be read.
        task: The task that defines the items.
        situation: The situation before the utterance.
        variables: The conversation's variables before the utterance.
        words: The utterance, in any form that `Conversation.hear` accepts.
        confidence: An upper bound for the confidence of each hypothesis.

    Returns:
        The user turn, and the conversation's variables after it.

    Raises:
        InputError: If `words` is malformed, or is plain text and there is no NLU.
    """
    recognition = Recognition.from_input(words, confidence).rank_hypotheses()
    if not recognition.hypotheses or (nlu is None and recognition.hypotheses[0].slots):
        return recognition.turn(task), variables
    if nlu is None:
        raise InputError(
            "hearing words needs a grammar or another NLU: train on logs whose turns have the "
            "caller's words in user.text, name a grammar in the task's [languages], or pass nlu="
        )
    context = NluContext(task, situation, get_reference_time(variables), variables)
    text = recognition.hypotheses[0].text or UNRECOGNISED
    hypotheses = nlu.parse_utterance(recognition, context) or [NluHypothesis(UserTurn())]
    scored_turns = [
        ScoredTurn(hypothesis.turn, validate_confidence(hypothesis.score, "an NLU hypothesis"))
        for hypothesis in hypotheses
    ]
    turn = _remove_unsure_ending(merge_hypotheses(scored_turns), task, situation)
    best_variables = hypotheses[find_best_index(scored_turns)].variables
    turn = turn if turn.text else turn._replace(text=text)
    if task.domains:
        from dihana_dm.pipeline.domains.phrases import add_carried_values, remove_assumed_date
        from dihana_dm.pipeline.domains.utterances import confine_utterance

        heard_confidence = recognition.hypotheses[0].confidence
        turn = confine_utterance(task, situation, turn, heard_confidence)
        turn = remove_assumed_date(turn, context.reference_time)
        turn = add_carried_values(
            task, situation, turn, get_stated_values(variables), heard_confidence
        )
    return turn, variables if best_variables is None else best_variables


def _remove_unsure_ending(turn: UserTurn, task: Task, situation: Situation) -> UserTurn:
    """Remove the acts of an unsure no to "anything else?", so that the question is repeated.

    Once it has been repeated, a no that is more likely right than wrong ends the call.
    """
    confidence = max(turn.acts.get(CLOSING, 0), turn.acts.get(NEGATION, 0))
    if not confidence or turn.concepts or turn.attributes:
        return turn
    threshold = task.threshold
    if situation.last != situation.pending_answer:
        threshold = min(threshold, _REPEATED_REPLY_THRESHOLD)
    is_invited = Role.INVITES in task.resolve_answer(situation.pending_answer).roles
    return (
        turn._replace(acts=EMPTY_MAPPING, hypotheses=())
        if is_invited and confidence < threshold
        else turn
    )
