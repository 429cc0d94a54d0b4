"""Values that a turn refers to without saying them: "that one", "the same day"."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import exp
from typing import Any, NamedTuple, Self

from dihana_dm.dialog.turn import NEGATION
from dihana_dm.nlu.statistical.frame_features import describe_value_status
from dihana_dm.nlu.statistical.frame_model import ACTS, ATTRIBUTES, Label
from dihana_dm.nlu.statistical.linear import BIAS_FEATURE, LinearModel
from dihana_dm.nlu.statistical.parse import Evidence, add_evidence
from dihana_dm.nlu.statistical.turn_context import TurnContext, join_act_kinds
from dihana_dm.nlu.statistical.value_types import DONT_CARE_VALUES
from dihana_dm.utils.caches import BoundedCache

_BARE_NO = [Label(ACTS, NEGATION)]


class Link(NamedTuple):
    """A way for `attribute` to get a value: from the stated or held value of `source`."""

    attribute: str
    source: str

    def find_value(self, context: TurnContext) -> str | None:
        """Return the value that the link supplies in `context`, or None."""
        if self.source == self.attribute:
            return context.stated_values.get(self.source)
        value = context.held_values.get(self.source) or context.stated_values.get(self.source)
        return None if value in DONT_CARE_VALUES else value


class ReferenceKey(NamedTuple):
    """Everything that decides whether a turn takes over a value. It has no value itself.

    Attributes:
        link: The source of the value.
        status: How the value relates to the register.
        names: The turn's acts and concepts.
        answer_kinds: The kinds of the system's acts before the turn.
        topic: The concept that was answered last, if any.
        is_confirmed: Whether the system has just read the attribute back.
    """

    link: Link
    status: str
    names: tuple[str, ...]
    answer_kinds: str
    topic: tuple[str, ...]
    is_confirmed: bool


class Reference(NamedTuple):
    """A `value` of `attribute` that a turn may refer to."""

    attribute: str
    value: str
    key: ReferenceKey


def find_references(
    links: Iterable[Link],
    context: TurnContext,
    labels: Iterable[Label],
    given_attributes: Collection[str],
) -> Iterator[Reference]:
    """Yield the possible references of a turn that has `labels` and `given_attributes`."""
    names = tuple([label.name for label in labels if not label.value])
    kinds = join_act_kinds(context.answer)
    for link in links:
        if link.attribute in given_attributes or not (value := link.find_value(context)):
            continue
        status = describe_value_status(context, link.attribute, value)
        if context.held_values.get(link.attribute) in DONT_CARE_VALUES:
            status = "dontcare"
        is_confirmed = link.attribute in context.confirmed
        key = ReferenceKey(link, status, names, kinds, context.topic, is_confirmed)
        yield Reference(link.attribute, value, key)


@lru_cache(maxsize=4096)
def list_reference_features(key: ReferenceKey) -> Sequence[str]:
    """Return the features of a reference with `key`."""
    link, status, names = key.link, key.status, key.names
    route = f"{link.attribute}<{link.source}"
    features = [BIAS_FEATURE, *(f"topic:{route}|{name}" for name in key.topic)]
    for cue in "", f"set:{'+'.join(names)}", f"kinds:{key.answer_kinds}", *names:
        features += [f"link:{route}|{cue}", f"status:{route}|{status}|{cue}"]
        if link.attribute == link.source:
            features.append(f"status:{status}|{cue}")
    if key.is_confirmed:
        features += [f"confirmed:{status}|{name}" for name in names]
    return features


@dataclass(frozen=True)
class ReferenceResolver:
    """A logistic regression for whether a turn takes over a value by one of `links`."""

    model: LinearModel
    links: Sequence[Link]

    def add_references(
        self,
        label_sets: Sequence[tuple[list[Label], float]],
        context: TurnContext,
        evidence: dict[Label, Evidence],
    ) -> Sequence[tuple[list[Label], float]]:
        """Return `label_sets`, each preceded by the values that it refers to; add to `evidence`."""
        if not (self.links and (context.stated_values or context.held_values)):
            return label_sets
        total = sum([probability for _, probability in label_sets])
        masses: dict[Label, float] = defaultdict(float)
        supports: dict[Label, float] = {}
        extended_sets = []
        for labels, set_probability in label_sets:
            references = self._score_references(context, labels)
            for label, probability in references.items():
                masses[label] += probability * set_probability / total
                supports.setdefault(label, max([evidence[x].support for x in labels], default=0))
            extended_sets.append(([*references, *labels], set_probability))
        for label, mass in masses.items():
            add_evidence(evidence, label, Evidence(mass, "reference", support=supports[label]))
        return extended_sets

    def to_data(self) -> dict[str, Any]:
        """Return the fields as JSON values and arrays."""
        return {"model": self.model.to_data(), "links": [list(link) for link in self.links]}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Return the resolver whose `to_data` is `data`, or raise `ValueError`."""
        return cls(LinearModel.from_data(data["model"], 1), [Link(*x) for x in data["links"]])

    def _score_references(self, context: TurnContext, labels: list[Label]) -> dict[Label, float]:
        """Return the probability of each value that a turn with `labels` likely refers to."""
        if labels == _BARE_NO:  # a no accepts nothing that was stated
            return {}
        return {
            Label(ATTRIBUTES, reference.attribute, reference.value): 1 / (1 + exp(-score))
            for reference in find_references(self.links, context, labels, ())
            if (score := self._scores[reference.key]) > 0
        }

    def _compute_score(self, key: ReferenceKey) -> float:
        indices = self.model.find_indices(list_reference_features(key))
        return float(self.model.compute_scores([indices]).item())

    @cached_property
    def _scores(self) -> Mapping[ReferenceKey, float]:
        return BoundedCache(self._compute_score)
