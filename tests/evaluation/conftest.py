import pytest

from dihana_dm import evaluate, read_corpus


@pytest.fixture(scope="session")
def small_corpus():
    return read_corpus("synthetic-dihana")[::7]


@pytest.fixture(scope="session")
def comparison(small_corpus):
    return evaluate(small_corpus, policies=["nb", "wizard"], curve=True)
