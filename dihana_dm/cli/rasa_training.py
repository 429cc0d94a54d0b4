"""`dihana-dm train` for a Rasa project."""

import os
import warnings
from collections.abc import Sequence

import click
from click.core import ParameterSource

from dihana_dm.errors import InputError, RasaImportWarning

_APPLICABLE_PARAMETERS = "corpora", "output", "read_only", "seed"


def is_rasa_project(paths: Sequence[str], searches_archives: bool) -> bool:
    """Return whether one of `paths` is a project: a directory, or if allowed an archive.

    Raises:
        InputError: if an archive is unreadable.
    """
    from dihana_dm.rasa.project.files import find_project_files

    return any(
        find_project_files(path) for path in paths if searches_archives or os.path.isdir(path)
    )


def run_rasa_training(paths: Sequence[str], output: str, read_only: Sequence[str]) -> None:
    """Train on the one project in `paths`, save it to `output`, and list what is not carried over.

    `read_only` is as for `DialogManager.from_rasa`.

    Raises:
        InputError: if the project is invalid, or the command has an option that is for logs.
    """
    from dihana_dm.manager.dialog_manager import DialogManager
    from dihana_dm.utils import file_kinds
    from dihana_dm.utils.files import validate_output_path
    from dihana_dm.utils.terminal import escape_control_codes

    if len(paths) > 1:
        raise InputError(f"a Rasa project must be the only input, got {', '.join(paths)}")
    context = click.get_current_context()
    for parameter in context.command.params:
        is_given = context.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE
        if is_given and parameter.name not in _APPLICABLE_PARAMETERS:
            raise InputError(f"{parameter.opts[-1]} does not apply to a Rasa project")
    validate_output_path(output, paths, file_kinds.MODEL)
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", RasaImportWarning)
        manager = DialogManager.from_rasa(paths[0], read_only=read_only)
    manager.save(output)
    click.echo(escape_control_codes(f"{output}: trained on the Rasa project {manager.task.name}"))
    if notices:
        click.echo(f"Not carried over as it is ({len(notices)}):", err=True)
    for notice in notices:
        click.echo(escape_control_codes(f"  {notice.message}"), err=True)
