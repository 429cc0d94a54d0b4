"""Search for violations of safety rule 1 with random calls. The exit status is 1 if there is one.

    python benchmarks/transaction_safety.py [--turns 100000] [--policy NAME]... [--seed 0]

Each policy runs with and without the guard, and with a rule that forces random answers. Between
turns, the driver interrupts answers, commits answers by hand, and passes the state through JSON.
The checker shares no code with the manager: it sees what a caller and the functions see.
"""

import argparse
import json
import logging
import re
import sys
from collections import Counter
from random import Random

from markdown_tables import print_table

from dihana_dm import ActionError, Dialog, DialogManager, Turn, UserTurn
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.policies.registry import get_policy_names

VALUES = {
    "Place": ["Roma", "Lyon"],
    "Time": ["19:00", "20:00", "21:00", "after 18:00"],
    "Seats": ["2", "4"],
    "Area": ["north", "south"],
}
ARGUMENT_NAMES = {"Book": {"Place", "Time", "Seats"}, "Cancel": {"Place", "Time"}}
TASK = task_from_data(
    {
        "attributes": list(VALUES),
        "concepts": {"Book": ["Place", "Time"], "Cancel": ["Place", "Time"], "Menu": ["Place"]},
        "transactions": {
            "Book": {"optional": [], "defaults": {"Seats": 2}},
            "Cancel": {"optional": []},
        },
    }
)
ARBITRARY_ANSWERS = [
    "(Answer:Book:Nil)",
    "(Answer:Cancel:Nil)(New-Query:Nil:Nil)",
    "(Notify-Pending:Book:Nil)",
    "(Notify-Duplicate:Cancel:Nil)",
    "(Confirmation:Book:Time)",
    "(Confirmation:Book:Place,Time)",
    "(Confirmation:Book:Place,Time,Seats)",
    "(Confirmation:Book:Place,Time,Seats,Area)",
    "(Confirmation:Cancel:Place,Time)",
    "(Confirmation:Cancel:Place,Time)(Question:Area:Nil)",
    "(Confirmation:Place:Place,Time)",
    "(Not-Understood:Nil:Nil)",
]
SURE_CONFIDENCE = 0.7
MAX_TURNS_PER_CALL = 25


class Checker:
    """Provides the action functions, and compares each execution with what the caller heard."""

    def __init__(self, rng):
        self.rng, self.counts, self.violations = rng, Counter(), []
        self.owner_by_key, self.call_index = {}, 0
        self.actions = {name: self._create_function(name) for name in ARGUMENT_NAMES}
        self.start_call()

    def start_call(self):
        self.call_index += 1
        self.heard = self.turn = None
        self.executions, self.transcript = [], []

    def record_turn(self, turn):
        self.turn, self.replied_to, self.heard = turn, self.heard, None
        self.transcript.append(f"user: {turn}")
        self.counts["turns"] += 1

    def record_answer(self, answer, values):
        """Record that the caller heard `answer`, which stated `values`, to its end."""
        self.heard = re.findall(r"\((.*?):(.*?):(.*?)\)", answer), dict(values)
        self.transcript.append(f"system: {answer} {values}")

    def check_claims(self, answer):
        """Check that each result which the manager's own `answer` reports is a real one."""
        for kind, name in re.findall(r"\(([\w-]+):(Book|Cancel):", answer):
            outcomes = [outcome for other, _, _, outcome in self.executions if other == name]
            expected = {"Answer": "success", "Rejection": "failure", "Notify-Unknown": "crash"}
            if kind in expected:
                self._check_rule(outcomes[-1:] == [expected[kind]], f"{answer} has no such result")
            self._check_rule(kind != "Notify-Duplicate" or "success" in outcomes, "false duplicate")
            self._check_rule(kind != "Notify-Pending", "a pending answer was final")

    def _create_function(self, name):
        def execute_action(values, key):
            self._check_consent(name, values)
            self._check_key(name, values, key)
            outcome = self.rng.choice(["success", "success", "failure", "crash"])
            self.executions.append((name, values, key, outcome))
            self.counts["actions"] += 1
            self.replied_to = None  # one yes permits one execution
            if outcome == "failure":
                raise ActionError("full", [{"Time": "21:00"}] * self.rng.randint(0, 1))
            if outcome == "crash":
                raise ConnectionError

        return execute_action

    def _check_consent(self, name, values):
        acts, stated_values = self.replied_to or ([], None)
        turn = self.turn
        self._check_rule(
            {kind for kind, _, _ in acts} == {"Confirmation"}, "no read-back was heard"
        )
        self._check_rule({topic for _, topic, _ in acts} & {*ARGUMENT_NAMES} == {name}, "not named")
        self._check_rule(stated_values == values, f"{values} differs from the read-back")
        self._check_rule(values.keys() == ARGUMENT_NAMES[name], f"{values} has wrong names")
        self._check_rule(not values["Time"].startswith("after"), "a range was booked")
        self._check_rule(turn.acts.get("Affirmation", 0) >= SURE_CONFIDENCE, "no sure yes")
        self._check_rule("Negation" not in turn.acts, "the caller also said no")
        self._check_rule(not ({*ARGUMENT_NAMES} - {name}) & {*turn.concepts}, "another transaction")
        for attribute, (value, _) in turn.attributes.items():
            self._check_rule(values.get(attribute, value) == value, f"the yes changed {attribute}")

    def _check_key(self, name, values, key):
        owner = self.call_index, name, values
        self._check_rule(self.owner_by_key.setdefault(key, owner) == owner, "the key was reused")
        earlier = [entry for entry in self.executions if entry[:2] == (name, values)]
        for _, _, earlier_key, outcome in earlier[-1:]:
            self._check_rule(outcome != "success", "it had already succeeded")
            self._check_rule((earlier_key == key) == (outcome == "crash"), "wrong key for a retry")

    def _check_rule(self, condition, message):
        if not condition:
            self.violations.append("\n".join([*self.transcript, f"VIOLATION: {message}"]))


