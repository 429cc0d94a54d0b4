"""`evaluate` with a database."""

import json

import pytest
from click.testing import CliRunner

from dihana_dm import Database, DialogManager, DihanaError, evaluate, read_corpus, write_corpus
from dihana_dm.bundled import CORPORA
from dihana_dm.cli.main import main

TABLE_PATH = CORPORA / "synthetic-restaurants.csv"


@pytest.fixture(scope="module")
def corpus():
    return read_corpus(CORPORA / "synthetic-restaurants.jsonl")[:30]


def get_decisions(evaluation):
    (answers,) = evaluation.policies.values()
    return answers.as_given[["answer", "probability"]].tolist()


def test_evaluate_with_database_decides_as_a_fitted_manager(corpus):
    train, test, database = corpus[:15], corpus[15:30], Database(TABLE_PATH)
    manager = DialogManager(policy="nb", backend=database, nlg=False).fit(train)
    expected = evaluate(test, models=manager, input="text")
    result = evaluate(train, test=test, policies="nb", backend=database, input="text")
    assert get_decisions(result) == get_decisions(expected)
    assert result.to_json()["nlu"] == expected.to_json()["nlu"]


def test_evaluate_command_passes_the_database(corpus, tmp_path):
    write_corpus(corpus, path := tmp_path / "calls.jsonl")
    arguments = ["evaluate", str(path), "--policy", "nb", "--folds", "2", "--jobs", "1", "--json"]
    output = CliRunner().invoke(main, [*arguments, "--database", str(TABLE_PATH)]).stdout
    settings = {"policies": "nb", "folds": 2}
    expected = evaluate(path, backend=Database(TABLE_PATH), **settings).to_json()
    assert json.loads(output) == expected != evaluate(path, **settings).to_json()


def test_evaluate_rejects_a_backend_for_saved_models(corpus):
    with pytest.raises(DihanaError, match="backend cannot be combined with models"):
        evaluate(corpus, models="bot.dm", backend=Database(TABLE_PATH))
