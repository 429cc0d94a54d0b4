from dataclasses import replace

import pytest

from dihana_dm import Answer, Corpus, Dialog, DihanaError, evaluate
from dihana_dm.evaluation.folds import assign_folds
from dihana_dm.policies.coverage.naive_bayes import NaiveBayes
from dihana_dm.policies.table import TablePolicy


@pytest.fixture(scope="module")
def unique_corpus(dialog):
    """A corpus of ten speakers in which every answer and attribute is unique."""

    def build_exchange(name):
        return {"text": name, "attributes": {f"a{name}": "x"}}, f"(Answer:a{name}:Nil)"

    return Corpus(
        dialog(
            *build_exchange(f"{index}-1"),
            *build_exchange(f"{index}-2"),
            group=f"speaker {index % 10}",
        )
        for index in range(20)
    )


@pytest.mark.parametrize("split", ["dialog", "group", "turn"])
def test_evaluate_excludes_test_turns_from_training_and_task_inference(unique_corpus, split):
    fold_records = []

    class RecordingPolicy(TablePolicy):
        def fit(self, task, dialogs):
            super().fit(task, dialogs)
            learned = {
                example.situation.turn.text
                for dialog in dialogs
                for example in dialog
                if example.answer
            }
            fold_records.append((task, learned, set()))

        def score(self, situation, memory):
            fold_records[-1][2].add(situation.turn.text)
            return super().score(situation, memory)

    summary = evaluate(
        unique_corpus, policies={"spy": RecordingPolicy(NaiveBayes())}, split=split
    ).to_json()
    all_texts = {turn.user.text for turn in unique_corpus.turns()}
    assert sorted(name for _, _, tested in fold_records for name in tested) == sorted(all_texts)
    for task, learned, tested in fold_records:
        assert (len(tested), learned) == (8, all_texts - tested)
        assert set(task.attributes) == {f"a{name}" for name in learned}
        assert not {f"a{name}" for name in tested} & task.labels.keys()
        get_unit = {"turn": str, "dialog": lambda name: name[:-2], "group": lambda name: name[-3]}[
            split
        ]
        assert not {*map(get_unit, learned)} & {*map(get_unit, tested)}
    assert summary["policies"]["spy"]["all"]["top3"] == 0


def test_prediction_is_independent_of_reference_answer(corpus):
    def replace_last_answer(dialog):
        *turns, last = dialog.turns[:3]
        return Dialog((*turns, replace(last, answer=Answer("(Waiting:Nil:Nil)"))))

    tests = (
        [Dialog(dialog.turns[:3]) for dialog in corpus[100:]],
        list(map(replace_last_answer, corpus[100:])),
    )
    first, second = (evaluate(corpus[:100], test=test, policies="nb") for test in tests)
    assert list(first.policies["nb"].as_given["answer"]) == list(
        second.policies["nb"].as_given["answer"]
    )


def test_assign_folds_is_determined_by_seed(corpus):
    first, repeated, other = (assign_folds(corpus, "dialog", 5, seed) for seed in (1, 1, 2))
    assert first == repeated != other


def test_seen_subset_is_identical_for_all_policies(corpus):
    rows = evaluate(corpus, policies=["nb", "nearest"]).to_json()["policies"]
    assert rows["nb"]["seen"] == rows["nearest"]["seen"]
    assert rows["nb"]["seen"]["turns"] + rows["nb"]["unseen"]["turns"] == corpus.turn_count


def test_summary_has_null_scores_for_empty_subset(corpus):
    prefixes = [Dialog(dialog.turns[:2]) for dialog in corpus[:5]]
    evaluation = evaluate(corpus, test=prefixes, policies="nb")
    unseen = evaluation.to_json()["policies"]["nb"]["unseen"]
    assert [unseen[key] for key in ("turns", "exact", "top3", "correct")] == [0, None, None, None]
    assert "unseen" in str(evaluation)


def test_intervals_resample_whole_dialogs(dialog):
    correct, incorrect = (["(a)", f"(Answer:{name}:Nil)"] * 25 for name in "ab")
    test = [dialog(*correct), dialog(*incorrect)] * 50
    scores = evaluate([dialog(*correct[:4])], test=test, policies="nb").to_json()["policies"]["nb"][
        "all"
    ]
    # 100 Bernoulli(0.5) dialogs give 50 ± 9.8. Resampling the 2,500 turns would give 50 ± 2.
    assert scores["intervals"]["exact"] == pytest.approx([40.2, 59.8], abs=1.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folds": 1}, "folds must be at least 2"),
        ({"split": "speaker"}, "group"),
        ({"folds": 21}, "has 20"),
    ],
)
def test_evaluate_rejects_invalid_fold_parameters(unique_corpus, options, cause):
    with pytest.raises(DihanaError, match=cause):
        evaluate(unique_corpus, policies="nb", **options)


@pytest.mark.parametrize(("name", "task"), [("dihana", "dihana"), ("trains", None)])
def test_evaluate_beats_majority_baseline_on_real_calls(shared, name, task):
    train, test = (shared / "bench" / f"{name}-{part}.jsonl" for part in ("train", "test"))
    evaluation = evaluate(train, test=test, task=task, policies="nb")
    labels = [answer.label for answer in evaluation.reference["answer"]]
    majority_score = 100 * max(map(labels.count, set(labels))) / len(labels)
    assert evaluation.to_json()["policies"]["nb"]["all"]["exact"] > majority_score + 15
