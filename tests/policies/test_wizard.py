import copy
import os
import shlex
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dihana_dm import DialogManager, evaluate, read_task
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.simulation import simulate

TASK_WITHOUT_LANGUAGES = copy.replace(read_task("dihana"), languages={})  # no grammar to load
JOURNEY = "(Origin=Soria)(Destination=Vigo)"
PRICE = "(Confirmation:Price:Origin,Destination)(Answer:Price:Price)(New-Query:Nil:Nil)"


def sample_answers(*turns, seed_count=60):
    """Return each seed's answer to the last of `turns`. Earlier turns are (user, answer) pairs."""
    answers = []
    for seed in range(seed_count):
        manager = DialogManager(TASK_WITHOUT_LANGUAGES, "wizard", seed=seed)
        state = manager.start().state
        for user, answer in turns[:-1]:
            state = manager.commit(manager.observe(state, user), answer)
        answers.append(manager.step(state, turns[-1])[1].answer)
    return answers


@pytest.mark.parametrize(
    ("turn", "frequent_answer", "rare_answer"),
    [
        (
            "(Hour@0.9)(Destination=Granada@0.4)",
            "(Confirmation:Departure-Hour:Destination)(Confirmation:Origin:Origin)",
            "(Confirmation:Origin:Origin)",
        ),
        (
            f"(Hour){JOURNEY}",
            "(Question:Date:Nil)",
            "(Confirmation:Departure-Hour:Destination)(Confirmation:Origin:Origin)",
        ),
        (
            f"(Price){JOURNEY}",
            PRICE,
            "(Confirmation:Price:Destination)(Confirmation:Origin:Origin)",
        ),
    ],
)
def test_seed_selects_among_allowed_answers(turn, frequent_answer, rare_answer):
    answers = sample_answers(turn)
    assert set(answers) == {frequent_answer, rare_answer}
    assert answers.count(frequent_answer) > answers.count(rare_answer)


def test_wizard_usually_confirms_whole_spoken_query():
    answers = sample_answers(
        f"(Hour@0.99){JOURNEY}(Departure-Date=1)(Departure-Hour=9)(Train-Type=AVE)"
    )
    summary = (
        "(Confirmation:Departure-Hour:Destination,Date,Train-Type)(Confirmation:Origin:Origin)"
        "(Confirmation:Departure-Hour:Departure-Hour)"
    )
    assert answers.count(summary) >= 54


def test_wizard_confirms_low_confidence_field_alone():
    answers = sample_answers("(Price)(Origin=Soria)(Destination=Vigo@0.2)", seed_count=20)
    assert set(answers) == {"(Confirmation:Destination:Destination)"}


def test_wizard_confirms_single_field_after_denied_summary():
    summary = f"(Price){JOURNEY}", "(Confirmation:Price:Destination)(Confirmation:Origin:Origin)"
    assert set(sample_answers(summary, "(Negation)", seed_count=20)) == {"(Confirmation:Price:Nil)"}


def test_wizard_uses_field_name_when_label_is_ambiguous(wizard):
    call = wizard.start()
    decision = call.respond(f"(Hour){JOURNEY}(Departure-Date=1)(Arrival-Date=2@0.1)")
    assert decision.answer == "(Confirmation:Arrival-Date:Arrival-Date)"
    values = call.respond("(Negation)").values
    assert (values["Departure-Date"], values.get("Arrival-Date")) == ("1", None)


@pytest.mark.parametrize("failure", ["(No-Input)", "", "(Not-Understood)"])
def test_wizard_never_fulfils_unconfirmed_summary(wizard, failure):
    state = wizard.observe(wizard.start().state, f"(Price@0.8){JOURNEY}")
    summary = "(Confirmation:Price:Destination)(Confirmation:Origin:Origin)"
    call = wizard.resume(wizard.commit(state, summary))
    while not call.done:
        assert "(Answer:" not in call.respond(failure).answer


