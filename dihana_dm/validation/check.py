"""The checks behind `dihana-dm check`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from statistics import median
from typing import Any

from dihana_dm.answers.coherence import RULES, find_violated_rule
from dihana_dm.answers.conventions import infer_conventions, measure_log_usage
from dihana_dm.corpus.corpus import Corpus
from dihana_dm.corpus.reading import CorpusLike, load_corpus
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.field_mask import get_field_indices
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_data import task_from_data, task_to_data
from dihana_dm.dialog.task_file import read_task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.errors import InputError
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.task_inference import infer_task
from dihana_dm.utils.files import StrPath
from dihana_dm.validation import names
from dihana_dm.validation.findings import MAX_RARE_ANSWER_COUNT, Finding, TurnLocation
from dihana_dm.validation.result import CheckResult

_MIN_DUPLICATE_TURN_COUNT = 2

type _LocationsByKeyAndLabel = dict[Any, dict[str, list[TurnLocation]]]


def check(corpus: CorpusLike, task: Task | StrPath | None = None) -> CheckResult:
    """Compute the statistics of a corpus and find likely labelling errors.

    Args:
        corpus: Any source that `load_corpus` accepts.
        task: A task, or its name or path. Defaults to the corpus's task, or else an inferred one.

    Returns:
        The statistics and findings.

    Raises:
        InputError: Training on the corpus would fail. The message lists the invalid names.
    """
    corpus = load_corpus(corpus)
    declared_task = corpus.task if task is None else read_task(task)
    mentions = names.collect_mentions(corpus)
    names.validate_names(corpus, mentions, declared_task)
    if all(turn.out_of_domain for turn in corpus.turns()):
        raise InputError(f"{corpus.name}: there is no in-domain turn to learn from")
    task = declared_task or infer_task(corpus)
    task_from_data(task_to_data(task))  # Saving and loading a model needs this round trip.
    misspellings = [] if declared_task else names.find_misspellings(mentions)
    del mentions

    examples = replay_dialogs(task, corpus)
    situations: _LocationsByKeyAndLabel = defaultdict(lambda: defaultdict(list))
    violations: _LocationsByKeyAndLabel = defaultdict(lambda: defaultdict(list))
    answers: dict[str, list[TurnLocation]] = defaultdict(list)
    for location, situation, answer in _iter_in_domain_examples(examples):
        # The context is a policy input, so it can distinguish two answers.
        situations[situation.state_key, situation.turn.context][answer.label].append(location)
        answers[answer.label].append(location)
        if rule := find_violated_rule(task, situation, task.resolve_answer(answer)):
            violations[rule][answer.label].append(location)

    conflicts = []
    for cases in situations.values():
        if len(cases) > 1:
            location = next(iter(cases.values()))[0]
            example = examples[location.dialog_index][location.turn_index]
            conflicts.append(_build_finding(_describe_situation(task, example.situation), cases))
    incoherent = (
        _build_finding(f"it {RULES[rule].violation_message}", cases)
        for rule, cases in violations.items()
    )
    rare = (
        _build_finding(label, {label: locations})
        for label, locations in answers.items()
        if len(locations) <= MAX_RARE_ANSWER_COUNT
    )
    return CheckResult(
        corpus=corpus,
        task=task,
        statistics=_compute_statistics(corpus, task, situations.values())
        | {"answers": len(answers)},
        guard=_summarize_guard(task, examples),
        misspellings=misspellings,
        conflicts=sorted(
            conflicts,
            key=lambda finding: max(map(len, finding.cases.values())) - finding.turn_count,
        ),
        incoherent=sorted(incoherent, key=lambda finding: -finding.turn_count),
        rare_answers=sorted(rare, key=lambda finding: finding.turn_count),
        duplicates=_find_duplicates(corpus),
    )


def _iter_in_domain_examples(examples: Dialogs) -> Iterator[tuple[TurnLocation, Situation, Answer]]:
    for dialog_index, dialog in enumerate(examples):
        for turn_index, example in enumerate(dialog):
            if example.answer is not None and not example.out_of_domain:
                yield TurnLocation(dialog_index, turn_index), example.situation, example.answer


def _build_finding(description: str, cases: dict[str, list[TurnLocation]]) -> Finding:
    return Finding(description, dict(sorted(cases.items(), key=lambda case: -len(case[1]))))


def _describe_situation(task: Task, situation: Situation) -> str:
    register = situation.register
    fields = [
        task.fields[index] + "?" * (register.unsure_mask >> index & 1)
        for index in get_field_indices(register.filled_mask)
    ]
    acts = [
        act for act, code in zip(task.coded_acts, situation.act_codes, strict=True) if code != "0"
    ]
    context = [f"{name}={value}" for name, value in situation.turn.context.items()]
    turn_description = f" and {', '.join(acts + context)}" if acts or context else ""
    register_description = ", ".join(fields) or "an empty register"
    return f"after {situation.last.label}{turn_description}, with {register_description}"


def _compute_statistics(
    corpus: Corpus, task: Task, situations: Iterable[dict[str, list[TurnLocation]]]
) -> dict[str, Any]:
    """Return the statistics. A ceiling is the accuracy of each situation's majority answer."""
    counts = [[len(locations) for locations in cases.values()] for cases in situations]
    repeated = [label_counts for label_counts in counts if sum(label_counts) > 1]
    lengths = [len(dialog.turns) for dialog in corpus]

    def compute_ceiling(label_counts: list[list[int]]) -> float | None:
        return (
            round(100 * sum(map(max, label_counts)) / sum(map(sum, label_counts)), 2)
            if label_counts
            else None
        )

    def has_unsure_item(turn: UserTurn) -> bool:
        attribute_confidences = (value.confidence for value in turn.attributes.values())
        confidences = *turn.concepts.values(), *turn.acts.values(), *attribute_confidences
        return min(confidences, default=1) < task.threshold

    return {
        "name": corpus.name,
        "dialogs": len(corpus),
        "groups": len({dialog.group for dialog in corpus} - {""}),
        "turns": sum(lengths),
        "median_length": median(lengths),
        "longest": max(lengths),
        "with_text": sum(bool(turn.user.text) for turn in corpus.turns()),
        "empty": sum(not turn.user.has_items for turn in corpus.turns()),
        "unsure": sum(has_unsure_item(turn.user) for turn in corpus.turns()),
        "out_of_domain": sum(turn.out_of_domain for turn in corpus.turns()),
        "situations": len(counts),
        "situations_met_once": len(counts) - len(repeated),
        "ceiling": compute_ceiling(counts),
        "ceiling_of_repeated": compute_ceiling(repeated),
    }


