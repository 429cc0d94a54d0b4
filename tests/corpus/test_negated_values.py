"""A value that the caller rejects is not an attribute, and one that they accept is."""

import json

import pytest

from dihana_dm import read_corpus


def read_last_user_turn(tmp_path, entry):
    (tmp_path / "data.json").write_text(json.dumps([entry]))
    user = read_corpus(tmp_path / "data.json")[0].turns[-1].user
    return list(user.acts), {name: item.value for name, item in user.attributes.items()}


@pytest.mark.parametrize(
    ("act", "tokens", "state", "expected"),
    [
        ("NEGATE", ["6"], "8", (["Negation"], {})),
        ("NEGATE", ["7"], "7", (["Negation"], {"time": "7"})),
        ("AFFIRM", [], "6", (["Affirmation"], {"time": "6"})),
    ],
)
def test_google_sim_reader_follows_reply_to_offer(tmp_path, act, tokens, state, expected):
    def build_turn(act, tokens, state):
        spans = [{"slot": "time", "start": 0, "exclusive_end": 1}] * len(tokens)
        return {
            "system_acts": [{"type": "OFFER", "slot": "time", "value": "6"}],
            "system_utterance": {"text": "how about 6"},
            "user_acts": [{"type": act}],
            "user_utterance": {"text": " ".join(tokens), "tokens": tokens, "slots": spans},
            "dialogue_state": [{"slot": "time", "value": state}],
        }

    turns = [build_turn("INFORM", ["8"], "8"), *[build_turn(act, tokens, state)] * 2]
    assert read_last_user_turn(tmp_path, {"turns": turns}) == expected


@pytest.mark.parametrize(
    ("intent", "value", "state", "expected"),
    [
        ("deny", "6", "8", (["Negation"], {})),
        ("negate", "6", "8", (["Negation"], {})),
        ("affirm", "", "6", (["Affirmation"], {"time": "6"})),
    ],
)
def test_convlab_reader_follows_reply_to_offer(tmp_path, intent, value, state, expected):
    def build_turn(speaker, intent, value, state=None):
        act = {"intent": intent, "domain": "cinema", "slot": value and "time", "value": value}
        turn = {"speaker": speaker, "utterance": value, "dialogue_acts": {"categorical": [act]}}
        return turn | ({"state": {"cinema": {"time": state}}} if state else {})

    offer = build_turn("system", "offer", "6")
    turns = [
        build_turn("user", "inform", "8", "8"),
        offer,
        build_turn("user", intent, value, state),
        offer,
    ]
    entry = {"data_split": "train", "dialogue_id": "1", "domains": ["cinema"], "turns": turns}
    assert read_last_user_turn(tmp_path, entry) == expected
