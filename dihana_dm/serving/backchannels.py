"""Detection of utterances that acknowledge the speaker without taking the turn."""

import re

from dihana_dm.dialog.words import words

_NOISE_LABEL = re.compile(r"\[[^\]]*\]|\([a-z ]*\)|<[^>]*>")  # a recogniser's "[cough]"
# "Yes" and "sí" are absent because they are replies. The pattern matches normalised tokens.
_BACKCHANNEL = re.compile(
    r"(?:(?:m+|h+m+|m+h+m+|u+h+ huh|uhuh|u+[hm]+|a+h+a?|o+h+|e+h+|erm?|ahem"
    r"|ok|okay|right|alright|all right|yeah|yep|sure|i see|got it|go on|good|great"
    r"|aja|ujum|vale|ya|claro|bien|bueno|entiendo|de acuerdo) )*+"
)


def is_backchannel(transcript: str) -> bool:
    """Return whether `transcript` has only English or Spanish backchannels and noise labels."""
    tokens = words(_NOISE_LABEL.sub(" ", transcript))
    return bool(_BACKCHANNEL.fullmatch("".join(f"{token} " for token in tokens)))
