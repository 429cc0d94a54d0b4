"""Table 2 of Griol et al.: five folds by turn, with no guard, on unseen situations.

Run `python examples/table2.py [CORPUS...]`. Several files are joined into one corpus.
"""

import sys

from dihana_dm import evaluate

MEASURES = ("exact", "strategy", "correct")
PUBLISHED_SCORES = {
    "nb": (56.3, 75.2, 88.5),
    "bigram": (25.7, 35.0, 45.7),
    "trigram": (28.7, 40.7, 51.2),
    "mggi": (44.8, 66.1, 75.7),
}


def format_scores(name, scores, published=()):
    """Return the row for the policy `name`, with its `scores` and the `published` ones."""
    cells = []
    for measure in MEASURES:
        low, high = scores["intervals"][measure]
        cells.append(f"{scores[measure]:.1f} ±{(high - low) / 2:.1f}")
    return format_row(name, cells, " / ".join(map(str, published)))


def format_row(name, cells, last_cell):
    """Return `name`, `cells` and `last_cell` as an aligned row of a Markdown table."""
    return f"| {name:<12} |{''.join(f'{cell:>11} |' for cell in cells)} {last_cell:<18} |"


def main(corpus):
    policies = [*PUBLISHED_SCORES, "nearest"]
    summary = evaluate(corpus, task="dihana", policies=policies, split="turn").to_json()
    corpus_summary, reference = summary["corpus"], summary["reference"]["unseen"]
    print("{turns:,} turns, {answers} answers,".format_map(corpus_summary))
    print(f"{reference['turns']:,} unseen situations ({summary['unseen_share']:.1f}%).\n")
    if not reference["turns"]:
        return
    print(format_row("", [f"%{measure}" for measure in MEASURES], "published"))
    print(format_row("---", ["--:"] * len(MEASURES), "---"))
    for name, scores in summary["policies"].items():
        print(format_scores(name, scores["unguarded"]["unseen"], PUBLISHED_SCORES.get(name, ())))
    print(format_scores("corpus's own", reference))


if __name__ == "__main__":
    main(sys.argv[1:] or "synthetic-dihana")
