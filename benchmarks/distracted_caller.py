"""A blind test for the DIHANA task: a distracted caller with a recogniser of its own.

It was written from the user manual alone, uses only the public interface, and shares no code with
the bundled simulator. Do not tune anything on it.

The caller overlooks wrong values, more often in a long read-back. It corrects one value per turn,
sometimes without a "no", and echoes values when it agrees. The recogniser's errors come in
bursts, confuse each value with one fixed neighbour, and have beta-distributed confidences.
"""

import random
from dataclasses import dataclass

MAX_TURNS_PER_QUERY = 14
OPTIONAL_ATTRIBUTES = ("Departure-Hour", "Class", "Train-Type")
NOISY_TURN_SHARE = 0.25
OPPOSITE_ACTS = {"Affirmation": "Negation", "Negation": "Affirmation"}


@dataclass
class CallResult:
    """The counts of one call."""

    turn_count: int = 0
    query_count: int = 0
    wrong_count: int = 0


class DistractedCaller:
    """One call's goal and habits. An utterance is a list of (kind, name, value) items."""

    def __init__(self, task, generator):
        self.task = task
        self.generator = generator
        self.concept = generator.choices(list(task.concepts), [5, 3, 1, 1, 1])[0]
        origin = generator.choice(task.values["Origin"])
        self.goal = {"Origin": origin, "Class": "turista"}
        self.unsaid = ["Origin"]
        self.change_value("Destination")
        if generator.random() < 0.35:
            self.change_value(generator.choice(OPTIONAL_ATTRIBUTES))
        self.add_required_date()

    def change_value(self, name):
        """Give `name` a value that the goal does not hold yet."""
        held = self.goal.values()
        self.goal[name] = self.generator.choice(
            [v for v in self.task.values[name] if v not in held]
        )
        self.unsaid.append(name)

    def add_required_date(self):
        """Add the date that the concept Hour requires."""
        if self.concept == "Hour" and "Departure-Date" not in self.goal:
            self.change_value("Departure-Date")

    def state_value(self, name):
        """Return the item that states, or withdraws, the goal's value of `name`."""
        if name in self.unsaid:
            self.unsaid.remove(name)
        return ("attributes", name, self.goal.get(name, "*"))

    def state_query(self, is_first):
        """Return the first utterance of a query. Only the first query may omit required values."""
        names = [
            name
            for name in self.unsaid
            if not is_first or name in OPTIONAL_ATTRIBUTES or self.generator.random() < 0.6
        ]
        return [("concepts", self.concept, None), *map(self.state_value, names)]

    def start_follow_up(self):
        """Change the concept or one value, and return the first utterance of the new query."""
        if self.generator.random() < 0.6:
            self.concept = self.generator.choice(
                [concept for concept in self.task.concepts if concept != self.concept]
            )
            self.add_required_date()
        else:
            self.change_value(self.generator.choice(["Destination", "Departure-Hour"]))
        return self.state_query(is_first=False)

    def find_concepts(self, acts):
        """Return the concepts that `acts` name as their topics."""
        return {
            name
            for act in acts
            if act.topic not in act.details or act.kind == "Answer"
            for name in self.task.labels.get(act.topic, (act.topic,))
            if name in self.task.concepts
        }

    def reply_to_read_back(self, acts, values):
        """Return the reply to the Confirmation `acts`, which state `values`."""
        draw = self.generator.random
        attention = 0.98 if len(values) <= 2 else 0.92
        concepts = self.find_concepts(acts)
        wrong = [n for n, v in values.items() if v != self.goal.get(n) and draw() < attention]
        if concepts and self.concept not in concepts:
            correction = ("concepts", self.concept, None)
        elif wrong:
            correction = self.state_value(wrong[0])
        else:
            items = [("acts", "Affirmation", None)]
            omitted = [
                name
                for name in OPTIONAL_ATTRIBUTES
                if self.goal.get(name, "turista") != "turista" and name not in values
            ]
            if concepts and len(values) >= 2 and omitted and draw() < 0.7:
                items.append(self.state_value(omitted[0]))
            elif values and draw() < 0.15:
                name = self.generator.choice(list(values))
                if name in self.goal:
                    items.append(self.state_value(name))
            return items
        negation = ("acts", "Negation", None)
        forms = [[negation, correction], [correction], [negation]]
        return self.generator.choices(forms, [5, 2, 3])[0]

    def build_reply(self, decision):
        """Return the reply to an answer that gives no result."""
        acts = decision.answer.acts
        confirmations = [act for act in acts if act.kind == "Confirmation"]
        items = []
        if confirmations:
            items = self.reply_to_read_back(confirmations, decision.answer_values)
        asked = [
            name
            for act in acts
            if act.kind == "Question"
            for name in self.task.labels.get(act.topic, (act.topic,))
            if name in self.task.attributes and name in self.goal
        ]
        if asked and self.unsaid and self.generator.random() < 0.3:
            asked.append(self.unsaid[0])
        items += [item for item in map(self.state_value, asked) if item not in items]
        if items:
            return items
        said = [name for name in self.goal if name != "Class" or self.goal[name] != "turista"]
        return [("concepts", self.concept, None), *map(self.state_value, said)]


