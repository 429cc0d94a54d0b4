from collections import Counter
from random import Random

import pytest

from dihana_dm import read_task
from dihana_dm.dialog.roles import Role
from dihana_dm.simulation import Habits
from dihana_dm.simulation.goals import GoalSampler, Query
from dihana_dm.simulation.items import build_turn
from dihana_dm.simulation.prompt import Prompt, build_prompt
from dihana_dm.simulation.user_simulator import UserSimulator

TASK = read_task("dihana")
DETERMINISTIC_HABITS = Habits(
    volunteers=1, corrects=1, reminds=1, changes_mind=0, follows_up=0, lapses=0
)
JOURNEY = {"Origin": "Soria", "Destination": "Vigo"}
OPENING = Prompt(Role.OPENS)


class FixedGoalSampler(GoalSampler):
    def sample_first_query(self, rng):
        return Query(("Price",), {**JOURNEY, "Class": "turista", "Train-Type": "AVE"})


def collect_replies(*prompts, seed=0, **habits):
    user = UserSimulator(
        FixedGoalSampler(TASK), DETERMINISTIC_HABITS._replace(**habits), Random(seed), Random(seed)
    )
    replies = (user.generate_reply(prompt) for prompt in (OPENING, *prompts))
    return [items and str(build_turn((item, 1.0) for item in items)) for items in replies]


def build_summary(concept="Price", role=Role.CONFIRMS, **changes):
    values = {**JOURNEY, "Train-Type": "AVE", **changes}
    return Prompt(role, (concept,), {name: value for name, value in values.items() if value})


def test_user_volunteers_values_or_waits_for_question():
    assert collect_replies() == ["(Price)(Train-Type=AVE)(Origin=Soria)(Destination=Vigo)"]
    question = Prompt(Role.ASKS, questions=(("Destination",),))
    assert collect_replies(question, volunteers=0) == [
        "(Price)(Train-Type=AVE)",
        "(Destination=Vigo)",
    ]


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        (build_summary(), "(Affirmation)"),
        (build_summary(Origin="Lugo"), "(Origin=Soria)"),
        (build_summary("Hour"), "(Price)"),
        (build_summary(Services="wifi"), "(Services=*)"),
        (build_summary(**{"Train-Type": None}), "(Affirmation)(Train-Type=AVE)"),
        (build_summary(role=Role.FULFILS, Origin="Lugo"), "(Price)(Origin=Soria)"),
        (build_summary("Hour", Role.FULFILS), "(Price)"),
    ],
)
def test_user_corrects_mismatch_in_read_back(prompt, reply):
    assert collect_replies(prompt)[1].removeprefix("(Negation)") == reply


def test_user_denies_without_correction_when_corrects_is_zero():
    assert collect_replies(build_summary(Origin="Lugo"), corrects=0)[1] == "(Negation)"


def test_user_repeats_reply_after_clarification():
    first, second = collect_replies(Prompt(Role.CLARIFIES))
    assert first == second


def test_user_keeps_changed_value_in_later_turns():
    prompt = Prompt(Role.CONFIRMS, values={"Destination": "Vigo"})
    _, change, repetition = collect_replies(prompt, prompt, changes_mind=1)
    assert change.startswith("(Negation)(Destination=")
    assert "Vigo" not in change
    assert repetition.endswith(change.removeprefix("(Negation)"))


def test_user_hangs_up_after_turn_limit():
    replies = collect_replies(*[Prompt(Role.CLARIFIES)] * 3, patience=3)
    assert [reply is None for reply in replies] == [False, False, False, True]


def test_build_prompt_includes_only_spoken_information(wizard):
    state = wizard.observe(wizard.start().state, "(Hour)(Destination=Vigo)(Departure-Hour=9)")

    def observe_answer(answer):
        return build_prompt(TASK, TASK.resolve_answer(answer), state.situation.register)

    assert observe_answer("(Answer:Departure-Hour:Departure-Hour)") == Prompt(
        Role.FULFILS, ("Hour",)
    )
    assert observe_answer("(Confirmation:Departure-Hour:Origin)") == Prompt(
        Role.CONFIRMS, concepts=("Hour",), values={"Origin": "Valencia"}
    )
    assert observe_answer("(Confirmation:Departure-Hour:Departure-Hour)") == Prompt(
        Role.CONFIRMS, values={"Departure-Hour": "9"}
    )
    assert observe_answer("(Question:Date:Nil)").questions == (("Departure-Date", "Arrival-Date"),)


def test_goal_sampler_completes_queries_and_covers_all_concepts_and_return_trips():
    sampler, rng, counts = GoalSampler(TASK), Random(0), Counter()
    for _ in range(500):
        first_query = sampler.sample_first_query(rng)
        follow_up = sampler.sample_follow_up(first_query, rng)
        assert follow_up != first_query
        for concepts, values in (
            (query.concepts, query.values) for query in (first_query, follow_up)
        ):
            assert values["Origin"] != values["Destination"]
            assert all(
                values.keys() & set(group)
                for concept in concepts
                for group in TASK.concepts[concept]
            )
            counts.update(concepts)
        counts["return"] += follow_up.values["Origin"] == first_query.values["Destination"]
    assert min(counts[name] for name in (*TASK.concepts, "return")) >= 10
