"""Stages that an application supplies, as in examples/custom_stages.py."""

import json
import runpy
from pathlib import Path

import pytest

from dihana_dm import DialogManager, DihanaError, UserTurn
from dihana_dm.nlu.protocol import Nlu, NluHypothesis

EXAMPLE = runpy.run_path(Path(__file__).parents[2] / "examples" / "custom_stages.py")
N_BEST = [("an espresso please", 0.5), ("a tea please", 0.4)]


def run_call(manager):
    call = manager.start()
    texts = [call.hear(N_BEST).text]
    call = manager.resume(json.loads(json.dumps(call.state)))
    return [*texts, call.hear("yes").text, call.hear("no, bye").text]


def test_custom_stages_hold_call_before_and_after_saving(tmp_path):
    manager = EXAMPLE["create_manager"]()
    manager.save(tmp_path / "counter.dm")
    expected = [
        "One small espresso, is that right?",
        "Here is your small espresso. Anything else?",
        "Goodbye.",
    ]
    assert run_call(manager) == run_call(DialogManager.load(tmp_path / "counter.dm")) == expected


def test_tracker_receives_all_hypotheses():
    turn = EXAMPLE["create_manager"]().start().hear(N_BEST).turn
    assert turn.attributes["Drink"] == ("espresso", 0.5)
    assert [(str(entry.turn), entry.score) for entry in turn.hypotheses] == [
        ("(Drink=espresso)", 0.5),
        ("(Drink=tea)", 0.4),
    ]


def test_fit_trains_policy_on_custom_tracker(dialog):
    corpus = [dialog("(Drink=espresso)", "(Answer:Order:Order)")]
    manager = DialogManager(EXAMPLE["TASK"], "nb", tracker="espresso").fit(corpus)
    decision = manager.start().respond("(Drink=tea)(Size=large)")
    assert decision.source == "table"


def test_fit_trains_copy_of_learning_nlu(dialog):
    class LookupNlu(Nlu):
        learns = True

        def fit(self, task, dialogs):
            turns = (example.situation.turn for examples in dialogs for example in examples)
            self.turn_by_text = {turn.text: turn for turn in turns}

        def parse_utterance(self, recognition, context):
            return [NluHypothesis(self.turn_by_text[recognition.hypotheses[0].text])]

    nlu = LookupNlu()
    corpus = [dialog(UserTurn(attributes={"Drink": "tea"}, text="a cuppa"), "(Question:Size:Nil)")]
    manager = DialogManager(EXAMPLE["TASK"], "nb", nlu=nlu).fit(corpus)
    assert manager.start().hear("a cuppa").values == {"Drink": "tea"}
    assert not hasattr(nlu, "turn_by_text")


def test_false_disables_language_stages():
    manager = DialogManager("dihana", "wizard", nlu=False, nlg=False).with_language("en")
    assert manager.start().opening.text is None
    with pytest.raises(DihanaError, match="nlu="):
        manager.start().hear("to Seville")


@pytest.mark.parametrize("parameter", ["nlu", "tracker", "nlg"])
@pytest.mark.parametrize(("selection", "cause"), [("typo", "unknown"), (3, "instance of")])
def test_manager_rejects_invalid_stage(parameter, selection, cause):
    with pytest.raises(DihanaError, match=f"{cause} {parameter}|{parameter} must .* {cause}"):
        DialogManager("dihana", "wizard", **{parameter: selection})


def test_save_rejects_unregistered_subclass(tmp_path):
    class OtherNlg(EXAMPLE["CounterNlg"]): ...

    with pytest.raises(DihanaError, match="stands for CounterNlg, not OtherNlg"):
        DialogManager(EXAMPLE["TASK"], "wizard", nlg=OtherNlg()).save(tmp_path / "counter.dm")
