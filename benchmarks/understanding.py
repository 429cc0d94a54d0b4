"""The accuracy and latency of the Spanish grammar on real DIHANA calls.

    python benchmarks/understanding.py path/to/dihana/dev.csv [--misses]

Two references are independent of the grammar: the wizard's read-back of the query, and the
corpus's own level-1 labels. The third is a model-labelled sample of 200 turns.
"""

import argparse
import csv
import re
import statistics
import time
from collections import defaultdict
from itertools import groupby
from pathlib import Path

from markdown_tables import print_table

from dihana_dm import DialogManager, read_corpus
from dihana_dm.corpus.files import find_corpus_files
from dihana_dm.dialog.words import words
from dihana_dm.railway.readers.dihana_csv import RECORDING_DATE, read_segments
from dihana_dm.training.replay import replay_dialogs

SAMPLE_PATH = Path(__file__).with_name("understanding_sample.tsv")
QUERY_PATTERN = re.compile(
    r"consulto horarios.* salida en (\w+) destino (\w+) saliendo el \w+ , día (\d+)"
)
ACTS = {"Acceptance": "Affirmation", "Rejection": "Negation", "Closing": "Closing"}
SYNONYMS = {"lerida": "lleida", "gerona": "girona", "orense": "ourense", "la coruna": "coruna"}
NUMBERS = """uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince
dieciseis diecisiete dieciocho diecinueve veinte veintiuno veintidos veintitres veinticuatro
veinticinco veintiseis veintisiete veintiocho veintinueve treinta"""
DAYS = [*NUMBERS.split(), "treinta y uno"]
MONTHS = "enero|febrero|marzo|abril|mayo|junio|julio|agosto|sep?tiembre|octubre|noviembre|diciembre"
ANY_DAY = "|".join(DAYS)
DAY_MENTION_PATTERN = re.compile(
    rf"\b(?:(?:el|dias?) (?:{ANY_DAY})\b|(?:{ANY_DAY}) (?:de )?(?:{MONTHS}))"
)


def normalize_text(text):
    """Return the normalised words of `text`, joined by spaces."""
    return " ".join(words(text))


def check_register(corpus, checks):
    """At each call's first full query, compare the register with what the wizard read back."""
    for dialog, examples in zip(corpus, replay_dialogs(corpus.task, corpus), strict=True):
        user_text = ""
        for turn, example in zip(dialog.turns, examples, strict=True):
            user_text += f" {normalize_text(turn.user.text)} "
            if not (query := QUERY_PATTERN.search(turn.answer_text)):
                continue
            values = corpus.task.get_values(example.situation.register)
            for field, expected in zip(
                ("Origin", "Destination"), map(normalize_text, query.groups()), strict=False
            ):
                if f" {expected} " in user_text or f" {SYNONYMS.get(expected)} " in user_text:
                    is_correct = normalize_text(values.get(field, "")) == expected
                    checks[f"{field} is the wizard's"].append(
                        (is_correct, f"{expected} {values}:{user_text}")
                    )
            if DAY_MENTION_PATTERN.search(user_text):
                day = values.get("Departure-Date") or values.get("Arrival-Date") or "00"
                is_correct = int(day[-2:]) == int(query[3])
                checks["day of the month is the wizard's"].append(
                    (is_correct, f"{query[3]} {day}:{user_text}")
                )
            break


def check_acts(path, corpus, checks):
    """Compare each turn's items with the labels that the corpus's authors gave its segments."""
    rows = (row for document in find_corpus_files(path) for row in read_segments(document))
    labels = defaultdict(list)
    for (call, by_caller), turn in groupby(rows, lambda row: (row.call_id, row.is_user)):
        labels[call] += [{row.kind for row in turn}] * by_caller
    for dialog in corpus:
        for turn, kinds in zip(dialog.turns, labels[dialog.id], strict=False):
            user = turn.user
            if "Undefined" not in kinds:
                has_item = bool(user.concepts or user.attributes or user.acts.keys() - {"No-Input"})
                checks["turns that yield an item"].append((has_item, user.text))
            for act in (ACTS[kind] for kind in kinds & ACTS.keys()):
                checks[f"recall of {act}"].append((act in user.acts, f"{user.text} {user}"))


def check_sample(corpus, checks):
    """Compare the items with the model-labelled sample, which is drawn from dev.csv."""
    calls = {dialog.id: dialog for dialog in corpus}
    with SAMPLE_PATH.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["call"] in calls]
    for row in rows:
        user = calls[row["call"]].turns[int(row["turn"]) - 1].user
        frame = re.sub(r"@[\d.]+", "", str(user))  # the labels have no confidences
        for item in re.findall(r"\([^()*]*\)", frame):  # a withdrawal is not a recognised item
            checks["items right in the sample"].append(
                (item in row["frame"], f"{item} {user.text}")
            )


def check_manager(corpus, checks):
    """Replay the calls through the bundled manager. Returns each utterance's milliseconds."""
    manager = DialogManager("dihana").fit("synthetic-dihana")
    manager.start().hear("hola")
    milliseconds = []
    for dialog in corpus:
        state = manager.start(today=RECORDING_DATE).state
        for turn in dialog.turns:
            start_time = time.thread_time()
            state, parsed_turn = manager.understand(state, turn.user.text)
            milliseconds.append(1000 * (time.thread_time() - start_time))
            confidences = [each.confidence for each in parsed_turn.attributes.values()]
            is_sure = min([1, *confidences, *parsed_turn.acts.values()]) >= manager.task.threshold
            checks["turns with no unsure item"].append((is_sure, turn.user.text))
            state = manager.observe(state, parsed_turn)
            is_in_domain = manager.decide(state).event != "out-of-domain"
            checks["turns taken as in the domain"].append((is_in_domain, turn.user.text))
            state = manager.commit(state, turn.answer)
            if state.outcome:
                break
    return milliseconds


def run_checks(path):
    """Return each check's (passed, description) pairs for the CSV `path`, and the latencies."""
    corpus, checks = read_corpus(path), defaultdict(list)
    check_register(corpus, checks)
    check_acts(path, corpus, checks)
    check_sample(corpus, checks)
    return checks, check_manager(corpus, checks)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("csv", type=Path)
    parser.add_argument("--misses", action="store_true", help="print each failure")
    arguments = parser.parse_args()
    checks, milliseconds = run_checks(arguments.csv)
    rows = []
    for name, outcomes in sorted(checks.items()):
        misses = [description for is_correct, description in outcomes if not is_correct]
        rows.append([name, len(outcomes), 100 * (1 - len(misses) / len(outcomes))])
        for description in misses if arguments.misses else ():
            print(f"{name}: {description}")
    print_table(["Check", "cases", "%"], rows)
    percentiles = statistics.quantiles(milliseconds, n=100)
    print(f"An utterance takes {percentiles[49]:.1f} ms at the median, ", end="")
    print(f"and {percentiles[98]:.1f} ms at the 99th percentile.")


if __name__ == "__main__":
    main()