def test_wizard_fulfils_two_concepts_in_one_answer():
    answers = sample_answers(f"(Price)(Trip-Time){JOURNEY}", seed_count=20)
    assert "(Answer:Price:Price)(Answer:Trip-Time:Trip-Time)" in max(answers, key=answers.count)


def test_load_restores_seed(tmp_path):
    def simulate_calls(manager):
        return simulate(manager, calls=20, error_rates=[0.2], keep_calls=True).corpus

    manager = DialogManager("dihana", "wizard", seed=5)
    manager.save(tmp_path / "wizard.dm")
    assert simulate_calls(DialogManager.load(tmp_path / "wizard.dm")) == simulate_calls(manager)
    assert simulate_calls(DialogManager("dihana", "wizard", seed=6)) != simulate_calls(manager)


def test_simulation_is_independent_of_hash_seed(tmp_path):
    def simulate_calls(hash_seed):
        command = shlex.split("-m dihana_dm simulate --policy wizard --calls 50 -o calls.jsonl")
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        subprocess.run([sys.executable, *command], cwd=tmp_path, env=environment, check=True)
        return (tmp_path / "calls.jsonl").read_bytes()

    assert simulate_calls("1") == simulate_calls("2")


def test_question_uses_label_only_if_all_its_attributes_suffice():
    task = task_from_data(
        {
            "attributes": ["Leaving", "Arriving"],
            "concepts": {"Pick-Up": ["Arriving"], "Times": [["Leaving", "Arriving"]]},
            "labels": {"Date": ["Leaving", "Arriving"]},
        }
    )
    manager = DialogManager(task, "wizard")
    assert manager.start().respond("(Pick-Up)").answer == "(Question:Arriving:Nil)"
    assert manager.start().respond("(Times)").answer == "(Question:Date:Nil)"


def test_answer_avoids_label_shared_by_concepts():
    task = task_from_data(
        {"concepts": {"Fare": [], "Fee": []}, "labels": {"Cost": ["Fare", "Fee"]}}
    )
    answer = DialogManager(task, "wizard").start().respond("(Fee)").answer
    assert answer == "(Answer:Fee:Fee)(New-Query:Nil:Nil)"


# The default of a satisfies X, so no manager asks for b and the user must volunteer it.
UNREQUESTED_ATTRIBUTE_TASK = {
    "attributes": ["a", "b"],
    "concepts": {"X": [["b", "a"]]},
    "defaults": {"a": "usual"},
}


@st.composite
def generate_task(draw):
    """Draw a task whose concepts and attributes may share names, with ambiguous labels."""
    attributes = draw(st.lists(st.sampled_from("abcde"), unique=True))
    names = draw(st.lists(st.sampled_from("XYZab"), unique=True, min_size=not attributes))
    subsets = st.lists(st.sampled_from(attributes), unique=True) if attributes else st.just([])
    defaults = {
        name: {"value": "usual", "confidence": draw(st.integers(0, 1))} for name in draw(subsets)
    }
    return task_from_data(
        {
            "attributes": attributes,
            "concepts": {
                name: [g for g in draw(st.lists(subsets, max_size=3)) if g] for name in names
            },
            "default_concept": draw(st.sampled_from([None, *names])),
            "defaults": defaults,
            "labels": draw(st.sampled_from([{}, {"Both": attributes[:2]}])),
            "roles": draw(st.sampled_from([{}, {"Offer": "fulfils", "Check": "confirms"}])),
        }
    )


@settings(max_examples=80)
@given(generate_task())
@example(task_from_data(UNREQUESTED_ATTRIBUTE_TASK))
@example(task_from_data({"attributes": ["a"], "concepts": {"a": []}}))
def test_wizard_follows_strategy_and_succeeds_for_any_task(task):
    manager = DialogManager(task, "wizard")
    simulation = simulate(manager, calls=12, error_rates=[0, 0.1], keep_calls=True)
    assert simulation.runs[0].success == 100
    clean = simulation.corpus[:12]
    scores = evaluate(clean, test=clean, task=task, policies=["wizard"]).to_json()["policies"]
    assert scores["wizard"]["all"]["strategy"] == 100
