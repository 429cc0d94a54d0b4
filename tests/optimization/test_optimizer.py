import json
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner

from dihana_dm import DialogManager, optimize, simulate
from dihana_dm.cli.main import main
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.errors import InputError, StateError
from dihana_dm.optimization import optimizer, settings_search
from dihana_dm.optimization.population import sample_population
from dihana_dm.optimization.risk_training import fit_risk_weights
from dihana_dm.optimization.rollouts import Outcomes, create_batches, run_rollouts
from dihana_dm.simulation import Caller
from dihana_dm.utils.parallel import Workers

QUERY = "(Price@0.99)(Origin=Madrid@0.99)(Destination=Vigo@{})"


@pytest.fixture
def skip_validation(monkeypatch):
    monkeypatch.setattr(optimizer, "Z_95", -100)


def test_optimize_lowers_cost_on_new_callers(imitation, optimized):
    batches = create_batches(sample_population(Caller(), 20, "test"), range(400), seed=9)
    before, after = run_rollouts([imitation, optimized], batches, Workers(), "")
    assert after.wrong_percentage < before.wrong_percentage
    assert after.compute_costs(40).mean() < before.compute_costs(40).mean() - 0.5
    assert (imitation.policy.name, optimized.policy.name) == ("nb", "optimized")


def test_optimize_depends_on_seed_but_not_on_jobs(skip_validation):
    wizard = DialogManager("dihana", "wizard")
    first, parallel, other = (
        optimize(wizard, calls=100, seed=seed, jobs=jobs).policy.to_data()
        for seed, jobs in ((1, 1), (1, 2), (2, 1))
    )
    assert first == parallel != other


@pytest.mark.parametrize(("saved_turns", "is_improved"), [(-1, False), (0, False), (1, True)])
def test_optimize_keeps_policy_unless_held_out_cost_falls(monkeypatch, saved_turns, is_improved):
    before = Outcomes(np.full(9, 5), np.ones(9, int), np.zeros(9, int))
    after = before._replace(turn_counts=before.turn_counts - saved_turns)
    monkeypatch.setattr(optimizer, "run_rollouts", lambda *_: [before, after])
    wizard = DialogManager("dihana", "wizard")
    result = optimize(wizard, calls=100)
    assert result is not wizard
    assert (result.policy is not wizard.policy) == is_improved


@pytest.mark.parametrize(
    "settings",
    [
        {"wrong_answer_cost": 0},
        {"wrong_answer_cost": float("nan")},
        {"calls": 5},
        {"error_rate": 20},
        {"jobs": 0},
    ],
)
def test_optimize_rejects_parameter_out_of_range(imitation, settings):
    with pytest.raises(InputError, match=f"{next(iter(settings))} must be"):
        optimize(imitation, **settings)


def test_fit_risk_weights_recovers_log_odds():
    observations = {
        (("a",), True): 1000,
        (("a",), False): 9000,
        (("a", "b"), True): 5000,
        (("a", "b"), False): 5000,
    }
    expected = {"a": -np.log(9), "b": np.log(9)}
    assert fit_risk_weights(observations) == pytest.approx(expected, abs=0.01)


def test_sample_population_shares_no_caller_between_seeds():
    training, held_out = (sample_population(Caller(), 60, seed) for seed in "ab")
    assert not set(training) & set(held_out)
    assert min(caller.habits.corrects for caller in training) < 0.3
    assert {caller.error_rate == 0 for caller in training} == {True, False}


def test_saved_model_gives_same_calls(optimized, tmp_path):
    optimized.save(tmp_path / "model.dm")
    expected, loaded = (
        simulate(manager, calls=40, error_rates=[0.3], keep_calls=True).corpus
        for manager in (optimized, DialogManager.load(tmp_path / "model.dm"))
    )
    assert loaded == expected


def test_state_survives_json_and_rejects_damaged_memory(optimized):
    state, _ = optimized.step(optimized.start().state, QUERY.format(0.8))
    stored = json.loads(json.dumps(state))
    assert optimized.step(stored, "(Negation)")[1] == optimized.step(state, "(Negation)")[1]
    damaged = state._replace(memory=(None, 1, 0, (0.0,)))
    with pytest.raises(StateError, match="memory"):
        optimized.step(json.loads(json.dumps(damaged)), "(Negation)")


