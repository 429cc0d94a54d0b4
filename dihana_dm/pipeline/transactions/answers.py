"""The answers about a transaction: their construction, and their detection in other answers."""

from collections.abc import Iterable

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.dialog.action import Action, ActionStatus
from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import STANDARD_ROLES, Role
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.transaction import TransactionLabel
from dihana_dm.pipeline.transactions.arguments import find_active_queries, get_arguments

_RESULT_ROLES = (Role.FULFILS, Role.REJECTS)


class TransactionAnswers:
    """Builds and detects the answers about the transactions of a task.

    Args:
        task: A task with transactions.
        logged_answers: The answers that the model was trained on, whose wording is preferred.

    Attributes:
        needs_concept: Whether a read-back names its transaction. It does unless there is only one,
            and the logged system never named it: that system's wording implies it.
    """

    def __init__(self, task: Task, logged_answers: Iterable[Answer]) -> None:
        self._task, self._builder = task, AnswerBuilder(task)
        logged = [task.resolve_answer(answer) for answer in logged_answers]
        confirmations = [each for each in logged if each.primary_role == Role.CONFIRMS]
        concept_bit = 1 << task.concept_indices[next(iter(task.transactions))]
        self.needs_concept = (
            len(task.transactions) > 1
            or not confirmations
            or any(each.confirmed_mask & concept_bit for each in confirmations)
        )
        self._kinds = {
            role: self._builder.build_role_answer(role).acts[0].kind
            for role in (Role.CONFIRMS, Role.FULFILS, Role.INVITES)
        }
        result_acts = [
            (name, act)
            for name, transaction in task.transactions.items()
            for act in (*transaction.success.acts, *transaction.failure.acts)
        ]
        self._name_by_label = {act.label: name for name, act in result_acts}
        self._notification_kinds = {
            *TransactionLabel,
            *(act.kind for _, act in result_acts if act.kind not in STANDARD_ROLES),
        }

    def find_notified_transaction(self, resolved: ResolvedAnswer, active: str | None) -> str | None:
        """Return the transaction whose outcome `resolved` reports, given the `active` one."""
        task = self._task
        for act in resolved.answer.acts:
            is_result = task.all_roles.get(act.kind) in _RESULT_ROLES
            if is_result or act.kind in self._notification_kinds:
                topic_mask = task.label_masks.get(act.topic, 0) & task.concept_mask
                for name in task.get_field_names(topic_mask):
                    if name in task.transactions:
                        return name
            if act.kind in self._notification_kinds or (is_result and act.topic == NIL and active):
                domain = task.find_domain(act.topic)
                names = (x for x in task.transactions if domain in ("", task.find_domain(x)))
                return active or self._name_by_label.get(act.label) or next(names, None)
            if act.topic != NIL and act.label in self._name_by_label:
                return self._name_by_label[act.label]
        return None

    def find_confirmed_transaction(
        self, resolved: ResolvedAnswer, register: Register
    ) -> str | None:
        """Return the transaction that `resolved` sounds like a read-back of, though it is inactive.

        That happens if the NLU missed the request, and the policy inferred it from the values.
        """
        task, confirmed_mask = self._task, resolved.confirmed_mask & register.filled_mask
        if resolved.primary_role != Role.CONFIRMS or self.needs_concept:
            return None
        has_other_purpose = confirmed_mask & register.unsure_mask or find_active_queries(
            task, register.clear_fields(register.default_mask)
        )
        (name,) = task.transactions
        groups = task.required_attributes[task.concept_indices[name]]
        is_distinctive = len(groups) > (1 if has_other_purpose else 0)
        return name if is_distinctive and all(group & confirmed_mask for group in groups) else None

    def build_read_back(self, name: str, register: Register) -> Answer:
        """Return the confirmation of each argument of the transaction `name` in `register`."""
        task, kind = self._task, self._kinds[Role.CONFIRMS]
        acts = [Act(kind, key, (key,)) for key in get_arguments(task, name, register)]
        is_only_query = find_active_queries(task, register) == 1 << task.concept_indices[name]
        is_implied = acts and is_only_query and not self.needs_concept
        return Answer.from_acts(acts if is_implied else [Act(kind, name), *acts])

    def build_notice(self, label: TransactionLabel, name: str) -> Answer:
        """Return the act `label` about `name`, with an invitation unless the action is pending."""
        invitation = () if label == TransactionLabel.PENDING else (Act(self._kinds[Role.INVITES]),)
        return Answer.from_acts([Act(label, name), *invitation])

    def build_alternative(self, action: Action, index: int) -> Answer:
        """Return the offer of the alternative at `index` of the failed `action`."""
        details = tuple(action.alternatives[index])
        return Answer.from_acts([Act(TransactionLabel.ALTERNATIVE, action.name, details)])

    def build_report(self, action: Action, requested_names: Iterable[str]) -> Answer:
        """Return the result of `action`, with the values in `requested_names` after a success."""
        transaction = self._task.transactions[action.name]
        match action.status:
            case ActionStatus.SUCCEEDED:
                acts = [Act(self._kinds[Role.FULFILS], key, (key,)) for key in requested_names]
                return Answer.from_acts([*transaction.success.acts, *acts])
            case ActionStatus.FAILED if action.alternatives:
                return Answer(transaction.failure + self.build_alternative(action, 0))
            case ActionStatus.FAILED:
                return Answer(transaction.failure + self._builder.build_role_answer(Role.INVITES))
            case ActionStatus.UNAVAILABLE:
                return self.build_notice(TransactionLabel.UNAVAILABLE, action.name)
        return self.build_notice(TransactionLabel.UNKNOWN, action.name)
