"""The stored form of an imported project."""

from typing import NoReturn, override

import msgspec
import numpy as np

from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.policies.protocol import Data, Memory, Policy, Scores, Source
from dihana_dm.policies.registry import RASA_POLICY
from dihana_dm.rasa.core.predictor import Predictor
from dihana_dm.rasa.domain import REQUESTED_SLOT
from dihana_dm.rasa.nlu.parser import MessageParser
from dihana_dm.rasa.runtime.session import decode_session

NO_CORPUS_MESSAGE = (
    "a model of a Rasa project has no frames to train on or replay; "
    "run `dihana-dm train PROJECT`, and test it with `dihana-dm test`"
)


class RasaPolicy(Policy):
    """Holds a project's `predictor` and `parser`. `StoryPipeline` runs them, not `score`."""

    name = RASA_POLICY
    guarded = False
    predictor: Predictor
    parser: MessageParser

    @override
    def fit(self, task: Task, dialogs: Dialogs) -> NoReturn:
        raise InputError(NO_CORPUS_MESSAGE)

    @override
    def score(self, situation: Situation, memory: Memory) -> Scores:
        return Scores((), np.zeros(0), Source.RULE)

    @override
    def accepts_memory(self, memory: Memory) -> bool:
        if not isinstance(memory, str):
            return False
        session, domain = decode_session(memory), self.predictor.domain
        forms = session.tracker.loop, session.submitted_form
        return (
            all(name is None or name in domain.forms for name in forms)
            and session.pending_action in (None, *domain.custom_actions)
            and session.defaults.keys() <= {*domain.slots, REQUESTED_SLOT}
        )

    @override
    def to_data(self) -> Data:
        # As bytes, a response's own JSON cannot be mistaken for a reference in the model file.
        return {"predictor": msgspec.json.encode(self.predictor), "parser": self.parser.to_data()}

    @override
    def restore(self, task: Task, data: Data) -> None:
        self.predictor = msgspec.json.decode(data["predictor"], type=Predictor)
        self.parser = MessageParser.from_data(data["parser"])