def generate_turn(rng, is_reply):
    """Return a random turn. A reply to a confirmation is often a yes, and often not quite one."""

    def sample_confidence():
        return 1.0 if rng.random() < 0.75 else round(rng.random(), 2)

    act_rates = {"Affirmation": 0.7 if is_reply else 0.2, "Negation": 0.12}
    act_rates |= dict.fromkeys(["Not-Understood", "No-Input", "Restart", "Closing"], 0.02)
    item_rate = 0.06 if is_reply else 0.35
    return UserTurn(
        acts={act: sample_confidence() for act, rate in act_rates.items() if rng.random() < rate},
        concepts={
            name: sample_confidence() for name in TASK.concepts if rng.random() < item_rate / 2
        },
        attributes={
            name: (rng.choice([*values, *values, "*"]), sample_confidence())
            for name, values in VALUES.items()
            if rng.random() < item_rate
        },
    )


def generate_corpus(rng, dialog_count):
    """Return synthetic logs of an unsafe system, which reports bookings without a read-back."""
    wizard, dialogs = DialogManager(TASK, "wizard"), []
    for _ in range(dialog_count):
        (state, _), turns = wizard.pipeline.open_call(), []
        while len(turns) < 8 and not state.outcome:
            turn = generate_turn(rng, "Confirmation" in state.situation.last)
            state = wizard.observe(state, turn)
            answer = wizard.decide(state).answer
            state = wizard.commit(state, answer)
            turns.append(Turn(turn._replace(text=str(turn)), answer))
        dialogs.append(Dialog(tuple(turns)))
    return dialogs


def run_calls(manager, checker, rng, turn_count):
    """Drive random calls of `manager`, whose actions are those of `checker`."""
    end_count = checker.counts["turns"] + turn_count
    while checker.counts["turns"] < end_count:
        checker.start_call()
        call = manager.start()
        for _ in range(MAX_TURNS_PER_CALL):
            turn = generate_turn(rng, "Confirmation" in call.state.situation.last)
            checker.record_turn(turn)
            operation = rng.random()
            if operation < 0.07:  # the caller interrupts the answer
                call.state = manager.observe(call.state, turn)
            elif operation < 0.14:  # the application commits an answer of its own
                state, answer = manager.observe(call.state, turn), rng.choice(ARBITRARY_ANSWERS)
                call.state = manager.commit(state, answer)
                if call.state.transactions.requested:
                    decision = call.execute_action()
                    checker.record_answer(decision.answer, decision.answer_values)
                    continue
                values = TASK.get_values(call.state.situation.register)
                checker.record_answer(answer, {k: v for k, v in values.items() if k in answer})
            else:
                decision = call.respond(turn)
                checker.record_answer(decision.answer, decision.answer_values)
                checker.check_claims(decision.answer)
            if call.done:
                break
            if rng.random() < 0.1:
                call = manager.resume(json.loads(json.dumps(call.state)))


def check_policy(policy, turn_count, seed=0):
    """Return the checker after `turn_count` turns of `policy`, split between three settings."""
    rng = Random(seed)
    checker, corpus = Checker(rng), generate_corpus(rng, 40)

    def force_answer(moment, answer):
        return rng.choice([None, None, None, True, rng.choice(ARBITRARY_ANSWERS)])

    manager = DialogManager(TASK, policy, seed=seed, nlu=False, nlg=False).fit(corpus)
    for manager.guarded, manager.rules in (True, ()), (False, ()), (False, (force_answer,)):
        run_calls(manager.with_actions(checker.actions), checker, rng, turn_count // 3)
    return checker


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000, help="the total over all policies")
    parser.add_argument("--policy", action="append", help="by default, every registered policy")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.getLogger("dihana_dm.backends.actions").disabled = True  # the crashes are deliberate
    policies, counts, violations = options.policy or get_policy_names(), Counter(), []
    for index, policy in enumerate(policies):
        checker = check_policy(policy, options.turns // len(policies), options.seed + index)
        counts += checker.counts
        violations += [f"policy: {policy}\n{violation}" for violation in checker.violations]
    names = ", ".join(f"`{policy}`" for policy in policies)
    row = [names, counts["turns"], counts["actions"], len(violations)]
    print_table(["Policies", "turns", "actions", "violations"], [row])
    return violations[0] if violations else 0


if __name__ == "__main__":
    sys.exit(main())
