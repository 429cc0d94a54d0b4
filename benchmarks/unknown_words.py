"""Out-of-domain F1 of the default manager, beside rules that only count unknown words.

python benchmarks/unknown_words.py TRAIN TEST --pool FILE... --interjections FILE
"""

import argparse
import re

import numpy as np
from markdown_tables import print_table

from dihana_dm import evaluate, read_corpus
from dihana_dm.corpus.augment import augment, read_utterances
from dihana_dm.dialog.words import words
from dihana_dm.evaluation.measures import detection


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--pool", action="append", required=True)
    parser.add_argument("--interjections", required=True)
    options = parser.parse_args()
    train = read_corpus(options.train)
    pool = [utterance for path in options.pool for utterance in read_utterances(path)]
    test = augment(read_corpus(options.test), pool, read_utterances(options.interjections))
    known_words = {word for turn in train.turns() for word in words(turn.user.text)}
    token_lists = [words(turn.user.text) for turn in test.turns()]
    counts = np.array([sum(word not in known_words for word in tokens) for tokens in token_lists])
    shares = counts / np.array([len(tokens) or 1 for tokens in token_lists])
    # An interjection precedes a valid request, so one rule reads only the last sentence.
    last_sentences = (re.split(r"[.!?] ", turn.user.text)[-1] for turn in test.turns())
    rules = {
        "an unknown word in the last sentence": np.array(
            [not known_words.issuperset(words(text)) for text in last_sentences]
        ),
        **{f"at least {count} unknown words": counts >= count for count in (1, 2, 3)},
        **{f"at least {share:.0%} unknown words": shares >= share for share in (0.1, 0.2, 0.3)},
    }
    truth = np.array([turn.out_of_domain for turn in test.turns()])
    scores = {name: detection(truth, flagged)["ood_f1"] for name, flagged in rules.items()}
    best_rule = max(scores, key=scores.get)
    default_score = evaluate(train, test=test).to_json()["policies"]["blend"]["ood_f1"]
    rows = [[f"best rule: {best_rule}", scores[best_rule]], ["default manager", default_score]]
    print_table(["Detector", "F1"], rows)


if __name__ == "__main__":
    main()
