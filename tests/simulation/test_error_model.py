from collections import Counter
from random import Random
from statistics import median

import pytest

from dihana_dm import DihanaError, read_task
from dihana_dm.simulation import Noise
from dihana_dm.simulation.error_model import ErrorModel
from dihana_dm.simulation.items import Item, ItemKind, iter_items

TASK = read_task("dihana")
VIGO = Item(ItemKind.ATTRIBUTE, "Destination", "Vigo")
SAMPLE_COUNT = 20_000


def sample_turns(item, error_rate, **noise_fields):
    error_model, rng = ErrorModel(TASK, TASK.values, Noise(**noise_fields), error_rate), Random(0)
    return [dict(iter_items(error_model.corrupt_turn([item], rng))) for _ in range(SAMPLE_COUNT)]


def test_corrupt_turn_matches_error_rate_and_type_frequencies():
    turns = sample_turns(
        Item(ItemKind.ACT, "Affirmation"), 0.2, substitutions=2, drops=1, insertions=1
    )
    kinds = Counter(tuple(item.name for item in turn) if len(turn) < 2 else "two" for turn in turns)
    frequencies = {kind: count / SAMPLE_COUNT for kind, count in kinds.items()}
    expected = {("Affirmation",): 0.8, ("Negation",): 0.1, (): 0.05, "two": 0.05}
    assert frequencies == pytest.approx(expected, abs=0.01)


def test_corrupt_turn_draws_overlapping_confidences_for_correct_and_incorrect_items():
    items = [
        scored_item
        for turn in sample_turns(VIGO, 0.5, drops=0, insertions=0)
        for scored_item in turn.items()
    ]
    correct = [confidence for item, confidence in items if item == VIGO]
    incorrect = [confidence for item, confidence in items if item != VIGO]
    assert {item.name for item, _ in items} == {"Destination"}
    assert (median(correct), median(incorrect)) == pytest.approx((0.99, 0.75), abs=0.02)
    assert min(correct) < min(incorrect) < max(incorrect) == max(correct) < 1


def test_corrupt_turn_has_confidence_one_at_zero_error_rate():
    assert all(turn == {VIGO: 1} for turn in sample_turns(VIGO, 0))


def test_noise_defaults_equal_dstc2_measurement(shared):
    assert Noise.measure(shared / "dstc2" / "calls.tar.gz") == Noise()


def test_noise_measure_raises_without_labelled_calls(tmp_path):
    (tmp_path / "notes.txt").write_text("no calls")
    with pytest.raises(DihanaError, match="too few labelled DSTC calls"):
        Noise.measure(tmp_path)