def recognize_utterance(items, task, error_rate, generator):
    """Return the turn that a manager hears for `items`, each misrecognised at `error_rate`."""
    is_noisy = generator.random() < NOISY_TURN_SHARE
    # Half of all errors fall in the noisy turns.
    rate = error_rate * 0.5 / (NOISY_TURN_SHARE if is_noisy else 1 - NOISY_TURN_SHARE)
    turn = {"concepts": {}, "attributes": {}, "acts": {}}

    def add_item(kind, name, value, is_right):
        shape = (9, 1.2) if is_right else (3.5, 2.8)
        confidence = round(min(0.99, generator.betavariate(*shape)), 2) if error_rate else 1.0
        entry = confidence if value is None else {"value": value, "confidence": confidence}
        turn[kind].setdefault(name, entry)

    for kind, name, value in items:
        error = None
        if generator.random() < rate:
            error = generator.choices(["substitution", "deletion", "insertion"], [45, 45, 10])[0]
        if error in (None, "insertion"):
            add_item(kind, name, value, is_right=True)
        if error == "insertion":
            inserted = generator.choice([*OPTIONAL_ATTRIBUTES, "Origin", "Destination"])
            add_item("attributes", inserted, generator.choice(task.values[inserted]), False)
        elif error == "substitution" and kind == "acts" and name in OPPOSITE_ACTS:
            add_item(kind, OPPOSITE_ACTS[name], None, is_right=False)
        elif error == "substitution" and kind == "concepts":
            concepts = list(task.concepts)
            add_item(kind, concepts[concepts.index(name) - 1], None, is_right=False)
        elif error == "substitution" and value in task.values.get(name, ()):
            values = task.values[name]
            add_item(kind, name, values[values.index(value) - 1], is_right=False)
    return turn


def run_call(manager, error_rate, seed):
    """Run the call that `seed` determines against `manager`, and return its `CallResult`."""
    generator = random.Random(f"distracted caller {seed}")
    noise_generator = random.Random(f"distracted recogniser {seed}")
    result = CallResult(query_count=generator.choices([1, 2, 3], [5, 3, 2])[0])
    result.wrong_count = result.query_count
    caller = DistractedCaller(manager.task, generator)
    call = manager.start()
    for query_index in range(result.query_count):
        items = caller.start_follow_up() if query_index else caller.state_query(is_first=True)
        is_first_result = True
        for _ in range(MAX_TURNS_PER_QUERY):
            turn = recognize_utterance(items, manager.task, error_rate, noise_generator)
            decision = call.respond(turn)
            result.turn_count += 1
            results = [act for act in decision.answer.acts if act.kind in ("Answer", "Rejection")]
            if decision.done:
                return result
            if results:
                has_concept = caller.find_concepts(results) <= {caller.concept}
                if has_concept and decision.values == caller.goal:
                    result.wrong_count -= is_first_result
                    break
                is_first_result = False
                wrong = [
                    n
                    for n in caller.goal | decision.values
                    if caller.goal.get(n) != decision.values.get(n)
                ]
                items = [("concepts", caller.concept, None), *map(caller.state_value, wrong)]
            elif [act.kind for act in decision.answer.acts] != ["Not-Understood"]:
                items = caller.build_reply(decision)
        else:
            return result
    result.turn_count += 1  # The goodbye.
    return result


def measure_manager(manager, call_count, error_rate=0.2):
    """Return the turns per call, and the percentage of queries that were not right first time."""
    results = [run_call(manager, error_rate, seed) for seed in range(call_count)]
    query_count = sum(result.query_count for result in results)
    return (
        sum(result.turn_count for result in results) / call_count,
        100 * sum(result.wrong_count for result in results) / query_count,
    )
