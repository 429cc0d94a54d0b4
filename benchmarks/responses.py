"""Counts stray and omitted values in the responses to held-out dialogs.

    python benchmarks/responses.py SGD_DIRECTORY [--test]

SGD_DIRECTORY has `NAME-train.tar.xz` and `NAME-test.tar.xz` for each service. By default every
fifth training dialog is held out; `--test` uses the test archives. Each logged answer is
worded with its logged values. The baseline is the usual one: the training response with the same
label and value names, with its values replaced as strings.
"""

import calendar
import re
import sys
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path

from markdown_tables import print_table

from dihana_dm import Corpus, DialogManager, Turn, read_corpus
from dihana_dm.backends.protocol import EMPTY_LOOKUP
from dihana_dm.nlg.induced_nlg import InducedNlg, read_built_in_phrases
from dihana_dm.nlg.phrase_book import PhraseBook
from dihana_dm.nlg.protocol import NlgContext
from dihana_dm.training.nlg_training import induce_nlg
from dihana_dm.training.replay import build_training_examples

BOOLEANS = ("True", "False")
CALENDAR_WORDS = "|".join([*calendar.day_name, *calendar.month_name[1:], "[Tt]oday", "[Tt]omorrow"])
NUMBER_WORDS = "two|three|four|five|six|seven|eight|nine|ten"


def iter_service_splits(directory: Path, uses_test: bool) -> Iterator[tuple[str, Corpus, Corpus]]:
    """Yield the name, the training dialogs and the held-out dialogs of each single service."""
    for path in sorted(directory.glob("*_*-train.tar.xz")):
        service = path.name.removesuffix("-train.tar.xz")
        train = read_corpus(path, service=service)
        if uses_test:
            yield service, train, read_corpus(directory / f"{service}-test.tar.xz", service=service)
        else:
            rest = (dialog for index, dialog in enumerate(train) if index % 5 != 4)
            yield service, Corpus(rest, service, train.task), train[4::5]


def build_value_pattern(name: str, value: str) -> str:
    """Return a pattern for the spoken `value`, written independently of the NLG."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        day = date.fromisoformat(value)
        return rf"{day:%A}, {day:%B} {day.day}\b|{value}"
    if match := re.fullmatch(r"(\d\d):(\d\d)", value):
        hour, minutes = int(match[1]), "" if match[2] == "00" else f":{match[2]}"
        return rf"\b{hour % 12 or 12}{minutes} {'pm' if hour >= 12 else 'am'}|{value}"
    return (
        r"\bone\b|\b1\b" if (name, value) == ("count", "1") else rf"(?<!\w){re.escape(value)}(?!\w)"
    )


def find_value_errors(
    text: str, values: Mapping[str, str], stray_pattern: re.Pattern[str]
) -> tuple[bool, bool]:
    """Return whether `text` has a stray value, and whether it omits one of `values`."""
    has_omission = False
    for name, value in sorted(values.items(), key=lambda item: -len(item[1])):
        if value not in BOOLEANS:
            text, count = re.subn(build_value_pattern(name, value), "_", text, count=1, flags=re.I)
            has_omission |= not count
    return bool(stray_pattern.search(text)), has_omission


def build_stray_pattern(corpus: Corpus) -> re.Pattern[str]:
    """Return a pattern for a number, a calendar word, or any value that `corpus` contains."""
    values = {value for turn in corpus.turns() for value in turn.answer_values.values()}
    values |= {value.value for turn in corpus.turns() for value in turn.user.attributes.values()}
    names = "|".join(re.escape(value) for value in values if value[0].isalpha())
    return re.compile(rf"\d|\b(?:{CALENDAR_WORDS}|{NUMBER_WORDS}|{names})\b")


def generate_baseline_text(turn: Turn, examples: Mapping[object, Turn]) -> str:
    """Return the matching training response with the values of `turn`, or "" if none matches."""
    example = examples.get((turn.answer.label, frozenset(turn.answer_values)))
    text = example.answer_text if example else ""
    for name, value in example.answer_values.items() if example else ():
        text = text.replace(value, turn.answer_values[name])
    return text


def measure_service(train: Corpus, test: Corpus) -> list[float]:
    """Return one row of the table."""
    assert train.task is not None
    task, stray_pattern = train.task, build_stray_pattern(train + test)
    examples = build_training_examples(task, train)
    nlg = induce_nlg(task, examples, "en")
    plain_nlg = InducedNlg(PhraseBook(read_built_in_phrases("en"), "built-in"))
    baseline = {(turn.answer.label, frozenset(turn.answer_values)): turn for turn in train.turns()}
    counts = [0] * 4
    pipeline = DialogManager(task, "wizard", nlu=False, nlg=False).pipeline
    for dialog in test:
        for turn, example in zip(dialog.turns, pipeline.track_dialog(dialog), strict=True):
            variables, values = {"today": dialog.today or ""}, turn.answer_values
            context = NlgContext(task, example.situation, EMPTY_LOOKUP, variables, values)
            text = nlg.generate_text(turn.answer, context)
            flags = (
                *find_value_errors(text, values, stray_pattern),
                find_value_errors(generate_baseline_text(turn, baseline), values, stray_pattern)[0],
                text != plain_nlg.generate_text(turn.answer, context),
            )
            counts = [count + flag for count, flag in zip(counts, flags, strict=True)]
            if any(flags[:2]):
                print(f"  {text} {dict(values)}", file=sys.stderr)
    turn_count = test.turn_count
    induced_share = 100 * counts.pop() / turn_count
    return [turn_count, *counts, induced_share]


def main() -> None:
    """Print the table."""
    splits = iter_service_splits(Path(sys.argv[1]), "--test" in sys.argv)
    headings = ["Service", "Responses", "Stray value", "Omitted value", "Baseline: stray value"]
    print_table(
        [*headings, "% with induced words"],
        [[service, *measure_service(train, test)] for service, train, test in splits],
    )


if __name__ == "__main__":
    main()
