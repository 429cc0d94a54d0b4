"""The candidate values of a pool, including every repetition of words that a person marked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.candidates import Analysis, NameIndex, Range
from dihana_dm.labeling.labels import Span
from dihana_dm.labeling.pool import Pool, get_stem
from dihana_dm.nlu.tokens import split_tokens

KNOWN_PREFIX = "known "
_ENTITY_TYPES = ("date", "time", "number")
_MAX_EXAMPLE_COUNT = 4

type SpansById = Mapping[UtteranceId, tuple[Span, ...]]


class Candidate(NamedTuple):
    """Words that may be a value.

    Attributes:
        id: The utterance.
        extent: The character range.
        readings: The canonical values by source, as in `Analysis`, and under `known NAME`.
        containers: The sources of the longer candidates that contain this one.
        context: The features of the words and their surroundings.
    """

    id: UtteranceId
    extent: Range
    readings: Mapping[str, tuple[str, ...]]
    containers: tuple[str, ...]
    context: list[str]

    def matches_span(self, span: Span) -> bool:
        """Return whether `span` has these words, or overlaps them and has one of their values."""
        start, end = self.extent
        has_value = any(span.value in values for values in self.readings.values())
        return (span.start, span.end) == self.extent or (
            has_value and span.start < end and start < span.end
        )


def list_candidates(pool: Pool, accepted: SpansById) -> list[Candidate]:
    """Return the candidates of `pool`, given the `accepted` spans of some of its utterances."""
    examples: dict[tuple[str, ...], list[tuple[UtteranceId, Span]]] = defaultdict(list)
    for key, spans in accepted.items():
        analysis = pool.analyses[key]
        for span in spans:
            readings = analysis.candidates.get((span.start, span.end), {})
            if not any(s.endswith(_ENTITY_TYPES) and span.value in readings[s] for s in readings):
                words = tuple(split_tokens(analysis.text[span.start : span.end]))
                examples[words].append((key, span))
    index = NameIndex(examples)

    def iter_candidates(key: UtteranceId, analysis: Analysis) -> Iterator[Candidate]:
        readings = dict(analysis.candidates)
        for extent, words in index.find_names(analysis.tokens):
            # An example must not see its own label, or unknown names would never be values.
            spans = (
                span for source, span in examples[words][-_MAX_EXAMPLE_COUNT:] if source != key
            )
            known = {KNOWN_PREFIX + span.name: (span.value,) for span in spans}
            readings[extent] = known | readings.get(extent, {})
        for extent, sources in readings.items():
            containers = dict.fromkeys(
                source
                for (start, end), others in readings.items()
                if start <= extent[0] and extent[1] <= end and (start, end) != extent
                for source in others
            )
            if (cache_key := (analysis.text, *extent)) not in pool.span_features:
                pool.span_features[cache_key] = _list_context_features(analysis, extent)
            yield Candidate(key, extent, sources, tuple(containers), pool.span_features[cache_key])

    return [each for entry in pool.analyses.items() for each in iter_candidates(*entry)]


def _list_context_features(analysis: Analysis, extent: Range) -> list[str]:
    start, end = extent
    before = ["^", "^", *(token.text for token in analysis.tokens if token.end <= start)]
    after = [*(token.text for token in analysis.tokens if token.start >= end), "$", "$"]
    inside = split_tokens(analysis.text[start:end])
    shape = re.sub(r"\d", "9", re.sub(r"[^\W\d]", "", analysis.text[start:end][:6]))
    sources = analysis.candidates.get(extent, {}).keys()
    peers = [each for each, others in analysis.candidates.items() if sources & others.keys()]
    return [
        f"previous {before[-1]}",
        f"previous {before[-2]} {before[-1]}",
        f"next {after[0]}",
        f"next {after[0]} {after[1]}",
        f"shape {shape}",
        f"length {min(len(inside), 3)}",
        f"text {' '.join(inside)}",
        *(f"{source} precedes" for source in sources if any(each[0] >= end for each in peers)),
        *(f"{source} follows" for source in sources if any(each[1] <= start for each in peers)),
        *(f"first {word}" for word in inside[:1]),
        *(f"last {word}" for word in inside[-1:]),
        *(f"before {get_stem(word)}" for word in before[-6:]),
        *(f"after {get_stem(word)}" for word in after[:3]),
    ]
