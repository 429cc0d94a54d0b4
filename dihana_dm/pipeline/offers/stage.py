"""The pipeline stage that searches a `Database` and remembers its offers."""

from collections.abc import Callable, Mapping

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.backends.database import Database
from dihana_dm.backends.database.cells import is_name, is_number
from dihana_dm.backends.protocol import Lookup
from dihana_dm.dialog.frozen import FrozenDict, freeze_mapping
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.turn import RESTART, UserTurn
from dihana_dm.language.notices import remove_notice
from dihana_dm.language.recognisers.recognition import Recognition, RecognitionInput
from dihana_dm.pipeline.answer_values import compute_answer_values
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.offers.filters import update_non_filters
from dihana_dm.pipeline.offers.frame import SELECTION_ACT, Frame
from dihana_dm.pipeline.offers.grounding import AnswerGrounder
from dihana_dm.pipeline.offers.memory import NO_OFFERS, Offer, OfferMemory, OfferStatus
from dihana_dm.pipeline.offers.references import resolve_references
from dihana_dm.pipeline.offers.row_names import reject_unlisted_names
from dihana_dm.pipeline.offers.schema import TableSchema
from dihana_dm.pipeline.offers.search import search_table
from dihana_dm.pipeline.offers.utterances import add_references
from dihana_dm.pipeline.state import State
from dihana_dm.selection.candidate import Candidate

_MAX_REFERENCE_WORDS = 8


class OfferStage:
    """Runs before and after the tracker and after the policy, as pure functions of a state.

    Args:
        model: The task and the answers.
        database: The table.
        domain: The domain that the table serves, if the task has domains.

    Raises:
        InputError: If the table lacks an attribute that a search requires.
    """

    def __init__(self, model: Model, database: Database, domain: str = "") -> None:
        self._schema = TableSchema(model.task, model.answers, database, domain)
        self._builder, self._tracker = AnswerBuilder(model.task), model.call_tracker

    def complete_utterance(
        self,
        state: State,
        turn: UserTurn,
        variables: Mapping[str, str],
        words: RecognitionInput,
        confidence: float,
    ) -> tuple[State, UserTurn]:
        """Add the references to offers that the NLU's `turn` has only in its text.

        Args:
            state: The state before the utterance.
            turn, variables: The NLU's result.
            words, confidence: The NLU's input.

        Returns:
            The state with the variables, and the turn.
        """
        recognition = Recognition.from_input(words, confidence)
        text_confidence = recognition.get_text_confidence(turn.text, confidence)
        memory, nlu_context = state.offer_memory, freeze_mapping(dict(variables))
        if new_turn := add_references(self._schema, state.situation, memory, turn, text_confidence):
            turn, nlu_context = new_turn, remove_notice(nlu_context)
        return state._replace(nlu_context=nlu_context), turn

    def observe_turn(
        self,
        state: State,
        turn: UserTurn,
        update_policy: Callable[[State, Situation, Lookup], State],
    ) -> State:
        """Resolve the references in `turn`, track it, and search the table.

        Args:
            state: The state before the turn.
            turn: The user turn.
            update_policy: The pipeline's next step, which may find the turn out of domain.

        Raises:
            BackendError: If the database cannot be read.
        """
        schema, task = self._schema, self._schema.task
        is_restart = turn.acts.get(RESTART, 0) >= task.threshold
        memory = NO_OFFERS if is_restart else state.offer_memory
        resolved = resolve_references(schema, state.situation, memory, turn)
        situation = self._tracker.update_state(task, resolved.previous, resolved.turn)
        situation, rejection = reject_unlisted_names(schema, situation)
        memory = update_non_filters(schema, situation, resolved.memory)
        lookup = rejection or search_table(schema, situation, resolved._replace(memory=memory))
        if lookup.results and (names := schema.properties - lookup.results[0].keys()):
            lookup = lookup._replace(facts={**lookup.facts, "missing_properties": sorted(names)})
        if lookup.context:
            situation = situation._replace(turn=situation.turn.with_context(lookup.context))
        observed_state = update_policy(state, situation, lookup)
        is_out_of_domain = observed_state.situation.event == Event.OUT_OF_DOMAIN
        if is_out_of_domain and not (rejection or self._is_short_reference(state, turn)):
            return observed_state
        return observed_state._replace(
            situation=situation, lookup_result=lookup, offer_memory=memory
        )

    def close_offer(
        self, previous: Situation, memory: OfferMemory, turn: UserTurn
    ) -> tuple[UserTurn, OfferMemory]:
        """Apply a `turn` that leaves the domain of `previous`, and may accept its open offer.

        Returns:
            The turn with the values of the offer that it accepts, and `memory` after it.
        """
        frame = Frame(self._schema, turn)
        if memory.status != OfferStatus.OPEN or not (frame.selection or frame.affirmation):
            return turn, memory
        reply = UserTurn(acts={SELECTION_ACT: frame.selection} if frame.selection else frame.acts)
        resolved = resolve_references(self._schema, previous, memory, reply)
        frame.attributes = {**resolved.turn.attributes, **frame.attributes}
        return frame.build_turn(), resolved.memory

    def create_corrector(self, state: State) -> Callable[[Candidate], Candidate]:
        """Return the function that makes a candidate consistent with the lookup in `state`."""
        return AnswerGrounder(
            self._schema, self._builder, state.situation, state.lookup_result, state.offer_memory
        ).correct_candidate

    def record_offer(self, state: State, resolved: ResolvedAnswer) -> OfferMemory:
        """Return the memory of the observed `state` after the caller has heard `resolved`."""
        schema, lookup, memory = self._schema, state.lookup_result, state.offer_memory
        facts, acts, current = lookup.facts, resolved.answer.acts, memory.current_offer
        if schema.reports_transaction(resolved.answer):
            return memory
        if resolved.primary_role == Role.REJECTS and "failed_attributes" in facts:
            if not (stated_values := facts["nearest_values"]):
                return memory._replace(current_index=None, status=OfferStatus.CLOSED)
            row = facts["nearest_rows"][0]
        elif lookup.results and any(map(schema.is_row_act, acts)):
            row, register = lookup.results[0], state.situation.register
            is_offer = any(act.topic in schema.searches for act in acts)
            if current and current.row == row and not is_offer:
                return memory
            stated_values = compute_answer_values(schema.task, resolved, register, lookup)
        else:
            return memory
        if not (stated_names := tuple(name for name in stated_values if name in row)):
            return memory
        identifying_names = _select_identifying_names(row, stated_names, facts.get("filters", {}))
        return memory.add_offer(
            Offer(facts.get("concept", ""), FrozenDict(row), stated_names, identifying_names)
        )

    def _is_short_reference(self, state: State, turn: UserTurn) -> bool:
        """Logs seldom have "the first one", so the out-of-domain detector does not know it."""
        is_short = len(turn.text.split()) <= _MAX_REFERENCE_WORDS
        return is_short and bool(
            add_references(self._schema, state.situation, state.offer_memory, turn, 1.0)
        )


def _select_identifying_names(
    row: Mapping[str, str], stated_names: tuple[str, ...], filters: Mapping[str, str]
) -> tuple[str, ...]:
    """Return the names whose values make an offer what it is. Another price does not."""
    if any(is_name(row[name]) and name not in filters for name in stated_names):
        return tuple(name for name in stated_names if not is_number(row[name]))
    return stated_names
