"""First guesses at items, for an utterance that resembles no accepted one."""

from collections.abc import Container, Mapping

from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.dialog.turn import RESERVED_ACTS
from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.pool import Pool
from dihana_dm.labeling.proposer import Proposal
from dihana_dm.nlu.interpretation import find_reply_mentions
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.lexicon.matcher import Chart

_MIN_FAMILIARITY = 0.3


def suggest_items(
    key: UtteranceId,
    pool: Pool,
    proposals: Mapping[UtteranceId, Proposal],
    accepted: Container[UtteranceId],
) -> tuple[str, ...]:
    """Return the proposed items of `key` if it resembles an `accepted` one, or else a guess."""
    proposal, analysis = proposals[key], pool.analyses[key]
    own = pool.speakers[key.speaker]
    similarities = own.compute_similarities(own.ids.index(key))
    if similarities[[each in accepted for each in own.ids]].max(initial=0) >= _MIN_FAMILIARITY:
        return proposal.label.items
    if key.speaker is Speaker.CALLER:
        chart = Chart(load_lexicon(pool.finder.language).rule_set, analysis.tokens, frozenset())
        names = {mention.name for mention in find_reply_mentions(chart)}
        return tuple(sorted(names.intersection(RESERVED_ACTS)))
    if (reply := proposals.get(key.add_offset(1))) is None:
        return ("Closing",)
    if "?" not in analysis.text:
        return ()
    if len(proposal.label.spans) > 1:
        return ("Confirmation",)
    return tuple(f"Question:{span.name}" for span in reply.label.spans[:1])
