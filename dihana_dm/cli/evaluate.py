"""`dihana-dm evaluate`."""

import json
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from dihana_dm.cli import options
from dihana_dm.cli.database_options import add_database_options, open_database
from dihana_dm.errors import InputError, import_optional
from dihana_dm.policies.registry import DEFAULT_POLICY
from dihana_dm.utils import file_kinds

if TYPE_CHECKING:
    from dihana_dm.evaluation.result import Evaluation

_STANDARD_OUTPUT = "-"
_TABLE_FORMATS = ("markdown", "latex", "csv")
_OUTPUT_KINDS = file_kinds.SCORE_TABLES | {
    "html": file_kinds.HTML_REPORT,
    "predictions": file_kinds.PREDICTIONS,
}


def _build_output_option(name: str, description: str) -> Callable[[Any], Any]:
    suffix = "; - prints it" if name in _TABLE_FORMATS else ""
    return click.option(f"--{name}", metavar="FILE", help=f"Write {description}{suffix}.")


def _parse_seeds(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(seed) for seed in text.replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter(f"expected integers such as 0,1,2, got {text!r}") from None


@click.command("evaluate")
@click.argument("corpora", metavar="[CORPUS]...", nargs=-1)
@click.option("--test", metavar="CORPUS", help="Test on this, and train on all of the rest.")
@options.task
@click.option(
    "--policy",
    "policies",
    metavar="NAME",
    multiple=True,
    default=[DEFAULT_POLICY],
    show_default=True,
    help="Repeat it to compare policies.",
)
@click.option(
    "--model",
    "models",
    metavar="MODEL",
    multiple=True,
    help="Test this saved model on the whole corpus, with no training. Repeat it to compare.",
)
@click.option(
    "--input",
    type=click.Choice(["frames", "text"]),
    default="frames",
    show_default=True,
    help="With text, the tracker and the policy get what the NLU finds in the caller's words.",
)
@click.option("--nlu", metavar="NAME", help="The NLU for --input text, as for train.")
@click.option("--tracker", metavar="NAME", help="The state tracker of every policy, as for train.")
@add_database_options
@options.decoding
@click.option("--folds", default=5, show_default=True, help="The number of folds.")
@click.option(
    "--split",
    type=click.Choice(["dialog", "group", "turn"]),
    default="dialog",
    show_default=True,
    help="The unit that is never split across folds.",
)
@options.seed
@click.option(
    "--seeds",
    metavar="N,N,...",
    callback=_parse_seeds,
    help="Repeat the evaluation with each seed, and add the mean and standard deviation.",
)
@click.option(
    "--curve", is_flag=True, help="Add a learning curve over the number of training dialogs."
)
@click.option(
    "--fail-under",
    metavar="[MEASURE=]PERCENT",
    multiple=True,
    help="Exit with status 1 if a policy scores less. By default the measure is exact.",
)
@options.as_json
@_build_output_option("html", "the whole report as one page")
@_build_output_option("markdown", "the table in Markdown")
@_build_output_option("latex", "the table in LaTeX")
@_build_output_option("csv", "the table as CSV")
@_build_output_option("predictions", "the answer to every turn, as .csv or .jsonl")
@options.corpus_format
@options.service
@options.jobs
@options.dask
def run_evaluate(
    corpora: tuple[str, ...],
    test: str | None,
    policies: tuple[str, ...],
    models: tuple[str, ...],
    fail_under: tuple[str, ...],
    as_json: bool,
    format: str | None,
    service: str | None,
    database: str | None,
    table: str | None,
    columns: tuple[str, ...],
    **settings: Any,
) -> None:
    """Score policies or saved models against logged calls.

    With no CORPUS it uses the bundled synthetic-dihana.
    """
    from dihana_dm.corpus.reading import DEFAULT_CORPUS, load_corpus
    from dihana_dm.evaluation.evaluate import DEFAULT_MAX_EXPLANATIONS, evaluate
    from dihana_dm.evaluation.reports.terminal import format_summary
    from dihana_dm.evaluation.thresholds import ScoreThreshold
    from dihana_dm.utils.files import validate_output_path
    from dihana_dm.utils.terminal import escape_control_codes

    floors = [ScoreThreshold.from_text(floor) for floor in fail_under]
    paths_by_format = {
        name: settings.pop(name) for name in ("html", *_TABLE_FORMATS, "predictions")
    }
    outputs = {name: path for name, path in paths_by_format.items() if path is not None}
    _validate_outputs(outputs, as_json)
    corpus = load_corpus(corpora or DEFAULT_CORPUS, format, service)
    test_corpus = None if test is None else load_corpus(test, format, service)
    for name, path in outputs.items():
        inputs = [
            *corpora,
            *models,
            test,
            database,
            settings["task"],
            *corpus.files,
            *(test_corpus.files if test_corpus else ()),
        ]
        validate_output_path(path, inputs, _OUTPUT_KINDS[name])

    evaluation = evaluate(
        corpus,
        test=test_corpus,
        policies=list(dict.fromkeys(policies)),
        models=list(models) or None,
        backend=open_database(database, table, columns),
        explained=DEFAULT_MAX_EXPLANATIONS if "html" in outputs else 0,
        **settings,
    )
    if as_json:
        click.echo(json.dumps(evaluation.to_json(), indent=2))
    elif _STANDARD_OUTPUT not in outputs.values():
        click.echo(format_summary(evaluation.to_json(), styled=sys.stdout.isatty()))
    for name, path in outputs.items():
        _write_output(evaluation, name, path)
    if shortfalls := [message for floor in floors for message in floor.find_failures(evaluation)]:
        click.echo(escape_control_codes("\n".join(["", *shortfalls])), err=True)
        sys.exit(1)


def _validate_outputs(outputs: dict[str, str], as_json: bool) -> None:
    """Reject invalid `outputs` before the evaluation starts, because it may take long."""
    option_by_destination = {_STANDARD_OUTPUT: "json"} if as_json else {}
    for name, path in outputs.items():
        is_stdout = path == _STANDARD_OUTPUT
        destination = path if is_stdout else os.path.realpath(path)
        if is_stdout and name not in _TABLE_FORMATS:
            raise InputError(f"--{name} needs the name of a file, got {path!r}")
        if (other := option_by_destination.setdefault(destination, name)) != name:
            raise InputError(f"--{other} and --{name} would both write to {path}")
        if not is_stdout and (
            os.path.isdir(destination) or not os.path.isdir(os.path.dirname(destination))
        ):
            raise InputError(f"{path}: --{name} needs the name of a file in an existing directory")
    if "html" in outputs:
        import_optional("jinja2", "report")
        import_optional("matplotlib", "report")


def _write_output(evaluation: Evaluation, name: str, path: str) -> None:
    from dihana_dm.utils.files import open_atomic_writer

    if path == _STANDARD_OUTPUT:
        click.echo(getattr(evaluation, f"to_{name}")(), nl=False)
        return
    if name in _TABLE_FORMATS:
        with open_atomic_writer(path, _OUTPUT_KINDS[name], evaluation.source_paths) as file:
            file.write(getattr(evaluation, f"to_{name}")().encode(errors="backslashreplace"))
    else:
        getattr(evaluation, f"write_{name}")(path)
    click.echo(f"Wrote {path}", err=True)
