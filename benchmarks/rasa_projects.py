"""Scores Rasa projects on their own test stories, by the method of `rasa test core`.

    python benchmarks/rasa_projects.py PROJECT... [--rasa PYTHON] [--errors]

PROJECT is a directory or an archive. `--rasa` names the interpreter of an environment with Rasa 3,
which then runs `train core` and `test core` on a copy of each project; that takes minutes. The NLU
is cross-validated on the project's examples. Times are CPU seconds.
"""

import argparse
import json
import random
import sys
import tempfile
from copy import replace
from pathlib import Path

from markdown_tables import print_table
from processes import DIHANA_COMMAND, time_command

from dihana_dm.rasa.core.story_evaluation import evaluate_stories
from dihana_dm.rasa.core.story_memory import StoryMemory
from dihana_dm.rasa.importer import train_project
from dihana_dm.rasa.nlu.entity_extractor import extract_entities
from dihana_dm.rasa.nlu.training import train_parser
from dihana_dm.rasa.project.files import find_project_files
from dihana_dm.rasa.project.reader import read_project

FOLD_COUNT = 5


def format_story_score(results):
    """Return how many of the actions in `results` are predicted correctly."""
    actions = [action for result in results for action in result.actions]
    return f"{sum(action.expected == action.predicted for action in actions)} of {len(actions)}"


def score_stories(path, shows_errors):
    """Return the story scores of the project at `path`, and of its forms and rules alone."""
    project = read_project(path)
    predictor = train_project(project)[0].policy.predictor
    if not (stories := project.read_test_stories()):
        sys.exit(f"{path}: the project has no test stories under tests/")
    results = evaluate_stories(predictor, stories)
    for result in results if shows_errors else ():
        for expected, predicted in result.actions:
            if expected != predicted:
                print(f"{result.source}: expected {expected}, got {predicted}", file=sys.stderr)
    rules_only = replace(predictor, memory=StoryMemory.from_observations([]))
    return format_story_score(results), format_story_score(evaluate_stories(rules_only, stories))


def time_training(path):
    """Return the CPU seconds of `dihana-dm train` on the project at `path`."""
    with tempfile.TemporaryDirectory() as directory:
        return time_command([*DIHANA_COMMAND, "train", path, "-o", f"{directory}/bot.dm"])


def measure_rasa(path, interpreter):
    """Return the score and the training time of Rasa's dialog policies for `path`."""
    with tempfile.TemporaryDirectory() as directory:
        for name, file in find_project_files(path).items():
            (target := Path(directory, name)).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read_bytes())
        command = interpreter, "-m", "rasa"
        seconds = time_command([*command, "train", "core", "--stories", "data"], directory)
        time_command([*command, "test", "core", "-s", "tests", "--no-plot"], directory)
        report = json.loads(Path(directory, "results", "story_report.json").read_text())
    recall, action_count = report["weighted avg"]["recall"], report["weighted avg"]["support"]
    return f"{recall * action_count:.0f} of {action_count}", seconds


def measure_nlu(path):
    """Return cross-validated intent accuracy and entity F1 on the examples of `path`."""
    project = read_project(path)
    examples = random.Random(0).sample(project.nlu_data.examples, len(project.nlu_data.examples))
    correct_count, found, expected = 0, set(), set()
    for fold in range(FOLD_COUNT):
        training = [each for index, each in enumerate(examples) if index % FOLD_COUNT != fold]
        data = replace(project.nlu_data, examples=training)
        parser = train_parser(data, project.domain, project.dimensions, ())
        for text, intent, spans in examples[fold::FOLD_COUNT]:
            predicted, _ = parser.classify_intent(text)
            correct_count += predicted == intent
            extracted = extract_entities(
                text, predicted, parser.settings.lexicon, parser.tagger, []
            )
            found |= {(text, each.start, each.end, each.entity.name) for each in extracted}
            expected |= {(text, each.start, each.end, each.entity.name) for each in spans}
    entity_f1 = 2 * len(found & expected) / (len(found) + len(expected) or 1)
    return 100 * correct_count / len(examples), 100 * entity_f1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--rasa", metavar="PYTHON")
    parser.add_argument("--errors", action="store_true")
    options = parser.parse_args()
    headings = ["Project", "actions right", "forms and rules alone", "% intents right", "entity F1"]
    headings += ["training, s"] + ["Rasa's actions", "Rasa's training, s"] * bool(options.rasa)
    rows = [
        [
            path.name.partition(".")[0],
            *score_stories(path, options.errors),
            *measure_nlu(path),
            time_training(path),
            *(measure_rasa(path, options.rasa) if options.rasa else ()),
        ]
        for path in options.projects
    ]
    print_table(headings, rows)


if __name__ == "__main__":
    main()
