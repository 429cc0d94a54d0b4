"""Score the bundled railway manager on synthetic, model-labelled caller utterances.

Usage: python benchmarks/caller_utterances.py [--verbose] benchmarks/utterances/first.*.txt

A file is named SET.LANGUAGE.txt. A `[kind context]` header selects the preceding turn from
CONTEXTS, and each later line is `utterance => key=value; key=value`. An attribute with no label
must keep its value. `-` requires no value, `?` accepts any value, and `~HH:MM` accepts that time or
a range that contains it. Dates are MM-DD of 2027, and the call is on Wednesday, January 6.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markdown_tables import print_table

from dihana_dm import Decision, DialogManager
from dihana_dm.railway import Timetable

TODAY = "2027-01-06"
UNSURE_THRESHOLD = 0.5
DEFAULT_VALUES = {"Origin": "Valencia", "Class": "turista"}
ATTRIBUTES = {
    "from": "Origin",
    "to": "Destination",
    "day": "Departure-Date",
    "hour": "Departure-Hour",
    "arrival": "Arrival-Hour",
    "class": "Class",
    "train": "Train-Type",
    "order": "Order-Number",
    "service": "Services",
}
CONTEXTS = {
    "en": {
        "asked_day": "trains from Madrid to Seville",
        "asked_destination": "trains from Madrid tomorrow",
        "confirming": "trains to Seville tomorrow",
        "answered": "trains from Madrid to Seville tomorrow",
        "constrained": "trains from Madrid to Seville tomorrow after 4 pm on the AVE",
    },
    "es": {
        "asked_day": "trenes de Madrid a Sevilla",
        "asked_destination": "trenes desde Madrid mañana",
        "confirming": "trenes a Sevilla mañana",
        "answered": "trenes de Madrid a Sevilla mañana",
        "constrained": "trenes de Madrid a Sevilla mañana después de las cuatro en AVE",
    },
}


@dataclass(frozen=True)
class Case:
    """One utterance, with its kind, the name of its context and its labels."""

    kind: str
    context: str
    utterance: str
    labels: dict[str, str]


def read_cases(path: Path) -> Iterator[Case]:
    """Yield each case of the file at `path`."""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            kind, context = line.strip("[]").split()
        else:
            utterance, labels = line.split(" => ")
            yield Case(kind, context, utterance, dict(re.findall(r"(\w+)=([^;]+)", labels)))


def get_values(decision: Decision) -> dict[str, str]:
    """Return the values and exclusions of `decision` in the notation of the labels."""
    values = dict(decision.values)
    for attribute, excluded in decision.exclusions.items():
        values.setdefault(attribute, "except " + "|".join(sorted(excluded)))
    # The labels have one date, since a journey departs and arrives on the same day.
    if "Arrival-Date" in values:
        values["Departure-Date"] = values.pop("Arrival-Date")
    return {attribute: value.replace("2027-", "") for attribute, value in values.items()}


def matches_label(value: str, label: str) -> bool:
    """Return whether `value` satisfies `label`."""
    if label.startswith("~"):
        start, _, end = value.partition("-")
        time, end = label.removeprefix("~"), end or start
        # A night range such as 20:00-03:00 ends on the next day.
        return start <= time <= end if start <= end else not end < time < start
    return label in {"?", value}


def score_case(manager: DialogManager, language: str, case: Case) -> tuple[str, Decision]:
    """Return the verdict of `manager` on `case` in `language`, and its decision.

    The verdict is `understood`, `missed` (no wrong value, or one that is confirmed or unsure),
    `stated` (a sure wrong value that the answer reads back) or `silent` (any other wrong value,
    including a wrong yes, goodbye or transfer).
    """
    conversation = manager.start(today=TODAY)
    previous = DEFAULT_VALUES
    if case.context != "opening":
        previous = get_values(conversation.hear(CONTEXTS[language][case.context]))
    decision = conversation.hear(case.utterance)
    values, turn, labels = get_values(decision), decision.turn, case.labels
    mismatches = [
        attribute
        for key, attribute in ATTRIBUTES.items()
        if not matches_label(
            values.get(attribute, DEFAULT_VALUES.get(attribute, "-")),
            labels.get(key, previous.get(attribute, "-")),
        )
    ]
    act = "no" if "Negation" in turn.acts else "yes" if "Affirmation" in turn.acts else None
    has_results = "(Answer" in str(decision.answer)
    is_confirmation = "(Confirmation" in str(decision.answer) and not has_results
    if decision.outcome not in {None, labels.get("outcome")}:
        return "silent", decision
    if labels.get("act") == "no" and has_results:
        return "silent", decision
    wrong_attributes = [
        attribute
        for attribute in mismatches
        if attribute in values
        # A value that should have changed is wrong once an answer is based on it.
        and (has_results or values[attribute] != previous.get(attribute))
        and not (
            attribute in turn.attributes
            and turn.attributes[attribute].confidence < UNSURE_THRESHOLD
        )
    ]
    if wrong_attributes and not is_confirmation:
        is_stated = all(attribute in decision.answer_values for attribute in wrong_attributes)
        return "stated" if is_stated else "silent", decision
    is_understood = (
        not mismatches
        and decision.outcome == labels.get("outcome")
        and labels.get("act", act) == act
        and labels.get("ask", "?") in {"?", *turn.concepts}
        and labels.get("wish", "") in " ".join(re.findall(r'["«“](.*?)["»”]', str(decision.text)))
    )
    return "understood" if is_understood else "missed", decision


def main() -> None:
    """Print the verdict counts of each file that the command line names."""
    parser = argparse.ArgumentParser(description="Score labelled caller utterances.")
    parser.add_argument("files", nargs="+", type=Path, help="files named SET.LANGUAGE.txt")
    parser.add_argument("--verbose", action="store_true", help="print each failed case")
    arguments = parser.parse_args()
    base_manager = DialogManager("dihana", backend=Timetable()).fit("synthetic-dihana")
    rows = []
    for path in arguments.files:
        language = path.stem.rpartition(".")[-1]
        manager, counts = base_manager.with_language(language), Counter[str]()
        for case in read_cases(path):
            verdict, decision = score_case(manager, language, case)
            counts[verdict] += 1
            if arguments.verbose and verdict != "understood":
                print(f"{verdict} [{case.context}] {case.utterance} => {decision.turn}")
                print(f"    {decision.text}")
        total, wrong_count = counts.total(), counts["stated"] + counts["silent"]
        shares = (100 * count / total for count in (counts["understood"], wrong_count))
        rows.append([f"`{path.stem}`", total, *shares, counts["silent"]])
    print_table(["Set", "utterances", "% understood", "% wrong", "wrong and not stated"], rows)


if __name__ == "__main__":
    main()
