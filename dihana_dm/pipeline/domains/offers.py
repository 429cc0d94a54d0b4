"""The offer stage of a task with domains: one `OfferStage` and one memory for each database."""

import logging
import re
from collections.abc import Callable, Mapping
from copy import replace

from dihana_dm.backends.domains import DomainBackends
from dihana_dm.backends.protocol import Lookup, get_name_lists
from dihana_dm.backends.query import query_backend
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.errors import InputError
from dihana_dm.language.recognisers.recognition import Recognition, RecognitionInput
from dihana_dm.pipeline.domains.carry_over import resolve_references
from dihana_dm.pipeline.domains.routing import add_implied_request, find_turn_domain
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.offers import is_database
from dihana_dm.pipeline.offers.memory import NO_OFFERS, OfferMemory
from dihana_dm.pipeline.offers.requests import MIN_LOOKUP_CONFIDENCE
from dihana_dm.pipeline.offers.stage import OfferStage
from dihana_dm.pipeline.state import State
from dihana_dm.selection.candidate import Candidate
from dihana_dm.tracking.belief_tracker import is_restart


class DomainOfferStage:
    """Has the methods of `OfferStage`, and passes each call to the stage of the turn's domain.

    Args:
        model: The task and the answers.
        backends: The backends. One whose domain is not in the task is skipped with a warning.

    Raises:
        InputError: If no backend has a domain of the task, or a table lacks a required attribute.
    """

    def __init__(self, model: Model, backends: DomainBackends) -> None:
        self._task, self._tracker, self._backends = model.task, model.call_tracker, backends
        if unknown_names := [
            name for name in backends.backends if not self._task.find_domain(name)
        ]:
            message = (
                f"the task has no domain {', '.join(unknown_names)}; "
                f"its domains are {', '.join(self._task.domains) or 'none'}"
            )
            if len(unknown_names) == len(backends.backends):
                raise InputError(message)
            if not backends.is_validated:
                logging.getLogger(__name__).warning("a backend is unused: %s", message)
        backends.is_validated = True
        self._stages = {
            domain: OfferStage(model, backend, domain)
            for domain in self._task.domains
            if is_database(backend := backends.find_backend(domain))
        }

    def complete_utterance(
        self,
        state: State,
        turn: UserTurn,
        variables: Mapping[str, str],
        words: RecognitionInput,
        confidence: float,
    ) -> tuple[State, UserTurn]:
        """See `OfferStage.complete_utterance`."""
        threshold = self._task.threshold
        requests = UserTurn([name for name, score in turn.concepts.items() if score >= threshold])
        domain = find_turn_domain(self._task, state.situation, requests)
        if (stage := self._stages.get(domain)) is None:
            return state._replace(nlu_context=freeze_mapping(dict(variables))), turn
        text_confidence = Recognition.from_input(words, confidence).get_text_confidence(
            turn.text, confidence
        )
        turn = self._accept_listed_values(domain, turn, text_confidence)
        memory = _switch_memory(state.offer_memory, state.situation.domain, domain)
        completed_state, turn = stage.complete_utterance(
            state._replace(offer_memory=memory), turn, variables, words, confidence
        )
        return completed_state._replace(offer_memory=state.offer_memory), turn

    def observe_turn(
        self,
        state: State,
        turn: UserTurn,
        update_policy: Callable[[State, Situation, Lookup], State],
    ) -> State:
        """See `OfferStage.observe_turn`."""
        task, previous, active = self._task, state.situation, state.situation.domain
        memory = NO_OFFERS if is_restart(task, turn) else state.offer_memory
        turn = add_implied_request(task, previous, turn)
        turn = resolve_references(task, previous, turn, _get_offered_values(memory))
        domain = find_turn_domain(task, previous, turn)
        if domain != active and active in self._stages:
            turn, memory = self._stages[active].close_offer(previous, memory, turn)
        entered_state = state._replace(offer_memory=_switch_memory(memory, active, domain))
        if stage := self._stages.get(domain):
            observed = stage.observe_turn(entered_state, turn, update_policy)
        else:
            situation = self._tracker.update_state(task, previous, turn)
            observed = update_policy(entered_state, *query_backend(self._backends, task, situation))
        if observed.situation.event == Event.OUT_OF_DOMAIN:
            return observed._replace(offer_memory=state.offer_memory)
        return observed

    def create_corrector(self, state: State) -> Callable[[Candidate], Candidate] | None:
        """See `OfferStage.create_corrector`. The result is None in a domain with no database."""
        stage = self._stages.get(state.situation.domain)
        return stage.create_corrector(state) if stage else None

    def record_offer(self, state: State, resolved: ResolvedAnswer) -> OfferMemory:
        """See `OfferStage.record_offer`."""
        stage = self._stages.get(state.situation.domain)
        return stage.record_offer(state, resolved) if stage else state.offer_memory

    def _accept_listed_values(self, domain: str, turn: UserTurn, confidence: float) -> UserTurn:
        """Make each likely value sure that the text spells, and that only its own column lists.

        The NLU's doubt is then about the domain, which is settled. The recogniser's doubt remains.
        """
        task, name_lists = self._task, get_name_lists(self._backends)
        attributes = dict(turn.attributes)
        for name, item in turn.attributes.items():
            is_likely = MIN_LOOKUP_CONFIDENCE <= item.confidence < task.threshold <= confidence
            if is_likely and re.search(rf"\b{re.escape(item.value)}\b", turn.text, re.IGNORECASE):
                listing_names = [
                    other
                    for other in task.attributes
                    if task.find_domain(other) == domain and item.value in name_lists.get(other, ())
                ]
                if listing_names == [name]:
                    attributes[name] = item._replace(confidence=task.threshold)
        is_edited = attributes != turn.attributes
        return replace(turn, attributes=attributes, hypotheses=()) if is_edited else turn


def _switch_memory(memory: OfferMemory, active: str, domain: str) -> OfferMemory:
    """Return the memory of `domain`, which holds that of `active` among the suspended ones."""
    if domain == active:
        return memory
    memories = {**dict(memory.suspended), active: memory._replace(suspended=())}
    selected = memories.pop(domain, NO_OFFERS)
    return selected._replace(suspended=tuple(x for x in memories.items() if x[1] != NO_OFFERS))


def _get_offered_values(memory: OfferMemory) -> dict[str, str]:
    offers = (each.current_offer for each in (*dict(memory.suspended).values(), memory))
    return {name: cell for offer in offers if offer for name, cell in offer.row.items()}
