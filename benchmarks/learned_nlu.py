"""Accuracy of the learned NLU, its learning curve, and the speed of a whole bot.

    python benchmarks/learned_nlu.py accuracy|curve|speed DATA [NAME...]

DATA is the data directory of docs/results.md. NAME is a Schema-Guided Dialogue service in
DATA/sgd-services, or a corpus in DATA/splits. The default is every service.
"""

import argparse
import time
import warnings
from pathlib import Path
from random import Random
from statistics import mean, median

from markdown_tables import print_table

from dihana_dm import Corpus, DialogManager, evaluate, read_corpus
from dihana_dm.errors import MissingActionWarning

SERVICES = ("Banks_1", "Homes_1", "Hotels_2", "Movies_1", "RentalCars_1", "Services_1")
CURVE_SIZES = (25, 50, 100, 200)
OFF_TOPIC_COUNT = 300


def read_splits(data_directory, name):
    """Return the training corpus and the test corpus called `name`."""
    if name in SERVICES:
        pattern, service = f"sgd-services/{name}-{{}}.tar.xz", name
    else:
        pattern, service = f"splits/{name}-{{}}.jsonl", None
    paths = (data_directory / pattern.format(part) for part in ("train", "test"))
    return [read_corpus(path, service=service) for path in paths]


def iter_logged_states(manager, corpus):
    """Yield the state before each turn of `corpus`, after the logged history, and its text."""
    pipeline = manager.pipeline
    for dialog in corpus:
        state, _ = pipeline.open_call(today=dialog.today)
        for turn in dialog.turns:
            yield state, turn.user.text
            state, _ = pipeline.parse_utterance(state, turn.user.text)
            state = pipeline.observe_turn(state, turn.user)
            state = pipeline.commit_answer(state, turn.answer, turn.answer_values)
            state = state._replace(outcome=None)


def score_nlu(train, test):
    """Return the NLU's scores from `evaluate --input text`."""
    return evaluate(train, test=test, policies="nb", input="text").to_json()["nlu"]


def measure_off_topic_share(train, test, sentences):
    """Return the percentage of `sentences` that get a sure item, each in a state of `test`."""
    manager, rng = DialogManager(policy="nb", nlg=False).fit(train), Random(0)
    states = [state for state, _ in iter_logged_states(manager, test)]
    sure_count = 0
    for text in rng.sample(sentences, OFF_TOPIC_COUNT):
        _, turn = manager.pipeline.parse_utterance(rng.choice(states), text)
        confidences = [*turn.acts.values(), *turn.concepts.values()]
        confidences += [value.confidence for value in turn.attributes.values()]
        sure_count += max(confidences, default=0) >= manager.task.threshold
    return 100 * sure_count / OFF_TOPIC_COUNT


def print_accuracy(data_directory, names):
    """Print the scores of each corpus, and their mean over the services."""
    # The other lines were used in development.
    sentences = (data_directory / "out-of-domain/clinc.txt").read_text("utf-8").splitlines()[1::2]
    rows = []
    for name in names:
        train, test = read_splits(data_directory, name)
        scores = score_nlu(train, test)
        off_topic = measure_off_topic_share(train, test, sentences) if name in SERVICES else None
        figures = scores["names_exact"], scores["frame_exact"], 100 * scores["calibration_error"]
        rows.append([name, len(train), *figures, off_topic])
    if service_rows := [figures for name, _, *figures in rows if name in SERVICES]:
        rows.append(["mean of the services", None, *map(mean, zip(*service_rows, strict=True))])
    headings = ["Corpus", "Training dialogs", "`names_exact`", "`frame_exact`"]
    print_table([*headings, "Calibration error, points", "% off-topic with a sure item"], rows)


def print_curve(data_directory, names):
    """Print the mean scores for each of `CURVE_SIZES`, over the corpora that are so large."""
    splits, rows = [read_splits(data_directory, name) for name in names], []
    for size in CURVE_SIZES:
        scores = [
            # Evenly spaced, because the files are ordered by scenario.
            score_nlu(
                Corpus([train[i * len(train) // size] for i in range(size)], task=train.task), test
            )
            for train, test in splits
            if size <= len(train)
        ]
        if scores:
            means = [mean(each[key] for each in scores) for key in ("names_exact", "frame_exact")]
            rows.append([size, len(scores), *means])
    print_table(["Training dialogs", "Corpora", "`names_exact`", "`frame_exact`"], rows, 0)


def print_speed(data_directory, names):
    """Print the CPU time of `fit`, and of a text turn whose utterance is new to the process."""
    rows = []
    for name in names:
        train, test = read_splits(data_directory, name)
        start_time = time.process_time()
        manager = DialogManager().fit(train)
        train_seconds = time.process_time() - start_time
        seen_texts, durations = {turn.user.text for turn in train.turns()}, []
        call = manager.start()
        for call.state, text in iter_logged_states(manager, test):
            if text not in seen_texts:
                seen_texts.add(text)
                start_time = time.process_time()
                _ = call.hear(text).text
                durations.append(time.process_time() - start_time)
        rows.append(
            [name, len(train), train_seconds, len(durations), round(1e6 * median(durations))]
        )
    print_table(["Corpus", "Training dialogs", "`fit`, s", "New utterances", "Turn, µs"], rows)


def main():
    """Print the table that the command line names."""
    tables = {"accuracy": print_accuracy, "curve": print_curve, "speed": print_speed}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", choices=tables)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("names", nargs="*", default=SERVICES)
    options = parser.parse_args()
    warnings.simplefilter("ignore", MissingActionWarning)
    tables[options.table](options.data_directory, options.names)


if __name__ == "__main__":
    main()
