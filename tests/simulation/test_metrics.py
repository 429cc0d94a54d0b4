"""The simulation metrics detect each kind of faulty manager."""

import pytest

from dihana_dm import DialogManager, DihanaError, read_corpus
from dihana_dm.simulation import Habits, Noise, simulate


def simulate_run(manager, error_rate=0, **settings):
    return simulate(manager, calls=100, error_rates=[error_rate], **settings).runs[0]


def build_constant_manager(answer):
    return DialogManager("dihana", "wizard", rules=[lambda moment, proposed: answer])


def test_simulate_reports_loops_and_hang_ups_for_constant_question():
    run = simulate_run(
        build_constant_manager("(Question:Origin:Nil)"), habits=Habits(patience=5, lapses=0)
    )
    assert (run.success, run.right_first_time, run.turns_per_call) == (0, 0, 5)
    assert (run.loops, run.hung_up, run.transferred) == (100, 100, 0)


def test_simulate_counts_transferred_call_as_failure():
    run = simulate_run(build_constant_manager("(Transfer:Nil:Nil)"))
    assert (run.success, run.transferred, run.hung_up) == (0, 100, 0)


def test_simulate_counts_errors_that_are_not_read_back():
    def answer_without_confirmation(moment, proposed):
        if moment.concepts:
            topic = moment.concepts[0].replace("Hour", "Departure-Hour")
            return f"(Answer:{topic}:{topic})(New-Query:Nil:Nil)"

    manager = DialogManager("dihana", "wizard", rules=[answer_without_confirmation])
    habits = Habits(volunteers=1, follows_up=0)
    assert simulate_run(manager, habits=habits).success == 100
    for kind in "substitutions", "drops", "insertions":
        noise = Noise(0, 0, 0)._replace(**{kind: 1})
        run = simulate_run(manager, 0.3, habits=habits, noise=noise)
        assert run.hung_up < 10
        assert run.success < 60


def test_simulate_counts_corrected_result_as_success_but_not_first_time():
    def answer_first_turn_incorrectly(moment, proposed):
        if moment.last == "(Opening:Nil:Nil)" and "Services" not in moment.concepts:
            return "(Answer:Services:Services)(New-Query:Nil:Nil)"

    run = simulate_run(
        DialogManager("dihana", "wizard", rules=[answer_first_turn_incorrectly]),
        habits=Habits(follows_up=0),
    )
    assert run.success == 100
    assert run.right_first_time < 10


def test_simulate_takes_more_turns_at_higher_threshold(wizard):
    low, high = simulate(wizard, calls=300, error_rates=[0.1], thresholds=[0.3, 0.99]).runs
    assert low.queries == high.queries
    assert low.turns_per_call + 0.3 < high.turns_per_call


@pytest.mark.parametrize("name", ["dstc2", "flights", "movies", "trains"])
def test_simulate_succeeds_on_inferred_task_without_values(shared, name):
    corpus = read_corpus(shared / "bench" / f"{name}-test.jsonl")
    assert simulate_run(DialogManager(policy="wizard").fit(corpus)).success == 100


@pytest.mark.parametrize(
    "settings",
    [
        {"calls": 0},
        {"error_rates": [20]},
        {"error_rates": [float("nan")]},
        {"error_rates": []},
        {"thresholds": [70]},
        {"habits": Habits(corrects=2)},
        {"noise": Noise(0, 0, 0)},
        {"noise": Noise(right=[0.9])},
    ],
)
def test_simulate_rejects_invalid_parameters(wizard, settings):
    with pytest.raises(DihanaError):
        simulate(wizard, **settings)