def test_explanation_states_risk(optimized):
    decision = optimized.start().respond(QUERY.format(0.72))
    assert decision.answer.acts[0].kind != "Answer"
    assert "Why: the risk of a wrong answer is" in decision.explain()


def test_denied_optional_value_is_asked_for(optimized):
    call = optimized.start()
    call.respond(QUERY.format(0.99) + "(Departure-Hour=07:00@0.3)")
    answers = [call.respond("(Negation@0.99)").answer for _ in range(2)]
    assert "(Question:Departure-Hour:Nil)" in answers


def test_rule_overrides_plan(optimized, tmp_path):
    def forbid_confirmation(moment, answer):
        return False if answer.acts[0].kind == "Confirmation" else None

    optimized.save(tmp_path / "model.dm")
    manager = DialogManager.load(tmp_path / "model.dm", rules=[forbid_confirmation])
    assert manager.start().respond(QUERY.format(0.6)).answer.acts[0].kind != "Confirmation"


def test_result_never_rests_on_unsure_value(optimized):
    task, result_count = optimized.task, 0
    for dialog in simulate(optimized, calls=80, error_rates=[0.4], keep_calls=True).corpus:
        call = optimized.start()
        for turn in dialog.turns:
            state = optimized.observe(call.state, turn.user)
            register, decision = state.situation.register, call.respond(turn.user)
            role = task.resolve_answer(decision.answer).primary_role
            if role == Role.FULFILS:
                result_count += 1
                assert not register.unsure_mask & ~register.default_mask & ~task.concept_mask
            assert role != Role.CLOSES or decision.event == "finished"
    assert result_count > 80


def test_action_runs_only_after_sure_yes_to_read_back(skip_validation):
    bookings = []

    def book_table(values, idempotency_key):
        bookings.append(values)

    data = {"attributes": ["Name", "Time"], "concepts": {"Book": ["Name", "Time"]}}
    task = task_from_data(data | {"transactions": ["Book"]})
    wizard = DialogManager(task, "wizard", actions={"Book": book_table})
    manager, rng = optimize(wizard, calls=400, wrong_answer_cost=1), Random(0)
    assert manager.policy.name == "optimized"
    assert not bookings
    turns = ["(Book)(Name=Ann)(Time=8)", "(Time=9)", "", "(Negation)", "(Affirmation@0.6)"]
    for _ in range(40):
        call, previous = manager.start(), None
        for turn in rng.choices([*turns, "(Affirmation)"], k=8):
            count, decision = len(bookings), call.respond(turn)
            if len(bookings) > count:
                assert turn == "(Affirmation)"
                assert bookings[-1] == previous.answer_values
            if decision.done:
                break
            previous = decision
    assert bookings


def test_command_writes_model_and_reports_held_out_results(imitation, tmp_path, skip_validation):
    source, output = str(tmp_path / "source.dm"), str(tmp_path / "output.dm")
    imitation.save(source)
    result = CliRunner().invoke(main, ["optimize", source, "-o", output, "--calls=100", "--json"])
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["held_out_calls"] == 10
    assert DialogManager.load(output).policy.base.name == "nb"
    assert CliRunner().invoke(main, ["optimize", source, "-o", source]).exit_code == 2


def test_optimize_rejects_path_as_manager():
    with pytest.raises(InputError, match="manager must be a DialogManager"):
        optimize("trains.dm")


def test_command_rejects_service_without_corpus():
    result = CliRunner().invoke(main, ["optimize", "a.dm", "-o", "b.dm", "--service=x"])
    assert "--service requires --corpus" in result.output


@pytest.mark.parametrize(("noise", "expected_count"), [(0, 1), (30, 3)])
def test_search_settings_keeps_only_significant_gain(monkeypatch, noise, expected_count):
    def run_candidates(candidates, *_):
        offsets = np.resize([noise, -noise], 20)
        return [
            Outcomes(50 - (1 + offsets) * (each.question_count == 1), *np.zeros((2, 20), int))
            for each in candidates
        ]

    monkeypatch.setattr(settings_search, "run_rollouts", run_candidates)
    initial = settings_search.create_initial_settings(40)
    found = settings_search.search_settings(lambda each: each, initial, 40, [], Workers())
    assert found == initial._replace(question_count=expected_count)
