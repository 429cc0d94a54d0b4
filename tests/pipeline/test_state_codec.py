"""The stored order of a state's records."""

import json

import pytest

from dihana_dm.pipeline.state_codec import STORED_RECORDS


@pytest.mark.parametrize("record", STORED_RECORDS, ids=lambda record: record.__name__)
def test_record_fields_match_stored_order(record):
    assert record._fields == STORED_RECORDS[record].__struct_fields__


def test_decode_state_restores_hypotheses(manager):
    state, turn = manager.understand(manager.start().state, [("a Soria", 0.5), ("a Segovia", 0.45)])
    observed_state = manager.observe(state, turn)
    restored_state = manager.resume(json.loads(json.dumps(observed_state))).state
    assert restored_state == observed_state
    alternatives = [
        (hypothesis.turn.attributes["Destination"].value, hypothesis.score)
        for hypothesis in restored_state.situation.turn.hypotheses
    ]
    assert alternatives == [("Soria", 0.5), ("Segovia", 0.45)]
