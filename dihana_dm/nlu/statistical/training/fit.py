"""Fits the statistical NLU."""

from collections.abc import Mapping, Sequence
from sys import intern

import numpy as np
from numpy.typing import NDArray

from dihana_dm.backends.protocol import NameLists
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import NO_TURN
from dihana_dm.nlu.statistical.candidates import Utterance
from dihana_dm.nlu.statistical.decoder import Decoder
from dihana_dm.nlu.statistical.frame_classifier import FrameClassifier
from dihana_dm.nlu.statistical.linear import Weights
from dihana_dm.nlu.statistical.named_concepts import index_concept_names
from dihana_dm.nlu.statistical.parse import Parse
from dihana_dm.nlu.statistical.parser import UtteranceParser
from dihana_dm.nlu.statistical.references import ReferenceResolver
from dihana_dm.nlu.statistical.topic import estimate_unknown_rate
from dihana_dm.nlu.statistical.training.calibration import fit_calibration
from dihana_dm.nlu.statistical.training.examples import TrainingExample
from dihana_dm.nlu.statistical.training.keywords import find_keywords
from dihana_dm.nlu.statistical.training.labels import find_links, list_frame_labels
from dihana_dm.nlu.statistical.training.masking import mask_keywords, mask_names
from dihana_dm.nlu.statistical.training.problems import (
    build_frame_problem,
    build_reference_problem,
    build_span_problem,
)
from dihana_dm.nlu.statistical.training.terse_replies import isolate_values, lower_names
from dihana_dm.nlu.statistical.training.vocabulary import learn_vocabulary
from dihana_dm.nlu.statistical.value_finder import Analysis
from dihana_dm.nlu.statistical.value_index import ValueEntry, index_name_lists
from dihana_dm.utils.memory import pause_garbage_collection

_FOLD_COUNT = 4
_MIN_CALIBRATION_TURNS = 600
_MAX_CALIBRATION_TURNS = 3000


@pause_garbage_collection()
def fit_parser(
    task: Task,
    examples: Sequence[TrainingExample],
    *,
    value_counts: Mapping[tuple[str, str], int],
    name_lists: NameLists,
    synonyms: Sequence[ValueEntry],
    language: str | None,
    seed: int,
) -> UtteranceParser:
    """Return the parser that `examples` teach, calibrated on dialogs that are held out in turn.

    Args:
        task: The task that defines the items.
        examples: At least one labelled utterance.
        value_counts: The result of `count_logged_values`.
        name_lists: The database's values.
        synonyms: Values and synonyms that the owner wrote.
        language: The language of the entity patterns and cues, or None to detect it.
        seed: The seed of the sampling and of the gradient descent.
    """
    rng, min_dialog_count = np.random.default_rng(seed), task.min_dialog_count
    finder, training_finder, aligned = learn_vocabulary(
        task, examples, value_counts, synonyms, language
    )
    backend_index = index_name_lists(name_lists, finder.text_attributes, finder.index)
    aligned += list(isolate_values(aligned, finder, rng))

    def analyze_utterance(utterance: Utterance) -> Analysis:
        analysis = training_finder.analyze_utterance(utterance, backend_index)
        # The features of all examples are held at once, and most of them recur.
        return analysis._replace(features=[tuple(map(intern, row)) for row in analysis.features])

    span_examples = [
        (analyze_utterance(each.utterance), each)
        for each in (
            *aligned,
            *mask_names(aligned, task, finder, rng),
            *lower_names(aligned, finder, rng),
        )
    ]
    links = find_links(aligned, min_dialog_count)
    label_lists = list_frame_labels(aligned, links, task.values, min_dialog_count)
    frame_problem, labels, prior = build_frame_problem(aligned, label_lists, min_dialog_count)
    problems = (
        build_span_problem(finder, span_examples, min_dialog_count),
        frame_problem,
        build_reference_problem(aligned, label_lists, links),
    )
    dialog_count = max(example.dialog_index for example in examples) + 1
    folds = rng.permutation(dialog_count) % _FOLD_COUNT

    def build_decoder(weights: Sequence[Weights], is_training: NDArray[np.bool_]) -> Decoder:
        span, frame, reference = (
            problem.build_model(each, is_fold=not is_training.all())
            for problem, each in zip(problems, weights, strict=True)
        )
        keywords = find_keywords(frame_problem, labels, is_training, finder.language)
        classifier = FrameClassifier(frame, labels, keywords, prior)
        return Decoder(span, classifier, ReferenceResolver(reference, links))

    held_out = [(analysis, each.example) for analysis, each in span_examples[: len(aligned)]]
    for each in mask_keywords(aligned, label_lists, rng):
        held_out.append((analyze_utterance(each.utterance), each.example._replace(turn=NO_TURN)))
    predictions: list[tuple[Parse, TrainingExample]] = []
    on_topic_parses: list[tuple[Utterance, Parse]] = []
    fitted_weights = [[problem.fit_weights(folds >= 0, rng) for problem in problems]]
    for fold in range(min(_FOLD_COUNT, dialog_count) if dialog_count > 1 else 0):
        if len(predictions) >= _MIN_CALIBRATION_TURNS:
            break
        fitted_weights.append([problem.fit_weights(folds != fold, rng) for problem in problems])
        decoder = build_decoder(fitted_weights[-1], folds != fold)
        pairs = [pair for pair in held_out if folds[pair[1].dialog_index] == fold]
        for index in rng.permutation(len(pairs))[:_MAX_CALIBRATION_TURNS]:
            analysis, example = pairs[index]
            parse = decoder.decode_utterance(training_finder, analysis)
            predictions.append((parse, example))
            if example.turn.has_items:
                on_topic_parses.append((analysis.utterance, parse))
    # The folds' models are already paid for, and averaging them reduces the noise of SGD.
    mean_weights = [
        (complete + np.mean(others or [complete], axis=0)) / 2
        for complete, *others in zip(*fitted_weights, strict=True)
    ]
    decoder = build_decoder(mean_weights, folds >= 0)
    return UtteranceParser(
        finder=finder,
        decoder=decoder,
        calibration=fit_calibration(predictions),
        concepts_by_word=index_concept_names(task),
        unknown_word_rate=estimate_unknown_rate(training_finder, on_topic_parses),
    )
