"""Acceptance criteria for the bundled corpus, the wizard and the default policy."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

from dihana_dm import DialogManager, evaluate, read_corpus
from dihana_dm.answers.coherence import find_violated_rule
from dihana_dm.answers.strategy import follows_strategy
from dihana_dm.dialog.example import iter_labeled_examples
from dihana_dm.simulation import simulate
from dihana_dm.training.replay import replay_dialogs

simulate_terse_calls = runpy.run_path(Path(__file__).parents[2] / "benchmarks/terse_caller.py")[
    "simulate_calls"
]


@pytest.fixture(scope="module")
def corpus():
    return read_corpus("synthetic-dihana")


@pytest.fixture(scope="module")
def examples(corpus):
    return list(iter_labeled_examples(replay_dialogs(corpus.task, corpus)))


@pytest.fixture(scope="module")
def default_manager(corpus):
    return DialogManager().fit(corpus)


def simulate_run(manager, error_rate, calls):
    return simulate(manager, calls=calls, error_rates=[error_rate], seed=100).runs[0]


def test_synthetic_corpus_approximates_published_statistics(corpus, examples):
    assert list(Counter(dialog.group for dialog in corpus).values()) == [4] * 225
    assert len({dialog.id for dialog in corpus}) == 900
    assert corpus.turn_count / 900 == pytest.approx(7, abs=0.5)
    assert len({answer.label for _, answer in examples}) == pytest.approx(51, rel=0.25)
    training = {situation.state_key for index, (situation, _) in enumerate(examples) if index % 5}
    unseen = [situation.state_key not in training for situation, _ in examples[::5]]
    assert len(training) == pytest.approx(1126, rel=0.25)
    assert 100 * sum(unseen) / len(unseen) == pytest.approx(14.6, rel=0.25)
    assert not any(turn.user.text for turn in corpus.turns())


def test_wizard_scores_100_on_synthetic_corpus(corpus):
    summary = evaluate(corpus, policies=["wizard"]).to_json()
    scores = summary["policies"]["wizard"]["all"]
    assert (scores["strategy"], scores["correct"]) == (100, 100)
    # In a live call, loop detection replaces a third consecutive Not-Understood.
    assert summary["reference"]["all"]["strategy"] > 99.8


def test_constant_answer_is_correct_in_under_half_of_turns(corpus, examples):
    task = corpus.task
    for answer in {answer for _, answer in examples}:
        resolved = task.resolve_answer(answer)
        sample = [situation for situation, _ in examples[::7]]
        correct_count = sum(
            not find_violated_rule(task, situation, resolved) for situation in sample
        )
        assert (
            sum(follows_strategy(task, situation, resolved) for situation in sample)
            <= correct_count
        )
        assert correct_count < len(sample) / 2, answer


def test_default_policy_succeeds_without_noise(default_manager):
    assert default_manager.guarded
    assert simulate_run(default_manager, 0, 1000).success >= 99
    assert simulate_terse_calls(default_manager, 0, 300).success >= 99


def test_default_policy_is_right_first_time_at_20_percent_error_rate(default_manager, wizard):
    policy_run, wizard_run = (
        simulate_run(default_manager, 0.2, 2500),
        simulate_run(wizard, 0.2, 2500),
    )
    assert policy_run.right_first_time >= 95
    assert policy_run.turns_per_call <= wizard_run.turns_per_call


@pytest.mark.parametrize("corrects", [True, False])
def test_default_policy_stays_near_wizard_with_terse_caller(default_manager, wizard, corrects):
    policy_run, wizard_run = (
        simulate_terse_calls(manager, 0.2, 1000, corrects) for manager in (default_manager, wizard)
    )
    assert policy_run.right_first_time >= wizard_run.right_first_time - 4
    assert policy_run.turns_per_call <= 1.08 * wizard_run.turns_per_call


def test_default_policy_answers_typed_queries_without_confirmation(default_manager):
    call = default_manager.start()
    opening = "(Origin=Madrid)(Destination=Sevilla)(Departure-Date=2027-01-05)"
    for turn in opening, "(Order-Number=1)", "(Price)", "(Class=preferente)":
        assert "(Answer:" in call.respond(turn).answer


def test_default_policy_confirms_unsure_value_without_low_confidence_training_data(shared):
    manager = DialogManager("dihana").fit(shared / "bench/dihana-train.jsonl")
    for concept in manager.task.concepts:
        call = manager.start()
        decision = call.respond(
            f"({concept})(Origin=Soria)(Destination=Vigo@0.2)(Departure-Date=1)"
        )
        confirmed = False
        while "(Answer:" not in decision.answer:
            assert not decision.done
            confirmed |= decision.answer.startswith("(Confirm") and "Destination" in decision.answer
            decision = call.respond("(Affirmation)")
        assert confirmed
