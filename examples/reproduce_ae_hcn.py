"""Tables 3, 4 and 5 and Figure 2 of Lee and Shalyminov (ICASSP 2019), with two more policies.

    python examples/reproduce_ae_hcn.py --babi babi/ --gm sim-M/ --gr sim-R/ \\
        --pool kvret.txt --pool clinc.txt --interjections interjections.txt

The tables are printed as Markdown. docs/public-corpora.md says where the corpora come from, and
docs/results.md which figures compare with the paper's.
"""

import argparse
from copy import replace
from pathlib import Path

import numpy as np

from dihana_dm import evaluate, read_corpus
from dihana_dm.corpus.augment import augment, read_utterances
from dihana_dm.dialog.words import words
from dihana_dm.evaluation.measures import detection, percent
from dihana_dm.policies.neural import (
    AeHcn,
    AeHcnCnn,
    AeHcnIndep,
    Hcn,
    HcnPlus,
    Reconstruction,
    Settings,
)
from dihana_dm.training.task_inference import infer_task

FILE_PATTERNS = {
    "bAbI6": ("*task6*trn.txt", "*task6*tst.txt"),
    "GR": ("train.json*", "test.json*"),
    "GM": ("train.json*", "test.json*"),
}
THRESHOLDS = (2, 3, 4, 5, 6, 7, 8, 9, 10)
COUNTERFEIT_RATES = (0.05, 0.10, 0.15, 0.20, 0.25, 0.30)
QUICK_SETTINGS = {
    "epochs": 1,
    "autoencoder_size": 16,
    "hidden_size": 16,
    "filters": 8,
    "members": 1,
}


class Experiment:
    """One corpus with its two test sets, and the autoencoder that all its models share."""

    def __init__(self, name, directory, options):
        self.name, self.settings = name, QUICK_SETTINGS if options.quick else {}
        train, test = (
            read_corpus(find_single_file(directory, pattern)) for pattern in FILE_PATTERNS[name]
        )
        self.train, self.test = (train[:60], test[:10]) if options.quick else (train, test)
        pool = [utterance for path in options.pool for utterance in read_utterances(path)]
        self.test_ood = augment(self.test, pool, read_utterances(options.interjections))
        self.ood_mask = np.array([turn.out_of_domain for turn in self.test_ood.turns()])
        # The paper keeps every word, and these public corpora have no caller to protect.
        self.task = replace(self.train.task or infer_task(self.train), min_dialog_count=1)
        texts = [turn.user.text for turn in self.train.turns()]
        all_words = {word for text in texts for word in words(text)}
        self.reconstruction = Reconstruction.fit(texts, Settings(**self.settings), all_words)

    def create_autoencoder_policy(self, policy_class, **settings):
        """Return a `policy_class` instance with `settings` and the shared autoencoder."""
        return policy_class(reconstruction=self.reconstruction, **self.settings, **settings)

    def evaluate_policy(self, policy):
        """Train `policy` once, and return its answer records on Test and on Test-OOD."""
        result = evaluate(
            self.train, test=self.test + self.test_ood, task=self.task, policies={"policy": policy}
        )
        return np.split(result.policies["policy"].as_given, [self.test.turn_count])

    def compute_ood_f1(self, flagged):
        """Return the F1 of `flagged`, the out-of-domain predictions on Test-OOD."""
        return detection(self.ood_mask, flagged)["ood_f1"]

    def compute_reconstruction_scores(self):
        """Return the reconstruction score of each turn of Test-OOD."""
        return np.array(
            [self.reconstruction.score(turn.user.text) for turn in self.test_ood.turns()]
        )


def find_single_file(directory, pattern):
    """Return the only file in `directory` that matches `pattern`, or exit."""
    paths = sorted(directory.glob(pattern))
    if len(paths) != 1:
        raise SystemExit(f"{directory}: expected one file matching {pattern}, found {len(paths)}")
    return paths[0]


def print_row(*cells):
    """Print `cells` as a Markdown table row."""
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_heading(title, *columns):
    """Print `title` and a Markdown table header with `columns`."""
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_table_3(experiment):
    """Print each policy's scores in `experiment`, and return their answer records."""
    policies = {
        "hcn": Hcn(**experiment.settings),
        "ae-hcn-indep": experiment.create_autoencoder_policy(AeHcnIndep),
        "ae-hcn": experiment.create_autoencoder_policy(AeHcn),
        "ae-hcn-cnn": experiment.create_autoencoder_policy(AeHcnCnn),
        "hcn-plus": HcnPlus(**experiment.settings),
        "blend": "blend",
    }
    columns = "Test top-1", "top-3", "Test-OOD top-1", "top-3", "OOD F1", "false fallbacks on Test"
    print_heading(f"Table 3: {experiment.name}", "policy", *columns)
    results = {}
    for name, policy in policies.items():
        test_answers, ood_answers = results[name] = experiment.evaluate_policy(policy)
        accuracies = (
            percent(part[measure])
            for part in (test_answers, ood_answers)
            for measure in ("exact", "top3")
        )
        print_row(
            name,
            *accuracies,
            experiment.compute_ood_f1(ood_answers["fell_back"]),
            percent(test_answers["fell_back"]),
        )
    return results


