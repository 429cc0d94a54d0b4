"""`dihana-dm train`."""

from typing import TYPE_CHECKING, Any

import click

from dihana_dm.cli import options
from dihana_dm.cli.database_options import add_database_options, open_database
from dihana_dm.cli.rasa_training import is_rasa_project, run_rasa_training
from dihana_dm.errors import InputError
from dihana_dm.policies.registry import DEFAULT_POLICY

if TYPE_CHECKING:
    from dihana_dm.corpus.corpus import Corpus
    from dihana_dm.manager.dialog_manager import DialogManager


@click.command("train")
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@add_database_options
@options.task
@click.option(
    "--policy", metavar="NAME", default=DEFAULT_POLICY, show_default=True, help="The policy."
)
@options.decoding
@options.stages
@click.option(
    "--phrases", metavar="FILE", help="A phrase file to use, such as one from `dihana-dm phrases`."
)
@click.option(
    "--min-dialog-count",
    type=click.IntRange(1),
    metavar="N",
    help="The number of dialogs in which a word must occur to enter the model. By default 3.",
)
@click.option(
    "--read-only",
    metavar="ACTION",
    multiple=True,
    help="For a Rasa project: a custom action that has no side effect, and so runs without a "
    "yes. * matches any characters.",
)
@options.seed
@options.corpus_format
@options.service
def run_train(
    corpora: tuple[str, ...],
    output: str,
    database: str | None,
    table: str | None,
    columns: tuple[str, ...],
    task: str | None,
    policy: str,
    read_only: tuple[str, ...],
    seed: int,
    format: str | None,
    service: str | None,
    **stages: Any,
) -> None:
    """Train a manager on logged calls or on a Rasa project, and save it.

    If the output is a model with a declared task that the logs fit, and no other task is given,
    its task, languages and backend are kept.
    """
    from dihana_dm.corpus.reading import load_corpus
    from dihana_dm.manager.dialog_manager import DialogManager
    from dihana_dm.training.nlu_training import list_nlu_warnings
    from dihana_dm.utils import file_kinds
    from dihana_dm.utils.files import validate_output_path
    from dihana_dm.utils.progress import show_progress
    from dihana_dm.utils.terminal import escape_control_codes

    if is_rasa_project(corpora, searches_archives=bool(read_only)):
        return run_rasa_training(corpora, output, read_only)
    if read_only:
        raise InputError(f"--read-only needs a Rasa project, got {', '.join(corpora)}")
    backend = open_database(database, table, columns)
    manager = DialogManager(task, policy, backend=backend, seed=seed, **stages)
    try:
        corpus = load_corpus(corpora, format, service)
    except InputError:
        # Archives are searched only now, so that a corpus is not decompressed twice.
        if not is_rasa_project(corpora, searches_archives=True):
            raise
        return run_rasa_training(corpora, output, read_only)
    validate_output_path(
        output, [*corpora, *corpus.files, task, database, stages["phrases"]], file_kinds.MODEL
    )
    if not (task or corpus.task) and (previous := _load_retrained_model(output, corpus)):
        manager.inherit_task(previous)
        kept_parts = "task and backend" if backend is None and previous.backend else "task"
        notice = f"Keeping the {kept_parts} of {output}; delete it first to infer a new task."
        click.echo(escape_control_codes(notice), err=True)
    with show_progress("Training"):
        manager.fit(corpus).save(output)
    click.echo(
        f"{output}: {manager.policy.name}, trained on {corpus.name} ({len(corpus):,} dialogs, "
        f"{corpus.turn_count:,} turns; task: {manager.task.name})"
    )
    messages = [] if stages["nlu"] is False else [*list_nlu_warnings(manager.pipeline.language.nlu)]
    if manager.pipeline.language.nlg is None and stages["nlg"] is None:
        messages.append(
            "no turn has answer_text, so the answers have no words; "
            "add it, or pass --phrases FILE or, for plain sentences, --nlg induced"
        )
    for message in messages:
        click.echo(escape_control_codes(f"Warning: {message}."), err=True)


def _load_retrained_model(path: str, corpus: Corpus) -> DialogManager | None:
    """Return the model at `path` if it has a declared task that `corpus` fits."""
    from dihana_dm.errors import DihanaError
    from dihana_dm.manager.dialog_manager import DialogManager
    from dihana_dm.training.replay import replay_dialogs, sample_corpus

    try:
        previous = DialogManager.load(path)
        if previous.task.inferred:
            return None
        replay_dialogs(previous.task, sample_corpus(corpus))
    except DihanaError:  # there is no model yet, or it belongs to other calls
        return None
    return previous
