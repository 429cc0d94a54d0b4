"""Tries out a session's corpus: a bot to talk to, and dialog tests made from its calls."""

from collections.abc import Mapping, Sequence
from typing import Any

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.dialog.constraints import is_constraint
from dihana_dm.dialog.turn import ANY, Value
from dihana_dm.labeling.labels import list_user_items
from dihana_dm.labeling.session import Session
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.testing.dialogs.cases import DialogCase, TurnCase
from dihana_dm.training.nlu_training import list_nlu_warnings


class TrialBot:
    """Writes the corpus of `session` and trains on it. Its actions succeed and have no effect.

    Attributes:
        summary: The size of the corpus and the warnings of training, as JSON values.

    Raises:
        InputError: The corpus cannot be written, or does not fit the task or the database.
    """

    def __init__(self, session: Session) -> None:
        corpus = session.write_corpus()
        manager = DialogManager(session.task, backend=session.database).fit(corpus)
        self._manager = manager.with_actions(dict.fromkeys(manager.task.transactions, _run_stub))
        self.summary = {
            "dialog_count": len(corpus),
            "turn_count": corpus.turn_count,
            "transactions": list(manager.task.transactions),
            "warnings": list(list_nlu_warnings(manager.pipeline.language.nlu)),
        }

    def replay_call(self, texts: Sequence[str]) -> dict[str, Any]:
        """Return the bot's reply to the last of `texts` in a new call, or its opening.

        Raises:
            InputError: A text is too long.
            StateError: The call ended before the last text.
        """
        conversation = self._manager.start()
        decision = conversation.opening
        for text in texts:
            decision = conversation.hear(text)
        return {
            "text": decision.text or decision.answer,
            "answer": str(decision.answer),
            "understood": list_user_items(decision.turn),
            "done": conversation.done,
        }


def build_dialog_case(dialog: Dialog, logged: Dialog) -> DialogCase:
    """Return a test that says the turns of `dialog`, and expects its last values and answer.

    A value that `logged` has in that turn, and that the corrections removed, must be absent.
    """
    *earlier_turns, last_turn = dialog.turns
    turns = [TurnCase(user=turn.user.text or str(turn.user)) for turn in earlier_turns]
    values = {
        name: each.value
        for name, each in last_turn.user.attributes.items()
        if each.value != ANY and not is_constraint(each.value)
    }
    named = {name for turn in dialog.turns for name in (*turn.user.attributes, *turn.answer_values)}
    heard = logged.turns[len(earlier_turns)].user.attributes
    values |= {name: "" for name in heard if name not in named and name not in dialog.defaults}
    user = last_turn.user.text or str(last_turn.user)
    turns.append(TurnCase(user=user, answer=str(last_turn.answer), values=values or None))
    defaults = {
        name: each.value if isinstance(each, Value) else each
        for name, each in dialog.defaults.items()
        if each is not None
    }
    name = f"call {dialog.id.rpartition('#')[2]}, turn {len(turns)}"
    return DialogCase(name=name, today=dialog.today, defaults=defaults or None, turns=turns)


def _run_stub(values: Mapping[str, str], idempotency_key: str) -> dict[str, str]:
    return {}