def _summarize_guard(task: Task, examples: Dialogs) -> dict[str, Any]:
    """Return how often the logs violate each rule of the guard, and what training concludes."""
    usage = measure_log_usage(task, examples)
    conventions = infer_conventions(task, usage)
    enforced_rules = task.enforced_rules - conventions.relaxed_rules
    return {
        "rules": {
            str(name): {
                "turns": rule.turn_count,
                "violations": rule.violation_count,
                "enforced": name in enforced_rules,
            }
            for name, rule in usage.rules.items()
        },
        "unsure_turns": usage.explicit_confirmation.turn_count,
        "implicit_confirmations": usage.explicit_confirmation.violation_count,
        "implicit_labels": sorted(conventions.implicit_kinds),
    }


def _find_duplicates(corpus: Corpus) -> list[Finding]:
    """Find identical dialogs, which inflate scores if they are in different folds."""
    copies: dict[Hashable, list[TurnLocation]] = defaultdict(list)
    for dialog_index, dialog in enumerate(corpus):
        if len(dialog.turns) >= _MIN_DUPLICATE_TURN_COUNT:
            copies[dialog.turns].append(TurnLocation(dialog_index, 0))
    repeated = sorted(
        (locations for locations in copies.values() if locations[1:]), key=len, reverse=True
    )
    return [
        Finding(description := f"{len(locations):,} copies", {description: locations})
        for locations in repeated
    ]
