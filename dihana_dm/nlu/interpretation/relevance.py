"""What the task cannot use: small talk, and wishes that no attribute can hold."""

from dihana_dm.nlu.interpretation.mentions import Mention, Polarity
from dihana_dm.nlu.interpretation.utterance import Cue, Utterance, discard_phrase
from dihana_dm.nlu.lexicon.matcher import Chart

_MIN_UNKNOWN_WORDS = 2


def find_greeting_end(chart: Chart, is_opening: bool) -> int:
    """Return the number of tokens in the greeting that starts the utterance of `chart`.

    A bare "morning" may be a time of day. It is a greeting if `is_opening` says that it is the
    caller's first turn, or if an exclamation mark and further words follow it.
    """
    for end in chart.match_rule("short_greeting", 0):
        if is_opening or (end < len(chart.tokens) and "!" in chart.tokens[end].separator):
            return end
    return max(chart.match_rule("greeting", 0), default=0)


def discard_greeting(utterance: Utterance) -> None:
    """Discard the time of day in a greeting: "Morning! Are there trains to Soria?"."""
    end = find_greeting_end(utterance.chart, utterance.context.is_opening)
    if not end:
        return
    mentions = [mention for mention in utterance.list_mentions(0, end) if mention.end <= end]
    if any(mention.has_value for mention in mentions):
        for mention in mentions:
            mention.polarity = Polarity.DISCARDED
        if end == len(utterance.tokens):
            utterance.add_mention(Mention("remark", "greeting", 0, end))
    utterance.mark_explained(0, end)


def discard_small_talk(utterance: Utterance, cue: Cue) -> bool:
    """Discard the date or time that completes a pleasantry: "how are you today"."""
    for mention in utterance.list_values(cue.end, cue.end + 1):
        if not utterance.follows_pause(cue.end) and _is_today(utterance, mention):
            discard_phrase(utterance, mention)
    return True


def discard_off_topic_clauses(utterance: Utterance) -> None:
    """Discard the mentions of a clause that is about something else: "will it rain tomorrow?".

    A clause is about something else if it has an off-topic word, or if it is the whole utterance
    and a question with several unknown words; and nothing in it is clearly about the task.
    """
    context, token_count = utterance.context, len(utterance.tokens)
    for index in utterance.chart.list_possible_starts("off_topic"):
        if utterance.is_explained[index]:
            continue
        end = max(utterance.chart.match_rule("off_topic", index), default=index)
        if end > index + (utterance.texts[index] in context.known_words):  # a phrase always counts
            clause = utterance.get_clause(index)
            _discard_unless_anchored(utterance, clause.start, clause.stop)
    is_question = utterance.has_word(0, 1, "question") and not context.asked_attributes
    if is_question and not any(mention.name in context.concepts for mention in utterance.mentions):
        unknown_count = sum(map(utterance.is_unknown, range(token_count)))
        if unknown_count >= _MIN_UNKNOWN_WORDS:
            _discard_unless_anchored(utterance, 0, token_count)


def find_unsupported_wishes(utterance: Utterance) -> None:
    """Record the phrases that the NLU marked unsupported, and unexplained quantities and extras."""
    for mention in utterance.mentions:
        if mention.name == "unsupported" and mention.polarity is Polarity.POSITIVE:
            utterance.unsupported_spans.append((mention.start, mention.end))
    for start in utterance.chart.list_possible_starts("wish"):
        if not utterance.is_explained[start]:
            for end in utterance.chart.match_rule("wish", start):  # the longest first
                if not _overlaps_item(utterance, start, end):
                    utterance.unsupported_spans.append((start, end))
                    utterance.mark_explained(start, end)
                    break


def _overlaps_item(utterance: Utterance, start: int, end: int) -> bool:
    mentions = utterance.list_mentions(start, end)
    return any(mention.name not in ("otherwise", "unsupported") for mention in mentions)


def _is_today(utterance: Utterance, mention: Mention) -> bool:
    chart = utterance.chart
    return any(
        mention.end in chart.match_rule(rule, mention.start)
        for rule in ("today", "today_part", "day_part")
    )


def _discard_unless_anchored(utterance: Utterance, start: int, end: int) -> None:
    mentions = utterance.list_mentions(start, end)
    value_starts = {mention.start for mention in mentions if mention.has_value}
    for mention in mentions:
        names_role = mention.has_value and mention.name in utterance.context.kinds
        if names_role or (mention.name == "otherwise" and mention.start not in value_starts):
            return
    for mention in mentions:
        if mention.start in value_starts or mention.name in utterance.context.concepts:
            mention.polarity = Polarity.DISCARDED
