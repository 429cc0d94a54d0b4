"""Edits that a scripted annotator needs for a bot, guided by the page and in file order.

    python benchmarks/labeling.py DIRECTORY [SERVICE...] [--validation]

DIRECTORY has the Schema-Guided archives of make_splits.py. docs/results.md gives the method.
"""

import argparse
import csv
import re
import sys
import tempfile
from collections import Counter
from datetime import date
from math import inf
from pathlib import Path
from statistics import mean

from make_splits import SERVICES
from markdown_tables import print_table

from dihana_dm import Corpus, Database, evaluate, read_corpus
from dihana_dm.corpus.files import find_corpus_files
from dihana_dm.corpus.transcripts.records import RawTurn, Transcript
from dihana_dm.labeling.calls import build_calls
from dihana_dm.labeling.candidates import CandidateFinder
from dihana_dm.labeling.edits import AcceptedLabels, Member, NameGroup
from dihana_dm.labeling.labeler import Labeler
from dihana_dm.labeling.labels import OFFERED, Label, Span
from dihana_dm.labeling.pool import Pool
from dihana_dm.labeling.questions import Question
from dihana_dm.labeling.spot_checks import estimate_accuracy

TODAY = date(2019, 3, 1)
BUDGET, FILE_ORDER_BUDGETS = 300, (300, 600)
TRAINING_INTERVAL = 3  # in questions; the page retrains after each, and this saves time


def strip_labels(corpus):
    """Return the calls of `corpus`, with only their words and dates."""
    return build_calls(
        Transcript(
            each.id,
            tuple(RawTurn(turn.user.text, turn.answer_text) for turn in each.turns),
            today=each.today,
        )
        for each in corpus
    )


def read_spoken_values(path):
    """Return the words that spell each (utterance, slot) in the archive `path`."""
    return {
        (turn["utterance"], action["slot"]): action["values"][0]
        for file in find_corpus_files(path)
        if "schema" not in file.name
        for dialog in file.read_json()
        for turn in dialog["turns"]
        for frame in turn["frames"]
        for action in frame["actions"]
        if action["values"]
    }


