"""Measure the default manager on multi-service SGD, beside a linear classifier.

python benchmarks/domains.py TRAIN TEST
"""

import argparse
from collections import Counter

from markdown_tables import print_table

from dihana_dm import Corpus, DialogManager, UserTurn, read_corpus, simulate

CALL_COUNT = 500
BASELINE = "sklearn"  # logistic regression


def get_frame(turn: UserTurn) -> tuple[object, ...]:
    """Return the items of `turn`, without confidences and letter case."""
    values = {name: item.value.casefold() for name, item in turn.attributes.items()}
    return set(turn.acts), set(turn.concepts), values


def replay_corpus(manager: DialogManager, corpus: Corpus) -> dict[str, float]:
    """Return the percentage of the turns of `corpus` in each outcome class."""
    counts: Counter[str] = Counter()
    for dialog in corpus:
        state, _ = manager.pipeline.open_call(dialog.defaults, dialog.today)
        for turn in dialog.turns:
            is_understood = False
            if manager.pipeline.language.nlu:
                state, parsed = manager.understand(state, turn.user.text)
                is_understood = get_frame(parsed) == get_frame(turn.user)
            state = manager.observe(state, turn.user)
            acts = set(manager.decide(state).answer.label.acts), set(turn.answer.label.acts)
            kinds = {act.kind for act in acts[0] ^ acts[1]}
            counts["answers exactly right, from frames"] += not kinds
            counts["wrong only in whether an offer states the count"] += kinds == {"Inform-Count"}
            counts["wrong only in which slots are asked for"] += kinds == {"Question"}
            if manager.pipeline.language.nlu:
                counts["frames exactly right, from text"] += is_understood
            state = manager.pipeline.commit_answer(state, turn.answer, turn.answer_values)
            state = state._replace(outcome=None)
    return {name: 100 * count / corpus.turn_count for name, count in counts.items()}


def main() -> None:
    """Print the percentages for each policy."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    arguments = parser.parse_args()
    train, test = read_corpus(arguments.train), read_corpus(arguments.test)
    if train.task is None or not train.task.domains:
        parser.error(f"train must have a schema with several services, got {arguments.train}")
    columns = {}
    for policy, nlu in ("blend", None), (BASELINE, False):
        manager = DialogManager(policy=policy, nlu=nlu, nlg=False).fit(train)
        (run,) = simulate(manager, calls=CALL_COUNT, error_rates=[0]).runs
        success = {f"simulated success without noise, {CALL_COUNT} calls": float(run.success)}
        columns[f"`{policy}`, %"] = replay_corpus(manager, test) | success
    names = next(iter(columns.values()))
    rows = [[name, *(column.get(name) for column in columns.values())] for name in names]
    print_table(["Measure", *columns], rows)


if __name__ == "__main__":
    main()
