"""`dihana-dm test` for Rasa's test stories."""

from collections.abc import Sequence
from functools import partial
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dihana_dm.errors import InputError

if TYPE_CHECKING:
    from dihana_dm.manager.dialog_manager import DialogManager


def find_story_files(path: str) -> list[Path]:
    """Return `path` if it is a YAML file, or else the YAML files of a directory without TOML.

    For a project's directory, they are those under its `tests`.
    """
    location = Path(path)
    if not location.is_dir():
        return [location] if location.suffix.lower() in (".yml", ".yaml") else []
    if any(location.glob("domain*")):
        location /= "tests"
    elif any(location.rglob("*.toml")):
        return []
    return sorted(location.rglob("*.y*ml", case_sensitive=False))


def run_test_stories(manager: DialogManager, paths: Sequence[Path]) -> bool:
    """Print each wrong prediction of `manager` on the stories in `paths`, and the totals.

    Returns:
        Whether every story was run, and passed.

    Raises:
        InputError: if `manager` is not of a Rasa project, or `paths` have no valid story.
    """
    from dihana_dm.corpus.files import CorpusFile
    from dihana_dm.rasa.core.story_evaluation import evaluate_stories
    from dihana_dm.rasa.policy import RasaPolicy
    from dihana_dm.rasa.project.reader import parse_project_file
    from dihana_dm.rasa.project.story_reader import StoryReader
    from dihana_dm.rasa.project.yaml_reader import Notice
    from dihana_dm.utils.files import translate_file_errors
    from dihana_dm.utils.terminal import escape_control_codes

    if not isinstance(policy := manager.policy, RasaPolicy):
        raise InputError(f"{paths[0]}: test stories need a model of a Rasa project")
    notices: list[Notice] = []
    reader, stories, story_count = StoryReader(policy.predictor.domain, notices), [], 0
    for path in paths:
        with translate_file_errors(path):
            file = CorpusFile(str(path), str(path), partial(FileIO, path))
            section = parse_project_file(str(path), file).get_child("stories")
        stories += reader.read_stories(section)
        story_count += len(section.get_items())
    if not story_count:
        raise InputError(f"{paths[0]}: expected test stories under the key `stories`")
    results = evaluate_stories(policy.predictor, stories)
    failures = [result for result in results if not result.is_correct]
    lines = list(map(str, notices))
    for failure in failures:
        lines.append(f"FAILED {failure.source}")
        lines += [
            f"   action {number}: expected {action.expected}, got {action.predicted}"
            for number, action in enumerate(failure.actions, 1)
            if action.expected != action.predicted
        ]
    outcomes = [each.expected == each.predicted for result in results for each in result.actions]
    skipped_count = story_count - len(stories)
    lines.append(
        f"{len(results) - len(failures)} passed, {len(failures)} failed, {skipped_count} skipped; "
        f"{sum(outcomes)} of {len(outcomes)} actions are right"
    )
    click.echo(escape_control_codes("\n".join(lines)))
    return not (failures or skipped_count)
