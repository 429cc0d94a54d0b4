"""`dihana-dm test`."""

from typing import TYPE_CHECKING

import click

from dihana_dm.cli.rasa_testing import find_story_files, run_test_stories
from dihana_dm.cli.runtime_loader import get_default_overrides, load_runtime_manager
from dihana_dm.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from dihana_dm.manager.dialog_manager import DialogManager
    from dihana_dm.testing.dialogs.cases import DialogCase
    from dihana_dm.testing.dialogs.runner import DialogResult


@click.command("test")
@click.argument("model")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--app",
    metavar="MODULE:NAME",
    help="A function that loads a model from its path, with your rules, backend and actions.",
)
@click.option("--baseline", metavar="OLD_MODEL", help="Also list what differs from this model.")
@click.option("--junit", metavar="FILE", help="Write the results as JUnit XML.")
@click.option("--language", metavar="NAME", help="The language of tests that do not name one.")
def run_test(
    model: str,
    files: tuple[str, ...],
    app: str | None,
    baseline: str | None,
    junit: str | None,
    language: str | None,
) -> None:
    """Run the dialog tests in TOML files or directories through the whole pipeline.

    Actions are stubbed unless --app supplies them. FILE may also be Rasa's test stories, or their
    project. The exit status is 1 if a test fails.
    """
    from dihana_dm.testing.dialogs import reports
    from dihana_dm.testing.dialogs.cases import read_dialog_tests
    from dihana_dm.utils.file_kinds import JUNIT_REPORT
    from dihana_dm.utils.files import open_atomic_writer, validate_output_path
    from dihana_dm.utils.terminal import escape_control_codes

    story_files = list(map(find_story_files, files))
    if any(story_files):
        if baseline or junit or not all(story_files):
            raise InputError(
                "test stories cannot be combined with TOML tests, --baseline or --junit"
            )
        manager = load_runtime_manager(model, app, language=language)
        is_passed = run_test_stories(manager, [path for paths in story_files for path in paths])
        raise click.exceptions.Exit(0 if is_passed else 1)
    cases = [case for file in files for case in read_dialog_tests(file)]
    input_paths = [model, *{case.file for case in cases}]
    if junit:
        validate_output_path(junit, input_paths, JUNIT_REPORT)
    results = _run_cases(load_runtime_manager(model, app, language=language), cases)
    if junit:
        with open_atomic_writer(junit, JUNIT_REPORT, input_paths) as file:
            file.write(reports.format_junit(results))
    if baseline:
        baseline_results = _run_cases(load_runtime_manager(baseline, app, language=language), cases)
        click.echo(escape_control_codes(reports.format_changes(baseline_results, results)) + "\n")
    click.echo(escape_control_codes(reports.format_results(results)))
    if not all(result.passed for result in results):
        raise click.exceptions.Exit(1)


def _run_cases(manager: DialogManager, cases: Sequence[DialogCase]) -> list[DialogResult]:
    from dihana_dm.testing.dialogs.runner import run_dialog_tests
    from dihana_dm.utils.progress import track_progress

    defaults = get_default_overrides(manager)
    progress = track_progress(cases, "Running dialog tests", len(cases))
    return list(run_dialog_tests(manager, progress, defaults))
