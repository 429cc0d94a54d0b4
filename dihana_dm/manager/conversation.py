"""One call."""

from typing import TYPE_CHECKING

from dihana_dm.dialog.turn import TurnLike
from dihana_dm.pipeline.decision import Decision
from dihana_dm.pipeline.state import State
from dihana_dm.pipeline.turn_pipeline import TurnPipeline

if TYPE_CHECKING:
    from dihana_dm.backends.actions import ActionExecutor
    from dihana_dm.language.recognisers.recognition import RecognitionInput


class Conversation:
    """One call, created by `DialogManager.start`. A turn that raises leaves its state unchanged.

    Attributes:
        pipeline: The pipeline that answers its turns.
        state: The latest state.
        opening: The decision that opens the call.
        executor: Executes the actions that its turns request. None if the task has no transaction.
    """

    def __init__(
        self,
        pipeline: TurnPipeline,
        state: State,
        opening: Decision,
        executor: ActionExecutor | None = None,
    ) -> None:
        self.executor = executor
        self.pipeline, self.state, self.opening = pipeline, state, opening

    @property
    def done(self) -> bool:
        """Whether the call has ended."""
        return self.state.outcome is not None

    def respond(self, turn: TurnLike) -> Decision:
        """Answer a user turn.

        Args:
            turn: A `UserTurn`, its notation or its JSON form.

        Returns:
            The decision, after executing any action that it requests.

        Raises:
            InputError: If `turn` is malformed, or has a name that the task does not define.
            StateError: If the call has ended.
        """
        self.state, decision = self.pipeline.run_turn(self.state, turn)
        return self.execute_action() if self.state.transactions.requested else decision

    def hear(self, words: RecognitionInput, confidence: float = 1.0) -> Decision:
        """Answer an utterance.

        Args:
            words: A text, an n-best list of `(text, confidence)` pairs,
                `{"words": [(word, confidence), ...]}`, or a `Recognition`.
            confidence: An upper bound for the confidence of the whole utterance.

        Returns:
            The decision, after executing any action that it requests.

        Raises:
            InputError: If `words` is malformed, or the manager has no NLU.
            StateError: If the call has ended.
        """
        state, turn = self.pipeline.parse_utterance(self.state, words, confidence)
        self.state, decision = self.pipeline.run_turn(state, turn)
        return self.execute_action() if self.state.transactions.requested else decision

    def execute_action(self) -> Decision:
        """Execute the action that the state requests, and return the report of its result.

        `respond` and `hear` call this. Call it yourself after resuming a state that `step` returned
        with a pending action.

        Raises:
            StateError: If the state requests no action.
        """
        from dihana_dm.pipeline.transactions.pipeline import get_requested_action

        state = self.state
        pipeline, action = get_requested_action(self.pipeline, state)
        assert self.executor, "a manager with transactions provides an executor"
        self.state, decision = pipeline.finish_action(state, self.executor.execute_action(action))
        return decision
