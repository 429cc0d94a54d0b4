from copy import replace
from random import Random

import pytest

from dihana_dm import Dialog, DialogManager, Turn, UserTurn, simulate
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.errors import InputError
from dihana_dm.simulation import Caller, Habits, Noise, fit_caller
from dihana_dm.simulation.realism import compute_dialog_statistics

WIZARD = DialogManager("dihana", "wizard")


def simulate_corpus(caller, calls, seed=0, manager=WIZARD):
    settings = caller._asdict()
    settings["error_rates"] = [settings.pop("error_rate")]
    return simulate(manager, calls=calls, seed=seed, keep_calls=True, **settings).corpus


def create_turn(user, answer, **labels):
    return Turn(UserTurn.from_input(user, ()), Answer(answer), **labels)


def test_fit_caller_recovers_habits_and_is_nearer_to_held_out_dialogs():
    habits = Habits(volunteers=0.9, follows_up=0.15, lapses=0.08)
    source = Caller(error_rate=0, habits=habits)
    fitted = fit_caller(WIZARD, simulate_corpus(source, 300))
    assert fitted.noise == Noise()
    assert fitted.habits.follows_up == pytest.approx(0.15, abs=0.06)
    assert fitted.habits.volunteers == pytest.approx(0.9, abs=0.12)
    assert fitted.habits.lapses == pytest.approx(0.08, abs=0.04)
    held_out, near, far = (
        compute_dialog_statistics(simulate_corpus(caller._replace(error_rate=0), 200, seed=1))
        for caller in (source, fitted, Caller())
    )
    expected_turns = held_out.turns_per_call
    assert abs(near.turns_per_call - expected_turns) < abs(far.turns_per_call - expected_turns)
    assert near.compute_act_distance(held_out) < far.compute_act_distance(held_out)


def test_fit_caller_measures_errors_against_logged_states():
    def create_dialog(heard):
        user, state = (
            f"(Price)(Origin=Soria@0.9){heard}",
            {"Origin": "Soria", "Destination": "Vigo"},
        )
        return Dialog((create_turn(user, "(Answer:Price:Price)", state=state),))

    heard = ["(Destination=Vigo@0.8)"] * 60 + ["(Destination=Lugo@0.3)"] * 30 + [""] * 10
    caller = fit_caller(WIZARD, list(map(create_dialog, heard)))
    assert caller.error_rate == 40 / 200
    assert (caller.noise.substitutions, caller.noise.drops, caller.noise.insertions) == (30, 10, 0)
    assert set(caller.noise.wrong) == {0.3}
    goals = {caller.goals.sample_first_query(Random(seed)).concepts for seed in range(20)}
    assert goals == {("Price",)}


def test_fit_caller_rejects_corpus_without_result():
    dialog = Dialog((create_turn("(Price)", "(Question:Destination:Nil)"),))
    with pytest.raises(InputError, match="must have a query with a result"):
        fit_caller(WIZARD, [dialog])


def test_simulated_booking_follows_yes_to_read_back_with_defaults():
    data = {"attributes": ["Name", "Seats"], "concepts": {"Book": ["Name"]}}
    task = task_from_data(data | {"transactions": ["Book"]})
    booking = task.transactions["Book"]._replace(optional=("Seats",), defaults={"Seats": "2"})
    manager = DialogManager(replace(task, transactions={"Book": booking}), "wizard")
    habits = Habits(follows_up=0, changes_mind=0, lapses=0)
    simulation = simulate(manager, calls=30, error_rates=[0], habits=habits, keep_calls=True)
    assert simulation.runs[0].right_first_time == 100
    successes = [turn for turn in simulation.corpus.turns() if booking.success in turn.answer]
    assert len(successes) == 30
    assert all("Affirmation" in turn.user.acts for turn in successes)


def test_fitted_caller_replays_logged_turns_and_leaves_as_logged():
    task = task_from_data(
        {"attributes": ["City"], "concepts": {"Find": ["City"]}, "acts": ["Thanks"]}
    )
    manager = DialogManager(task, "wizard")
    turns = [
        ({"concepts": ["Find"]}, "(Question:City:Nil)"),
        ("(City=Vigo)", "(Answer:Find:Find)"),
        ({"acts": ["Thanks"]}, "(New-Query:Nil:Nil)"),
        *[(f"(Find)(City=City {index})", "(Answer:Find:Find)") for index in range(5)],
    ]
    dialog = Dialog(tuple(create_turn(*turn) for turn in turns))
    goals = fit_caller(manager, [dialog]).goals
    habits = Habits(changes_mind=0, lapses=0)
    simulation = simulate(
        manager, calls=3, error_rates=[0], habits=habits, goals=goals, keep_calls=True
    )
    for simulated in simulation.corpus:
        spoken = [turn.user for turn in simulated.turns if "Affirmation" not in turn.user.acts]
        assert spoken == [turn.user for turn in dialog.turns]
    assert (simulation.runs[0].success, simulation.runs[0].hung_up) == (100, 0)


def test_fit_caller_estimates_deletions_from_empty_turns():
    empty, price = create_turn("", "(Not-Understood:Nil:Nil)"), "(Price@0.9)(Origin=Soria@0.9)"
    turns = (
        create_turn(price, "(Question:Destination:Nil)"),
        create_turn("(Destination=Vigo@0.9)", "(Answer:Price:Price)"),
    )
    caller = fit_caller(WIZARD, [Dialog(turns)] * 75 + [Dialog((turns[0], empty, turns[1]))] * 25)
    noise = caller.noise
    deletion_share = noise.drops / (noise.substitutions + noise.drops + noise.insertions)
    assert caller.error_rate * deletion_share == pytest.approx(25 / 125, abs=0.001)


def test_fit_caller_keeps_default_noise_for_transcripts_with_few_unsure_items():
    def create_dialog(confidence):
        first = create_turn(f"(Price@{confidence})(Origin=Lugo)", "(Question:Destination:Nil)")
        second = create_turn("(Origin=Soria)(Destination=Vigo)", "(Answer:Price:Price)")
        return Dialog((first, second))

    assert fit_caller(WIZARD, [create_dialog(1)] * 30 + [create_dialog(0.4)]).noise == Noise()
    assert fit_caller(WIZARD, [create_dialog(0.4)] * 30).noise != Noise()
