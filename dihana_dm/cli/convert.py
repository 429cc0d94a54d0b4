"""`dihana-dm convert`."""

import click

from dihana_dm.cli import options


@click.command("convert")
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="A .jsonl, .csv or .tsv file.")
@options.corpus_format
@options.service
def run_convert(
    corpora: tuple[str, ...], output: str, format: str | None, service: str | None
) -> None:
    """Write any corpus as JSON Lines or as a table of turns."""
    from dihana_dm.corpus.reading import load_corpus
    from dihana_dm.corpus.writing import write_corpus
    from dihana_dm.utils.files import validate_output_path

    corpus = load_corpus(corpora, format, service)
    validate_output_path(output, [*corpora, *corpus.files])
    write_corpus(corpus, output)
    click.echo(f"{output}: {len(corpus):,} dialogs, {corpus.turn_count:,} turns", err=True)
    if corpus.task:
        note = "is not part of the file; `dihana-dm check --write-task` saves it"
        click.echo(f"The corpus's task, {corpus.task.name}, {note}.", err=True)
