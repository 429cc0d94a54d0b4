import pytest

from dihana_dm import DialogManager


@pytest.fixture(scope="session")
def wizard():
    return DialogManager("dihana", "wizard")
