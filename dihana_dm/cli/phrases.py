"""`dihana-dm phrases`."""

import click


@click.command("phrases")
@click.argument("model")
@click.option("-o", "--output", metavar="FILE", required=True, help="The TOML file to write.")
@click.option("--language", metavar="NAME", help="One of the model's languages.")
def run_phrases(model: str, output: str, language: str | None) -> None:
    """Export a model's response templates. Edit them, and pass them to `train --phrases`."""
    from dihana_dm.nlg.template_nlg import export_phrases
    from dihana_dm.pipeline import model_codec
    from dihana_dm.pipeline.language import LanguageRegistry
    from dihana_dm.pipeline.model_file import read_model, translate_load_errors
    from dihana_dm.utils.files import validate_output_path

    validate_output_path(output, [model])
    # Unlike `DialogManager.load`, this needs neither the model's rules nor its backend.
    data = read_model(model)
    with translate_load_errors(model):
        task = model_codec.decode_model(data).task
        languages = model_codec.decode_languages(data["languages"], task, model)
    export_phrases(LanguageRegistry(languages, language).active_language.nlg, output, [model])
    click.echo(f"{output}: edit it, then run `dihana-dm train ... --phrases {output}`")
