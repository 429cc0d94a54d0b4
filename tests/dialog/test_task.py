import copy
import pickle

import pytest

from dihana_dm import DihanaError, UserTurn


def test_options_follow_inferred_flag_after_replace(task):
    turn = UserTurn(concepts=["price", "Weather"])
    inferred_task = copy.replace(task, inferred=True)
    assert inferred_task.normalize_turn(turn) == (UserTurn(concepts=["Price"]), ("Weather",))
    with pytest.raises(DihanaError, match="no concept 'Weather'"):
        copy.replace(inferred_task, inferred=False).normalize_turn(turn)


def test_task_pickles_with_populated_caches(task):
    resolved = task.resolve_answer("(Answer:Price:Price)")
    missing_groups = task.find_missing_attributes(resolved.fulfilled_mask, 0)
    restored = pickle.loads(pickle.dumps(task))
    assert restored == task
    assert restored.resolve_answer(resolved.answer) == resolved
    assert restored.find_missing_attributes(resolved.fulfilled_mask, 0) == missing_groups != []
