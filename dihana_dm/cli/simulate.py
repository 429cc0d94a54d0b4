"""`dihana-dm simulate`."""

import json
from typing import TYPE_CHECKING, Any, Literal

import click
from click.core import ParameterSource

from dihana_dm.cli import options
from dihana_dm.cli.manager_loader import add_manager_options, load_manager

if TYPE_CHECKING:
    from dihana_dm.manager.dialog_manager import DialogManager
    from dihana_dm.simulation import Caller

_EXCLUDED_OPTIONS = {
    "wordings": ("error_rates", "thresholds", "jobs", "dask", "corpus", "html"),
    "html": ("thresholds", "output"),
}
_HTML_OPTIONS = ("compared_models", "wrong_answer_cost")


def _parse_floats(
    ctx: click.Context, param: click.Parameter, arguments: tuple[str, ...]
) -> list[float]:
    try:
        return [float(item) for text in arguments for item in text.split(",")]
    except ValueError as error:
        raise click.BadParameter(f"write numbers from 0 to 1, as in 0.1,0.2: {error}") from None


@click.command("simulate")
@add_manager_options
@click.option("--calls", default=1000, show_default=True, help="The number of calls per row.")
@click.option(
    "--error-rate",
    "error_rates",
    metavar="RATE,...",
    multiple=True,
    default=["0,0.1,0.2,0.3"],
    show_default=True,
    callback=_parse_floats,
    help="The probability that a spoken item is misrecognised.",
)
@click.option(
    "--threshold",
    "thresholds",
    metavar="LEVEL,...",
    multiple=True,
    callback=_parse_floats,
    help="The confidence below which a value is unsure. "
    "By default the manager's own, with 0.5 and 0.9 beside it unless calls are written.",
)
@click.option(
    "--wordings",
    metavar="CORPUS",
    help="Held-out dialogs with text. The callers type their sentences and pursue their goals.",
)
@click.option(
    "--corpus", metavar="CORPUS", help="Logs to fit the callers' goals, habits and errors to."
)
@options.service
@click.option(
    "--html",
    metavar="FILE",
    help="Plot wrong answers against turns, beside two controls. By default at error rate 0.2.",
)
@click.option(
    "--compare",
    "compared_models",
    metavar="MODEL",
    multiple=True,
    help="With --html: another model to plot. It can be repeated.",
)
@click.option(
    "--wrong-answer-cost",
    type=float,
    metavar="TURNS",
    help="With --html: the turns that one wrong answer is as bad as. By default 40.",
)
@click.option("-o", "--output", metavar="FILE", help="Write the calls as a corpus.")
@options.seed
@options.as_json
@options.jobs
@options.dask
def run_simulate(
    model: str | None,
    app: str | None,
    task: str | None,
    policy: str | None,
    nlu: str | Literal[False] | None,
    tracker: str | None,
    nlg: str | Literal[False] | None,
    wordings: str | None,
    corpus: str | None,
    service: str | None,
    html: str | None,
    compared_models: tuple[str, ...],
    wrong_answer_cost: float | None,
    output: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Measure whole calls with simulated callers.

    With no MODEL it trains on the bundled synthetic-dihana.
    """
    from dihana_dm.corpus.reading import read_corpus
    from dihana_dm.corpus.writing import write_corpus
    from dihana_dm.simulation import (
        Caller,
        Simulation,
        TextSimulation,
        fit_caller,
        simulate,
        simulate_text,
    )
    from dihana_dm.utils import file_kinds
    from dihana_dm.utils.files import validate_output_path

    given_names = _validate_options(click.get_current_context())
    inputs = [model, task, wordings, corpus, *compared_models]
    if output:
        validate_output_path(output, inputs, file_kinds.CORPUS)
    if html:
        validate_output_path(html, inputs, file_kinds.HTML_REPORT)
    manager = load_manager(
        model,
        app,
        seed=settings["seed"],
        task=task,
        policy=policy,
        nlu=nlu,
        tracker=tracker,
        nlg=nlg,
    )
    caller = fit_caller(manager, read_corpus(corpus, service=service)) if corpus else Caller()
    if (corpus or html) and "error_rates" not in given_names:
        settings["error_rates"] = [caller.error_rate]
    if html:
        managers = {model or manager.policy.name: manager}
        managers |= {path: load_manager(path, app) for path in compared_models}
        del settings["thresholds"]
        if wrong_answer_cost is not None:
            settings["wrong_answer_cost"] = wrong_answer_cost
        _write_comparison(html, managers, caller, as_json, **settings)
        return
    source_paths = manager.source_paths
    simulation: Simulation | TextSimulation
    if wordings:
        dialogs = read_corpus(wordings, service=service)
        source_paths += dialogs.files
        simulation = simulate_text(manager, dialogs, calls=settings["calls"], seed=settings["seed"])
    else:
        if not (settings["thresholds"] or output):
            settings["thresholds"] = sorted({0.5, manager.task.threshold, 0.9})
        settings |= {"habits": caller.habits, "noise": caller.noise, "goals": caller.goals}
        simulation = simulate(manager, keep_calls=bool(output), **settings)
    if output:
        write_corpus(simulation.corpus, output, source_paths)
        click.echo(f"{output}: {len(simulation.corpus):,} synthetic calls", err=True)
    click.echo(json.dumps(simulation.to_json(), indent=2) if as_json else str(simulation))


def _validate_options(ctx: click.Context) -> set[str]:
    """Return the names of the given parameters, or raise `UsageError` if they conflict."""
    flags = {
        parameter.name: parameter.opts[-1]
        for parameter in ctx.command.params
        if parameter.name and ctx.get_parameter_source(parameter.name) != ParameterSource.DEFAULT
    }
    for name, excluded_names in _EXCLUDED_OPTIONS.items():
        if name in flags and (conflicts := [flags[key] for key in excluded_names if key in flags]):
            raise click.UsageError(f"{flags[name]} cannot be combined with {', '.join(conflicts)}")
    for name in _HTML_OPTIONS:
        if name in flags and "html" not in flags:
            raise click.UsageError(f"{flags[name]} requires --html")
    if "service" in flags and not flags.keys() & {"corpus", "wordings"}:
        raise click.UsageError("--service requires --corpus or --wordings")
    return set(flags)


def _write_comparison(
    path: str,
    managers: dict[str, DialogManager],
    caller: Caller,
    as_json: bool,
    error_rates: list[float],
    **settings: Any,
) -> None:
    from dihana_dm.errors import import_optional
    from dihana_dm.optimization.comparison import compare_managers
    from dihana_dm.optimization.report import render_html
    from dihana_dm.utils import file_kinds
    from dihana_dm.utils.files import open_atomic_writer

    import_optional("jinja2", "report")  # a missing extra fails before the calls are simulated
    comparisons = [
        compare_managers(managers, caller=caller._replace(error_rate=error_rate), **settings)
        for error_rate in error_rates
    ]
    with open_atomic_writer(path, file_kinds.HTML_REPORT) as file:
        file.write(render_html(comparisons).encode())
    data = {"comparisons": [comparison.to_json() for comparison in comparisons]}
    click.echo(json.dumps(data, indent=2) if as_json else "\n\n".join(map(str, comparisons)))
