"""`evaluate --model`."""

import json
import shutil
import stat

import pytest
from click.testing import CliRunner

from dihana_dm import DialogManager, DihanaError, evaluate, write_corpus
from dihana_dm.cli.evaluate import run_evaluate


@pytest.fixture(scope="module")
def model_paths(small_corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    paths = [str(directory / name) for name in ("old.dm", "new.dm")]
    for path, dialog_count in zip(paths, (3, 30), strict=True):
        DialogManager("dihana", "nb").fit(small_corpus[:dialog_count]).save(path)
    return paths


@pytest.mark.parametrize("input", ["frames", "text"])
def test_saved_model_scores_equal_holdout_evaluation(model_paths, small_corpus, input, tmp_path):
    test = tmp_path / "calls.csv"
    test.write_text(
        "dialog,user,answer,text\n"
        "a,(Price),(Question:Destination:Nil),how much is it\n"
        "a,(Destination=Madrid),(Question:Departure-Date:Nil),to Sevilla\n"
    )
    expected = evaluate(small_corpus[:30], test=test, policies="nb", input=input).to_json()
    summary = evaluate(test, models={"nb": model_paths[1]}, input=input).to_json()
    assert summary["policies"]["nb"].pop("nlu", None) == expected.get("nlu")
    assert summary["policies"] == expected["policies"]


def test_command_reports_paired_gain_over_first_model(model_paths, small_corpus, tmp_path):
    old_path, new_path = model_paths
    write_corpus(small_corpus[-25:], tmp_path / "calls.jsonl")
    arguments = [str(tmp_path / "calls.jsonl"), "--model", old_path, "--model", new_path, "--json"]
    summary = json.loads(CliRunner().invoke(run_evaluate, arguments).stdout)
    old_score, new_score = (summary["policies"][path]["all"]["exact"] for path in model_paths)
    (difference,) = summary["differences"]
    assert (difference["policy"], difference["baseline"]) == (new_path, old_path)
    gain = difference["all"]["exact"]
    assert gain["points"] == pytest.approx(new_score - old_score, abs=0.011)
    assert 0 < gain["interval"][0] < gain["points"] < gain["interval"][1]


def test_models_reject_training_parameters(model_paths, small_corpus):
    with pytest.raises(DihanaError, match="policies, folds cannot be combined with models"):
        evaluate(small_corpus, models=model_paths, policies="nb", folds=3)


def test_text_input_names_model_without_nlu(small_corpus):
    manager = DialogManager("dihana", "wizard", nlu=False)
    with pytest.raises(DihanaError, match=r"model frames-only: .* needs a model with an NLU"):
        evaluate(small_corpus[:2], models={"frames-only": manager}, input="text")


@pytest.mark.parametrize("option", ["--predictions", "--csv"])
def test_report_is_no_more_readable_than_model(model_paths, small_corpus, tmp_path, option):
    corpus, model, report = (tmp_path / name for name in ("calls.jsonl", "bot.dm", "report.csv"))
    write_corpus(small_corpus[-3:], corpus)
    corpus.chmod(0o644)
    shutil.copy(model_paths[1], model)
    model.chmod(0o600)
    CliRunner().invoke(run_evaluate, [str(corpus), "--model", str(model), option, str(report)])
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
