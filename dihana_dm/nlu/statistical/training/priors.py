"""Initial weights: what is known before any example, which matters most on small corpora."""

from collections.abc import Sequence

from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION, NOT_UNDERSTOOD, RESTART, TRANSFER
from dihana_dm.nlu.statistical.frame_model import ACTS, Label
from dihana_dm.nlu.statistical.replies import ACT_STEMS
from dihana_dm.nlu.statistical.value_finder import ValueFinder
from dihana_dm.nlu.statistical.value_index import split_identifier
from dihana_dm.nlu.statistical.value_types import DONT_CARE_VALUES, TEXT

type PriorWeights = dict[tuple[str, int], float]
"""The initial weight for a feature and an output index."""

_NAME_WEIGHT = 2.5
_CUE_WEIGHTS = {
    AFFIRMATION: 2.0,
    NEGATION: 2.0,
    CLOSING: 3.0,
    TRANSFER: 4.0,
    RESTART: 4.0,
    NOT_UNDERSTOOD: 3.0,
    "gratitude": 2.0,
    "approval": 1.0,
}


def build_span_priors(finder: ValueFinder) -> PriorWeights:
    """Return weights that favour a requested attribute, its listed values and its own name."""
    priors: PriorWeights = {("source:unlisted", len(finder.formats)): 2.0}
    for output, name in enumerate(finder.formats):
        priors[f"requested:{name}", output] = 1.5
        priors[f"whole:{name}", output] = 4.0
        priors[f"listed:{name}", output] = 2.0
        priors[f"distinctive:{name}", output] = 3.0
        priors[f"context-value:{name}", output] = 1.0
        priors[f"all-words-of:{name}", output] = 1.0
        if (entity_type := finder.formats[name].type) not in (TEXT, "number"):
            priors[f"entity:{entity_type}|0", output] = 2.0
        for word in split_identifier(name):
            priors[f"left:{word}", output] = priors[f"right:{word}", output] = 0.5
    return priors


def build_frame_priors(labels: Sequence[Label]) -> PriorWeights:
    """Return weights that favour a label where a word of its name occurs."""
    priors: PriorWeights = {}
    for output, label in enumerate(labels):
        if label.kind != ACTS:
            for word in split_identifier(label.name):
                priors[f"word:{word}", output] = _NAME_WEIGHT
        if label.value in DONT_CARE_VALUES:
            priors["cue:indifference", output] = priors["cue:withdrawal", output] = 1.0
        if label == (ACTS, AFFIRMATION, ""):
            priors["cue:approval", output] = 1.0
        if label == (ACTS, NEGATION, ""):
            for cue in (
                "done",
                "gratitude",
                CLOSING,
                "negation",
                "reply_word",
            ):  # to "anything else?"
                priors[f"cue:{cue}", output] = 0.1
        for cue, weight in _CUE_WEIGHTS.items():
            if label.kind == ACTS and label.name.lower().startswith(
                ACT_STEMS.get(cue, cue.lower())
            ):
                priors[f"cue:{cue}", output] = weight
    return priors
