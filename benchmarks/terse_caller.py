"""A second DIHANA user simulator and error model, which share no code with dihana_dm.simulation.

This user states the whole query at once, answers only what is requested, never detects an omission
and never withdraws a value. Most errors are substitutions, and confidences are uniform. The results
reveal a manager that is overfitted to the bundled simulator.
"""

from random import Random
from typing import NamedTuple

TOPIC_BY_CONCEPT = {"Hour": "Departure-Hour", "Price": "Price", "Trip-Time": "Trip-Time"}
CITIES = ["Valencia", "Soria", "Toledo", "Cuenca", "Lugo", "Murcia"]
VALUES = {
    "Origin": CITIES,
    "Destination": CITIES,
    "Departure-Date": ["Monday", "Tuesday", "Friday", "Sunday"],
    "Departure-Hour": ["08:00", "13:00", "19:00"],
    "Train-Type": ["AVE", "Talgo", "Regional"],
}
DEFAULT_VALUES = {"Class": "turista"}
CORRECT_CONFIDENCE_RANGE, INCORRECT_CONFIDENCE_RANGE = (0.55, 1.0), (0.1, 0.85)
# Cumulative fractions of the errors. The remainder are insertions.
SUBSTITUTION_BOUND, DELETION_BOUND = 0.7, 0.85
OPPOSITE_ACTS = {"Affirmation": "Negation", "Negation": "Affirmation"}
MAX_TURNS_PER_QUERY = 20


class Metrics(NamedTuple):
    """The fields of `dihana_dm.simulation.Run` that this simulator measures."""

    success: float
    right_first_time: float
    turns_per_call: float


def simulate_calls(manager, error_rate, call_count=1000, corrects=False):
    """Measure a manager on simulated calls.

    Args:
        manager: A manager for the DIHANA task.
        error_rate: The probability of a recognition error for each item.
        call_count: The number of calls.
        corrects: Whether a Negation is accompanied by the correct value.

    Returns:
        The `Metrics` of all calls.
    """
    success_count = query_count = right_first_time_count = total_turn_count = 0
    for index in range(call_count):
        goals = _sample_goals(Random(index))
        outcomes, turn_count = _run_call(manager, goals, error_rate, corrects, Random(-index - 1))
        success_count += len(outcomes) == len(goals) and all(results[-1] for results in outcomes)
        right_first_time_count += sum(results[0] for results in outcomes)
        query_count += len(goals)
        total_turn_count += turn_count
    return Metrics(
        success=100 * success_count / call_count,
        right_first_time=100 * right_first_time_count / query_count,
        turns_per_call=total_turn_count / call_count,
    )


def _sample_goals(rng):
    concepts = rng.sample(list(TOPIC_BY_CONCEPT), rng.choice([1, 1, 2]))
    origin, destination = rng.sample(CITIES, 2)
    values = {"Origin": origin, "Destination": destination}
    probabilities = {"Departure-Date": "Hour" in concepts, "Departure-Hour": 0.2, "Train-Type": 0.1}
    for name, probability in probabilities.items():
        if rng.random() < probability:
            values[name] = rng.choice(VALUES[name])
    return [(concept, values) for concept in concepts]


def _run_call(manager, goals, error_rate, corrects, rng):
    """Return whether each Answer was correct, grouped by answered query, and the turn count."""
    call, outcomes, turn_count = manager.start(), [], 0
    for index, (concept, values) in enumerate(goals):
        items, results = {concept: None} | ({} if index else values), []
        for _ in range(MAX_TURNS_PER_QUERY):
            decision = call.respond(_corrupt_turn(items, error_rate, rng))
            turn_count += 1
            kinds = {act.kind for act in decision.answer.acts}
            if decision.done:
                return outcomes + [results] * bool(results), turn_count
            corrections = _find_corrections(decision, concept, values)
            if "Answer" in kinds:
                topics = {act.topic for act in decision.answer.acts if act.kind == "Answer"}
                values_match = decision.values == DEFAULT_VALUES | values
                results.append(values_match and topics == {TOPIC_BY_CONCEPT[concept]})
                if TOPIC_BY_CONCEPT[concept] in topics and not corrections:
                    break
                items = {concept: None, **(corrections or {})}
            elif "Confirmation" in kinds and corrections is None:
                items = {"Affirmation": None}
            elif "Confirmation" in kinds:
                items = {"Negation": None, **(corrections if corrects else {})}
            elif "Not-Understood" not in kinds:
                requested = _get_attribute_names(decision.answer.acts[0].topic)
                items = {name: values[name] for name in requested if name in values}
                items = items or {concept: None}
        else:
            return outcomes + [results] * bool(results), turn_count
        outcomes.append(results)
    call.respond(_corrupt_turn({"Negation": None}, error_rate, rng))
    return outcomes, turn_count + 1


def _get_attribute_names(label):
    return ["Departure-Date", "Arrival-Date"] if label == "Date" else [label]


def _find_corrections(decision, concept, values):
    """Return None if the read-back is correct, or else the items that correct it (maybe none)."""
    expected_values, incorrect_names = DEFAULT_VALUES | values, set()
    for act in decision.answer.acts:
        if act.kind != "Confirmation":
            continue
        is_concept = act.topic in (*TOPIC_BY_CONCEPT.values(), "Train-Type", "Services")
        if is_concept and act.topic not in act.details and act.topic != TOPIC_BY_CONCEPT[concept]:
            incorrect_names.add(concept)
        for name in (name for label in act.details for name in _get_attribute_names(label)):
            if name in decision.values and decision.values[name] != expected_values.get(name):
                incorrect_names.add(name)
    if not incorrect_names:
        return None
    goal_items = {concept: None, **expected_values}
    return {name: goal_items[name] for name in sorted(incorrect_names) if name in goal_items}


def _corrupt_turn(items, error_rate, rng):
    """Return the recognised turn for `items`, in the turn notation."""
    recognised = []
    for name, value in items.items():
        sample = rng.random() / error_rate if error_rate else 1
        if sample >= DELETION_BOUND:
            recognised.append((name, value, CORRECT_CONFIDENCE_RANGE))
        if DELETION_BOUND <= sample < 1:
            inserted = rng.choice(list(VALUES))
            recognised.append((inserted, rng.choice(VALUES[inserted]), INCORRECT_CONFIDENCE_RANGE))
        elif sample < SUBSTITUTION_BOUND and value:
            substitute = rng.choice([other for other in VALUES.get(name, CITIES) if other != value])
            recognised.append((name, substitute, INCORRECT_CONFIDENCE_RANGE))
        elif sample < SUBSTITUTION_BOUND:
            other_concepts = [other for other in TOPIC_BY_CONCEPT if other != name]
            substitute = OPPOSITE_ACTS.get(name) or rng.choice(other_concepts)
            recognised.append((substitute, None, INCORRECT_CONFIDENCE_RANGE))
    scored_items = {name: (value, rng.uniform(*bounds)) for name, value, bounds in recognised}
    return "".join(
        f"({name}{f'={value}' if value else ''}@{confidence:.2f})"
        for name, (value, confidence) in scored_items.items()
    )
