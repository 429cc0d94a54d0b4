"""Combines the span, frame and reference models into scored hypotheses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Self

from dihana_dm.dialog.turn import ANY
from dihana_dm.nlu.interpretation.utterance import DOUBT
from dihana_dm.nlu.statistical.assignment import Assignment, Choice, assign_attributes
from dihana_dm.nlu.statistical.domains import confine_span_scores, keep_alternatives_in_domain
from dihana_dm.nlu.statistical.frame_classifier import MIN_SET_PROBABILITY, FrameClassifier
from dihana_dm.nlu.statistical.frame_features import (
    TextFeatures,
    build_context_features,
    build_text_features,
)
from dihana_dm.nlu.statistical.frame_model import ACTS, ATTRIBUTES, Label
from dihana_dm.nlu.statistical.linear import LinearModel, Weights
from dihana_dm.nlu.statistical.neighbours import find_familiar_time_words, find_unfamiliar_counts
from dihana_dm.nlu.statistical.parse import Evidence, Familiarity, Parse
from dihana_dm.nlu.statistical.references import ReferenceResolver
from dihana_dm.nlu.statistical.revision import Revision, is_unsupported, revise_assignments
from dihana_dm.nlu.statistical.turn_context import TurnContext
from dihana_dm.nlu.statistical.value_finder import Analysis, ValueFinder
from dihana_dm.nlu.statistical.value_types import DONT_CARE_VALUES

MAX_HYPOTHESES = 5
_WITHDRAWAL_CONFIDENCE = 0.8
_REPLY_CONFIDENCE = 0.9
_FAMILIARITY_SMOOTHING = 2
"""Keeps one unknown word in a short reply from counting as an unknown utterance."""


@dataclass(frozen=True)
class Decoder:
    """The three models of a fitted NLU.

    Attributes:
        span_model: Scores each candidate span for each attribute, for "no value" and for
            "a fragment of a value".
        classifier: Predicts the items that no span spells.
        resolver: Predicts the values that a turn refers to.
    """

    span_model: LinearModel
    classifier: FrameClassifier
    resolver: ReferenceResolver

    def decode_utterance(self, finder: ValueFinder, analysis: Analysis) -> Parse:
        """Return the hypotheses for `analysis`, which `finder` made."""
        model, rows = self.span_model, analysis.features
        scores = model.compute_scores(map(model.find_indices, rows)) if rows else None
        parse = self._decode_scores(finder, analysis, scores)
        if scores is None or not analysis.utterance.context.domains:
            return parse
        scores = confine_span_scores(finder, analysis, scores, parse.hypotheses[0][0])
        return self._decode_scores(finder, analysis, scores)

    def to_data(self) -> dict[str, Any]:
        """Return the fields as JSON values and arrays."""
        return {
            "span_model": self.span_model.to_data(),
            "classifier": self.classifier.to_data(),
            "resolver": self.resolver.to_data(),
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any], attribute_count: int) -> Self:
        """Return the decoder whose `to_data` is `data`.

        Raises:
            ValueError: If an array does not have the shape that the names imply.
        """
        return cls(
            span_model=LinearModel.from_data(data["span_model"], attribute_count + 2),
            classifier=FrameClassifier.from_data(data["classifier"]),
            resolver=ReferenceResolver.from_data(data["resolver"]),
        )

    def _decode_scores(
        self, finder: ValueFinder, analysis: Analysis, scores: Weights | None
    ) -> Parse:
        utterance, context = analysis.utterance, analysis.utterance.context
        assignments = [Assignment((), 1.0)]
        if scores is not None:
            assignments = assign_attributes(finder, analysis, scores)
        mentions = [
            choice.mention
            for choice in assignments[0].choices
            if not is_unsupported(finder, utterance, choice)
        ]
        explained_indices = find_familiar_time_words(self.span_model, finder, utterance, mentions)
        revision = revise_assignments(finder, analysis, assignments, explained_indices)
        value_sets, evidence = _merge_assignments(revision.assignments)
        withdrawals = [self._create_withdrawal(name, context) for name in revision.withdrawn]
        if rule_values := list(filter(None, withdrawals)):
            evidence |= dict.fromkeys(rule_values, Evidence(_WITHDRAWAL_CONFIDENCE, "rule"))
        text_features = build_text_features(utterance, mentions)
        label_sets = self.classifier.predict_label_sets(
            text_features,
            build_context_features(context, mentions),
            revision.reply.score_offsets,
            evidence,
            has_mentions=bool(mentions),
        )
        label_sets = keep_alternatives_in_domain(label_sets, context, evidence)
        rule_acts = self._add_unlearned_reply(revision, evidence)
        hypotheses: dict[tuple[Label, ...], float] = defaultdict(float)
        for labels, set_probability in self.resolver.add_references(label_sets, context, evidence):
            names = [label for label in labels if not label.value] + rule_acts
            for values, probability in value_sets:
                # A span outranks a withdrawal, then an implicit value, then a reference.
                attributes = {x.name: x for x in (*labels, *rule_values, *values) if x.value}
                hypotheses[tuple(sorted((*names, *attributes.values())))] += (
                    set_probability * probability
                )
        miscounted = find_unfamiliar_counts(self.span_model, finder, utterance, mentions)
        return Parse(
            hypotheses=sorted(hypotheses.items(), key=itemgetter(1), reverse=True)[:MAX_HYPOTHESES],
            evidence=evidence,
            familiarity=self._measure_familiarity(finder, text_features),
            factors={**revision.factors, **dict.fromkeys(miscounted, DOUBT)},
            clear_act=revision.reply.clear_act,
            unsupported_wishes=revision.unsupported_wishes,
        )

    def _add_unlearned_reply(
        self, revision: Revision, evidence: dict[Label, Evidence]
    ) -> list[Label]:
        """Return the leading yes or no, and add it to `evidence`, if the logs never label one."""
        name = revision.reply.leading_act
        if not name or (label := Label(ACTS, name)) in self.classifier.labels:
            return []
        evidence[label] = Evidence(_REPLY_CONFIDENCE * revision.factors.get(name, 1), "rule")
        return [label]

    def _measure_familiarity(self, finder: ValueFinder, text: TextFeatures) -> Familiarity:
        known_words, known_bigrams = finder.word_value_shares, self.classifier.model.feature_indices
        unknown_words = [word for word in text.words if word not in known_words and word.isalpha()]
        unknown_bigrams = [name for name in text.bigrams if name not in known_bigrams]
        return Familiarity(
            len(unknown_words) / (len(text.words) + _FAMILIARITY_SMOOTHING),
            len(unknown_bigrams) / (len(text.bigrams) + _FAMILIARITY_SMOOTHING),
        )

    def _create_withdrawal(self, attribute: str, context: TurnContext) -> Label | None:
        """Return "don't care" as the logs spell it, or None if `attribute` is not at issue."""
        for label in self.classifier.labels:
            if label.name == attribute and label.value in DONT_CARE_VALUES:
                return label
        is_topic = attribute in context.requested or attribute in context.confirmed
        return Label(ATTRIBUTES, attribute, ANY) if is_topic else None


def _merge_assignments(
    assignments: Sequence[Assignment],
) -> tuple[list[tuple[tuple[Label, ...], float]], dict[Label, Evidence]]:
    """Return the likely sets of values, whatever their spans, and each value's evidence."""
    if len(assignments) == 1 and not assignments[0].choices:
        return [((), assignments[0].probability)], {}
    value_sets: dict[tuple[Label, ...], float] = defaultdict(float)
    masses: dict[Label, float] = defaultdict(float)
    best_choices: dict[Label, Choice] = {}
    for choices, probability in assignments:
        values = {
            Label(ATTRIBUTES, choice.mention.attribute, choice.mention.value): choice
            for choice in choices
        }
        value_sets[tuple(sorted(values))] += probability
        for label, choice in values.items():
            masses[label] += probability
            best_choices.setdefault(label, choice)
    evidence = {
        label: Evidence(masses[label], choice.source, (choice.mention.start, choice.mention.end))
        for label, choice in best_choices.items()
    }
    best, *others = sorted(value_sets.items(), key=itemgetter(1), reverse=True)[:MAX_HYPOTHESES]
    return [best, *(each for each in others if each[1] >= MIN_SET_PROBABILITY)], evidence
