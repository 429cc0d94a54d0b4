"""The bAbI restaurant database and its value vocabulary."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from dihana_dm.corpus.files import CorpusFile, find_corpus_files
from dihana_dm.dialog.words import words

FACT_PATTERN = re.compile(r"(\S+) (R_\w+)\s(\S+)")
SLOTS = {"R_cuisine": "food", "R_location": "area", "R_number": "number", "R_price": "price"}
_AUXILIARY_FILE = re.compile(r"dialog-babi-.*(kb|candidates).*\.txt$", re.IGNORECASE)


class KnowledgeBase:
    """An index of restaurants by slot value, and of slot values by phrase."""

    def __init__(self) -> None:
        self.restaurants: dict[tuple[str, str], set[str]] = {}
        """Restaurant names by (slot, value). Empty if the knowledge base file is missing."""
        self.phrases: dict[str, tuple[str, str]] = {}
        """The (slot, value) pair for each normalized phrase."""
        for area in ("north", "south", "east", "west", "centre"):
            self.add_value("area", area)
        for price in ("cheap", "moderate", "expensive"):
            self.add_value("price", price)
        self.phrases |= {
            "center": ("area", "centre"),
            "moderately": ("price", "moderate"),
            "asian": ("food", "asian_oriental"),
        }

    def add_value(self, slot: str, value: str) -> None:
        """Add `value` to the vocabulary of `slot`, unless its phrase is already assigned."""
        self.phrases.setdefault(" ".join(words(value)), (slot, value))

    def find_values(self, tokens: list[str]) -> dict[str, str]:
        """Return each slot's last value in `tokens`. Longest match: "north american" is a food."""
        values, index = {}, 0
        while index < len(tokens):
            size = 2 if " ".join(tokens[index : index + 2]) in self.phrases else 1
            if match := self.phrases.get(" ".join(tokens[index : index + size])):
                slot, value = match
                values[slot] = value
            index += size
        return values

    def count_matches(self, constraints: Mapping[str, str]) -> int:
        """Return the number of restaurants that satisfy all `constraints` (at least one)."""
        return len(
            set.intersection(
                *(self.restaurants.get(constraint, set()) for constraint in constraints.items())
            )
        )

    def add_file(self, file: CorpusFile) -> None:
        """Add the facts in `file`, or the values in the queries among its candidate answers."""
        for _, line in file.iter_lines():
            entry = line.strip().removeprefix("1 ")
            if (fact := FACT_PATTERN.fullmatch(entry)) and fact[2] in SLOTS:
                self.restaurants.setdefault((SLOTS[fact[2]], fact[3]), set()).add(fact[1])
                self.add_value(SLOTS[fact[2]], fact[3])
            elif entry.startswith("api_call "):
                for slot, value in parse_query(entry).items():
                    self.add_value(slot, value)


def parse_query(api_call: str) -> dict[str, str]:
    """Return the constraints in `api_call`, such as `api_call thai R_location cheap`.

    Task 6 has no party size argument.
    """
    values = api_call.split()[1:]
    slots = [slot for slot in SLOTS.values() if len(values) > 3 or slot != "number"]
    return {slot: value for slot, value in zip(slots, values, strict=False) if value not in SLOTS}


def load_knowledge_base(dialog_file: CorpusFile, files: Sequence[CorpusFile]) -> KnowledgeBase:
    """Return the knowledge base for `dialog_file`.

    It is read from the database and candidate files among `files`, or from the same directory if
    `files` has one entry. A missing task 6 database is logged as a warning.
    """
    if len(files) == 1:
        siblings = sorted(Path(dialog_file.location).parent.glob("dialog-babi-*.txt"))
        files = [file for path in siblings for file in find_corpus_files(path)]
    knowledge_base, is_task_6 = KnowledgeBase(), "cambridge" in dialog_file.head.lower()
    for file in files:
        name = Path(file.name).name
        if _AUXILIARY_FILE.match(name) and ("task6" in name) == is_task_6:
            knowledge_base.add_file(file)
    if is_task_6 and not knowledge_base.restaurants:
        logging.getLogger(__name__).warning(
            "%s: no dialog-babi-task6-dstc2-kb.txt in the same directory, so the context features "
            "omit the number of matching restaurants",
            dialog_file.location,
        )
    return knowledge_base
