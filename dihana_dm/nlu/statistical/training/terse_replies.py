"""Synthetic examples of how people type, which transcribed or edited logs seldom show."""

from collections.abc import Iterator, Sequence

import numpy as np

from dihana_dm.dialog.turn import UserTurn
from dihana_dm.nlu.statistical.training.alignment import AlignedExample
from dihana_dm.nlu.statistical.training.masking import overlaps_identifier, remove_capitals
from dihana_dm.nlu.statistical.value_finder import ValueFinder

_ISOLATED_SHARE = 0.25
_ISOLATED_LOWER_CASE_SHARE = 0.6
_LOWER_CASE_SHARE = 0.2


def isolate_values(
    examples: Sequence[AlignedExample], finder: ValueFinder, rng: np.random.Generator
) -> Iterator[AlignedExample]:
    """Yield, for some replies to a question, a reply that consists of the value alone."""
    for example, utterance, alignment in examples:
        for name in example.context.requested:
            if name not in alignment or rng.random() >= _ISOLATED_SHARE:
                continue
            if overlaps_identifier(utterance, *alignment[name][0]):
                continue
            text = utterance.get_span_text(*alignment[name][0])
            text = text.lower() if rng.random() < _ISOLATED_LOWER_CASE_SHARE else text
            turn = UserTurn(attributes={name: example.turn.attributes[name]}, text=text)
            reply = finder.build_utterance(text, example.context)
            yield AlignedExample(
                example._replace(turn=turn), reply, {name: [(0, len(reply.tokens))]}
            )


def lower_names(
    examples: Sequence[AlignedExample], finder: ValueFinder, rng: np.random.Generator
) -> Iterator[AlignedExample]:
    """Yield lower-case copies of some of the `examples` that contain a name."""
    for each in examples:
        if each.alignment.keys() & finder.text_attributes and rng.random() < _LOWER_CASE_SHARE:
            yield each._replace(utterance=remove_capitals(each.utterance))
