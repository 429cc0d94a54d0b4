"""Readers of recognition results: EMMA, NLSML and Rasa's `/model/parse`.

Each returns a `Recognition`. Pass it to `Conversation.hear`, or call its `turn(task)`, which
needs no NLU.
"""

from dihana_dm.language.recognisers.emma import read_emma
from dihana_dm.language.recognisers.nlsml import read_nlsml
from dihana_dm.language.recognisers.rasa import read_rasa
from dihana_dm.language.recognisers.recognition import Hypothesis, Recognition, Slot

__all__ = ["Hypothesis", "Recognition", "Slot", "read_emma", "read_nlsml", "read_rasa"]
