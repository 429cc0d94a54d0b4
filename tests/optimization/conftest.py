from unittest import mock

import pytest

from dihana_dm import DialogManager, optimize, read_corpus


@pytest.fixture(scope="session")
def imitation():
    return DialogManager(policy="nb", tracker="belief", guard=True).fit(
        read_corpus("synthetic-dihana")[::3]
    )


@pytest.fixture(scope="session")
def optimized(imitation):
    # 150 held-out calls are too few for the significance test, which has its own tests.
    with mock.patch("dihana_dm.optimization.optimizer.Z_95", -100):
        return optimize(imitation, calls=1500)