def print_table_4(experiment, hcn_answers):
    """Print AE-HCN-Indep by threshold. It is HCN plus a threshold, so it reuses `hcn_answers`."""
    print_heading("Table 4: ae-hcn-indep on bAbI6", "threshold", "Test-OOD top-1", "OOD F1")
    scores = experiment.compute_reconstruction_scores()
    for threshold in sorted((experiment.reconstruction.highest, *THRESHOLDS)):
        flagged = scores > threshold
        exact = np.where(flagged, experiment.ood_mask, hcn_answers["exact"])
        print_row(threshold, percent(exact), experiment.compute_ood_f1(flagged))


def print_table_5(experiment, default_rate_answers):
    """Print AE-HCN-CNN by counterfeit rate, reusing `default_rate_answers`."""
    columns = "counterfeit rate", "Test top-1", "Test-OOD top-1", "OOD F1"
    print_heading("Table 5: ae-hcn-cnn on bAbI6", *columns)
    for rate in COUNTERFEIT_RATES:
        policy = experiment.create_autoencoder_policy(AeHcnCnn, counterfeit_rate=rate)
        is_default = rate == Settings().counterfeit_rate
        test_answers, ood_answers = (
            default_rate_answers if is_default else experiment.evaluate_policy(policy)
        )
        f1 = experiment.compute_ood_f1(ood_answers["fell_back"])
        print_row(f"{rate:.0%}", percent(test_answers["exact"]), percent(ood_answers["exact"]), f1)


def render_figure_2(experiment):
    """Return SVG histograms of the reconstruction scores in `experiment`."""
    scores, edges = experiment.compute_reconstruction_scores(), np.arange(0, 16.1, 0.25)
    x_positions = 20 + 40 * edges
    parts = []
    for top, name, mask, color in (
        (20, "in domain, with and without interjections", ~experiment.ood_mask, "#2b6cb0"),
        (150, "out of domain", experiment.ood_mask, "#c05621"),
    ):
        counts = np.histogram(scores[mask & (scores > 0)].clip(max=edges[-1]), edges)[0]
        heights = 100 * np.sqrt(counts / counts.max())
        parts.append(f'<text x="660" y="{top}" text-anchor="end">{name}: {counts.sum():,}</text>')
        parts += (
            f'<rect x="{x:g}" y="{top + 110 - height:.1f}" width="9" height="{height:.1f}" '
            f'fill="{color}"/>'
            for x, height in zip(x_positions, heights, strict=False)
        )
    parts += (f'<text x="{16 + 40 * tick}" y="277">{tick}</text>' for tick in range(0, 17, 2))
    threshold_x = 20 + 40 * experiment.reconstruction.highest
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 305" font-family="sans-serif" '
        f'font-size="13"><rect width="680" height="305" fill="white"/>{"".join(parts)}'
        f'<path d="M{threshold_x:.0f} 10V260" stroke="black" stroke-dasharray="4"/>'
        '<text x="340" y="297" text-anchor="middle">reconstruction score (dashed: the highest in '
        "training; heights are square roots of counts)</text></svg>\n"
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for corpus in "babi", "gm", "gr":
        parser.add_argument(f"--{corpus}", type=Path, metavar="DIRECTORY")
    parser.add_argument("--pool", action="append", required=True, metavar="FILE")
    parser.add_argument("--interjections", required=True, metavar="FILE")
    parser.add_argument("--figure", type=Path, default="figure-2.svg", metavar="FILE")
    parser.add_argument("--quick", action="store_true", help="tiny networks, on a few dialogs")
    options = parser.parse_args(arguments)
    directories = {"GM": options.gm, "GR": options.gr, "bAbI6": options.babi}
    if not any(directories.values()):
        parser.error("name at least one of --babi, --gm and --gr")
    for name, directory in directories.items():
        if directory:
            experiment = Experiment(name, directory, options)
            results = print_table_3(experiment)
            if name == "bAbI6":
                print_table_4(experiment, results["hcn"][1])
                options.figure.write_text(render_figure_2(experiment), encoding="utf-8")
                print_table_5(experiment, results["ae-hcn-cnn"])


if __name__ == "__main__":
    main()