def build_database(corpus):
    """Return the table that the logged system searched, as far as its results show it."""
    calls = [turn.service_call for turn in corpus.turns() if turn.service_call]
    searches = [call for call in calls if call.name not in corpus.task.transactions]
    columns = sorted({name for call in searches for row in call.results for name in row})
    rows = {tuple(row.get(name, "") for name in columns) for call in calls for row in call.results}
    with tempfile.TemporaryDirectory() as directory:
        with open(path := Path(directory, "table.csv"), "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *sorted(rows)])
        return Database(path)


def find_spans(analysis, values, spoken_values):
    """Return the spans that an annotator would mark for `values` in the analyzed utterance."""
    spans = []
    for name, value in values.items():
        extents = [
            extent
            for extent, readings in analysis.candidates.items()
            for source in readings
            if source.endswith(("date", "time", "number")) and value in readings[source]
        ]
        words = re.escape(spoken_values.get((analysis.text, name), value))
        extents += [m.span() for m in re.finditer(rf"(?<!\w){words}(?!\w)", analysis.text, re.I)]
        for start, end in extents:
            if all(end <= span.start or span.end <= start for span in spans):
                spans.append(Span(start, end, name.partition("#")[0], value))
                break
    return tuple(sorted(spans))


def build_hidden_labels(corpus, pool, spoken_values):
    """Return the label that the annotator gives each utterance: the corpus's own."""
    labels = {}
    for dialog, call in zip(corpus, pool.calls.values(), strict=True):
        ids, stated = iter(call.list_utterance_ids()), {}
        for turn, caller_id, agent_id in zip(dialog.turns, ids, ids, strict=False):
            values = {name: each.value for name, each in turn.user.attributes.items()}
            spans = find_spans(pool.analyses[caller_id], values, spoken_values)
            unspoken = (
                f"{name}={OFFERED if stated.get(name) == value else value}"
                for name, value in values.items()
                if name not in (span.name for span in spans)
            )
            items = (*turn.user.acts, *turn.user.concepts, *unspoken)
            labels[caller_id] = Label(tuple(sorted(items)), spans)
            spans = find_spans(pool.analyses[agent_id], turn.answer_values, spoken_values)
            items = {f"{act.kind}:{act.topic}".removesuffix(":Nil") for act in turn.answer.acts}
            labels[agent_id] = Label(tuple(sorted(items)), spans)
            stated |= turn.answer_values
    return labels


def list_missing_spans(label, other):
    """Return the spans of `label` that `other` lacks. Letter case and 4.7 for 4.70 are ignored."""

    def normalize_span(span):
        return span.name, re.sub(r"(\.\d)0$", r"\1", span.value.casefold())

    return [
        span for span in label.spans if normalize_span(span) not in map(normalize_span, other.spans)
    ]


def count_value_edits(expected, proposed):
    """Return how many values of `proposed` must be marked, changed or removed."""
    added = list_missing_spans(expected, proposed)
    return len(added) + sum(
        all(span.end <= other.start or other.end <= span.start for other in added)
        for span in list_missing_spans(proposed, expected)
    )


def answer_question(question, proposals, hidden, budget):
    """Return the annotator's answer, and its cost, which is at most `budget`.

    Naming and accepting the group is one edit. So is each row that gets other items, and each value
    that is marked, changed or removed. Rows that the budget does not cover are left unanswered.
    """
    [(items, _)] = Counter(hidden[key].items for key in question.members).most_common(1)
    members, cost = [], 1
    for key in question.members:
        expected, proposed = hidden[key], proposals[key].label
        shown_items = proposed.items if question.is_spot_check else items
        row_cost = (expected.items != shown_items) + count_value_edits(expected, proposed)
        if cost + row_cost > budget:
            break
        cost += row_cost
        was_correct = not row_cost if question.is_spot_check else None
        members.append(Member(key, expected.spans, expected.items, was_correct))
    return NameGroup(tuple(members)), cost


def annotate_guided(labeler, hidden, budget):
    """Return the accepted labels after `budget` edits that answer the page's questions."""
    accepted = AcceptedLabels()
    while budget:
        if accepted.edit_count < 10 or accepted.edit_count % TRAINING_INTERVAL == 0:
            snapshot = labeler.train_snapshot(accepted)
        if not (question := labeler.select_question(snapshot, accepted)):
            break
        edit, cost = answer_question(question, snapshot.proposals, hidden, budget)
        accepted, budget = accepted.apply_edits([edit]), budget - cost
    return accepted


def annotate_in_order(labeler, hidden, budgets):
    """Yield the accepted labels after each of `budgets` edits, one utterance after another."""
    accepted, spent, next_training, keys = AcceptedLabels(), 0, 0, iter(labeler.pool.analyses)
    for budget in budgets:
        while spent < budget and (key := next(keys, None)):
            if spent >= next_training:
                proposals = labeler.train_snapshot(accepted).proposals
                next_training = max(spent + 10, 1.4 * spent)
            edit, cost = answer_question(Question((key,)), proposals, hidden, inf)
            accepted, spent = accepted.apply_edits([edit]), spent + cost
        yield accepted


def measure_bot(train, test):
    """Return the answer accuracy, `exact`, of a default bot under `evaluate --input text`."""
    result = evaluate(train, test=Corpus(test, task=train.task), input="text").to_json()
    return result["policies"]["blend"]["all"]["exact"]


def measure_proposals(labeler, accepted, hidden):
    """Return the percentage of proposals that are entirely right, which spot checks estimate."""
    return 100 * mean(
        label.items == hidden[key].items and not count_value_edits(hidden[key], label)
        for key, (label, *_) in labeler.train_snapshot(accepted).proposals.items()
        if key not in accepted.items
    )


def measure_service(directory, service, is_validation):
    """Return the figures of `service`. With `is_validation`, the test archive is not read."""
    path = directory / f"{service}-train.tar.xz"
    train = read_corpus(path, service=service)
    if is_validation:
        dialogs = [dialog for index, dialog in enumerate(train) if index % 4]
        train, test = Corpus(dialogs, task=train.task), train[::4]
    else:
        test = read_corpus(directory / f"{service}-test.tar.xz", service=service)
    calls, finder = strip_labels(train), CandidateFinder("en", build_database(train))
    hidden = build_hidden_labels(train, Pool(calls, finder, TODAY), read_spoken_values(path))
    labeler = Labeler(calls, finder, TODAY)
    accepted = annotate_guided(labeler, hidden, BUDGET)
    figures = {
        "training dialogs": len(train),
        "all labels": measure_bot(train, test),
        f"guided, {BUDGET} edits": measure_bot(Corpus(labeler.build_dialogs(accepted)), test),
    }
    guided_figures = {
        "rows read": len(accepted.items),
        "proposals right": measure_proposals(labeler, accepted, hidden),
        "page's estimate": 100 * estimate_accuracy(accepted.spot_checks).accuracy,
    }
    first_keys = {key.call_key for key in list(hidden)[: max(FILE_ORDER_BUDGETS)]}
    labeler = Labeler(calls, finder, TODAY, first_keys)
    in_order = annotate_in_order(labeler, hidden, FILE_ORDER_BUDGETS)
    for budget, accepted in zip(FILE_ORDER_BUDGETS, in_order, strict=True):
        dialogs = labeler.build_dialogs(accepted)
        figures[f"file order, {budget}"] = measure_bot(Corpus(dialogs), test)
    return figures | guided_figures


def main():
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("services", nargs="*", default=SERVICES)
    parser.add_argument("--validation", action="store_true", help="test on training dialogs")
    arguments = parser.parse_args()
    results = {}
    for service in arguments.services:
        results[service] = measure_service(arguments.directory, service, arguments.validation)
        print(service, results[service], file=sys.stderr, flush=True)
    headings = list(results[arguments.services[0]])
    means = [mean(figures[key] for figures in results.values()) for key in headings]
    rows = [[service, *figures.values()] for service, figures in results.items()]
    print_table(["service", *headings], [*rows, ["mean", *means]])


if __name__ == "__main__":
    main()
