from collections import namedtuple

import numpy as np
import pytest

from dihana_dm.dialog.example import iter_labeled_examples
from dihana_dm.policies.coverage.naive_bayes import NaiveBayes
from dihana_dm.policies.protocol import Policy, Scores, rank_labels
from dihana_dm.testing import ConformanceError, check_policy

REQUIRED_MODULES = {"bigram": "pynini", "trigram": "pynini", "mggi": "pynini", "sklearn": "skops"}


@pytest.mark.parametrize("name", ["nb", "nearest", *REQUIRED_MODULES])
def test_check_policy_accepts_table_policies(name):
    pytest.importorskip(REQUIRED_MODULES.get(name, "numpy"))
    check_policy(name)


@pytest.mark.parametrize("name", ["nb", "nearest", "mggi"])
def test_check_policy_accepts_real_corpus_with_inferred_task(shared, name):
    pytest.importorskip(REQUIRED_MODULES.get(name, "numpy"))
    check_policy(name, shared / "bench" / "trains-train.jsonl")


class RoundRobinPolicy(Policy):
    """A valid policy whose memory cycles through the classes."""

    name = "round-robin"

    def fit(self, task, dialogs):
        self.labels = rank_labels(answer for _, answer in iter_labeled_examples(dialogs))

    def listen(self, situation, memory):
        return (memory[0] + 1 if memory else 0,), False

    def score(self, situation, memory):
        size = len(self.labels)
        return Scores(self.labels, np.eye(size)[memory[0] % size], "rule")

    def accepts_memory(self, memory):
        return True

    def to_data(self):
        return {"labels": self.labels}

    def restore(self, task, data):
        self.labels = data["labels"]


def make_faulty_policy(**changes):
    class FaultyPolicy(RoundRobinPolicy):
        def score(self, situation, memory):
            scores = super().score(situation, memory)
            return scores._replace(
                **{field: corrupt(getattr(scores, field)) for field, corrupt in changes.items()}
            )

    return FaultyPolicy()


class UnseededPolicy(RoundRobinPolicy):
    def fit(self, task, dialogs):
        super().fit(task, dialogs)
        np.random.default_rng().shuffle(self.labels)


class FitDependentPolicy(RoundRobinPolicy):
    fit_count = 0

    def fit(self, task, dialogs):
        super().fit(task, dialogs)
        self.labels = self.labels[self.fit_count :]
        self.fit_count += 1


class HeldOutIntolerantPolicy(RoundRobinPolicy):
    def fit(self, task, dialogs):
        self.labels = rank_labels(example.answer for dialog in dialogs for example in dialog)


class MutatingPolicy(RoundRobinPolicy):
    call_count = 0

    def score(self, situation, memory):
        self.call_count += 1
        return super().score(situation, (self.call_count // 7,))


class ListMemoryPolicy(RoundRobinPolicy):
    def listen(self, situation, memory):
        return list(super().listen(situation, memory)[0]), False


class NamedTupleMemoryPolicy(RoundRobinPolicy):
    def listen(self, situation, memory):
        return namedtuple("Memory", "turns")(*super().listen(situation, memory)[0]), False

    def score(self, situation, memory):
        return super().score(situation, (memory.turns,))


class MemoryRejectingPolicy(RoundRobinPolicy):
    accepts_memory = Policy.accepts_memory


class LossyRestorePolicy(RoundRobinPolicy):
    def restore(self, task, data):
        self.labels = sorted(data["labels"])


class UnserializablePolicy(RoundRobinPolicy):
    def to_data(self):
        return {"labels": set(self.labels)}


class SeenAnswersOnlyClassifier(NaiveBayes):
    name = "seen-answers-only"

    def restore(self, variables, data):
        super().restore(variables, data)
        self.last_answers = variables.values[0]

    def probabilities(self, row):
        return super().probabilities(row) if self.last_answers[row[0]] else None


class InheritedNameClassifier(NaiveBayes):
    pass


def test_check_policy_accepts_valid_custom_policy(corpus):
    check_policy(RoundRobinPolicy(), corpus)


@pytest.mark.parametrize(
    ("policy", "check", "cause"),
    [
        (
            make_faulty_policy(probabilities=lambda p: 2 * p),
            "gives_probabilities",
            "sum to 1, got 2",
        ),
        (make_faulty_policy(probabilities=lambda p: p * np.nan), "gives_probabilities", "NaN"),
        (
            make_faulty_policy(probabilities=lambda p: p[1:]),
            "gives_probabilities",
            "one entry per label",
        ),
        (
            make_faulty_policy(labels=lambda names: ["Hi", *names[1:]]),
            "gives_probabilities",
            "'Hi'",
        ),
        (make_faulty_policy(source=lambda _: "invalid"), "gives_probabilities", "'invalid'"),
        (UnseededPolicy(), "trains_repeatably", "same seed"),
        (FitDependentPolicy(), "trains_repeatably", "earlier fit"),
        (HeldOutIntolerantPolicy(), "skips_hidden_answers", "AttributeError"),
        (ListMemoryPolicy(), "keeps_memory_as_json", "changed"),
        (NamedTupleMemoryPolicy(), "keeps_memory_as_json", "AttributeError"),
        (MemoryRejectingPolicy(), "keeps_memory_as_json", "accepts_memory"),
        (LossyRestorePolicy(), "survives_saving", "differently"),
        (UnserializablePolicy(), "survives_saving", "cannot hold this set"),
        (InheritedNameClassifier(), "survives_saving", "stands for NaiveBayes"),
    ],
)
def test_check_policy_reports_only_the_violated_check(corpus, policy, check, cause):
    with pytest.raises(ConformanceError, match=cause) as error_info:
        check_policy(policy, corpus)
    assert list(error_info.value.failures) == [check]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (MutatingPolicy(), "answers_without_changing"),
        (SeenAnswersOnlyClassifier(), "gives_probabilities: IndexError"),
        (make_faulty_policy(probabilities=list), "numpy array"),
    ],
)
def test_check_policy_reports_fault_that_violates_several_checks(corpus, policy, message):
    with pytest.raises(ConformanceError, match=message):
        check_policy(policy, corpus)
