"""`dihana-dm optimize`."""

import json
from typing import TYPE_CHECKING

import click

from dihana_dm.cli import options
from dihana_dm.cli.manager_loader import load_manager

if TYPE_CHECKING:
    from dihana_dm.utils.parallel import Jobs


@click.command("optimize")
@click.argument("model")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model to write.")
@click.option(
    "--app",
    metavar="MODULE:NAME",
    help="A function that receives the MODEL's path, and loads it with your rules or backend.",
)
@click.option(
    "--wrong-answer-cost",
    type=float,
    metavar="TURNS",
    help="The number of turns that one wrong answer is as bad as. By default 40.",
)
@click.option("--corpus", metavar="CORPUS", help="Logs to fit the typical caller to.")
@options.service
@click.option(
    "--error-rate",
    type=float,
    metavar="RATE",
    help="The typical probability that an item is misrecognised. By default the corpus's, or 0.2.",
)
@click.option("--calls", type=int, help="The maximum number of simulated calls. By default 15,000.")
@options.seed
@options.as_json
@options.jobs
@options.dask
def run_optimize(
    model: str,
    output: str,
    app: str | None,
    wrong_answer_cost: float | None,
    corpus: str | None,
    service: str | None,
    error_rate: float | None,
    calls: int | None,
    seed: int,
    as_json: bool,
    jobs: Jobs,
    dask: str | None,
) -> None:
    """Learn from simulated callers when to confirm and what to ask.

    The output keeps the MODEL's policy unless the new one is better on held-out callers.
    """
    from dihana_dm.corpus.reading import read_corpus
    from dihana_dm.optimization.optimizer import DEFAULT_CALLS, create_caller, run_optimization
    from dihana_dm.simulation.metrics import DEFAULT_WRONG_ANSWER_COST
    from dihana_dm.utils import file_kinds
    from dihana_dm.utils.files import validate_output_path
    from dihana_dm.utils.parallel import Workers

    if service and corpus is None:
        raise click.UsageError("--service requires --corpus")
    validate_output_path(output, [model, corpus], file_kinds.MODEL)
    workers, manager = Workers(jobs, dask), load_manager(model, app)
    logs = None if corpus is None else read_corpus(corpus, service=service)
    optimization = run_optimization(
        manager,
        create_caller(manager, logs, error_rate),
        DEFAULT_WRONG_ANSWER_COST if wrong_answer_cost is None else wrong_answer_cost,
        DEFAULT_CALLS if calls is None else calls,
        seed,
        workers,
    )
    optimization.manager.save(output)
    click.echo(json.dumps(optimization.to_json(), indent=2) if as_json else str(optimization))
