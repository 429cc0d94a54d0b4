"""Parses one hypothesis with a grammar: phrases, then interpretation, then resolution."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from dihana_dm.language.notices import NOTICE
from dihana_dm.language.recognisers.recognition import Hypothesis
from dihana_dm.nlu.grammar.declarations import Declarations
from dihana_dm.nlu.grammar.name_recovery import NameRecovery
from dihana_dm.nlu.grammar.parser import Grammar, convert_phrases
from dihana_dm.nlu.grammar.typed_attributes import apply_expected_types
from dihana_dm.nlu.interpretation import Interpretation, Mention, Polarity, interpret_mentions
from dihana_dm.nlu.lexicon import LANGUAGES, load_lexicon
from dihana_dm.nlu.lexicon.matcher import Chart
from dihana_dm.nlu.notices import format_notice
from dihana_dm.nlu.protocol import NluContext, NluHypothesis
from dihana_dm.nlu.resolvers.context import build_dialog_context
from dihana_dm.nlu.resolvers.turn_resolver import TurnResolver
from dihana_dm.nlu.resolvers.values import is_impossible_date
from dihana_dm.nlu.tokens import Token, find_tokens

_MIN_SHARED_TIME_WORDS = 7


class UtteranceParser:
    """Converts a recogniser's hypothesis to a user turn. Threads can share one.

    Args:
        grammar: The compiled grammar.
        declarations: Its meta elements.
        language: The member of `LANGUAGES` that it declares, if any. A grammar in a language with
            no lexicon has its phrases taken as they stand.
    """

    def __init__(self, grammar: Grammar, declarations: Declarations, language: str | None) -> None:
        self.grammar, self._declarations = grammar, declarations
        self._resolver = TurnResolver(
            declarations.groups, declarations.lapses, declarations.order, declarations.round_trip
        )
        self._lexicon = load_lexicon(language) if language else None
        self._name_recovery = NameRecovery(grammar, self._lexicon) if self._lexicon else None

    def parse_hypothesis(self, hypothesis: Hypothesis, context: NluContext) -> NluHypothesis:
        """Return the interpretation of `hypothesis` in `context`, with the updated variables."""
        if mentions := list(self._convert_slots(hypothesis, context)):
            interpretation, notice = Interpretation(mentions), ""
        else:
            interpretation, notice = self._interpret_text(hypothesis, context)
        turn, variables = self._resolver.resolve_turn(interpretation, hypothesis.text, context)
        if notice:
            variables[NOTICE] = notice
            if not turn.has_items:
                turn = turn.with_context({"remark": NOTICE})
        return NluHypothesis(turn, hypothesis.confidence, variables)

    def _interpret_text(
        self, hypothesis: Hypothesis, context: NluContext
    ) -> tuple[Interpretation, str]:
        """Return the interpretation of the hypothesis's words, and the notice for the caller."""
        grammar, lexicon, declarations = self.grammar, self._lexicon, self._declarations
        text = " ".join(word for word, _ in hypothesis.words) or hypothesis.text
        tokens = find_tokens(text)
        if lexicon is None or self._name_recovery is None:
            mentions = convert_phrases(grammar.find_matches(tokens))
            _apply_word_confidences(mentions, tokens, hypothesis)
            return Interpretation(mentions), ""
        dialog_context = build_dialog_context(
            context, lexicon, declarations.groups, declarations.nouns, grammar.vocabulary
        )
        chart = Chart(lexicon.rule_set, tokens, grammar.vocabulary)
        mentions = convert_phrases(grammar.find_matches(tokens, chart))
        mentions = self._name_recovery.add_near_names(tokens, mentions, dialog_context)
        if context.task.types:
            mentions = apply_expected_types(mentions, chart, context.task.types, dialog_context)
        unknown_names = []
        for mention, span in self._name_recovery.find_unknown_names(
            tokens, tuple(mentions), dialog_context
        ):
            mentions.append(mention)
            unknown_names.append(text[tokens[span[0]].start : tokens[span[-1]].end])
        _apply_word_confidences(mentions, tokens, hypothesis)
        interpretation = interpret_mentions(text, chart, lexicon, mentions, dialog_context)
        impossible_dates = []
        for mention in interpretation.mentions:
            is_positive = mention.polarity is Polarity.POSITIVE
            if is_positive and is_impossible_date(mention.value, context.reference_time):
                mention.value = None
                impossible_dates.append(
                    text[tokens[mention.start].start : tokens[mention.end - 1].end]
                )
        wishes = interpretation.unsupported_wishes
        return interpretation, format_notice(lexicon, wishes, unknown_names, impossible_dates)

    def _convert_slots(self, hypothesis: Hypothesis, context: NluContext) -> Iterator[Mention]:
        """Yield a recogniser's own items, with values such as "tomorrow" read by the grammar."""
        if not hypothesis.slots:
            return
        groups = self._declarations.groups
        turn = hypothesis.turn(context.task, groups)
        for name, confidence in (*turn.acts.items(), *turn.concepts.items()):
            yield Mention(name, True, 0, 0, confidence)
        for name, slot in turn.attributes.items():
            names = {name, *(group for group, members in groups.items() if name in members)}
            tokens = find_tokens(slot.value)
            readings = (
                mention.value
                for mention in convert_phrases(self.grammar.find_matches(tokens))
                if mention.name in names and mention.end - mention.start == len(tokens)
            )
            yield Mention(name, next(readings, slot.value), 0, 0, slot.confidence)


def infer_language(grammar: Grammar) -> str | None:
    """Return the member of `LANGUAGES` whose words of time `grammar` uses, if there is one."""
    if grammar.builtin_languages:
        return grammar.builtin_languages[0]
    for language in LANGUAGES:
        if (
            len(load_lexicon(language).word_classes["time"] & grammar.vocabulary)
            >= _MIN_SHARED_TIME_WORDS
        ):
            return language
    return None


def _apply_word_confidences(
    mentions: Sequence[Mention], tokens: Sequence[Token], hypothesis: Hypothesis
) -> None:
    """Scale each mention by its least sure word, and by no more than the utterance's confidence."""
    word_ends = list(accumulate(len(word) + 1 for word, _ in hypothesis.words))
    for mention in mentions:
        confidence = hypothesis.confidence
        for token in tokens[mention.start : mention.end] if word_ends else ():
            _, word_confidence = hypothesis.words[bisect_right(word_ends, token.start)]
            confidence = min(confidence, word_confidence)
        mention.confidence *= confidence
