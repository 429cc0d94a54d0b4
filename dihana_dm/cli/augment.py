"""`dihana-dm augment`."""

import click

from dihana_dm.cli import options


@click.command("augment")
@click.argument("corpus")
@click.option("-o", "--output", metavar="FILE", required=True, help="The JSON Lines file to write.")
@click.option(
    "--pool",
    "pool_paths",
    metavar="FILE",
    multiple=True,
    required=True,
    help="Utterances from other domains, one per line. May be repeated.",
)
@click.option("--interjections", metavar="FILE", help="Apologies such as 'oops', one per line.")
@click.option("--start", default=0.2, show_default=True, help="The probability of an interruption.")
@click.option(
    "--continue",
    "proceed",
    default=0.4,
    show_default=True,
    help="The probability that an interruption continues.",
)
@options.corpus_format
@options.service
@options.seed
def run_augment(
    corpus: str,
    output: str,
    pool_paths: tuple[str, ...],
    interjections: str | None,
    start: float,
    proceed: float,
    format: str | None,
    service: str | None,
    seed: int,
) -> None:
    """Insert out-of-domain turns into a test corpus."""
    from dihana_dm.corpus.augment import augment, read_utterances
    from dihana_dm.corpus.reading import read_corpus
    from dihana_dm.corpus.writing import write_corpus
    from dihana_dm.utils.files import validate_output_path

    pool = [utterance for path in pool_paths for utterance in read_utterances(path)]
    interjection_texts = read_utterances(interjections) if interjections else []
    source_corpus = read_corpus(corpus, format, service)
    validate_output_path(output, [corpus, *source_corpus.files, *pool_paths, interjections])
    augmented_corpus = augment(
        source_corpus, pool, interjection_texts, start=start, proceed=proceed, seed=seed
    )
    write_corpus(augmented_corpus, output, filter(None, [*pool_paths, interjections]))
    added_count = augmented_corpus.turn_count - source_corpus.turn_count
    click.echo(
        f"{output}: {len(augmented_corpus):,} dialogs, {augmented_corpus.turn_count:,} turns, "
        f"of which {added_count:,} are new and out of domain",
        err=True,
    )
