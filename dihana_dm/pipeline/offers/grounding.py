"""The correction of candidate answers that contradict the table.

A policy learns from logs without their database, so it cannot know whether a search succeeds.
"""

from collections.abc import Iterable, Mapping, Sequence

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.backends.protocol import Lookup
from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.field_mask import get_lowest_bit
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.pipeline.offers.memory import OfferMemory
from dihana_dm.pipeline.offers.row_names import UNLISTED_NAMES
from dihana_dm.pipeline.offers.schema import TableSchema
from dihana_dm.policies.protocol import Source
from dihana_dm.selection.candidate import Candidate, CandidateSource


class AnswerGrounder:
    """Corrects the candidates of one turn.

    Args:
        schema: The task and its table.
        builder: The task's answer builder.
        situation: The situation that is answered.
        lookup: The result of `search_table`.
        memory: The offers so far.
    """

    def __init__(
        self,
        schema: TableSchema,
        builder: AnswerBuilder,
        situation: Situation,
        lookup: Lookup,
        memory: OfferMemory,
    ) -> None:
        self._schema, self._builder, self._situation = schema, builder, situation
        self._facts, self._memory = lookup.facts, memory
        self._row: Mapping[str, str] | None = lookup.results[0] if lookup.results else None
        task, register = schema.task, situation.register
        requested_mask = register.filled_mask & ~register.default_mask & task.concept_mask
        is_about_rows = not requested_mask & ~(schema.search_mask | schema.property_mask)
        has_request = is_about_rows and situation.event == Event.ORDINARY
        property_mask = requested_mask & schema.property_mask if has_request else 0
        self._properties = task.get_field_names(property_mask)
        search_mask = requested_mask & schema.search_mask & situation.mentioned_mask
        is_complete = not task.find_missing_attributes(search_mask, register.filled_mask)
        # A new filter continues the search, also if the tracker only assumes its concept.
        current, filters = memory.current_offer, self._facts.get("filters", {})
        has_new_filter = not filters.keys().isdisjoint(situation.turn.attributes)
        replaces_offer = (
            has_new_filter and memory.offers and not (current and current.row == self._row)
        )
        self._requests_search = bool(
            has_request and ((search_mask and is_complete) or replaces_offer)
        )

    def correct_candidate(self, candidate: Candidate) -> Candidate:
        """Return `candidate`, or a replacement that is consistent with the table."""
        schema, resolved = self._schema, candidate.resolved
        if names := self._facts.get(UNLISTED_NAMES):
            question = self._builder.build_question(1 << schema.task.attribute_indices[names[0]])
            answer = Answer(self._build_rejection() + question)
            return self._replace_candidate(answer, self._describe_failure())
        if self._is_premature_confirmation(resolved):
            return self._replace_candidate(self._build_question(), "the search needs this value")
        register = self._situation.register
        if self._row and (name := schema.find_rowless_transaction(register)):
            if field := get_lowest_bit(register.unsure_mask):
                answer = self._builder.build_confirmation(field, register.filled_mask)
                return self._replace_candidate(answer, f"{name} needs a row for sure values")
            acts = [*schema.naming_acts, Act(self._get_kind(Role.INVITES), name)]
            return self._replace_candidate(Answer.from_acts(acts), f"{name} needs a row")
        if schema.reports_transaction(resolved.answer):
            return candidate
        states_row = any(map(schema.is_row_act, resolved.answer.acts))
        if not (states_row or self._needs_result(resolved)):
            return candidate
        if schema.naming_acts and not self._properties and self._has_incomplete_transaction():
            return self._replace_candidate(self._build_question(), "the request needs this value")
        if self._situation.event == Event.EMPTY:
            answer = self._builder.build_role_answer(Role.CLARIFIES)
            return self._replace_candidate(answer, "the turn has no item")
        if self._row is None and "count" not in self._facts:
            return self._replace_candidate(self._build_question(), "no row is under discussion yet")
        if self._row is None:
            return self._replace_candidate(self._build_rejection(), self._describe_failure())
        if states_row:
            answer = self._complete_answer(resolved.answer.acts, self._row)
            candidate.resolved = schema.task.resolve_answer(answer)
            return candidate
        answer = self._complete_answer(() if self._properties else self._build_offer(), self._row)
        return self._replace_candidate(answer, "the table has the requested row")

    def _is_premature_confirmation(self, resolved: ResolvedAnswer) -> bool:
        """Return whether `resolved` only confirms a search whose next question would do so too."""
        schema, mask = self._schema, resolved.confirmed_mask
        if resolved.roles != (Role.CONFIRMS,) or not mask or mask & ~schema.search_mask:
            return False
        filled_mask = self._situation.register.filled_mask
        return len(schema.searches) == 1 and bool(
            schema.task.find_missing_attributes(mask & filled_mask, filled_mask)
        )

    def _has_incomplete_transaction(self) -> bool:
        """Return whether the turn requests a transaction, and no search, with too few values."""
        schema, situation = self._schema, self._situation
        register = situation.register
        requested_mask = situation.mentioned_mask & register.filled_mask & ~register.default_mask
        return not requested_mask & schema.search_mask and bool(
            schema.task.find_missing_attributes(
                requested_mask & schema.transaction_mask, register.filled_mask
            )
        )

    def _needs_result(self, resolved: ResolvedAnswer) -> bool:
        """Return whether `resolved`, which states no row, denies or ignores the table's result."""
        schema, role = self._schema, resolved.primary_role
        if role == Role.REJECTS:
            topics = {act.topic for act in resolved.answer.acts}.intersection(schema.task.concepts)
            return topics <= {*schema.searches, *schema.properties} and "count" in self._facts
        if role == Role.CONFIRMS and self._situation.register.unsure_mask:
            return False
        if self._properties and self._row:
            return True
        return self._requests_search and role in (Role.INVITES, Role.CLOSES, Role.IDLES)

    def _get_kind(self, role: Role) -> str:
        return self._builder.build_role_answer(role).acts[0].kind

    def _build_offer(self) -> Sequence[Act]:
        concept = self._facts.get("concept") or NIL
        schema = self._schema
        act = schema.offer_acts.get(concept) if schema.searches else schema.default_offer_act
        return schema.naming_acts or [act or Act(self._get_kind(Role.FULFILS), concept)]

    def _complete_answer(self, acts: Iterable[Act], row: Mapping[str, str]) -> Answer:
        """Offer only cells that `row` has, and answer every requested property."""
        schema, acts, current = self._schema, list(acts), self._memory.current_offer
        if schema.naming_acts:
            acts = self._add_naming_acts(acts, row)
        topics = {act.topic for act in acts if schema.is_row_act(act) and not act.states_count}
        is_new_row = not (current and current.row == row) and self._facts.get("count", 0) > 1
        if (
            self._properties
            and is_new_row
            and schema.searches
            and not schema.naming_acts
            and topics.isdisjoint(schema.searches)
        ):
            acts[:0] = self._build_offer()  # The caller must hear which row is meant.
        values = schema.task.get_values(self._situation.register)
        known_names = row.keys() | values.keys() - schema.column_names
        for index, act in enumerate(acts):
            if schema.is_row_act(act) and act.topic in schema.offer_acts:
                details = tuple(name for name in act.details if name in known_names)
                acts[index] = act._replace(details=details)
        kind = self._get_kind(Role.FULFILS)
        acts += [Act(kind, name, (name,)) for name in self._properties if name not in topics]
        return Answer.from_acts(acts)

    def _add_naming_acts(self, acts: Sequence[Act], row: Mapping[str, str]) -> list[Act]:
        """Return `acts` as a question that narrows the search, or as an answer that names `row`."""
        schema, roles, current = (
            self._schema,
            self._schema.task.all_roles,
            self._memory.current_offer,
        )
        cell_acts = [act for act in acts if schema.is_row_act(act) and not act.states_count]
        other_acts = [act for act in acts if act not in cell_acts]
        cell_acts = [act for act in cell_acts if act.topic in row]
        topics = {act.topic for act in cell_acts}.union(self._properties)
        is_question = any(roles.get(act.kind) == Role.ASKS for act in other_acts)
        is_narrowing = is_question and topics <= self._facts.get("filters", {}).keys()
        if is_narrowing and not self._properties and self._facts.get("count", 0) > 1:
            return other_acts
        if topics and current and current.row == row:
            return [*cell_acts, *other_acts]
        stated_topics = {act.topic for act in cell_acts}
        naming_acts = [act for act in schema.naming_acts if act.topic not in stated_topics]
        return [*naming_acts, *cell_acts, *other_acts]

    def _build_question(self) -> Answer:
        schema, register = self._schema, self._situation.register
        concept_mask = register.filled_mask & (schema.search_mask | schema.transaction_mask)
        if not concept_mask and register.filled_mask & ~register.default_mask:
            concept_mask = schema.search_mask
        missing_groups = schema.task.find_missing_attributes(concept_mask, register.filled_mask)
        if missing_groups:
            return self._builder.build_question(missing_groups[0])
        return self._builder.build_role_answer(Role.ASKS)

    def _build_rejection(self) -> Answer:
        attributes = self._schema.task.attribute_indices
        names = tuple(
            name for name in self._facts.get("failed_attributes", ()) if name in attributes
        )
        return Answer.from_acts(
            [Act(self._get_kind(Role.REJECTS), self._facts["concept"] or NIL, names)]
        )

    def _describe_failure(self) -> str:
        if self._facts.get("exhausted"):
            return "every matching row has already been offered"
        failed_values = self._facts["failed_attributes"]
        return f"no row has {', '.join(f'{name} {value}' for name, value in failed_values.items())}"

    def _replace_candidate(self, answer: Answer, reason: str) -> Candidate:
        return Candidate(
            resolved=self._schema.task.resolve_answer(answer),
            probability=1.0,
            source=Source.RULE,
            origin=CandidateSource.DATABASE,
            reason=reason,
        )
