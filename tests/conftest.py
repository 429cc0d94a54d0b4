import os
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

pytest_plugins = [
    "browser_fixture",
    "corpus_fixtures",
    "dialog_fixtures",
    "language_fixtures",
    "postgresql_fixture",
    "simulation_fixtures",
    "text_corpus_fixtures",
]

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already occupy every core
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever modules a worker has imported, so the examples
# would depend on how the test files are distributed. It has no setting for this.
providers._get_local_constants = providers.Constants


@pytest.fixture(scope="session")
def shared():
    """The directory of public corpora, which are not part of the project."""
    corpora = Path(__file__).parents[2] / "shared" / "corpora"
    if not corpora.is_dir():
        pytest.skip("the real corpora are not in ../shared/corpora")
    return corpora


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("DIHANA_DM_NO_SKIPS") and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, and DIHANA_DM_NO_SKIPS forbids that.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
