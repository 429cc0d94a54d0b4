import numpy as np
import pytest

from dihana_dm import Task, read_corpus
from dihana_dm.policies.coverage.protocol import Samples
from dihana_dm.policies.variables import Variables


@pytest.fixture(scope="session")
def corpus():
    return read_corpus("synthetic-dihana")[:60]


@pytest.fixture(scope="session")
def fit_classifier():
    """A function that fits a classifier to `(*row, class, weight)` tuples. Class n is `cn`."""

    def fit_classifier(classifier, samples, last_answers=("a", "b"), context=None):
        table = np.array(samples)
        field_count = table.shape[1] - 6 - len(context or ())
        task = Task({}, tuple(f"f{index}" for index in range(field_count)))
        labels = [f"c{index}" for index in range(table[:, -2].max() + 1)]
        training_samples = Samples(table[:, :-2], table[:, -2], table[:, -1], labels)
        classifier.fit(Variables(task, last_answers, context or {}), training_samples)
        return classifier

    return fit_classifier


@pytest.fixture(scope="session")
def collect_decisions(corpus):
    """A function that returns a manager's decisions on reversed, mostly unseen dialogs."""

    def collect_decisions(manager):
        results = []
        for dialog in corpus[:8]:
            call = manager.start()
            results += [
                call.respond(t.user).to_json() for t in dialog.turns[-2::-1] if not call.done
            ]
        assert any(decision["source"] == "classifier" for decision in results)
        return results

    return collect_decisions
