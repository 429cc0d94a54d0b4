"""Selects the next action: from the active form, else from rules, else from stories."""

from functools import cached_property
from typing import NamedTuple

from msgspec import Struct, field

from dihana_dm.rasa.core.form_follow_ups import FormFollowUps
from dihana_dm.rasa.core.rules import RuleStep
from dihana_dm.rasa.core.story_memory import StoryMemory
from dihana_dm.rasa.core.tracker import Tracker
from dihana_dm.rasa.domain import DEFAULT_INTENT_ACTIONS, FALLBACK_ACTIONS, LISTEN, Domain


class Prediction(NamedTuple):
    """The next `action`, and the `reason` that an explanation states."""

    action: str
    reason: str


class Predictor(Struct, dict=True):
    """The trained dialog policy of a project.

    Attributes:
        domain: The domain.
        rules: The compiled rules, the most specific first.
        memory: The steps of the stories.
        affirm_intents, deny_intents: The intents that mean yes and no.
        follow_ups: What the stories and rules do after a form.
    """

    domain: Domain
    rules: list[RuleStep]
    memory: StoryMemory
    affirm_intents: list[str]
    deny_intents: list[str]
    follow_ups: FormFollowUps = field(default_factory=FormFollowUps)

    def predict_action(self, tracker: Tracker) -> Prediction:
        """Return the action that follows the state in `tracker`."""
        loop, is_after_message = tracker.loop, tracker.action == LISTEN
        if is_after_message and tracker.intent in DEFAULT_INTENT_ACTIONS:
            return Prediction(DEFAULT_INTENT_ACTIONS[tracker.intent], "a default intent")
        if loop and not tracker.is_loop_rejected:
            return Prediction(LISTEN if tracker.action == loop else loop, "the form is active")
        snapshots = tracker.get_snapshots(self.domain)
        for rule in self._rules_by_action.get(tracker.action, ()):
            if rule.matches_history(snapshots, tracker.message_count):
                # A rule that does not mention the form only interrupts it.
                if not (loop and rule.action == LISTEN and not rule.patterns[-1].loop):
                    return Prediction(rule.action, f"rule {rule.source}")
                break
        match = self.memory.find_match(snapshots)
        if match and not match.is_context_equal and is_after_message and not loop:
            # The message may answer the question before a turn that only a rule handles.
            history = self.memory.hide_digressions(self.domain, snapshots[:-1])
            earlier_match = self.memory.find_match((*history, snapshots[-1]))
            match = earlier_match if earlier_match and earlier_match.is_context_equal else match
        if match and not match.is_context_equal and is_after_message:
            # A yes or a no means nothing apart from its question.
            is_reply = tracker.intent in (*self.affirm_intents, *self.deny_intents)
            match = None if is_reply else match
        if loop and match and match.action == match.loop:
            return Prediction(loop, f"story {match.source}")
        if match and not (loop and match.action == LISTEN and not match.loop):
            return Prediction(match.action, f"story {match.source}")
        if is_after_message:
            return Prediction(self.domain.fallback_action, "no rule or story applies")
        if loop:
            return Prediction(loop, "the form resumes")
        is_fallback = tracker.action in FALLBACK_ACTIONS
        return Prediction(LISTEN, "the fallback ends" if is_fallback else "no story continues")

    @cached_property
    def _rules_by_action(self) -> dict[str | None, list[RuleStep]]:
        index: dict[str | None, list[RuleStep]] = {}
        for rule in self.rules:
            index.setdefault(rule.patterns[-1].action, []).append(rule)
        return index
