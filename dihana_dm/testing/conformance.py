"""The conformance checks, one function each. A check that fails raises `AssertionError`."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dihana_dm.corpus.reading import CorpusLike
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.example import Example
from dihana_dm.dialog.task import Task
from dihana_dm.pipeline.model_file import read_model, write_model
from dihana_dm.policies.protocol import Source
from dihana_dm.policies.registry import check_registered, create_policy, get_policy_names
from dihana_dm.testing.harness import PolicyUnderTest
from dihana_dm.utils.files import StrPath


class ConformanceError(AssertionError):
    """Raised by `check_policy`.

    Args:
        failures: The cause of each failed check, by check name. Also an attribute.
    """

    def __init__(self, failures: dict[str, str]) -> None:
        super().__init__("".join(f"\n{name}: {cause}" for name, cause in failures.items()))
        self.failures = failures


def check_policy(
    policy: object, corpus: CorpusLike | None = None, task: Task | StrPath | None = None
) -> None:
    """Train a policy several times, and check that it keeps the contract of `Policy`.

    - `gives_probabilities`: one for each label, summing to 1, even on unfamiliar turns
    - `trains_repeatably`: the same seed and dialogs give the same scores, after any earlier fit
    - `skips_hidden_answers`: `fit` accepts held-out examples
    - `answers_without_changing`: scores do not depend on other calls or on threads
    - `keeps_memory_as_json`: a stored call continues as it would have
    - `survives_saving`: a loaded model scores as the saved one did

    Args:
        policy: Any value that `DialogManager(policy=...)` accepts.
        corpus: The dialogs to train and test on. The default is 50 bundled synthetic ones.
        task: The default is the corpus's task, or else an inferred one.

    Raises:
        ConformanceError: At least one check fails.
        InputError: An argument is invalid.
    """
    harness = PolicyUnderTest.from_arguments(policy, corpus, task)
    failures, first_error = {}, None
    for name, check in CHECKS.items():
        try:
            check(harness)
        except Exception as error:  # any exception from the policy also fails the check
            failures[name] = str(error) if isinstance(error, AssertionError) else repr(error)
            first_error = first_error or error
    if failures:
        raise ConformanceError(failures) from first_error


def _check_probabilities(harness: PolicyUnderTest) -> None:
    examples = chain.from_iterable(harness.training_dialogs)
    training_labels = {example.answer.label for example in examples if example.answer}
    for output in harness.expected_outputs:
        probabilities, expected_shape = output.probabilities, (len(output.labels),)
        _assert_true(
            probabilities.shape == expected_shape,
            f"probabilities must have one entry per label, shape {expected_shape}, "
            f"got {probabilities.shape}",
        )
        _assert_true(
            (probabilities >= 0).all(),
            f"probabilities must not be negative or NaN, got {probabilities.min()}",
        )
        total = probabilities.sum()
        _assert_true(abs(total - 1) < 1e-3, f"probabilities must sum to 1, got {total:.3f}")
        _assert_true(
            output.source in Source,
            f"source must be one of {', '.join(Source)}, got {output.source!r}",
        )
        for label in set(output.labels) - training_labels:
            _assert_true(
                isinstance(label, Answer),
                f"a label must be a training class or an Answer, got {label!r}",
            )


def _check_repeatability(harness: PolicyUnderTest) -> None:
    policy = harness.fit_policy(harness.training_dialogs[::2])
    policy.fit(harness.task, harness.training_dialogs)
    _assert_true(
        harness.run_dialogs(policy, harness.test_dialogs) == harness.expected_outputs,
        "the same seed and dialogs gave different scores, or an earlier fit affected them",
    )


def _check_held_out_answers(harness: PolicyUnderTest) -> None:
    dialogs = [
        [Example(example.situation, None) if index % 2 else example for index, example in examples]
        for examples in map(enumerate, harness.training_dialogs)
    ]
    harness.run_dialogs(harness.fit_policy(dialogs), harness.test_dialogs)


def _check_immutability(harness: PolicyUnderTest) -> None:
    policy, dialogs = harness.fitted_policy, harness.test_dialogs[::-1]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda dialog: harness.run_dialogs(policy, [dialog]), dialogs))
    _assert_true(
        list(chain.from_iterable(reversed(outputs))) == harness.expected_outputs,
        "the same dialogs got different scores in reverse order on several threads",
    )


def _check_memory_serialization(harness: PolicyUnderTest) -> None:
    policy, outputs = harness.fitted_policy, []
    for dialog in harness.test_dialogs:
        memory = None
        for situation in dialog:
            outputs.append(output := harness.run_turn(policy, situation, memory))
            memory = _convert_to_tuples(json.loads(json.dumps(output.memory, allow_nan=False)))
            _assert_true(memory == output.memory, "a JSON round trip changed the memory")
            _assert_true(policy.accepts_memory(memory), "accepts_memory rejects a result of listen")
            if not output.out_of_domain:  # a state may also be stored between listen and score
                probabilities = policy.score(situation, memory).probabilities
                _assert_true(
                    np.array_equal(probabilities, output.probabilities, equal_nan=True),
                    "a JSON round trip of the memory changed the scores",
                )
    _assert_true(
        outputs == harness.expected_outputs, "a JSON round trip of the memory changed later turns"
    )


def _check_model_serialization(harness: PolicyUnderTest) -> None:
    policy = harness.fitted_policy
    with TemporaryDirectory() as directory:
        write_model(Path(directory, "model"), {"fitted": policy.to_data()})
        data = read_model(Path(directory, "model"))["fitted"]
    if policy.name in get_policy_names():
        check_registered(policy)
        restored = create_policy(policy.name)
    else:  # it has no entry point yet
        restored = create_policy(harness.prototype)
    restored.restore(harness.task, data)
    _assert_true(
        harness.run_dialogs(restored, harness.test_dialogs) == harness.expected_outputs,
        "the restored policy scores differently",
    )
    _assert_true(
        restored.memory_key == policy.memory_key,
        f"the restored memory_key must be {policy.memory_key!r}, got {restored.memory_key!r}",
    )


CHECKS: dict[str, Callable[[PolicyUnderTest], None]] = {
    "gives_probabilities": _check_probabilities,
    "trains_repeatably": _check_repeatability,
    "skips_hidden_answers": _check_held_out_answers,
    "answers_without_changing": _check_immutability,
    "keeps_memory_as_json": _check_memory_serialization,
    "survives_saving": _check_model_serialization,
}
"""The checks by their documented names, which are the keys of `ConformanceError.failures`."""


def _assert_true(condition: bool | np.bool_, message: str) -> None:
    if not condition:  # unlike `assert`, this also runs under `python -O`
        raise AssertionError(message)


def _convert_to_tuples(data: object) -> object:
    _assert_true(
        not isinstance(data, dict),
        "a memory may contain only None, numbers, strings and tuples, got a dict",
    )
    return tuple(map(_convert_to_tuples, data)) if isinstance(data, list) else data
